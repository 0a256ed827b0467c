//! Finds what decided each model, effort and limit, by leaving settings out and by changing them.

use super::explanation::{Explanation, Ineffective};
use super::oracle::Oracle;
use super::outcome::shows;
use super::{AgentFile, Cell, Config, Field, Goal, Item, Role, Target, remedy, skipped};
use crate::facts::key::MAIN;
use crate::parallel::side_by_side;
use crate::render::words::list;
use anyhow::Result;
use serde_json::Value;

/// What varying one setting showed.
struct Trial {
    /// Cells that differ without it.
    needed_for: Vec<Cell>,
    /// Cells that differ when it has another value.
    steers: Vec<Cell>,
}

struct Inquiry<'i, 'o> {
    oracle: &'i Oracle<'o>,
    config: &'i Config,
    found: Explanation,
}

pub fn explain(oracle: &Oracle, config: &Config) -> Result<Explanation> {
    let outcome = oracle.observe(config)?;
    let found = Explanation { outcome, causes: Default::default(), ineffective: Vec::new(), idle: Vec::new() };
    let mut inquiry = Inquiry { oracle, config, found };
    let numbers: Vec<_> = (0..config.items.len()).collect();
    let trials = side_by_side(&numbers, |number| inquiry.trial(*number)).into_iter().collect::<Result<Vec<_>>>()?;
    for (item, trial) in config.items.iter().zip(&trials) {
        inquiry.credit_item(item, trial);
    }
    inquiry.judge_definitions(Field::Model)?;
    inquiry.judge_definitions(Field::Effort)?;
    for (item, trial) in config.items.iter().zip(&trials) {
        inquiry.judge_item(item, trial)?;
    }
    let mut found = inquiry.found;
    found.ineffective.extend(skipped::files(oracle, config, &found.outcome)?);
    Ok(found)
}

impl Inquiry<'_, '_> {
    /// The cells that a change of the configuration moves.
    fn moved_by(&self, change: impl FnOnce(&mut Config)) -> Result<Vec<Cell>> {
        let outcome = &self.found.outcome;
        let limits: Vec<_> = outcome.limits.keys().map(String::as_str).collect();
        Ok(outcome.moved_in(&self.oracle.observe_with(&self.config.changed(change), &limits)?))
    }

    /// Whether a cell has the value; nothing if it has none.
    fn shows(&self, cell: &Cell, value: &str) -> Option<bool> {
        self.found.outcome.get(cell).map(|shown| shows(self.oracle.product, value, &shown))
    }

    fn takes_no_effort(&self, cell: &Cell) -> bool {
        self.found.outcome.get(cell) == Some(Value::Null)
    }

