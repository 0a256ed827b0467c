//! Asks a release what it does under a configuration, and remembers each answer.

use super::{AgentFile, Config};
use crate::facts::{Fact, Snapshot, Testimony, key};
use crate::files;
use crate::observed::spawn::{Call, Plan, converse};
use crate::observed::{self, Lab, Setup};
use crate::store::Cache;
use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The row of the main conversation.
pub const MAIN: &str = "main";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Model,
    Effort,
    Limit,
}

/// A row's model or effort, or a limit by its key.
pub type Cell = (String, Field);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub model: String,
    pub effort: Value,
    /// Which of the configuration's agent files defines it.
    pub file: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub rows: BTreeMap<String, Row>,
    /// Agents that are offered but did not start.
    pub refused: Vec<String>,
    /// Only those that the configuration sets.
    pub limits: BTreeMap<String, Fact>,
}

impl Outcome {
    pub fn get(&self, (name, field): &Cell) -> Option<Value> {
        match field {
            Field::Model => Some(self.rows.get(name)?.model.as_str().into()),
            Field::Effort => Some(self.rows.get(name)?.effort.clone()),
            Field::Limit => self.limits.get(name)?.value.clone(),
        }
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
        let part = if *field == Field::Model { "model" } else { "effort" };
        match field {
            Field::Limit => name.clone(),
            _ if name == MAIN => format!("session.{part}"),
            _ => key::agent(name, &format!("request.{part}")),
        }
    }

    pub fn cells(&self) -> Vec<Cell> {
        let rows = self.rows.keys().flat_map(|name| [Field::Model, Field::Effort].map(|field| (name.clone(), field)));
        rows.chain(self.limits.keys().map(|key| (key.clone(), Field::Limit))).collect()
    }

