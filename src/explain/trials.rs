//! Varies a configuration, to see which cells each setting and each agent file bears on.

use super::oracle::Oracle;
use super::{Cell, Config, Field, Item, Outcome, Role};
use crate::parallel::{both, side_by_side};
use anyhow::Result;

/// Up to this many settings of one kind are each tried on their own.
const FEW: usize = 4;

/// What varying a setting showed.
#[derive(Clone, Default)]
pub struct Trial {
    /// Cells that differ without it.
    pub needed_for: Vec<Cell>,
    /// Cells that differ when it has another value.
    pub steers: Vec<Cell>,
    /// Agent files that count only without it.
    pub hides: Vec<usize>,
    /// Agents that start only without it.
    pub stops: Vec<String>,
}

impl Trial {
    pub fn is_idle(&self) -> bool {
        self.needed_for.is_empty() && self.steers.is_empty() && self.hides.is_empty() && self.stops.is_empty()
    }
}

/// A configuration, and what it comes to.
#[derive(Clone, Copy)]
pub struct Bench<'b, 'o> {
    pub oracle: &'b Oracle<'o>,
    pub config: &'b Config,
    pub outcome: &'b Outcome,
}

impl Bench<'_, '_> {
    /// A trial for each setting, in their order.
    pub fn try_items(&self) -> Result<Vec<Trial>> {
        let mut kinds = Vec::new();
        for (number, item) in self.config.items.iter().enumerate() {
            // Variables can undo each other, so they never share a run.
            let kind = if item.is_variable() { item.described() } else { item.path[0].clone() };
            crate::render::words::add_to_group(&mut kinds, kind, number);
        }
        let mut trials = vec![Trial::default(); self.config.items.len()];
        for found in side_by_side(&kinds, |(_, numbers)| self.try_some(numbers)) {
            found?.into_iter().for_each(|(number, trial)| trials[number] = trial);
        }
        Ok(trials)
    }

    /// Of a long list, such as one with an entry for each model, nearly all are idle. So it is halved.
    fn try_some(&self, numbers: &[usize]) -> Result<Vec<(usize, Trial)>> {
        if numbers.len() <= FEW {
            return side_by_side(numbers, |number| Ok((*number, self.try_together(&[*number])?))).into_iter().collect();
        }
        let in_use = |number: &usize| {
            let names = |model: &str| self.config.items[*number].path.iter().any(|part| part == model);
            self.outcome.rows.values().any(|row| names(crate::facts::model::canonical(&row.model)))
        };
        let (mut first, mut second): (Vec<_>, Vec<_>) = numbers.iter().copied().partition(in_use);
        if first.is_empty() || second.is_empty() {
            if self.try_together(numbers)?.is_idle() {
                return Ok(Vec::new());
            }
            first = numbers.to_vec();
            second = first.split_off(numbers.len() / 2);
        }
        let (first, second) = both(|| self.try_some(&first), || self.try_some(&second));
        Ok([first?, second?].concat())
    }

    fn try_together(&self, numbers: &[usize]) -> Result<Trial> {
        let limits: Vec<_> =
            numbers.iter().flat_map(|number| self.oracle.limits_at_stake(&self.config.items[*number])).collect();
        let observe = |config: Config| {
            let mut outcome = self.oracle.observe_with(&config, &limits)?;
            outcome.limits = self.outcome.limits.clone().into_iter().chain(outcome.limits).collect();
            anyhow::Ok(outcome)
        };
        let steered =
            self.config.changed(|config| numbers.iter().for_each(|number| self.steer(&mut config.items[*number])));
        let reduced =
            self.config.changed(|config| numbers.iter().rev().for_each(|number| drop(config.items.remove(*number))));
        let (steered, reduced) = both(|| observe(steered), || observe(reduced));
        let (steered, reduced) = (steered?, reduced?);
        let hidden =
            reduced.rows.iter().filter(|(name, _)| !self.outcome.rows.contains_key(*name) || !self.has_file(name));
        Ok(Trial {
            needed_for: [self.outcome.moved_in(&reduced), self.outcome.extras_moved_in(&reduced)].concat(),
            steers: self.outcome.moved_in(&steered),
            stops: self.outcome.refused.iter().filter(|name| reduced.rows.contains_key(*name)).cloned().collect(),
            hides: hidden.filter_map(|(_, row)| row.file).collect(),
        })
    }

    fn has_file(&self, name: &str) -> bool {
        self.outcome.rows[name].file.is_some()
    }

    /// Gives a setting that picks a value another one.
    pub fn steer(&self, item: &mut Item) {
        if let Role::Picks(field, _) = self.oracle.configuration.role(item) {
            let other = self.another(field, &item.text());
            item.value = other.parse::<u32>().ok().filter(|_| item.value.is_number()).map_or(other.into(), Into::into);
        }
    }

    /// Gives every agent file that has the field another value at once, since none bears on another's agent.
    pub fn steer_files(&self, config: &mut Config, field: Field) {
        for file in &mut config.agents {
            if let Some(other) = file.value(field).map(|value| self.another(field, value)) {
                file.edits.insert(field, other);
            }
        }
    }

    /// A valid value that is not `value`, and no alias that the user has pointed elsewhere.
    pub fn another(&self, field: Field, value: &str) -> String {
        let product = self.oracle.product;
        let choices = match field {
            Field::Model => self.oracle.models.iter().map(String::as_str).collect(),
            // Every model that has levels has these.
            Field::Effort => vec!["low", "medium", "high"],
            _ => vec!["2", "4"],
        };
        let is_free = |choice: &&&str| {
            let is_redefined = |item: &Item| item.is_variable() && item.name().contains(&choice.to_uppercase());
            !value.to_lowercase().contains(**choice) && !self.config.items.iter().any(is_redefined)
        };
        let free = choices.iter().take(3).find(is_free);
        free.map_or_else(|| format!("{}agentdiff", product.model_prefix), ToString::to_string)
    }
}
