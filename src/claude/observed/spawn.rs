//! The moves of most experiments: the main thread spawns agents, and each says what it asks for.

use crate::lab::{Reply, Request, TokenCounts, Tool, ToolResult};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(super) const TOOL_NAMES: [&str; 3] = ["Task", "Agent", "dispatch_agent"];
/// A call to this costs the release nothing, and keeps a turn going.
pub(super) const NO_TOOL: &str = "agentdiff-no-such-tool";
const MARKER: &str = "agentdiff-probe-";
pub(super) const ANSWER: &str = "agentdiff-answer";
/// In auto mode an agent must report through this tool. A call that waited for one that did not names it instead.
const REPORT_TOOL: &str = "SubagentHandback";

/// The prompt that tells a conversation from the others, and from title and classifier requests.
pub fn prompt(conversation: usize) -> String {
    format!("Answer in one word.\n{MARKER}{conversation}")
}

/// The conversation that a request belongs to; the main one is 0.
pub(super) fn conversation_of(request: &Request) -> Option<usize> {
    let mut lines = request.said.iter().rev().flat_map(|text| text.lines());
    let number = lines.find_map(|line| line.strip_prefix(MARKER)?.parse().ok())?;
    // Asking for a title quotes the main prompt, but offers no tools.
    (number > 0 || !request.tools.is_empty()).then_some(number)
}

pub(super) fn is_title(request: &Request) -> bool {
    let quotes = |conversation| request.said.iter().any(|text| text.contains(&format!("{MARKER}{conversation}")));
    request.tools.is_empty() && quotes(0) && !quotes(1) && request.results.is_empty()
}

pub(super) fn call_id(conversation: usize) -> String {
    format!("toolu_{conversation:024}")
}

pub(super) fn done() -> Reply {
    Reply::Say(ANSWER.into(), TokenCounts::default())
}

/// Whether an agent asks that, once answered, would be asked for its report again and again.
pub(super) fn owes_report(request: &Request) -> bool {
    conversation_of(request).is_some_and(|number| number > 0)
        && request.tools.iter().any(|tool| tool.name == REPORT_TOOL)
}

pub(super) fn is_answer(result: &ToolResult) -> bool {
    result.text.contains(ANSWER) || result.text.contains(REPORT_TOOL)
}

/// A call that waits for its agent returns the agent's answer. One that failed shows nothing.
pub(super) fn in_background(result: &ToolResult) -> Option<bool> {
    (!result.is_error).then(|| !is_answer(result))
}

/// The tool that takes an agent type or, before there were types, the one that takes only a task.
pub fn spawn_tool(request: &Request) -> Option<&Tool> {
    let typed = request.tools.iter().find(|tool| tool.parameters.iter().any(|name| name == "subagent_type"));
    typed.or_else(|| request.tools.iter().find(|tool| TOOL_NAMES.contains(&tool.name.as_str())))
}

pub fn takes(request: &Request, parameter: &str) -> bool {
    spawn_tool(request).is_some_and(|tool| tool.parameters.iter().any(|name| name == parameter))
}

/// One use of the spawn tool.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub agent: String,
    /// Further input; what the tool does not take is left out.
    pub extra: Vec<(&'static str, Value)>,
    /// What the agent's reply claims to have used.
    pub usage: TokenCounts,
}

impl Call {
    pub fn to(agent: &str) -> Self {
        Self { agent: agent.into(), ..Self::default() }
    }

    pub fn with(mut self, parameter: &'static str, value: impl Into<Value>) -> Self {
        self.extra.push((parameter, value.into()));
        self
    }
}

/// The reply that makes `calls`, each numbered as a conversation.
pub(super) fn calling<'c>(tool: &Tool, calls: impl Iterator<Item = (usize, &'c Call)>) -> Reply {
    let input = |(number, call): (usize, &Call)| {
        let basics =
            [("description", json!("probe")), ("prompt", json!(prompt(number))), ("subagent_type", json!(call.agent))];
        let taken = basics
            .into_iter()
            .chain(call.extra.clone())
            .filter(|(name, _)| tool.parameters.iter().any(|own| own == name));
        (call_id(number), taken.collect())
    };
    Reply::Call(tool.name.clone(), calls.map(input).collect(), TokenCounts::default())
}

#[derive(Clone, Debug, Default)]
pub struct Spawned {
    pub call: Call,
    /// Its first request, if it started.
    pub request: Option<Request>,
    pub result: Option<ToolResult>,
    /// It has been given a second turn, which will list its deferred tools.
    pub(super) awaits_list: bool,
}

impl Spawned {
    pub fn refused(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.is_error)
    }

    pub fn in_background(&self) -> Option<bool> {
        self.result.as_ref().and_then(in_background)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Conversation {
    /// The main thread's request once it has all its tools.
    pub main: Request,
    /// Its very first, which may hold tools back.
    pub first: Request,
    /// The first request asked the API for checks and a later one did not, so the verdicts were not understood.
    pub has_dropped_checks: bool,
    pub title: Option<Request>,
    /// The `init` event.
    pub init: Value,
    /// The answer to [`Setup::asks_settings`].
    pub settings: Value,
    pub permission_mode: Option<String>,
    pub roster: Option<Vec<String>>,
    pub spawned: Vec<Spawned>,
    /// The closing `result` event.
    pub cost: Value,
    pub hook_events: Vec<Value>,
}

impl Conversation {
    /// The request of each agent that was called plainly and started.
    pub fn agents(&self) -> BTreeMap<&str, &Request> {
        let plain = self.spawned.iter().filter(|spawned| spawned.call.extra.is_empty());
        plain.filter_map(|spawned| Some((spawned.call.agent.as_str(), spawned.request.as_ref()?))).collect()
    }

    /// Whether a subagent can run without its call waiting for it.
    pub fn has_background(&self) -> bool {
        let by_default =
            !self.spawned.is_empty() && self.spawned.iter().all(|spawned| spawned.in_background() == Some(true));
        by_default || takes(&self.main, "run_in_background")
    }

    /// Whether it is in the mode in which each call is judged.
    pub fn is_judged(&self) -> bool {
        self.permission_mode.as_deref() == Some("auto")
    }

    /// Whether a model judges the calls, which the stand-in cannot play, and not the API's checks, which it can.
    pub fn needs_classifier(&self) -> bool {
        self.is_judged() && self.first.checks.is_empty()
    }

    pub fn is_blocked(&self) -> bool {
        self.is_judged() && self.spawned.iter().all(|spawned| spawned.request.is_none())
    }
}
