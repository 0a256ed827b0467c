//! Finds what decided each model, effort and limit, and which settings and files miss their mark.

use super::explanation::{Explanation, Ineffective};
use super::oracle::Oracle;
use super::outcome::shows;
use super::reasons::{Reasons, Subject};
use super::trials::{Bench, Trial};
use super::{Cell, Config, Field, Item, Role, Target, skipped};
use crate::facts::key::MAIN;
use crate::parallel::{both, side_by_side};
use anyhow::Result;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const FILE_FIELDS: [Field; 2] = [Field::Model, Field::Effort];

struct Inquiry<'i, 'o> {
    bench: Bench<'i, 'o>,
    found: Explanation,
}

pub fn explain(oracle: &Oracle, config: &Config) -> Result<Explanation> {
    let outcome = oracle.observe(config)?;
    let bench = Bench { oracle, config, outcome: &outcome };
    let steered_by_files = |field: &Field| {
        let steered = oracle.rows(&config.changed(|config| bench.steer_files(config, *field)))?;
        anyhow::Ok(outcome.moved_in(&steered).into_iter().collect::<BTreeSet<_>>())
    };
    let of_files = || both(|| side_by_side(&FILE_FIELDS, steered_by_files), || skipped::mend(bench));
    let ((steered, mended), trials) = both(of_files, || bench.try_items());
    let (trials, mut inquiry) = (trials?, Inquiry { bench, found: Explanation::of(outcome.clone()) });
    for (item, trial) in config.items.iter().zip(&trials) {
        inquiry.credit_item(item, trial);
    }
    for (field, steered) in FILE_FIELDS.into_iter().zip(steered) {
        inquiry.judge_files(field, &steered?, &trials)?;
    }
    for (number, item) in config.items.iter().enumerate() {
        if item.file.as_ref().is_none_or(|file| !outcome.skipped_files.contains_key(file)) {
            inquiry.judge_item(number, &trials)?;
        }
    }
    let mut found = inquiry.found;
    found.ineffective.splice(0..0, skipped::settings(bench));
    found.ineffective.extend(skipped::agent_files(bench, &mended?, &trials));
    Ok(found)
}

impl Inquiry<'_, '_> {
    /// Whether a cell has the value; nothing if it has none.
    fn shows(&self, cell: &Cell, value: &str) -> Option<bool> {
        self.bench.outcome.get(cell).map(|shown| shows(self.bench.oracle.product, value, &shown))
    }

    /// A setting decides a cell that needs it, and one that it steers and that has its value anyway.
    fn credit_item(&mut self, item: &Item, trial: &Trial) {
        let holding: Vec<_> = trial.steers.iter().filter(|cell| self.shows(cell, &item.text()) == Some(true)).collect();
        for cell in trial.needed_for.iter().chain(holding) {
            self.found.credit(cell, item.described());
        }
    }

    fn judge_files(&mut self, field: Field, steered: &BTreeSet<Cell>, trials: &[Trial]) -> Result<()> {
        let Bench { oracle, config, outcome } = self.bench;
        let mut known = BTreeMap::new();
        for (name, row) in &outcome.rows {
            let Some(file) = row.file.and_then(|number| config.agents.get(number)) else { continue };
            let Some(value) = file.value(field).filter(|value| !oracle.configuration.defers(value)) else { continue };
            let cell = (name.clone(), field);
            let (is_shown, is_steered) = (self.shows(&cell, value) == Some(true), steered.contains(&cell));
            // A variable can point an alias at a model of another name.
            if is_steered && (is_shown || oracle.product.families.contains(&value)) {
                self.found.causes.entry(cell).or_default().insert(0, file.shown.clone());
            } else if !is_shown {
                // Asking is slow with many files, and agents that are alike in this have one reason.
                let case = format!(
                    "{value} {is_steered} {} {} {} {:?}",
                    name == MAIN,
                    row.model,
                    row.effort,
                    self.found.causes.get(&cell)
                );
                if !known.contains_key(&case) {
                    let reasons = Reasons { bench: self.bench, found: &self.found, trials };
                    known.insert(case.clone(), reasons.find(Subject::Files, value, &cell, is_steered)?);
                }
                let why = known[&case].sentence(&[cell], false);
                self.found.ineffective.push(Ineffective::setting(field.name(), Some(&file.shown), why));
            }
        }
        Ok(())
    }

    /// Notes a setting that changes nothing, or that misses cells which it is meant for.
    fn judge_item(&mut self, number: usize, trials: &[Trial]) -> Result<()> {
        let (item, trial, configuration) =
            (&self.bench.config.items[number], &trials[number], self.bench.oracle.configuration);
        let (role, value) = (configuration.role(item), item.text());
        let meant = self.cells_meant_by(&role);
        if !trial.stops.is_empty() {
            let why = format!("it keeps {} from starting", crate::render::words::short_list(&trial.stops, 5));
            self.found.ineffective.push(Ineffective::setting(&item.name(), item.file.as_ref(), why));
        }
        if meant.is_empty() && trial.is_idle() && !matches!(role, Role::Guards) {
            self.found.idle.push(item.clone());
        }
        let is_missed = |cell: &&Cell| {
            let could_have_it = cell.0 == MAIN || self.bench.outcome.get(cell) != Some(Value::Null);
            let is_unmet = self.shows(cell, &value) == Some(false) && !configuration.defers(&value);
            // An alias may stand for a model of another name, but a level is sent as it is.
            could_have_it && is_unmet && (cell.1 == Field::Effort || !trial.needed_for.contains(cell))
        };
        let (reasons, mut by_reason) = (Reasons { bench: self.bench, found: &self.found, trials }, Vec::new());
        for cell in meant.iter().filter(is_missed) {
            let reason = reasons.find(Subject::Item(number), &value, cell, trial.steers.contains(cell))?;
            crate::render::words::add_to_group(&mut by_reason, reason, cell.clone());
        }
        for (reason, cells) in by_reason {
            let why = reason.sentence(&cells, cells.len() < meant.len() || !trial.steers.is_empty());
            let goal = reason.wants_remedy().then(|| super::Goal { cells, value: value.as_str().into() });
            self.found
                .ineffective
                .push(Ineffective { goal, ..Ineffective::setting(&item.name(), item.file.as_ref(), why) });
        }
        Ok(())
    }

    fn cells_meant_by(&self, role: &Role) -> Vec<Cell> {
        let Role::Picks(field, target) = role else { return Vec::new() };
        let outcome = self.bench.outcome;
        let is_target = |name: &str| match target {
            Target::Limit(key) => name == *key,
            Target::BuiltInAgents => name != MAIN && outcome.rows[name].file.is_none(),
            Target::Main(None) => name == MAIN,
            Target::Main(Some(model)) => name == MAIN && self.shows(&(MAIN.into(), Field::Model), model) == Some(true),
        };
        outcome.cells().into_iter().filter(|(name, own)| own == field && is_target(name)).collect()
    }
}
