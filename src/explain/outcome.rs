//! What a configuration comes to on a release: a table of models and efforts, and the limits.

use super::config::{Field, as_text};
use crate::facts::key::{self, MAIN};
use crate::facts::{Fact, Memory, Product, Reading, Snapshot, Testimony, catalog, model};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// A row's model or effort, or a limit by its key.
pub type Cell = (String, Field);

/// Cells of one field that should all have one value.
#[derive(Clone)]
pub struct Goal {
    pub cells: Vec<Cell>,
    pub value: Value,
}

/// Whether a cell shows what was asked for, where `asked` may be an alias.
pub fn shows(product: &Product, asked: &str, cell: &Value) -> bool {
    let (asked, shown) = (asked.trim().to_lowercase(), as_text(cell).to_lowercase());
    let asked = model::canonical(&asked);
    asked == model::canonical(&shown) || product.family(&shown) == Some(asked)
}

/// What the main conversation or an agent asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub model: String,
    pub effort: Value,
    /// In the order of [`Field::EXTRAS`].
    pub extras: [Value; 3],
    /// Which of the configuration's agent files defines it.
    pub file: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub rows: BTreeMap<String, Choice>,
    /// Agents that are offered but did not start.
    pub refused: Vec<String>,
    /// Only those that the configuration sets.
    pub limits: BTreeMap<String, Fact>,
    /// The rows that have another model while the user plans. Only a whole observation looks for them.
    pub planning: BTreeMap<String, Choice>,
    /// The settings files that the release refuses, as shown, each with the reason.
    pub skipped_files: BTreeMap<String, String>,
    /// The ids of the plugins that it loaded, if it tells.
    pub plugins: Option<Vec<String>>,
    /// Why the release does not start at all under the configuration, in its own words. There are no rows then.
    pub refusal: Option<String>,
    /// What it said of the first agent that did not start, if it says.
    pub complaint: Option<String>,
}

impl Outcome {
    /// The keys of its snapshot, besides the limits.
    pub const PATTERNS: [&str; 5] =
        ["agent.*.request.model", "agent.*.request.effort", "agent.*.exists", "session.model", "session.effort"];

    /// Follows a row's name in the keys of [`Self::planning`].
    pub const PLANNING: &str = " in plan mode";

    /// The name may end in [`Self::PLANNING`].
    pub fn row(&self, name: &str) -> Option<&Choice> {
        match name.strip_suffix(Self::PLANNING) {
            Some(name) => self.planning.get(name).or(self.rows.get(name)),
            None => self.rows.get(name),
        }
    }

    pub fn get(&self, (name, field): &Cell) -> Option<Value> {
        match field {
            Field::Model => Some(self.row(name)?.model.as_str().into()),
            Field::Effort => Some(self.row(name)?.effort.clone()),
            Field::Limit => self.limits.get(name)?.value.clone(),
            extra => Some(self.row(name)?.extras[Field::EXTRAS.iter().position(|own| own == extra)?].clone()),
        }
    }

    /// `id` may lack its marketplace. Nothing if the release does not tell.
    pub fn has_plugin(&self, id: &str) -> Option<bool> {
        Some(self.plugins.as_ref()?.iter().any(|own| own == id || own.split('@').next() == Some(id)))
    }

    pub fn uses_file(&self, number: usize) -> bool {
        self.rows.values().any(|row| row.file == Some(number))
    }

    /// The key of the same fact while the user plans.
    pub fn planning_key(key: &str) -> Option<String> {
        let (name, field) = match key::parts(key) {
            key::Parts { topic: "session", name: field, .. } => (MAIN, field),
            key::Parts { topic: "agent", name, field } => (name, field.strip_prefix("request.")?),
            _ => return None,
        };
        Some(format!("agent.{name}{}.request.{field}", Self::PLANNING))
    }

    /// The extras that `other` has otherwise on the same model.
    pub fn extras_moved_in(&self, other: &Self) -> Vec<Cell> {
        let keeps_model = |name: &&String| other.rows.get(*name).is_some_and(|row| row.model == self.rows[*name].model);
        let cells =
            self.rows.keys().filter(keeps_model).flat_map(|name| Field::EXTRAS.map(|field| (name.clone(), field)));
        cells.filter(|cell| self.get(cell) != other.get(cell)).collect()
    }

