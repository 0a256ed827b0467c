//! One configuration on two releases: what moves, and the way back.

use super::explanation::Ineffective;
use super::oracle::Oracle;
use super::remedy::{self, Remedy};
use super::report::{assumptions, provider, write_remedy};
use super::{Cell, Config, Explainer, FlagEffects, Goal, Outcome, Surroundings, causes};
use crate::diff::{self, Diff};
use crate::facts::{Account, Change, Snapshot};
use crate::parallel::side_by_side;
use crate::releases::{Rel, Resolved};
use crate::render::story::{self, Entry};
use crate::render::{Document, Line, report, words};
use anyhow::{Result, ensure};
use semver::Version;
use serde_json::{Value, json};

pub struct Upgrade {
    account: &'static Account,
    surroundings: Surroundings,
    pub from: Version,
    pub to: Version,
    /// On the new release.
    flags: FlagEffects,
    flag_lines: Vec<Line>,
    pub diff: Diff,
    is_narrowed: bool,
    moves: Vec<Move>,
    ineffective: Vec<Ineffective>,
}

/// Changes that have one cause.
struct Move {
    line: Line,
    keys: Vec<String>,
    way_back: WayBack,
}

enum WayBack {
    /// No model, effort or limit is to be restored, as when an agent comes or goes.
    NotSought,
    NotFound,
    Found(Remedy),
}

/// A release's defaults, and what the configuration makes of them.
struct Side {
    defaults: Snapshot,
    outcome: Outcome,
}

