//! What a release does with nothing configured, headless and in a terminal.

use super::errands::ASKS_USAGE;
use super::spawn::{self, Call, Spawned};
use super::survey::{self, Extent, Survey};
use super::{Rig, Setup, classifier, requests, tools};
use crate::facts::{Testimony, key, model};
use crate::lab::findings::state;
use crate::lab::{Failure, Request};
use crate::parallel::both;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::LazyLock;

const AGENT_FIELDS: [&str; 5] = ["request.*", "background", "prompt", "overhead", "context_window"];
/// What depends on the permission mode.
const BY_MODE: [&str; 4] = ["request.tools", "request.field.*", "prompt", "overhead"];
const IN_TERMINAL: [&str; 4] =
    ["session.interactive.*", "agent.*.interactive.*", "tool.spawn.interactive.*", "helper.title.model"];

pub struct Defaults {
    /// A headless setup in which spawning works.
    pub base: Setup,
    pub main: Request,
    /// Whether a subagent can run without its call waiting for it.
    pub has_background: bool,
    /// Each built-in agent that is listed and started.
    pub agents: BTreeMap<String, Request>,
    pub terminal: Result<Survey, Failure>,
}

impl Defaults {
    /// The setup for varying one thing at a time, with every built-in agent on offer.
    pub fn varied(&self) -> Setup {
        self.base.quiet().with_every_agent()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.agents.keys().map(|name| Call::to(name)).collect()
    }
}

pub fn observe(rig: &Rig, setup: &Setup, extent: Extent, out: &mut Testimony) -> Result<Defaults, Failure> {
    let taking = LazyLock::new(|| survey::headless(rig, setup, extent));
    // Searching for the threshold takes long, and a terminal that waited for it would only draw its spinner.
    if !rig.mentions(ASKS_USAGE) {
        taking.as_ref().map_err(Failure::clone)?;
    }
    let classifier = || rig.lab.in_any_sandbox(|_| classifier::request(rig, setup));
    let (headless, (classifier, mut terminal)) =
        both(|| taking.as_ref(), || both(classifier, || survey::in_terminal(rig, setup, &taking)));
    let headless = headless.map_err(Failure::clone)?;
    // A terminal does not say that a turn has ended, so what stops a headless run for good shows there as a wait.
    if let (Err(cause @ Failure { lasting: true, .. }), Ok(Survey { compact_at: Err(own), .. })) =
        (&headless.compact_at, &mut terminal)
        && !own.lasting
    {
        *own = cause.clone();
    }
    testify_helper("permission_classifier", classifier, out);
    let version = &rig.lab.version().to_string();
    testify_headless(headless, version, out);
    match &terminal {
        Ok(terminal) => testify_terminal(terminal, version, out),
        Err(failure) => failure.blame(&IN_TERMINAL, out),
    }
    let surveys: Vec<_> = std::iter::once(headless).chain(&terminal).collect();
    let mains: Vec<_> = surveys.iter().map(|survey| &survey.conversation.main).collect();
    tools::testify(&mains, version, out);
    let lists_tools = terminal.is_ok() && mains.iter().all(|main| tools::names(main).is_some());
    for pattern in ["tool.*.parameters", "tool.*.schema", "tool.*.description"].into_iter().filter(|_| lists_tools) {
        out.complete(pattern);
    }
    let agents = testify_agents(rig, headless, &terminal, out);
    let (main, has_background) = (headless.conversation.main.clone(), headless.conversation.has_background());
    // Further experiments wait for the agents' answers, and another model can bring auto mode with it.
    let may_be_judged = headless.conversation.is_judged() || rig.mentions(classifier::HAS_AUTO_MODE);
    let base = if may_be_judged { headless.base.accepting_edits() } else { headless.base.clone() };
    Ok(Defaults { base, main, has_background, agents, terminal })
}

fn testify_helper(purpose: &str, request: Result<Option<Request>, Failure>, out: &mut Testimony) {
    state(&format!("helper.{purpose}.model"), request.map(|request| request.map(|request| request.model)), out);
}

fn testify_session(subject: &str, survey: &Survey, version: &str, out: &mut Testimony) {
    let Survey { conversation, compact_at, .. } = survey;
    requests::testify(subject, subject, &conversation.first, version, out);
    out.complete(format!("{subject}.field.*"));
    out.state(format!("{subject}.betas"), json!(conversation.first.betas));
    state(&format!("{subject}.compact_at"), compact_at.clone(), out);
    let mode = conversation.permission_mode.clone().ok_or_else(|| Failure::lasting("the release does not report it"));
    state(&format!("{subject}.permission_mode"), mode, out);
}

fn testify_spawn_tool(subject: &str, survey: &Survey, version: &str, out: &mut Testimony) {
    match spawn::spawn_tool(&survey.conversation.main) {
        Some(tool) => {
            out.state(format!("{subject}.name"), tool.name.clone());
            tools::testify_one(subject, tool, version, out);
        }
        None => out.gap(format!("{subject}.*"), "no tool that starts subagents was recognised"),
    }
}

