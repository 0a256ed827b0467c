//! Finds out why agent files count for nothing, by mending copies of them.

use super::explanation::Ineffective;
use super::oracle::Oracle;
use super::remedy::Remedy;
use super::{AgentFile, Config, Outcome};
use anyhow::Result;

fn is_used(outcome: &Outcome, number: usize) -> bool {
    outcome.rows.values().any(|row| row.file == Some(number))
}

pub fn files(oracle: &Oracle, config: &Config, outcome: &Outcome) -> Result<Vec<Ineffective>> {
    let unused: Vec<_> = (0..config.agents.len()).filter(|number| !is_used(outcome, *number)).collect();
    let mended =
        oracle.observe(&config.changed(|config| unused.iter().for_each(|number| mend(&mut config.agents[*number]))))?;
    let mut skipped = Vec::new();
    for number in unused {
        let file = &config.agents[number];
        if outcome.refused.contains(&file.agent()) {
            continue;
        }
        let winner = outcome.rows.get(&file.agent()).and_then(|row| config.agents.get(row.file?));
        let (why, fix) = diagnose(file, winner);
        let remedy = fix.filter(|_| is_used(&mended, number)).map(|action| Remedy { action, ..Remedy::default() });
        skipped.push(Ineffective { remedy, ..Ineffective::file(&format!("agent {}", file.agent()), &file.shown, why) });
    }
    skipped.extend(config.unusable.iter().map(|(file, why)| Ineffective::file("file", file, why.clone())));
    Ok(skipped)
}

fn mend(file: &mut AgentFile) {
    (file.fields.has_description, file.fields.fault, file.has_byte_order_mark) = (true, None, false);
    if file.fields.name.is_none() {
        file.fields.name = file.relative.file_stem().map(|stem| stem.to_string_lossy().into_owned());
    }
}

/// Why the file is skipped, and what may mend it. `winner` is the file that defines its agent instead.
fn diagnose(file: &AgentFile, winner: Option<&AgentFile>) -> (String, Option<String>) {
    let is_plugins = file.plugin.is_some();
    if let Some((line, fault)) = file.fields.fault {
        (format!("line {line}: {fault}"), Some(format!("mend line {line}")))
    } else if file.fields.name.is_none() && !is_plugins {
        ("it is skipped for lack of a `name`".into(), Some(format!("add `name: {}`", file.agent())))
    } else if !file.fields.has_description && !is_plugins {
        ("it is skipped for lack of a `description`".into(), Some("add a `description:` line".into()))
    } else if let Some(winner) = winner {
        (format!("{} has the same name and wins over it", winner.shown), None)
    } else if file.has_byte_order_mark {
        let why = "this release skips a file that starts with a byte order mark";
        (why.into(), Some("save it as UTF-8 without one".into()))
    } else {
        ("this release does not offer it; check its name and any deny rule".into(), None)
    }
}
