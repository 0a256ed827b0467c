//! One run with nothing configured, which shows all that it can: the agents, the helpers and compaction.

use super::errands::{ASKS_USAGE, Errands, FETCH_TOOL};
use super::script::{self, Plan, Until};
use super::service::PAGE_HOST;
use super::spawn::{self, Call, Conversation, Spawned};
use super::{Rig, Setup, Surface, hidden};
use crate::claude::vocabulary::{FAMILIES, GENERAL_AGENT};
use crate::facts::Payment;
use crate::lab::{Failure, Request, TokenCounts};
use serde_json::Value;
use std::ops::Deref;

type Found<T> = Result<Option<T>, Failure>;

pub struct Survey {
    /// What it took to make the agents start, on the plain surface and with every tool at hand.
    pub base: Setup,
    pub conversation: Conversation,
    pub compact_at: Found<u64>,
    /// By purpose.
    pub helpers: Vec<(&'static str, Found<Request>)>,
    /// The `result` event of a headless run.
    pub result: Result<Value, Failure>,
}

#[derive(Clone, Copy)]
pub struct Extent<'e> {
    /// Also call for each family of models, to see what it stands for.
    aliases: bool,
    /// Where the conversation is likely to be compacted. It is asked as late as can be, since it may wait.
    likely_threshold: &'e (dyn Fn() -> Option<u64> + Sync),
}

impl Extent<'_> {
    pub const PLAIN: Self = Self { aliases: false, likely_threshold: &|| None };
    pub const WITH_ALIASES: Self = Self { aliases: true, ..Self::PLAIN };
}

/// A headless survey that another thread may still be taking.
pub type Headless<'h> = &'h (dyn Deref<Target = Result<Survey, Failure>> + Sync);

pub fn headless(rig: &Rig, setup: &Setup, extent: Extent) -> Result<Survey, Failure> {
    rig.lab.in_any_sandbox(|_| take(rig, setup, extent))
}

pub fn in_terminal(rig: &Rig, setup: &Setup, headless: Headless) -> Result<Survey, Failure> {
    let likely_threshold = &|| headless.as_ref().ok()?.compact_at.clone().ok()?;
    let extent = Extent { likely_threshold, ..Extent::PLAIN };
    let plain = Setup { surface: Surface::Terminal, ..setup.clone() };
    let keeps_input = format!("/bin/cat > \"$HOME/../{}\"", script::HOOK_INPUT);
    let with_hook = plain.with_hook("UserPromptSubmit", "", &keeps_input);
    // Some releases stall on the hook. One that also stalls without it, though it ran headless, always will.
    let without_hook = |_| {
        headless.as_ref().map_err(Failure::clone)?;
        take(rig, &plain, extent).map_err(|failure| Failure::lasting(format!("in a terminal, {}", failure.why)))
    };
    rig.lab.in_any_sandbox(|_| take(rig, &with_hook, extent)).or_else(without_hook)
}

/// Tries again with what the agents need in order to start. The first request stays that of the first try.
fn take(rig: &Rig, setup: &Setup, extent: Extent) -> Result<Survey, Failure> {
    let mut survey = attempt(rig, setup.clone(), extent)?;
    let (first, permission_mode) = (survey.conversation.first.clone(), survey.conversation.permission_mode.clone());
    if survey.conversation.is_blocked() {
        survey = attempt(rig, setup.sparing_the_classifier(&survey.conversation.main), extent)?;
    }
    let in_default_mode = survey.conversation.is_blocked().then(|| survey.conversation.main.clone());
    if in_default_mode.is_some() {
        survey = attempt(rig, setup.accepting_edits(), extent)?;
    }
    let wants_worktree = |spawned: &Spawned| {
        spawned.refused() && spawned.result.as_ref().is_some_and(|result| result.text.contains("worktree"))
    };
    if survey.conversation.spawned.iter().any(wants_worktree) {
        // A hook can stand in for git, which the host may lack.
        survey = attempt(rig, survey.base.with_hook("WorktreeCreate", "", "/usr/bin/mktemp -d"), extent)?;
    }
    // What a tool's description says depends on the mode.
    let main = in_default_mode.unwrap_or(survey.conversation.main);
    Ok(Survey { conversation: Conversation { first, main, permission_mode, ..survey.conversation }, ..survey })
}

