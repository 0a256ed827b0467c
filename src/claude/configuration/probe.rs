//! Runs a release under a copy of a configuration, to see what each agent asks for and what the limits are.

use super::{agent_file, copy};
use crate::claude::observed::spawn::{Call, Conversation, Plan, Until, converse, spawn_tool};
use crate::claude::observed::{Rig, Setup, limits, survey_requests};
use crate::claude::vocabulary::GENERAL_AGENT;
use crate::explain::{Choice, Config, LimitProbe, Outcome, Prober, Surroundings, Survey};
use crate::facts::key::{self, MAIN};
use crate::facts::{Account, Fact, Snapshot, Testimony};
use crate::lab::Request;
use anyhow::{Result, anyhow};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Probe<'l> {
    rig: Rig<'l>,
    account: &'static Account,
    is_blocked_by_default: AtomicBool,
}

impl Prober for Probe<'_> {
    fn choices(&self, config: &Config) -> Result<Outcome> {
        self.rig.lab.in_any_sandbox(|sandbox| {
            self.choices_under(&copy::setup(config, self.account, sandbox.can_mount()), config)
        })
    }

    fn limits(&self, config: &Config, probe: LimitProbe) -> Result<BTreeMap<String, Fact>> {
        self.rig
            .lab
            .in_any_sandbox(|sandbox| self.limits_under(&copy::setup(config, self.account, sandbox.can_mount()), probe))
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
            Survey::Breadth => limits::testify_breadth(rig, &setup, true, &mut out),
        }
        out
    }
}

impl<'l> Probe<'l> {
    pub fn new(rig: Rig<'l>, account: &'static Account, defaults: &Snapshot) -> Self {
        Self {
            rig,
            account,
            is_blocked_by_default: (defaults.get("session.permission_mode").text() == Some("auto")).into(),
        }
    }

    fn converse(&self, setup: &Setup, plan: &Plan) -> Result<(Setup, Conversation)> {
        let mut setup = setup.clone();
        for _ in 0..2 {
            if self.is_blocked_by_default.load(Relaxed) {
                setup = setup.accepting_edits();
            }
            let conversation = converse(&self.rig, &setup, plan).map_err(|failure| anyhow!(failure.why))?;
            if !conversation.is_blocked() {
                return Ok((setup, conversation));
            }
            self.is_blocked_by_default.store(true, Relaxed);
        }
        Err(anyhow!("the release's permission mode blocks subagents"))
    }

    fn choices_under(&self, setup: &Setup, config: &Config) -> Result<Outcome> {
        let models = representatives(config);
        let spawned_as = |name: &String| models.get(name).map_or(name.clone(), |(first, _)| first.clone());
        let calls = |roster: &[String]| {
            let is_covered = |name: &&String| spawned_as(name) != **name && roster.contains(&spawned_as(name));
            roster.iter().filter(|name| !is_covered(name)).map(|name| Call::to(name)).collect()
        };
        let (_, conversation) = self
            .converse(&setup.with_every_agent(), &Plan { ask_roster: true, calls: Some(&calls), ..Plan::default() })?;
        let row = |request: &Request| Choice {
            model: request.model.clone(),
            effort: request.effort.clone(),
            file: agent_file::number_in(&request.system),
        };
        let mut outcome = Outcome { rows: [(MAIN.to_owned(), row(&conversation.main))].into(), ..Outcome::default() };
        let has_no_tool = spawn_tool(&conversation.main).is_none();
        let roster = conversation
            .roster
            .clone()
            .or(has_no_tool.then(Vec::new))
            .ok_or_else(|| anyhow!("the release did not list its agents"))?;
        let started = conversation.agents();
        for name in roster {
            match (started.get(name.as_str()), started.get(spawned_as(&name).as_str())) {
                (Some(own), _) => drop(outcome.rows.entry(name).or_insert(row(own))),
                (_, Some(alike)) => drop(
                    outcome
                        .rows
                        .insert(name.clone(), Choice { file: models.get(&name).map(|(_, own)| *own), ..row(alike) }),
                ),
                _ => outcome.refused.push(name),
            }
        }
        Ok(outcome)
    }

    fn limits_under(&self, setup: &Setup, probe: LimitProbe) -> Result<BTreeMap<String, Fact>> {
        let calls = |_: &[String]| vec![Call::to(GENERAL_AGENT)];
        let (setup, conversation) =
            self.converse(setup, &Plan { ask_roster: true, calls: Some(&calls), until: Until::Results })?;
        let mut found = Testimony::default();
        if let LimitProbe::Depth = probe {
            limits::testify_depth(&self.rig, &setup, None, &mut found);
        } else {
            limits::testify_breadth(&self.rig, &setup, conversation.has_background(), &mut found);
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
    let history = crate::claude::shipped_history();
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
