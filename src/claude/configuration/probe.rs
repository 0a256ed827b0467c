//! Runs a release under a copy of a configuration, to see what each agent asks for and what the limits are.

use super::known_words::KnownWords;
use super::{agent_file, copy, loaded};
use crate::claude::observed::script::{Plan, Until, converse};
use crate::claude::observed::spawn::{Call, Conversation, spawn_tool};
use crate::claude::observed::{ASKS_SETTINGS, Rig, Setup, Surface, limits, skills, survey_requests};
use crate::claude::vocabulary::GENERAL_AGENT;
use crate::explain::{Choice, Config, LimitProbe, Outcome, Prober, Surroundings, Survey};
use crate::facts::key::{self, MAIN};
use crate::facts::{Account, Fact, Snapshot, Testimony};
use crate::lab::Request;
use crate::parallel::both;
use anyhow::{Result, anyhow, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

pub struct Probe<'l> {
    rig: Rig<'l>,
    account: &'static Account,
    /// The names of the release's own agents, offered or not.
    built_in: BTreeSet<String>,
    /// By default it may refuse an agent for the number that the session has started.
    limits_sessions: bool,
    words: OnceLock<KnownWords<'l>>,
}

impl Prober for Probe<'_> {
    fn choices(&self, config: &Config) -> Result<Outcome> {
        self.rig.lab.in_any_sandbox(|sandbox| {
            let setup = self.setup(config, sandbox.can_mount()).with_every_agent();
            let (of_skills, outcome) =
                both(|| self.skills_under(&setup, config), || self.choices_under(&setup, config));
            if outcome.is_err() {
                // If it starts with nothing configured, the sandbox is not at fault, and no weaker one is tried.
                let _ = converse(&self.rig, &Setup::of(self.account).quiet(), &Plan::default());
            }
            let mut outcome = outcome?;
            outcome.rows.extend(of_skills?);
            Ok(outcome)
        })
    }

    fn limits(&self, config: &Config, probe: LimitProbe) -> Result<BTreeMap<String, Fact>> {
        self.rig.lab.in_any_sandbox(|sandbox| self.limits_under(&self.setup(config, sandbox.can_mount()), probe))
    }

    fn survey(&self, surroundings: &Surroundings, survey: Survey) -> Testimony {
        let (rig, mut setup, mut out) = (&self.rig, copy::surrounded(surroundings, self.account), Testimony::default());
        // A flag may turn on the mode that blocks subagents.
        if survey != Survey::Requests {
            setup = setup.accepting_edits();
        }
        match survey {
            Survey::Requests => survey_requests(rig, &setup, &mut out),
            Survey::Depth => limits::testify_depth(rig, &setup, None, &mut out),
            Survey::Concurrency => limits::testify_concurrency(rig, &setup, &mut out),
            Survey::Breadth => limits::testify_breadth(rig, &setup, true, || limits::in_session(rig, &setup), &mut out),
        }
        out
    }
}

impl<'l> Probe<'l> {
    pub fn new(rig: Rig<'l>, account: &'static Account, defaults: &Snapshot) -> Self {
        let history = crate::claude::shipped_history();
        // A flag or a variable can switch on an agent that only other releases show.
        let keys = history.keys().into_iter().chain(defaults.facts.keys().map(String::as_str));
        let agents = keys.map(key::parts).filter(|parts| parts.topic == "agent" && parts.field == "exists");
        let limits_sessions = defaults.get(key::PER_SESSION).text() != Some("unlimited");
        Self {
            rig,
            account,
            limits_sessions,
            built_in: agents.map(|parts| key::name_of(parts.name)).collect(),
            words: OnceLock::new(),
        }
    }

    fn setup(&self, config: &Config, can_mount: bool) -> Setup {
        let knows = |word: &str| self.words.get_or_init(|| KnownWords::of(self.rig.lab.bundle)).has(word);
        copy::setup(config, self.account, &self.rig, can_mount, &knows)
    }

    fn converse(&self, setup: &Setup, plan: &Plan) -> Result<Conversation> {
        let conversation = converse(&self.rig, setup, plan).map_err(|failure| anyhow!(failure.why))?;
        ensure!(!conversation.is_blocked(), "the release's permission mode blocks subagents");
        Ok(conversation)
    }

    fn skills_under(&self, setup: &Setup, config: &Config) -> Result<BTreeMap<String, Choice>> {
        let skills = config.agents.iter().filter_map(|file| file.agent.strip_prefix('/'));
        let mut names: Vec<_> = skills.collect();
        names.sort_unstable();
        names.dedup();
        let asked = skills::call(&self.rig, &setup.quiet(), &names).map_err(|failure| anyhow!(failure.why))?;
        let row = |(name, called): (&str, skills::Called)| match called {
            skills::Called::Forked(fork) => {
                Some((format!("/{name}"), Choice { file: Some(fork.number - 1), ..choice(&fork.request) }))
            }
            _ => None,
        };
        Ok(names.into_iter().zip(asked).filter_map(row).collect())
    }

