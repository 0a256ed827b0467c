//! What a release asks for with nothing configured: for the main conversation, and for each role.

use super::talk::{Call, Refusal, Talk, is_fork};
use super::{Rig, Setup, requests};
use crate::codex::vocabulary::{DEFAULT_ROLE, KNOWN_ROLES};
use crate::facts::{Testimony, key};
use crate::lab::{Failure, Request, findings};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// How a release refuses this shows how it refuses any role that it lacks.
const NO_ROLE: &str = "agentdiff-none";

pub struct Defaults {
    /// One in which subagents are on.
    pub setup: Setup,
    pub main: Request,
    /// The roles that started. None at all if the release has no subagents.
    pub roles: BTreeMap<String, Request>,
    /// Whether the spawn tool lists the roles.
    pub has_roster: bool,
}

pub fn observe(rig: &Rig, setup: &Setup, out: &mut Testimony) -> Result<Defaults, Failure> {
    let (mut talk, unnamed) = (Talk::open(rig, setup)?, Call { may_fork: true, ..Call::default() });
    requests::testify_session(&talk.first, out);
    let mut defaults =
        Defaults { setup: setup.clone(), main: talk.first.clone(), roles: BTreeMap::new(), has_roster: false };
    let mut child = talk.child(&unnamed)?;
    let is_on = !matches!(child, Err(Refusal::NoTool));
    if !is_on {
        drop(talk);
        defaults.setup = setup.with_subagents();
        talk = Talk::open(rig, &defaults.setup)?;
        child = talk.child(&unnamed)?;
    }
    let child = match child {
        Ok(child) => child,
        Err(_) if is_on && talk.spawn_tool().is_some() => {
            return Err(Failure::passing("the release refused to start a subagent"));
        }
        // The first releases with the tool could not yet start anything with it.
        Err(_) => return Ok(defaults),
    };
    out.state(key::SPAWNS_BY_DEFAULT, is_on);
    out.state("tool.spawn.forks", is_fork(&child));
    out.state("tool.spawn.name", talk.spawn_name());
    match talk.spawn_tool() {
        Some(tool) => findings::state_tool("tool.spawn", tool, requests::without_circumstances, out),
        None => out.gap("tool.spawn.*", "the model is not shown the tool"),
    }
    defaults.add(DEFAULT_ROLE, child, true, out);
    let listed = talk.listed_roles();
    defaults.has_roster = listed.is_some();
    defaults.try_roles(
        &mut talk,
        &listed.iter().flatten().cloned().chain(KNOWN_ROLES.map(String::from)).collect(),
        out,
    )?;
    Ok(defaults)
}

impl Defaults {
    pub fn try_roles(&mut self, talk: &mut Talk, names: &BTreeSet<String>, out: &mut Testimony) -> Result<(), Failure> {
        // A release that takes any name has no roles.
        let Err(Refusal::Other(usual)) = talk.child(&Call::to(NO_ROLE))? else { return Ok(()) };
        let listed = talk.listed_roles().unwrap_or_default();
        for name in names.iter().filter(|name| *name != DEFAULT_ROLE) {
            match talk.child(&Call::to(name))? {
                Ok(request) => self.add(name, request, listed.contains(name), out),
                Err(Refusal::Other(text)) if is_like(&text, &usual.replace(NO_ROLE, name)) => {}
                Err(_) => out.gap(key::agent(name, "*"), "it did not start"),
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, request: Request, is_offered: bool, out: &mut Testimony) {
        out.state(key::agent(name, "exists"), true);
        out.state(key::agent(name, "offered"), if is_offered { vec!["headless"].into() } else { Value::Null });
        requests::testify(&key::agent(name, "request"), &request, out);
        self.roles.insert(name.into(), request);
    }
}

/// A parser's refusal ends in a position, which moves with the length of the name.
fn is_like(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| text.trim_end_matches(|c: char| c.is_ascii_digit()));
    one == other
}