impl Explainer<'_> {
    fn side(&self, release: &Resolved, config: &Config) -> Result<Side> {
        let defaults = self.releases.snapshot_of(release)?;
        Ok(Side { outcome: self.outcome(release, &defaults, config)?, defaults })
    }

    pub fn upgrade(&self, from: &Rel, to: &Rel, patterns: &[String]) -> Result<Upgrade> {
        let (config, release) = (self.config()?, self.releases.resolve(to)?);
        let (old, new) = (self.side(&self.releases.resolve(from)?, &config)?, self.side(&release, &config)?);
        let [before, after] = [&old, &new].map(|side| self.as_snapshot(&side.outcome, &side.defaults));
        self.releases.ensure_known(patterns, &[&before, &after])?;
        let mut diff = diff::diff(&before, &after, patterns);
        diff.conclusive &= config.surroundings.unreadable.is_none();
        // An effort has a way back of its own, unless it came or went with the model.
        let is_own_effort =
            |change: &Change| change.key.ends_with(".effort") && !change.from.is_null() && !change.to.is_null();
        let (efforts, others): (Vec<_>, Vec<_>) = diff.changes.iter().cloned().partition(is_own_effort);
        let prices = story::prices_in(&old.defaults, &new.defaults);
        let mut entries = story::tell_outcome(&others, &prices);
        entries.extend(story::tell_outcome(&efforts, &prices));
        let (moves, ineffective) = self.with_oracle(&release, &new.defaults, |oracle| {
            let moves = side_by_side(&entries, |entry| undo(entry, oracle, &config, &old.outcome, &new.outcome));
            let moves = moves.into_iter().collect::<Result<Vec<_>>>()?;
            let ineffective = if moves.is_empty() { Vec::new() } else { causes::explain(oracle, &config)?.ineffective };
            Ok((moves, ineffective))
        })?;
        let flags = self.flag_effects(&release, &new.defaults, &config.surroundings)?;
        Ok(Upgrade {
            account: self.releases.account,
            flag_lines: flags.lines(&new.defaults),
            flags,
            surroundings: config.surroundings,
            from: before.version,
            to: after.version,
            diff,
            is_narrowed: !patterns.is_empty(),
            moves,
            ineffective,
        })
    }

    /// A line if an upgrade changed what the configuration does, or if that could not be told.
    pub fn upgrade_line(&self, previous: &Snapshot, installed: &Resolved) -> Option<String> {
        let command = format!("`agentdiff {} current --mine`", previous.version);
        match self.moved_rows(previous, installed) {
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

    fn moved_rows(&self, previous: &Snapshot, installed: &Resolved) -> Result<Vec<String>> {
        let config = self.config()?;
        if config.is_empty() {
            return Ok(Vec::new());
        }
        let new = self.side(installed, &config)?.outcome;
        let old = self.outcome(&Resolved::Published(previous.version.clone()), previous, &config)?;
        let name = |(row, _): Cell| row.trim_start_matches("limit.").replace('_', " ");
        let (unknown, moved): (Vec<_>, Vec<_>) =
            old.moved_in(&new).into_iter().partition(|cell| old.cannot_tell(cell) || new.cannot_tell(cell));
        ensure!(
            unknown.is_empty() || !moved.is_empty(),
            "{} could not be compared",
            words::list(unknown.into_iter().map(name))
        );
        Ok(moved.into_iter().map(name).collect())
    }
}

/// Looks for the settings that give an entry's cells their old value on the new release.
fn undo(entry: &Entry, oracle: &Oracle, config: &Config, old: &Outcome, new: &Outcome) -> Result<Move> {
    let keys: Vec<_> = entry.changes.iter().map(|change| change.key.clone()).collect();
    let value = entry.changes[0].from.clone();
    let mut cells = new.cells();
    cells.retain(|cell| keys.contains(&Outcome::key(cell)) && old.get(cell).as_ref() == Some(&value));
    let way_back = match cells.is_empty() {
        true => WayBack::NotSought,
        false => remedy::find(oracle, config, new, &Goal { cells, value }, Some(old))?
            .map_or(WayBack::NotFound, WayBack::Found),
    };
    Ok(Move { line: entry.line(false), keys, way_back })
}

impl Move {
    fn remedy(&self) -> Option<&Remedy> {
        match &self.way_back {
            WayBack::Found(remedy) => Some(remedy),
            _ => None,
        }
    }
}

impl Upgrade {
    pub fn json(&self) -> Value {
        let sought = self.moves.iter().filter(|moved| !matches!(moved.way_back, WayBack::NotSought));
        json!({
            "from": self.from,
            "to": self.to,
            "changes": self.diff.changes,
            "not_compared": self.diff.not_compared,
            "ways_back": sought.map(|moved| json!({"keys": moved.keys, "remedy": moved.remedy()})).collect::<Value>(),
            "ineffective": self.ineffective,
            "flags": self.flags.flags,
            "provider": provider(self.account, &self.surroundings),
            "assumed": assumptions(self.account, &self.surroundings),
        })
    }

    /// Without a title, since several accounts may share it.
    pub fn document(&self) -> Document {
        let (mut document, to) = (Document::default(), &self.to);
        if self.moves.is_empty() {
            document.paragraph(match (self.diff.conclusive, self.is_narrowed) {
                (true, false) => "No agent's model or effort changes, and no limit that could be compared.",
                (true, true) => "No changes to the selected facts.",
                (false, _) => "No changes were found, but there may be some among what could not be compared.",
            });
        }
        for moved in &self.moves {
            let is_lost = matches!(moved.way_back, WayBack::NotFound);
            let ending = if is_lost { ". No setting was found that restores it." } else { "." };
            write_remedy(moved.line.clone().plain(ending), moved.remedy(), &mut document);
        }
        if self.moves.iter().filter_map(Move::remedy).count() > 1 {
            document.paragraph("Each remedy was confirmed on its own. One for an effort is for keeping the new model; the old model brings its own.");
        }
        let line = |Ineffective { setting, file, why, .. }: &Ineffective| match file {
            Some(file) => Line::from(format!("{setting} in {file}: {why}")),
            None => Line::from(format!("{setting}: {why}")),
        };
        document.section(
            &format!("Without effect on {to}, in whole or in part"),
            self.ineffective.iter().map(line).collect(),
        );
        document.section(&format!("What your remote flags do to the defaults of {to}"), self.flag_lines.clone());
        document.section("Not compared", report::not_compared(&self.diff.not_compared, true));
        document.remark(assumptions(self.account, &self.surroundings));
        document
    }
}