    fn choices_under(&self, setup: &Setup, config: &Config) -> Result<Outcome> {
        let calls = |roster: &[String]| {
            let alike = representatives(config, roster, &self.built_in);
            let spawned = roster.iter().filter(|name| alike.get(name.as_str()).is_none_or(|(first, _)| first == name));
            let named = |call: Call| {
                config.call.iter().fold(call, |call, (field, value)| call.with(field.name(), value.as_str()))
            };
            spawned.map(|name| named(Call::to(name))).collect()
        };
        let mut setup = setup.quiet();
        if self.rig.mentions(ASKS_SETTINGS) && !config.files.is_empty() {
            (setup.surface, setup.asks_settings) = (Surface::Controlled, true);
        }
        let conversation = self.converse(&setup, &Plan { ask_roster: true, calls: Some(&calls), ..Plan::default() })?;
        let mut outcome = Outcome {
            rows: [(MAIN.to_owned(), choice(&conversation.main))].into(),
            skipped_files: loaded::skipped_files(config, &conversation.settings),
            plugins: loaded::plugins(&conversation.init),
            ..Outcome::default()
        };
        let has_no_tool = spawn_tool(&conversation.main).is_none();
        let roster = conversation
            .roster
            .clone()
            .or(has_no_tool.then(Vec::new))
            .ok_or_else(|| anyhow!("the release did not list its agents"))?;
        let started =
            conversation.spawned.iter().filter_map(|own| Some((own.call.agent.as_str(), own.request.as_ref()?)));
        let (started, alike): (BTreeMap<_, _>, _) =
            (started.collect(), representatives(config, &roster, &self.built_in));
        for name in &roster {
            let (first, file) =
                alike.get(name.as_str()).map_or((name.as_str(), None), |(first, own)| (*first, Some(*own)));
            match started.get(first).map(|request| choice(request)) {
                Some(row) => {
                    outcome.rows.entry(name.clone()).or_insert(Choice { file: file.or(row.file), ..row });
                }
                None => outcome.refused.push(name.clone()),
            }
        }
        Ok(outcome)
    }

    fn limits_under(&self, setup: &Setup, probe: LimitProbe) -> Result<BTreeMap<String, Fact>> {
        let calls = |_: &[String]| vec![Call::to(GENERAL_AGENT)];
        let conversation =
            self.converse(setup, &Plan { ask_roster: true, calls: Some(&calls), until: Until::Results })?;
        let mut found = Testimony::default();
        match probe {
            LimitProbe::Depth => limits::testify_depth(&self.rig, setup, None, &mut found),
            LimitProbe::Concurrency if conversation.has_background() && !self.limits_sessions => {
                limits::testify_concurrency(&self.rig, setup, &mut found)
            }
            _ => {
                let in_session = || limits::in_session(&self.rig, setup);
                limits::testify_breadth(&self.rig, setup, conversation.has_background(), in_session, &mut found)
            }
        }
        match found.breakdown() {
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

fn choice(request: &Request) -> Choice {
    let budget = request.other_fields.iter().find(|(path, _)| path.join(".") == "thinking.budget_tokens");
    let thinking = match (budget, request.thinking.as_str()) {
        (Some((_, tokens)), _) => format!("up to {tokens} tokens"),
        (_, None | Some("disabled")) => "off".into(),
        (_, Some(kind)) => kind.into(),
    };
    let advisor = request.tools.iter().find_map(|tool| tool.model.as_deref());
    Choice {
        model: request.model.clone(),
        effort: request.effort.clone(),
        extras: [thinking.into(), request.max_tokens.clone(), Value::from(advisor)],
        file: agent_file::number_in(&request.system),
    }
}

/// For each agent on offer, the first one that is defined alike, and its own file. Only that first one
/// is spawned, so two hundred agents cost little more than five. A name that is defined twice, or could
/// be a built-in agent's, is always spawned, to see which definition wins.
fn representatives<'r>(
    config: &Config,
    roster: &'r [String],
    built_in: &BTreeSet<String>,
) -> BTreeMap<&'r str, (&'r str, usize)> {
    let mut files_by_name = BTreeMap::<_, Vec<_>>::new();
    for (number, file) in config.agents.iter().enumerate() {
        files_by_name.entry(&file.agent).or_default().push((number, file));
    }
    let mut firsts = BTreeMap::new();
    let alike = |name: &'r String| {
        let [(number, file)] = files_by_name.get(name)?[..] else { return None };
        let likeness = (file.likeness.as_ref().filter(|_| !built_in.contains(name))?, &file.edits);
        Some((name.as_str(), (*firsts.entry(likeness).or_insert(name.as_str()), number)))
    };
    roster.iter().filter_map(alike).collect()
}
