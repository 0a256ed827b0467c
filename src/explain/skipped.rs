//! Names the files that count for nothing. Why an agent file is skipped is found by mending copies of it.

use super::explanation::Ineffective;
use super::remedy::Remedy;
use super::trials::{Bench, Trial};
use super::{AgentFile, Frontmatter, Mend};
use crate::render::words::list;
use anyhow::Result;
use std::collections::BTreeMap;

/// The settings files that the release refuses, and the plugins that it does not load.
pub fn settings(Bench { config, outcome, .. }: Bench) -> Vec<Ineffective> {
    let files = outcome.skipped_files.iter().chain(config.remarks.unusable.iter().map(|(file, why)| (file, why)));
    let mut found: Vec<_> = files.map(|(file, why)| Ineffective::file("file", file, why.clone())).collect();
    for plugin in config.remarks.plugins.iter().filter(|plugin| !outcome.skipped_files.contains_key(&plugin.file)) {
        let why = match outcome.has_plugin(&plugin.id) {
            Some(true) => continue,
            _ if !plugin.is_installed => "it is enabled but not installed, so any agents of its own are missing here",
            Some(false) => "this release does not load it",
            None => continue,
        };
        found.push(Ineffective::setting(&format!("plugin {}", plugin.id), Some(&plugin.file), why.into()));
    }
    found
}

/// The files that define no row, though they try to.
fn unused<'b>(Bench { config, outcome, .. }: Bench<'b, '_>) -> impl Iterator<Item = (usize, &'b AgentFile)> {
    let is_unused = |(number, file): &(usize, &AgentFile)| {
        // A plugin can be on the disk twice, and one that is not loaded is named as a whole.
        let is_told = |plugin| outcome.rows.contains_key(&file.agent) || outcome.has_plugin(plugin) == Some(false);
        file.fields != Frontmatter::default()
            && !outcome.uses_file(*number)
            && !outcome.refused.contains(&file.agent)
            && !file.plugin().is_some_and(is_told)
    };
    config.agents.iter().enumerate().filter(is_unused)
}

/// The fewest repairs with which the release takes each unused file. One run tries a repair of every file.
pub fn mend(bench: Bench) -> Result<BTreeMap<usize, Vec<Mend>>> {
    let tries = |file: &AgentFile| {
        let mut tries: Vec<_> = file.possible_mends.iter().map(|mend| vec![*mend]).collect();
        tries.extend((tries.len() > 1).then(|| file.possible_mends.clone()));
        tries.push(vec![Mend::Whole]);
        tries.into_iter()
    };
    let mut waiting: BTreeMap<_, _> = unused(bench).map(|(number, file)| (number, tries(file))).collect();
    let mut mended = BTreeMap::new();
    loop {
        let round: Vec<_> = waiting.iter_mut().filter_map(|(number, tries)| Some((*number, tries.next()?))).collect();
        if round.is_empty() {
            return Ok(mended);
        }
        let config = bench.config.changed(|config| {
            round.iter().for_each(|(number, mends)| config.agents[*number].mends.clone_from(mends));
        });
        let outcome = bench.oracle.rows(&config)?;
        let is_taken =
            |number: usize| outcome.uses_file(number) || outcome.refused.contains(&config.agents[number].agent);
        mended.extend(round.into_iter().filter(|(number, _)| is_taken(*number)));
        waiting.retain(|number, _| !mended.contains_key(number));
    }
}

pub fn agent_files(bench: Bench, mended: &BTreeMap<usize, Vec<Mend>>, trials: &[Trial]) -> Vec<Ineffective> {
    let Bench { config, outcome, .. } = bench;
    let explained = |(number, file): (usize, &AgentFile)| {
        let because = |why: &str| Ineffective::file(&format!("agent {}", file.agent), &file.shown, why.into());
        let hiders = config.items.iter().zip(trials).filter(|(_, trial)| trial.hides.contains(&number));
        let hiders = list(hiders.map(|(item, _)| item.described()));
        let winner = outcome.rows.get(&file.agent).and_then(|row| config.agents.get(row.file?));
        match (mended.get(&number), winner) {
            (Some(mends), _) => {
                let (faults, actions): (Vec<_>, Vec<_>) =
                    mends.iter().map(|mend| bench.oracle.configuration.tell_mend(*mend, file)).unzip();
                let line = file.faulty_line.filter(|_| mends == &[Mend::Whole]);
                Ineffective {
                    remedy: Some(Remedy { action: list(actions), ..Remedy::default() }),
                    ..because(&format!("this release skips it, since {}", list(faults)))
                        .with_detail(line.map(|line| format!(" (line {line})")))
                }
            }
            _ if !hiders.is_empty() => because(&format!("{hiders} keeps it from being offered")),
            (_, Some(winner)) => because("another file has the same name and is used instead")
                .with_detail(Some(format!(" ({})", winner.shown))),
            _ if file.is_skill() => because("this release did not run it as an agent when it was called"),
            _ => because("this release does not offer it"),
        }
    };
    unused(bench).map(explained).collect()
}