    /// A valid value that is not `value`.
    fn another(&self, field: Field, value: &str) -> &'static str {
        let choices = match field {
            Field::Model => self.oracle.product.families,
            Field::Effort => self.oracle.product.efforts,
            Field::Limit => &["2", "4"],
        };
        if value.to_lowercase().contains(choices[0]) { choices[1] } else { choices[0] }
    }

    fn not_applied(&self, value: &str, field: Field) -> String {
        let mut why = format!("this release does not apply `{value}` there");
        if field == Field::Effort {
            why += &format!("; the levels are {}", list(self.oracle.product.efforts));
        }
        why
    }

    fn trial(&self, number: usize) -> Result<Trial> {
        let item = &self.config.items[number];
        let mut steers = Vec::new();
        if let Role::Picks(field, _) = self.oracle.configuration.role(item) {
            steers = self.moved_by(|config| config.items[number].value = self.another(field, &item.text()).into())?;
        }
        Ok(Trial { needed_for: self.moved_by(|config| drop(config.items.remove(number)))?, steers })
    }

    /// A setting decides a cell that needs it, and one that it steers and that has its value anyway.
    fn credit_item(&mut self, item: &Item, trial: &Trial) {
        let holding: Vec<_> = trial.steers.iter().filter(|cell| self.shows(cell, &item.text()) == Some(true)).collect();
        for cell in trial.needed_for.iter().chain(holding) {
            self.found.credit(cell, item.described());
        }
    }

    /// One run varies the field in every agent file at once, since none bears on another's agent.
    fn judge_definitions(&mut self, field: Field) -> Result<()> {
        let steered = self.moved_by(|config| {
            for value in config.agents.iter_mut().filter_map(|file| file.fields.field(field).as_mut()) {
                *value = self.another(field, value).into();
            }
        })?;
        for (name, row) in self.found.outcome.rows.clone() {
            if let Some(file) = row.file.and_then(|number| self.config.agents.get(number))
                && let Some(value) = file.fields.clone().field(field)
                && !self.oracle.configuration.defers(value)
            {
                let cell = (name, field);
                self.judge_definition(&cell, file, value, steered.contains(&cell));
            }
        }
        Ok(())
    }

    fn judge_definition(&mut self, cell: &Cell, file: &AgentFile, value: &str, steers: bool) {
        let is_shown = self.shows(cell, value) == Some(true);
        // A variable can point an alias at a model of another name.
        if steers && (is_shown || self.oracle.product.families.contains(&value)) {
            self.found.causes.entry(cell.clone()).or_default().insert(0, file.shown.clone());
        } else if !is_shown {
            let why = match self.found.overriders([cell]) {
                _ if self.takes_no_effort(cell) => "its model takes no effort".into(),
                Some(winners) if !steers => winners,
                _ => self.not_applied(value, cell.1),
            };
            let setting = if cell.1 == Field::Model { "model" } else { "effort" };
            self.found.ineffective.push(Ineffective::setting(setting, Some(&file.shown), why));
        }
    }

    /// Notes a setting that changes nothing, or that misses cells which it is meant for.
    fn judge_item(&mut self, item: &Item, trial: &Trial) -> Result<()> {
        let (role, value) = (self.oracle.configuration.role(item), item.text());
        let meant = self.cells_meant_by(&role);
        if meant.is_empty() && trial.needed_for.is_empty() && trial.steers.is_empty() && !matches!(role, Role::Guards) {
            self.found.idle.push(item.described());
        }
        let is_missed = |cell: &Cell| {
            let could_have_it = cell.0 == MAIN || !self.takes_no_effort(cell);
            could_have_it && !trial.needed_for.contains(cell) && self.shows(cell, &value) == Some(false)
        };
        let missed: Vec<_> = meant.into_iter().filter(is_missed).collect();
        if !missed.is_empty() && !self.oracle.configuration.defers(&value) {
            let ineffective = self.why_missed(item, trial, missed)?;
            self.found.ineffective.push(ineffective);
        }
        Ok(())
    }

    fn cells_meant_by(&self, role: &Role) -> Vec<Cell> {
        let Role::Picks(field, target) = role else { return Vec::new() };
        let outcome = &self.found.outcome;
        let is_target = |name: &str| match target {
            Target::Limit(key) => name == *key,
            Target::BuiltInAgents => name != MAIN && outcome.rows[name].file.is_none(),
            Target::Main(None) => name == MAIN,
            Target::Main(Some(model)) => name == MAIN && self.shows(&(MAIN.into(), Field::Model), model) == Some(true),
        };
        outcome.cells().into_iter().filter(|(name, own)| own == field && is_target(name)).collect()
    }

    fn why_missed(&self, item: &Item, trial: &Trial, missed: Vec<Cell>) -> Result<Ineffective> {
        let because = |why| Ineffective::setting(&item.name(), item.file.as_ref(), why);
        let why = if missed.iter().all(|cell| trial.steers.contains(cell)) {
            self.not_applied(&item.text(), missed[0].1)
        } else if !trial.steers.is_empty() {
            format!("it does not reach {}", list(missed.iter().map(|(row, _)| row)))
        } else if let Some(winners) = self.found.overriders(&missed)
            && self.works_alone(item, missed[0].1)?
        {
            // The user's own stronger setting is no fault to remedy.
            return Ok(because(winners));
        } else if self.takes_no_effort(&missed[0]) {
            "the model in use takes no effort".into()
        } else if item.file.is_some() && !item.is_variable() {
            "this release ignores it there".into()
        } else {
            "this release ignores it".into()
        };
        let goal = Goal { cells: missed, value: item.text().into() };
        Ok(Ineffective {
            remedy: remedy::find(self.oracle, self.config, &self.found.outcome, &goal, None)?,
            ..because(why)
        })
    }

    fn works_alone(&self, item: &Item, field: Field) -> Result<bool> {
        let alone = |value: Value| {
            self.oracle.observe(&Config { items: vec![Item { value, ..item.clone() }], ..Config::default() })
        };
        let other = alone(self.another(field, &item.text()).into())?;
        Ok(!alone(item.value.clone())?.moved_in(&other).is_empty())
    }
}