fn testify_headless(survey: &Survey, version: &str, out: &mut Testimony) {
    testify_session("session", survey, version, out);
    testify_spawn_tool("tool.spawn", survey, version, out);
    state("session.context_window", survey.window(None), out);
    for (purpose, request) in &survey.helpers {
        testify_helper(purpose, request.clone(), out);
    }
    let conversation = &survey.conversation;
    match conversation.init["skills"].as_array() {
        Some(skills) => {
            for name in skills.iter().filter_map(Value::as_str) {
                out.state(format!("skill.{}.exists", key::part(name)), true);
            }
            out.complete("skill.*.exists");
        }
        None if conversation.main.tools.iter().all(|tool| tool.name != "Skill") => out.complete("skill.*.exists"),
        None => {}
    }
    // What the calls for each family show, if any were made. A tool that takes no model ignores them.
    for spawned in conversation.spawned.iter().filter(|_| spawn::takes(&conversation.main, "model")) {
        if let ([(_, Value::String(family))], Some(request)) = (&spawned.call.extra[..], &spawned.request) {
            out.state(format!("alias.{family}"), request.model.clone());
            if let Ok(window) = survey.window(Some(spawned)) {
                out.state(model::key(&request.model, "context_window"), window);
            }
        }
    }
}

fn testify_terminal(survey: &Survey, version: &str, out: &mut Testimony) {
    testify_session("session.interactive", survey, version, out);
    testify_spawn_tool("tool.spawn.interactive", survey, version, out);
    let title = survey.conversation.title.as_ref().map(|request| request.model.clone());
    state("helper.title.model", title.ok_or_else(|| Failure::lasting("no request for a title was seen")), out);
    for spawned in offered(survey) {
        testify_agent(&key::agent(&spawned.call.agent, key::INTERACTIVE), survey, spawned, version, out);
    }
    if survey.conversation.roster.is_some() {
        out.complete("agent.*.interactive.*");
    }
}

fn is_listed(survey: &Survey, spawned: &Spawned) -> bool {
    survey.conversation.roster.iter().flatten().any(|name| *name == spawned.call.agent)
}

/// The agents that the release lists, and those that start though it does not.
fn offered(survey: &Survey) -> impl Iterator<Item = &Spawned> {
    let plain = survey.conversation.spawned.iter().filter(|spawned| spawned.call.extra.is_empty());
    plain.filter(|spawned| spawned.request.is_some() || is_listed(survey, spawned))
}

/// An agent's plain facts are those of a headless run or, if only a terminal offers it, of that.
fn testify_agents(
    rig: &Rig,
    headless: &Survey,
    terminal: &Result<Survey, Failure>,
    out: &mut Testimony,
) -> BTreeMap<String, Request> {
    let surfaces = [("headless", Some(headless)), ("terminal", terminal.as_ref().ok())];
    let knows_all =
        surfaces.iter().all(|(_, survey)| survey.is_some_and(|survey| survey.conversation.roster.is_some()));
    let mut agents = BTreeMap::new();
    for survey in surfaces.iter().filter_map(|(_, survey)| *survey) {
        for spawned in offered(survey) {
            let name = &spawned.call.agent;
            if out.facts.contains_key(&key::agent(name, "exists")) {
                continue;
            }
            out.state(key::agent(name, "exists"), true);
            if knows_all {
                let offers = |survey: &Survey| offered(survey).any(|other| other.call.agent == *name);
                let offering = surfaces.iter().filter(|(_, survey)| survey.is_some_and(offers));
                out.state(key::agent(name, "offered"), offering.map(|(surface, _)| *surface).collect::<Vec<_>>());
            }
            testify_agent(&format!("agent.{}", key::part(name)), survey, spawned, &rig.lab.version().to_string(), out);
            let Some(request) = &spawned.request else {
                rig.lab.progress.detail(&format!("{name} did not start: {:?}", spawned.result));
                continue;
            };
            if let Ok(window) = survey.window(Some(spawned)) {
                out.state(key::agent(name, "context_window"), window);
            }
            if is_listed(survey, spawned) {
                agents.insert(name.clone(), request.clone());
            }
        }
    }
    for pattern in ["agent.*.offered", "agent.*.request.*", "agent.*.background", "agent.*.overhead"] {
        match terminal {
            _ if knows_all => out.complete(pattern),
            Err(failure) => failure.blame(&[pattern], out),
            Ok(_) => out.gap(pattern, "the release did not list its agents"),
        }
    }
    agents
}

fn testify_agent(subject: &str, survey: &Survey, spawned: &Spawned, version: &str, out: &mut Testimony) {
    let Some(request) = &spawned.request else {
        AGENT_FIELDS.iter().for_each(|field| out.gap(format!("{subject}.{field}"), "it is offered, but did not start"));
        return;
    };
    requests::testify(subject, &format!("{subject}.request"), request, version, out);
    for pattern in BY_MODE.iter().filter(|_| survey.has_left_mode()).map(|field| format!("{subject}.{field}")) {
        out.withdraw(&pattern, "the agent would not start in the default permission mode");
    }
    if survey.conversation.has_dropped_checks {
        out.withdraw(&format!("{subject}.request.field.*"), "the release did not accept the stand-in's verdicts");
    }
    let background = spawned.in_background().ok_or_else(|| Failure::lasting("its call did not return"));
    state(&format!("{subject}.background"), background, out);
}
