//! One configuration on two releases: what moves, and the way back.

use super::explanation::Ineffective;
use super::remedy::{Plan, Remedy};
use super::report::{assumptions, ineffective_lines, provider, write_assumptions};
use super::{Cell, Config, Explainer, Field, FlagEffects, Goal, Outcome, Scope};
use crate::diff::{self, Diff};
use crate::facts::key::{self, MAIN};
use crate::facts::{Account, Change, Product, Snapshot};
use crate::parallel::both;
use crate::releases::{Rel, Resolved};
use crate::render::story::{self, Entry};
use crate::render::{Document, Line, report, words};
use anyhow::{Result, ensure};
use semver::Version;
use serde_json::{Value, json};

pub struct Upgrade {
    product: &'static Product,
    account: &'static Account,
    config: Config,
    pub from: Version,
    pub to: Version,
    /// On the new release.
    flags: FlagEffects,
    flag_lines: Vec<Line>,
    pub diff: Diff,
    is_narrowed: bool,
    moves: Vec<Move>,
    /// The ways back as one.
    remedy: Option<Remedy>,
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

    /// `scope` says whose files the way back is for.
    pub fn upgrade(&self, from: &Rel, to: &Rel, patterns: &[String], scope: Scope) -> Result<Upgrade> {
        let (config, release) = (self.config()?, self.releases.resolve(to)?);
        let earlier = self.releases.resolve(from)?;
        let (old, new) = both(|| self.side(&earlier, &config), || self.side(&release, &config));
        let (old, new) = (old?, new?);
        let [before, after] = [&old, &new].map(|side| self.as_snapshot(&side.outcome, &side.defaults));
        self.releases.ensure_known(patterns, &[&before, &after])?;
        let mut diff = diff::diff(&before, &after, patterns);
        let mut refused = old.outcome.refused.iter().chain(&new.outcome.refused);
        diff.conclusive &= config.surroundings.unreadable.is_none()
            && !refused
                .any(|name| ["model", "effort"].iter().any(|what| key::selected(patterns, &key::in_use(name, what))));
        // An effort has a way back of its own, unless it came or went with the model.
        let is_own_effort =
            |change: &Change| change.key.ends_with(".effort") && !change.from.is_null() && !change.to.is_null();
        let (efforts, others): (Vec<_>, Vec<_>) = diff.changes.iter().cloned().partition(is_own_effort);
        let prices = story::prices_in(&old.defaults, &new.defaults);
        let mut entries = story::tell_outcome(&others, &prices);
        entries.extend(story::tell_outcome(&efforts, &prices));
        let ((moves, remedy), ineffective) = self.with_oracle(&release, &new.defaults, |oracle| {
            let mut plan = Plan::new(oracle, &config, &new.outcome, Some(&old.outcome));
            plan.scope = scope;
            let examine = || (!entries.is_empty()).then(|| self.examine(oracle, &config, &new.defaults));
            let (examined, undone) = both(examine, || undo(&entries, plan, &old.outcome));
            Ok((undone?, examined.transpose()?.map_or(Vec::new(), |examined| examined.ineffective)))
        })?;
        let flags = self.flag_effects(&release, &new.defaults, &config.surroundings)?;
        Ok(Upgrade {
            product: self.releases.product(),
            account: self.releases.account,
            flag_lines: flags.lines(&new.defaults),
            flags,
            config,
            from: before.version,
            to: after.version,
            diff,
            is_narrowed: !patterns.is_empty(),
            moves,
            remedy,
            ineffective,
        })
    }

    /// A line if an upgrade changed what the configuration does, or if that could not be told.
    pub fn upgrade_line(&self, previous: &Snapshot, installed: &Resolved) -> Option<String> {
        let product = self.releases.product();
        let command =
            format!("`agentdiff {} {} --mine`", product.release(&previous.version), product.release("current"));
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

/// Looks for the settings that give each entry's cells their old value on the new release.
fn undo(entries: &[Entry], mut plan: Plan, old: &Outcome) -> Result<(Vec<Move>, Option<Remedy>)> {
    let (mut moves, mut goals) = (Vec::new(), Vec::new());
    for (place, entry) in entries.iter().enumerate() {
        let keys: Vec<_> = entry.changes.iter().map(|change| change.key.clone()).collect();
        let (value, mut cells) = (entry.changes[0].from.clone(), plan.now().outcome.cells());
        cells.extend(old.planning_cells());
        cells.retain(|cell| keys.contains(&Outcome::key(cell)) && old.get(cell).as_ref() == Some(&value));
        goals.extend((!cells.is_empty()).then_some((place, Goal { cells, value })));
        moves.push(Move { line: entry.line(false), keys, way_back: WayBack::NotSought });
    }
    // Agents follow the main conversation, and an old model brings its old effort, so those come first.
    goals.sort_by_key(|(_, goal)| (goal.cells[0].1 != Field::Model, goal.cells.iter().all(|cell| cell.0 != MAIN)));
    for (place, goal) in goals {
        moves[place].way_back = plan.reach(&goal)?.map_or(WayBack::NotFound, WayBack::Found);
    }
    Ok((moves, plan.whole()))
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
            "remedy": self.remedy,
            "ineffective": self.ineffective,
            "unexamined": self.config.remarks.unexamined,
            "flags": self.flags.flags,
            "provider": provider(self.account, &self.config.surroundings),
            "assumed": assumptions(self.product, self.account, &self.config.surroundings),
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
        let line = |moved: &Move| match moved.way_back {
            WayBack::NotFound => moved.line.clone().plain(". No setting was found that restores it."),
            _ => moved.line.clone().plain("."),
        };
        document.bullets(self.moves.iter().map(line).collect());
        if let Some(remedy) = &self.remedy {
            remedy.write("For the way back,", &mut document);
        }
        let ineffective = ineffective_lines(&self.ineffective);
        document.section(&format!("Without effect on {to}, in whole or in part"), ineffective);
        document.section(
            &format!("What your {}s do to the defaults of {to}", self.product.served),
            self.flag_lines.clone(),
        );
        document.section("Not compared", report::not_compared(&self.diff.not_compared, true));
        write_assumptions(self.product, self.account, &self.config, &mut document);
        document
    }
}