fn attempt(rig: &Rig, base: Setup, extent: Extent) -> Result<Survey, Failure> {
    let is_headless = base.surface == Surface::Headless;
    // A terminal's run may wait for the headless one, which therefore must not wait for it.
    let mut setup = Setup { defers_tools: true, is_awaited: is_headless, ..base.clone() };
    if is_headless && rig.mentions(ASKS_USAGE) {
        setup.surface = Surface::Controlled;
    }
    if is_headless && rig.mentions("--allowedTools") {
        setup = setup.with_arguments(&["--allowedTools", &format!("{FETCH_TOOL}(domain:{PAGE_HOST})")]);
    }
    let everyone = |roster: &[String]| calls(rig, roster, extent);
    let plan = Plan { ask_roster: true, calls: Some(&everyone), until: Until::Paused };
    let mut run = rig.start(&setup, &spawn::prompt(0))?;
    let (mut conversation, main) = script::follow(rig, &mut run, &setup, &plan)?;
    if base.account.payment == Payment::Plan && !conversation.first.has_token {
        return Err(Failure::lasting("the release did not use the made-up login"));
    }
    if conversation.is_blocked() {
        let blocked = Failure::lasting("the release's permission mode blocks the experiment");
        return Ok(Survey {
            base,
            conversation,
            compact_at: Err(blocked.clone()),
            helpers: Vec::new(),
            result: Err(blocked),
        });
    }
    let mut errands = Errands::new(&mut run, main, is_headless);
    let is_controlled = setup.surface == Surface::Controlled;
    let mut helpers = Vec::new();
    if is_headless {
        let fetches = conversation.main.tools.iter().any(|tool| tool.name == FETCH_TOOL);
        let unfetched = || Err(Failure::lasting("the main conversation has no tool that fetches pages"));
        helpers.push(("page_summary", if fetches { errands.page_summary() } else { unfetched() }));
    }
    let compact_at = match is_controlled.then(|| errands.stated_threshold()) {
        Some(Ok(Some(stated))) if matches!(errands.compacts_at(stated), Ok(true)) => Ok(Some(stated)),
        _ => errands.threshold((extent.likely_threshold)()),
    };
    if is_headless {
        let unseen = || Failure::lasting("the release did not compact the conversation");
        helpers.push(("compaction", errands.compaction.take().map(Some).ok_or_else(unseen)));
    }
    conversation.title = conversation.title.or(errands.title.take());
    let silent = || Err(Failure::lasting("the release does not report it"));
    let result = match (is_headless && rig.prints_events()).then(|| errands.finish()) {
        // The first releases that have the option print no events, at the start or at the end.
        Some(Err(_)) if conversation.init.is_null() => silent(),
        reported => reported.unwrap_or_else(silent),
    };
    Ok(Survey { base, conversation, compact_at, helpers, result })
}

/// Each agent's reply claims a bit of its own, which shows whose window the release reports for it.
fn calls(rig: &Rig, roster: &[String], extent: Extent) -> Vec<Call> {
    let unlisted = hidden::unlisted(rig).filter(|name| !roster.iter().any(|offered| offered == name));
    let agents = roster.iter().map(String::as_str).chain(unlisted).map(Call::to);
    let families = FAMILIES.into_iter().filter(|family| extent.aliases && rig.mentions(&format!("claude-{family}")));
    let calls = agents.chain(families.map(|family| Call::to(GENERAL_AGENT).with("model", family)));
    let marked = |(index, call): (usize, Call)| {
        let bit = 1u16.checked_shl(index as u32).unwrap_or_default();
        Call { usage: TokenCounts { cache_read_input_tokens: bit.into(), ..TokenCounts::default() }, ..call }
    };
    calls.enumerate().map(marked).collect()
}

impl Survey {
    /// Whether the agents would not start in the default permission mode, and were run in another.
    pub fn has_left_mode(&self) -> bool {
        self.base.chooses_mode()
    }

    /// The window of an agent that started or, given none, of the main conversation.
    pub fn window(&self, spawned: Option<&Spawned>) -> Result<u64, Failure> {
        let usages = self.result.as_ref().map_err(Failure::clone)?["modelUsage"].as_object().into_iter().flatten();
        let count = |usage: &Value, name| usage[name].as_u64().unwrap_or_default();
        let mut own = usages.map(|(_, usage)| usage).filter(|usage| match spawned {
            Some(spawned) => count(usage, "cacheReadInputTokens") & spawned.call.usage.cache_read_input_tokens != 0,
            None => count(usage, "inputTokens") % 2 == 1,
        });
        let window = own.next().and_then(|usage| usage["contextWindow"].as_u64());
        window.ok_or_else(|| Failure::lasting("the release does not report it"))
    }
}
