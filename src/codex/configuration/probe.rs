//! Runs a release under a copy of a configuration, to see what each role asks for and what the limits are.

use super::{copy, role_file};
use crate::codex::observed::limits::{MAX_AGENTS, MAX_DEPTH, NOT_A_LIMIT};
use crate::codex::observed::talk::{Call, Refusal, Talk, is_fork};
use crate::codex::observed::{Rig, Setup, defaults, limits};
use crate::codex::vocabulary::{DEFAULT_ROLE, MODELS_CACHE};
use crate::explain::{Choice, Config, Field, LimitProbe, Outcome, Prober, Surroundings, Survey};
use crate::facts::key::{self, MAIN};
use crate::facts::{Fact, Snapshot, Testimony};
use crate::lab::{Failure, Request};
use anyhow::{Result, anyhow};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock, PoisonError};

/// The row of a call that names no role, where that gets the conversation.
const FORK: &str = "(fork)";
const MOST_TRIED: usize = 129;
const CANARY: &str = "gpt-agentdiff-served";

pub struct Probe<'l> {
    rig: Rig<'l>,
    built_in: BTreeSet<String>,
    /// Whether the release holds a word, for those that were looked for.
    words: Mutex<BTreeMap<String, bool>>,
    takes_catalog: OnceLock<Result<(), Failure>>,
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
        // A limit that the user has raised is tried to just past it.
        let numbers = config.items.iter().filter_map(|item| item.value.as_u64()).map(|own| own as usize + 1);
        let most = |usual: usize| numbers.clone().filter(|own| *own <= MOST_TRIED).fold(usual, usize::max);
        let attempt = |_: &_| match probe {
            LimitProbe::Depth => limits::depth(&self.rig, &setup, most(MAX_DEPTH)),
            LimitProbe::Concurrency | LimitProbe::Breadth => {
                limits::breadth(&self.rig, &setup, most(MAX_AGENTS), false).map(|(at_once, _)| at_once)
            }
        };
        let key = if let LimitProbe::Depth = probe { key::SPAWN_DEPTH } else { key::CONCURRENT };
        match self.rig.lab.in_any_sandbox(attempt) {
            Ok(found) => Ok([(key.into(), found)].into()),
            Err(failure) if failure.why == NOT_A_LIMIT => Ok([(key.into(), Fact::unknown(NOT_A_LIMIT))].into()),
            Err(failure) => {
                Err(anyhow!(refusal(&failure).map_or(failure.why, |why| format!("it refuses to start: {why}"))))
            }
        }
    }

    fn survey(&self, surroundings: &Surroundings, survey: Survey) -> Testimony {
        let (rig, setup, mut out) = (&self.rig, copy::surrounded(surroundings), Testimony::default());
        if !setup.served.is_empty()
            && let Err(failure) = self.takes_catalog.get_or_init(|| self.ensure_taken(&setup))
        {
            failure.blame(&["*"], &mut out);
            return out;
        }
        match survey {
            Survey::Requests => {
                if let Err(failure) = defaults::observe(rig, &setup, &mut out) {
                    failure.blame(&["*"], &mut out);
                }
            }
            Survey::Depth => {
                limits::add(key::SPAWN_DEPTH, &limits::depth(rig, &setup.with_subagents(), MAX_DEPTH), &mut out)
            }
            Survey::Concurrency | Survey::Breadth => {
                let found = limits::breadth(rig, &setup.with_subagents(), MAX_AGENTS, false);
                limits::add(key::CONCURRENT, &found.map(|(at_once, _)| at_once), &mut out);
            }
        }
        out
    }
}

impl<'l> Probe<'l> {
    pub fn new(rig: Rig<'l>, defaults: &Snapshot) -> Self {
        let built_in = defaults.agents().into_iter().map(key::name_of).chain([DEFAULT_ROLE.into()]).collect();
        Self { rig, built_in, words: Mutex::default(), takes_catalog: OnceLock::new() }
    }

    fn setup(&self, config: &Config) -> Setup {
        copy::setup(config, &|word| {
            let mut words = self.words.lock().unwrap_or_else(PoisonError::into_inner);
            *words.entry(word.into()).or_insert_with(|| self.rig.lab.bundle.holds(word).unwrap_or_default())
        })
    }

    /// A release that cannot parse a served catalog falls back on its own without a word. So one more model is put first.
    fn ensure_taken(&self, setup: &Setup) -> Result<(), Failure> {
        let (mut setup, mut first) = (setup.clone(), setup.served[0].clone());
        (first["slug"], first["priority"], first["visibility"]) = (CANARY.into(), (-1000).into(), "list".into());
        setup.served.push(first);
        let why =
            format!("it does not take the catalog in your {MODELS_CACHE}; delete that, and Codex fetches it again");
        let is_taken = self.rig.lab.in_any_sandbox(|_| Talk::open(&self.rig, &setup))?.first.model == CANARY;
        if is_taken { Ok(()) } else { Err(Failure::lasting(why)) }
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
        for name in names.into_iter().filter(|name| name != FORK) {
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
                Err(refusal) => {
                    outcome.refused.push(name);
                    if let Refusal::Other(text) = refusal {
                        outcome.complaint.get_or_insert(text);
                    }
                }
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
