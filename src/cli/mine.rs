//! `agentdiff A B --mine`: my setup on two releases.

use super::explain::{assumptions, write_remedy};
use super::{Session, Status, diff};
use crate::facts::{Change, Snapshot};
use crate::mine::{self, Config, Outcome, Wish};
use crate::releases::Resolved;
use crate::render::{Document, report, story, words};
use anyhow::{Result, ensure};
use serde_json::json;

fn on(session: &Session, release: &Resolved, config: &Config) -> Result<(Snapshot, Outcome)> {
    let defaults = session.releases.snapshot_of(release)?;
    let outcome = session.releases.my_outcome(release, &defaults, config)?;
    Ok((defaults, outcome))
}

pub fn compare(session: &Session, arguments: &diff::Arguments) -> Result<Status> {
    let releases = &session.releases;
    let config = mine::collect(releases.host)?;
    let newer = releases.resolve(&arguments.new)?;
    let ((old_defaults, old), (defaults, new)) =
        (on(session, &releases.resolve(&arguments.old)?, &config)?, on(session, &newer, &config)?);
    let (before, after) = (old.snapshot(&old_defaults), new.snapshot(&defaults));
    session.check_keys(&arguments.filter.keys, &[&before, &after])?;
    let diff = crate::diff::diff(&before, &after, &arguments.filter.keys);
    // An effort has a way back of its own, unless it came or went with the model.
    let is_own_effort =
        |change: &Change| change.key.ends_with(".effort") && !change.from.is_null() && !change.to.is_null();
    let (efforts, others): (Vec<_>, Vec<_>) = diff.changes.iter().cloned().partition(is_own_effort);
    let entries: Vec<_> = [&others, &efforts]
        .into_iter()
        .flat_map(|changes| story::tell(changes, &story::prices_in(&old_defaults, &defaults)))
        .collect();
    let (remedies, dead) = releases.with_oracle(&newer, &defaults, |oracle| {
        let remedy = |entry: &story::Entry| {
            let is_part = |cell: &mine::Cell| {
                entry.changes.iter().any(|change| change.key == Outcome::key(cell))
                    && old.get(cell).as_ref() == Some(&entry.changes[0].from)
            };
            let wish =
                Wish { cells: new.cells().into_iter().filter(is_part).collect(), value: entry.changes[0].from.clone() };
            if wish.cells.is_empty() {
                Ok(None)
            } else {
                mine::find_remedy(oracle, &config, &new, &wish, Some(&old)).map(Some)
            }
        };
        let remedies = crate::observed::side_by_side(&entries, remedy).into_iter().collect::<Result<Vec<_>>>()?;
        Ok((remedies, if entries.is_empty() { Vec::new() } else { mine::explain(oracle, &config)?.ineffective }))
    })?;
    let json = || {
        let keys = |changes: &[&Change]| changes.iter().map(|change| change.key.clone()).collect::<Vec<_>>();
        let ways_back = entries
            .iter()
            .zip(&remedies)
            .filter_map(|(entry, remedy)| Some(json!({"keys": keys(&entry.changes), "remedy": remedy.as_ref()?})));
        json!({
            "from": old_defaults.version, "to": defaults.version, "changes": diff.changes, "not_compared": diff.not_compared,
            "ways_back": ways_back.collect::<Vec<_>>(), "ineffective": dead, "provider": config.provider, "assumed": assumptions(&config),
        })
    };
    session.output.emit(json, || {
        let mut document = Document::titled(format!(
            "Your configuration: Claude Code {} → {}",
            old_defaults.version, defaults.version
        ));
        if config.provider.is_some() {
            document.paragraph("The model ids below are those of Anthropic's API, not your provider's.");
        }
        if entries.is_empty() {
            document.paragraph(match (diff.conclusive, arguments.filter.keys.is_empty()) {
                (true, true) => "No agent's model or effort changes, and no limit that could be compared.",
                (true, false) => "No changes to the selected facts.",
                (false, _) => "No changes were found, but there may be some among what could not be compared.",
            });
        }
        for (entry, remedy) in entries.iter().zip(&remedies) {
            let ending = if matches!(remedy, Some(None)) { ". No setting was found that restores it." } else { "." };
            write_remedy(entry.line(false).plain(ending), remedy.as_ref().and_then(Option::as_ref), &mut document);
        }
        if remedies.iter().flatten().flatten().count() > 1 {
            document.paragraph("Each remedy was confirmed on its own. One for an effort is for keeping the new model; the old model brings its own.");
        }
        let line = |dead: &mine::Ineffective| {
            format!(
                "{}{}: {}",
                dead.setting,
                dead.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default(),
                dead.why
            )
            .into()
        };
        document.section(&format!("Without effect on {}, in whole or in part", defaults.version), dead.iter().map(line).collect());
        document.section("Not compared", report::not_compared(&diff.not_compared, true));
        document.remark(assumptions(&Config::default()));
        document
    })?;
    Ok(Status::of_comparison(!diff.changes.is_empty(), diff.conclusive, true, arguments.filter.exit_code))
}

/// For `current`: a line if the upgrade changed what the configuration does, or if that could not be told.
pub fn upgrade_line(session: &Session, previous: &Snapshot, installed: &Resolved) -> Option<String> {
    let changed = || -> Result<Vec<String>> {
        let config = mine::collect(session.releases.host)?;
        if config.is_empty() {
            return Ok(Vec::new());
        }
        let new = on(session, installed, &config)?.1;
        let old = session.releases.my_outcome(&Resolved::Published(previous.version.clone()), previous, &config)?;
        let name = |(row, _): mine::Cell| row.trim_start_matches("limit.").replace('_', " ");
        let (unknown, moved): (Vec<_>, Vec<_>) =
            old.moved_in(&new).into_iter().partition(|cell| old.cannot_tell(cell) || new.cannot_tell(cell));
        ensure!(
            unknown.is_empty() || !moved.is_empty(),
            "{} could not be compared",
            words::list(unknown.into_iter().map(name))
        );
        Ok(moved.into_iter().map(name).collect())
    };
    let command = format!("`agentdiff {} current --mine`", previous.version);
    match changed() {
        Ok(rows) if rows.is_empty() => None,
        Ok(rows) => Some(format!(
            "Under your configuration the upgrade moves {}; {command} shows how, and the way back.",
            words::short_list(&rows, 4)
        )),
        Err(why) => Some(format!(
            "What the upgrade does under your configuration is unknown ({}); try {command}.",
            why.root_cause()
        )),
    }
}