    /// Whether a cell has no value because it could not be established, and not because its agent is gone.
    pub fn cannot_tell(&self, cell: &Cell) -> bool {
        self.get(cell).is_none() && (cell.1 == Field::Limit || self.refused.contains(&cell.0))
    }

    /// The cells that `other` has otherwise. An effort that came with another model does not count.
    pub fn moved_in(&self, other: &Self) -> Vec<Cell> {
        let rows = self.rows.keys().filter_map(|name| {
            [Field::Model, Field::Effort]
                .into_iter()
                .map(|field| (name.clone(), field))
                .find(|cell| self.get(cell) != other.get(cell))
        });
        let limits =
            self.limits.keys().map(|key| (key.clone(), Field::Limit)).filter(|cell| self.get(cell) != other.get(cell));
        rows.chain(limits).collect()
    }

    pub fn key((name, field): &Cell) -> String {
        match field {
            Field::Limit => name.clone(),
            _ => key::in_use(name, field.name()),
        }
    }

    /// Gives each limit that the configuration does not set its default.
    pub fn add_default_limits(&mut self, defaults: &Snapshot) {
        if self.limits.values().any(|limit| limit.value == Some(0.into())) {
            self.limits.entry(key::PER_SESSION.into()).or_insert(Fact::new(0));
        }
        let is_like_here = defaults.conditions().is_none_or(|conditions| conditions.memory == Memory::here());
        for (key, _) in catalog::limits() {
            let varies = catalog::kind(key).varies_with.contains(&crate::facts::Condition::Memory);
            self.limits.entry(key.into()).or_insert_with(|| match (defaults.facts.get(key), defaults.get(key)) {
                _ if varies && !is_like_here => Fact::unknown(crate::releases::DEPENDS_ON_MEMORY),
                (Some(fact), Reading::Known(_)) => fact.clone(),
                (_, Reading::Unknown(why)) => Fact::unknown(why),
                (None, Reading::Known(value)) => Fact::new(value.clone()),
            });
        }
    }

    pub fn cells(&self) -> Vec<Cell> {
        let rows = self.rows.keys().flat_map(|name| [Field::Model, Field::Effort].map(|field| (name.clone(), field)));
        rows.chain(self.limits.keys().map(|key| (key.clone(), Field::Limit))).collect()
    }

    pub fn planning_cells(&self) -> impl Iterator<Item = Cell> {
        let names = self.planning.keys().map(|name| format!("{name}{}", Self::PLANNING));
        names.flat_map(|name| [Field::Model, Field::Effort].map(|field| (name.clone(), field)))
    }

    /// As a snapshot, so that it can be compared and claimed about like a release's defaults.
    pub fn snapshot(&self, defaults: &Snapshot, revision: u32) -> Snapshot {
        let mut testimony = Testimony::new(revision);
        testimony.record.conditions = defaults.conditions().cloned();
        for cell in self.cells().iter().filter(|cell| cell.1 != Field::Limit) {
            testimony.state(Self::key(cell), self.get(cell));
        }
        for cell in self.planning_cells() {
            testimony.state(key::existence(&Self::key(&cell)), true);
            testimony.state(Self::key(&cell), self.get(&cell));
        }
        self.limits.iter().for_each(|(key, fact)| testimony.add(key, fact.clone()));
        for name in self.rows.keys().chain(&self.refused).filter(|name| *name != MAIN) {
            testimony.state(key::agent(name, "exists"), true);
        }
        self.refused
            .iter()
            .for_each(|name| testimony.gap(key::agent(name, "request.*"), "it is offered, but did not start"));
        testimony.complete("agent.*.exists");
        Snapshot {
            published: defaults.published.clone(),
            ..Snapshot::merge(defaults.version.clone(), Testimony::default(), testimony)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_that_did_not_start_is_unknown_and_one_that_is_gone_is_not() {
        let limits = [(key::CONCURRENT.into(), Fact::unknown("why")), (key::SPAWN_DEPTH.into(), Fact::new(3))].into();
        let outcome = Outcome { refused: vec!["Stuck".into()], limits, ..Outcome::default() };
        let cells = [
            ("Stuck", Field::Model),
            ("Gone", Field::Model),
            (key::CONCURRENT, Field::Limit),
            (key::SPAWN_DEPTH, Field::Limit),
        ];
        assert_eq!(cells.map(|(name, field)| outcome.cannot_tell(&(name.into(), field))), [true, false, true, false]);
    }
}
