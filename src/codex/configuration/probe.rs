//! Runs a release under a copy of a configuration, to see what each role asks for and what the limits are.

use super::{copy, role_file};
use crate::codex::observed::talk::{Call, Refusal, Talk, is_fork};
use crate::codex::observed::{Rig, Setup, defaults, limits};
use crate::codex::vocabulary::DEFAULT_ROLE;
use crate::explain::{Choice, Config, Field, LimitProbe, Outcome, Prober, Surroundings, Survey};
use crate::facts::key::{self, MAIN};
use crate::facts::{Fact, Snapshot, Testimony};
use crate::lab::{Failure, Request};
use anyhow::{Result, anyhow};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

/// The row of a call that names no role, where that gets the conversation.
const FORK: &str = "(fork)";

pub struct Probe<'l> {
    rig: Rig<'l>,
    built_in: BTreeSet<String>,
    /// Whether the release holds a word, for those that were looked for.
    words: Mutex<BTreeMap<String, bool>>,
}

impl Prober for Probe<'_> {
    /// Those with the default's kind of subagents come first.
    fn models(&self) -> Vec<String> {
        let mut listed: Vec<_> = self.rig.catalog.iter().flat_map(|catalog| catalog.listed()).collect();
        let usual = listed.first().map(|model| &model.multi_agent_version);
        listed.sort_by_key(|model| Some(&model.multi_agent_version) != usual);
        listed.into_iter().map(|model| model.slug.clone()).collect()
    }

    fn choices(&self, config: &Config) -> Result<Outcome> {
        let attempt = |_: &_| match Talk::open(&self.rig, &self.setup(config)) {
            Ok(mut talk) => self.choices_in(&mut talk, config),
            // If it starts with nothing configured, the configuration is at fault, and not the sandbox.
            Err(failure) => match (Talk::open(&self.rig, &Setup::default()), refusal(&failure)) {
                (Ok(_), refusal @ Some(_)) => Ok(Outcome { refusal, ..Outcome::default() }),
                _ => Err(failure),
            },
        };
        self.rig.lab.in_any_sandbox(attempt).map_err(|failure| anyhow!(failure.why))
    }

    fn limits(&self, config: &Config, probe: LimitProbe) -> Result<BTreeMap<String, Fact>> {
        let setup = self.setup(config);
        let attempt = |_: &_| match probe {
            LimitProbe::Depth => Ok((key::SPAWN_DEPTH.into(), limits::depth(&self.rig, &setup)?)),
            LimitProbe::Breadth => Ok((key::CONCURRENT.into(), limits::breadth(&self.rig, &setup, false)?.0)),
        };
        match self.rig.lab.in_any_sandbox::<_, Failure>(attempt) {
            Ok(found) => Ok([found].into()),
            Err(failure) => {
                Err(anyhow!(refusal(&failure).map_or(failure.why, |why| format!("it refuses to start: {why}"))))
            }
        }
    }

    fn survey(&self, surroundings: &Surroundings, survey: Survey) -> Testimony {
        let (rig, setup, mut out) = (&self.rig, copy::surrounded(surroundings), Testimony::default());
        match survey {
            Survey::Requests => {
                if let Err(failure) = defaults::observe(rig, &setup, &mut out) {
                    failure.blame(&["*"], &mut out);
                }
            }
            Survey::Depth => limits::add(key::SPAWN_DEPTH, &limits::depth(rig, &setup.with_subagents()), &mut out),
            Survey::Concurrency | Survey::Breadth => {
                let found = limits::breadth(rig, &setup.with_subagents(), false);
                limits::add(key::CONCURRENT, &found.map(|(at_once, _)| at_once), &mut out);
            }
        }
        out
    }
}

impl<'l> Probe<'l> {
    pub fn new(rig: Rig<'l>, defaults: &Snapshot) -> Self {
        let built_in = defaults.agents().into_iter().map(key::name_of).chain([DEFAULT_ROLE.into()]).collect();
        Self { rig, built_in, words: Mutex::default() }
    }

    fn setup(&self, config: &Config) -> Setup {
        copy::setup(config, &|word| {
            let mut words = self.words.lock().unwrap_or_else(PoisonError::into_inner);
            *words.entry(word.into()).or_insert_with(|| self.rig.lab.bundle.holds(word).unwrap_or_default())
        })
    }

    fn choices_in(&self, talk: &mut Talk, config: &Config) -> Result<Outcome, Failure> {
        let mut outcome = Outcome { rows: [(MAIN.into(), choice(&talk.first))].into(), ..Outcome::default() };
        let named = |(field, value): &(Field, String)| {
            (if *field == Field::Model { "model" } else { "reasoning_effort" }, value.clone())
        };
        let choices: Vec<_> = config.call.iter().map(named).collect();
        match talk.child(&Call { role: None, choices: choices.clone(), may_fork: true })? {
            Err(Refusal::NoTool) => return Ok(outcome),
            Ok(request) if is_fork(&request) => drop(outcome.rows.insert(FORK.into(), choice(&request))),
            _ => {}
        }
        let defined = config.agents.iter().map(|file| file.agent.clone());
        let names: BTreeSet<_> = self.built_in.iter().cloned().chain(defined).collect();
        for name in names.into_iter().filter(|name| name != MAIN && name != FORK) {
            match talk.child(&Call { choices: choices.clone(), ..Call::to(&name) })? {
                Ok(request) => {
                    // A role that is only declared has no prompt to know it by.
                    let declared =
                        config.agents.iter().rposition(|file| file.agent == name && file.original.text.is_empty());
                    let row = choice(&request);
                    let file = row.file.or(declared.filter(|number| config.agents[*number].mends.is_empty()));
                    outcome.rows.insert(name, Choice { file, ..row });
                }
                Err(refusal) if refusal.is_of_unknown_input() => {}
                Err(_) => outcome.refused.push(name),
            }
        }
        Ok(outcome)
    }
}

fn choice(request: &Request) -> Choice {
    Choice {
        model: request.model.clone(),
        effort: request.effort.clone(),
        extras: Default::default(),
        file: role_file::number_in(request),
    }
}

/// The error with which a release ended, with paths as the user has them.
fn refusal(failure: &Failure) -> Option<String> {
    let lines = failure.complaint.lines().skip_while(|line| !line.starts_with("Error")).take(3);
    let text =
        lines.collect::<Vec<_>>().join(" ").replace("/home/", "~/").replace("/project/", "").replace("inner/", "");
    Some(text.split_once(':')?.1.trim().to_owned())
}
