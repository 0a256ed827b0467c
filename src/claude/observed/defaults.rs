//! What a release does with nothing configured, headless and in a terminal.

use super::spawn::{self, Call, Conversation, Plan, Spawned, Until, converse};
use super::{Rig, Setup, Surface};
use crate::facts::{Testimony, key, text_digest};
use crate::lab::Failure;
use crate::lab::Request;
use crate::parallel::both;
use regex::Regex;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::LazyLock;

const AGENT_FIELDS: [&str; 3] = ["request.*", "background", "prompt"];

pub struct Defaults {
    /// A headless setup in which spawning works.
    pub base: Setup,
    pub main: Request,
    pub has_background: bool,
    /// Each built-in agent that started.
    pub agents: BTreeMap<String, Request>,
}

impl Defaults {
    /// The setup for varying one thing at a time, with every built-in agent on offer.
    pub fn varied(&self) -> Setup {
        self.base.with_every_agent()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.agents.keys().map(|name| Call::to(name)).collect()
    }
}

pub fn observe(rig: &Rig, out: &mut Testimony) -> Result<Defaults, Failure> {
    let terminal = Setup { surface: Surface::Terminal, ..Setup::default() };
    let with_hook = terminal.with_hook("UserPromptSubmit", &format!("/bin/cat > \"$HOME/../{}\"", spawn::HOOK_INPUT));
    let (headless, hooked) = both(|| survey(rig, &Setup::default()), || survey(rig, &with_hook));
    let (base, headless) = headless?;
    // Some releases stall on the hook. One that also stalls without it, though it ran headless, always will.
    let without_hook =
        |_| survey(rig, &terminal).map_err(|failure| Failure::lasting(format!("in a terminal, {}", failure.why)));
    let terminal = hooked.or_else(without_hook).map(|(_, conversation)| conversation);
    testify_session("session", &headless, out);
    match &terminal {
        Ok(conversation) => testify_session("session.interactive", conversation, out),
        Err(failure) => failure.blame(&["session.interactive.*"], out),
    }
    match spawn::spawn_tool(&headless.main) {
        Some(tool) => {
            out.state("tool.spawn.name", tool.name.clone());
            out.state("tool.spawn.parameters", tool.parameters.clone());
        }
        None => out.gap("tool.spawn.*", "no tool that starts subagents was recognised"),
    }
    let surfaces = [("headless", Some(&headless)), ("terminal", terminal.as_ref().ok())];
    let rosters = surfaces
        .map(|(surface, conversation)| (surface, conversation.and_then(|conversation| conversation.roster.as_ref())));
    let knows_all = rosters.iter().all(|(_, roster)| roster.is_some());
    let mut agents = BTreeMap::new();
    for spawned in
        surfaces.iter().filter_map(|(_, conversation)| *conversation).flat_map(|conversation| &conversation.spawned)
    {
        let name = &spawned.call.agent;
        if out.facts.contains_key(&key::agent(name, "exists")) {
            continue;
        }
        out.state(key::agent(name, "exists"), true);
        if knows_all {
            let offering = rosters.iter().filter(|(_, roster)| roster.is_some_and(|roster| roster.contains(name)));
            out.state(key::agent(name, "offered"), offering.map(|(surface, _)| *surface).collect::<Vec<_>>());
        }
        if let Some(request) = testify_agent(rig, spawned, out) {
            agents.insert(name.clone(), request);
        }
    }
    for pattern in ["agent.*.offered", "agent.*.request.*", "agent.*.background"] {
        match &terminal {
            _ if knows_all => out.complete(pattern),
            Err(failure) => failure.blame(&[pattern], out),
            Ok(_) => out.gap(pattern, "the release did not list its agents"),
        }
    }
    Ok(Defaults { base, has_background: headless.has_background(), main: headless.main, agents })
}

/// Spawns every agent on offer. Returns the setup that it took to make them start.
fn survey(rig: &Rig, setup: &Setup) -> Result<(Setup, Conversation), Failure> {
    let everyone = |roster: &[String]| roster.iter().map(|name| Call::to(name)).collect();
    let plan = Plan { ask_roster: true, calls: Some(&everyone), until: Until::Results };
    let (mut setup, mut conversation) = (setup.clone(), converse(rig, setup, &plan)?);
    let permission_mode = conversation.permission_mode.clone();
    if conversation.is_blocked() {
        setup = setup.accepting_edits();
        conversation = converse(rig, &setup, &plan)?;
    }
    let wants_worktree = |spawned: &Spawned| {
        spawned.refused() && spawned.result.as_ref().is_some_and(|result| result.text.contains("worktree"))
    };
    if conversation.spawned.iter().any(wants_worktree) {
        // A hook can stand in for git, which the host may lack.
        setup = setup.with_hook("WorktreeCreate", "/usr/bin/mktemp -d");
        conversation = converse(rig, &setup, &plan)?;
    }
    Ok((setup, Conversation { permission_mode, ..conversation }))
}

fn testify_session(topic: &str, conversation: &Conversation, out: &mut Testimony) {
    out.state(format!("{topic}.model"), conversation.main.model.clone());
    out.state(format!("{topic}.effort"), conversation.main.effort.clone());
    match &conversation.permission_mode {
        Some(mode) => out.state(format!("{topic}.permission_mode"), mode.clone()),
        None => out.gap(format!("{topic}.permission_mode"), "the release does not report it"),
    }
}

fn testify_agent(rig: &Rig, spawned: &Spawned, out: &mut Testimony) -> Option<Request> {
    let name = &spawned.call.agent;
    let Some(request) = &spawned.request else {
        rig.lab.progress.detail(&format!("{name} did not start: {:?}", spawned.result));
        AGENT_FIELDS.iter().for_each(|field| out.gap(key::agent(name, field), "it is offered, but did not start"));
        return None;
    };
    let mut tools: Vec<_> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
    tools.sort_unstable();
    let facts = [
        ("request.model", json!(request.model)),
        ("request.effort", request.effort.clone()),
        ("request.thinking", request.thinking.clone()),
        ("request.max_tokens", request.max_tokens.clone()),
        ("request.tools", json!(tools)),
        ("prompt", text_digest(&prompt_text(request, &rig.lab.version().to_string()))),
    ];
    facts.into_iter().for_each(|(field, value)| out.state(key::agent(name, field), value));
    match spawned.in_background() {
        Some(background) => out.state(key::agent(name, "background"), background),
        None => out.gap(key::agent(name, "background"), "its call did not return"),
    }
    Some(request.clone())
}

/// The system prompt, less what describes this run: paths, dates, the host, the model and the version.
fn prompt_text(request: &Request, version: &str) -> String {
    static CIRCUMSTANCES: LazyLock<Regex> = LazyLock::new(|| {
        let lines = "agentdiff-|cc_version|OS Version|Platform:|Shell:|model ID|powered by the model|knowledge cutoff";
        Regex::new(&format!(r"(?s:<env>.*?</env>)|(?m:^.*(?:{lines}).*$)|(?:[A-Z][a-z]+ )?\b20\d\d\b(?:-\d\d-\d\d)?"))
            .expect("a valid pattern")
    });
    let text = CIRCUMSTANCES.replace_all(&request.system.join("\n"), "").replace(version, "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