    /// As a snapshot, so that it can be compared and claimed about like a release's defaults.
    pub fn snapshot(&self, defaults: &Snapshot) -> Snapshot {
        let mut testimony = Testimony::new(observed::REVISION);
        testimony.record.conditions = defaults.conditions().cloned();
        for cell in self.cells().iter().filter(|cell| cell.1 != Field::Limit) {
            testimony.state(Self::key(cell), self.get(cell));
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

pub struct Oracle<'o> {
    /// What answers are cached under: the release and this host.
    pub identity: String,
    pub cache: &'o Cache,
    pub fresh: bool,
    /// Called only if the release has to be run.
    pub lab: &'o (dyn Fn() -> Result<&'o Lab<'o>> + Sync),
    pub is_blocked_by_default: AtomicBool,
}

impl Oracle<'_> {
    /// Models and efforts, and the limits that the configuration sets.
    pub fn observe(&self, config: &Config) -> Result<Outcome> {
        let limits: Vec<_> = config.items.iter().filter_map(|item| item.limit()).collect();
        self.observe_with(config, &limits)
    }

    /// Limits and rows do not bear on each other, so each is asked, and cached, without the other's settings.
    pub fn observe_with(&self, config: &Config, limits: &[&str]) -> Result<Outcome> {
        let rows = config.changed(|config| config.items.retain(|item| item.limit().is_none()));
        let mut outcome: Outcome = self.remembered("rows", &rows, |lab, setup| self.rows(lab, setup, &rows))?;
        let only_limits = Config {
            items: config.items.iter().filter(|item| item.limit().is_some()).cloned().collect(),
            ..Config::default()
        };
        for limit in limits {
            let question = if *limit == key::SPAWN_DEPTH { "depth" } else { "breadth" };
            let mut found: BTreeMap<String, Fact> =
                self.remembered(question, &only_limits, |lab, setup| self.limits(lab, setup, question))?;
            outcome.limits.extend(found.remove_entry(*limit));
        }
        Ok(outcome)
    }

    fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        question: &str,
        config: &Config,
        ask: impl Fn(&Lab, &Setup) -> Result<T>,
    ) -> Result<T> {
        let entry = self.cache.answer_entry(&format!(
            "{question} {} {} {:?}",
            observed::REVISION,
            self.identity,
            config.setup(true)
        ));
        if let Some(answer) =
            files::read(&entry).ok().filter(|_| !self.fresh).and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            return Ok(answer);
        }
        let lab = (self.lab)()?;
        let answer = lab.in_any_sandbox(|sandbox| ask(lab, &config.setup(sandbox.can_mount())))?;
        let _ = files::write_atomically(&entry, serde_json::to_vec(&answer)?);
        Ok(answer)
    }

    fn converse(&self, lab: &Lab, setup: &Setup, plan: &Plan) -> Result<(Setup, observed::spawn::Seen)> {
        let mut setup = setup.clone();
        for _ in 0..2 {
            if self.is_blocked_by_default.load(Relaxed) {
                setup = setup.accepting_edits();
            }
            let seen = converse(lab, &setup, plan).map_err(|failure| anyhow!(failure.why))?;
            if !seen.is_blocked() {
                return Ok((setup, seen));
            }
            self.is_blocked_by_default.store(true, Relaxed);
        }
        Err(anyhow!("the release's permission mode blocks subagents"))
    }

    fn rows(&self, lab: &Lab, setup: &Setup, config: &Config) -> Result<Outcome> {
        let models = representatives(config);
        let spawned_as = |name: &String| models.get(name).map_or(name.clone(), |(first, _)| first.clone());
        let calls = |roster: &[String]| {
            let is_covered = |name: &&String| spawned_as(name) != **name && roster.contains(&spawned_as(name));
            roster.iter().filter(|name| !is_covered(name)).map(|name| Call::to(name)).collect()
        };
        let (_, seen) = self.converse(
            lab,
            &setup.with_every_agent(),
            &Plan { ask_roster: true, calls: Some(&calls), ..Plan::default() },
        )?;
        let row = |request: &crate::stand_in::Request| Row {
            model: request.model.clone(),
            effort: request.effort.clone(),
            file: AgentFile::number_in(&request.system),
        };
        let mut outcome = Outcome { rows: [(MAIN.to_owned(), row(&seen.main))].into(), ..Outcome::default() };
        let has_no_tool = observed::spawn::spawn_tool(&seen.main).is_none();
        let roster = seen
            .roster
            .clone()
            .or(has_no_tool.then(Vec::new))
            .ok_or_else(|| anyhow!("the release did not list its agents"))?;
        let started = seen.agents();
        for name in roster {
            match (started.get(name.as_str()), started.get(spawned_as(&name).as_str())) {
                (Some(own), _) => drop(outcome.rows.entry(name).or_insert(row(own))),
                (_, Some(alike)) => drop(
                    outcome
                        .rows
                        .insert(name.clone(), Row { file: models.get(&name).map(|(_, own)| *own), ..row(alike) }),
                ),
                _ => outcome.refused.push(name),
            }
        }
        Ok(outcome)
    }

    fn limits(&self, lab: &Lab, setup: &Setup, question: &str) -> Result<BTreeMap<String, Fact>> {
        let probe = |_: &[String]| vec![Call::to(key::GENERAL_AGENT)];
        let (setup, seen) = self.converse(
            lab,
            setup,
            &Plan { ask_roster: true, calls: Some(&probe), until: observed::spawn::Until::Results },
        )?;
        let mut found = Testimony::default();
        if question == "depth" {
            observed::limits::testify_depth(lab, &setup, None, &mut found);
        } else {
            observed::limits::testify_breadth(lab, &setup, seen.has_background(), &mut found);
        }
        match found.record.gaps.values().next().filter(|_| found.record.failed) {
            Some(why) => Err(anyhow!("{why}")),
            None => Ok(found
                .record
                .gaps
                .into_iter()
                .map(|(key, why)| (key, Fact::unknown(why)))
                .chain(found.facts)
                .collect()),
        }
    }
}

/// For each custom agent, the first one that is defined alike, and its own file. Only that first one
/// is spawned, so fifty agents cost little more than five. A name that is defined twice, or could
/// be a built-in agent's, is always spawned, to see which definition wins.
fn representatives(config: &Config) -> BTreeMap<String, (String, usize)> {
    let mut files_by_name = BTreeMap::<_, Vec<_>>::new();
    config
        .agents
        .iter()
        .enumerate()
        .for_each(|(number, file)| files_by_name.entry(file.agent()).or_default().push((number, file)));
    let history = crate::store::History::shipped();
    let (built_in, mut firsts) = (history.keys(), BTreeMap::new());
    let alike = files_by_name.into_iter().filter_map(|(name, files)| {
        let [(number, file)] = files[..] else { return None };
        let is_plain = file.fields.fault.is_none() && !built_in.contains(key::agent(&name, "exists").as_str());
        let first = is_plain
            .then(|| firsts.entry((file.scope, &file.fields.model, &file.fields.effort)).or_insert(name.clone()))?;
        Some((name, (first.clone(), number)))
    });
    alike.collect()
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
