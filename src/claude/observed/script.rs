//! Plays the model through one conversation in which agents are spawned.

use super::spawn::{ANSWER, Call, Conversation, NO_TOOL, Spawned, call_id, calling, conversation_of, done};
use super::spawn::{is_title, owes_report, prompt, spawn_tool, takes};
use super::{Rig, Setup, Surface, tools};
use crate::lab::{Event, Failure, Pending, Reply, Request, Run, TokenCounts};
use serde_json::{Value, json};

/// Agents are spawned this many at a time, to stay below any limit on concurrency.
const WAVE: usize = 10;
/// Where a hook leaves its input, which is how a terminal session shows its permission mode.
pub(super) const HOOK_INPUT: &str = "home/hook-input.json";

/// How long the conversation is followed.
#[derive(Clone, Copy, Default)]
pub enum Until {
    /// Every agent has made its request or been refused.
    #[default]
    Requests,
    /// The main thread has also seen every call's result.
    Results,
    /// Like `Results`, and the main thread's next request is left unanswered.
    Paused,
    /// The session has reported its cost, after a last reply that claims this usage.
    Cost(TokenCounts),
    /// The release has ended, and so has written its transcripts.
    Exit,
}

type Calls<'c> = &'c (dyn Fn(&[String]) -> Vec<Call> + Sync);

#[derive(Default)]
pub struct Plan<'p> {
    /// First ask for an agent that cannot exist: the refusal lists those that do.
    pub ask_roster: bool,
    /// The calls to make, given the roster. Without it there are none.
    pub calls: Option<Calls<'p>>,
    pub until: Until,
}

pub fn converse(rig: &Rig, setup: &Setup, plan: &Plan) -> Result<Conversation, Failure> {
    follow(rig, &mut rig.start(setup, &prompt(0))?, setup, plan).map(|(conversation, _)| conversation)
}

/// Also returns the request that [`Until::Paused`] leaves unanswered.
pub(super) fn follow(
    rig: &Rig,
    run: &mut Run,
    setup: &Setup,
    plan: &Plan,
) -> Result<(Conversation, Option<Pending>), Failure> {
    let mut script =
        Script { plan, setup, conversation: Conversation::default(), stage: Stage::Opening, sent: 0, paused: None };
    let mut awaits_init = setup.surface != Surface::Terminal && rig.prints_events() && plan.ask_roster;
    let mut awaits_settings = setup.asks_settings;
    loop {
        match run.next_event()? {
            Event::Request(pending) => {
                if script.stage == Stage::Opening && setup.surface == Surface::Terminal {
                    let input = crate::files::read(&run.folder().join(HOOK_INPUT)).unwrap_or_default();
                    let input: Value = serde_json::from_slice(&input).unwrap_or_default();
                    script.conversation.permission_mode = input["permission_mode"].as_str().map(str::to_owned);
                }
                // A release that has printed nothing in a whole turn prints only as it ends.
                awaits_init &= script.stage != Stage::Idled;
                script.answer(*pending, run);
            }
            Event::Printed(event) => {
                // Whatever is printed first, an `init` event would have come before.
                let is_early =
                    event["type"] == "control_response" || event["type"] == "system" && event["subtype"] != "init";
                awaits_init &= is_early;
                awaits_settings &= event["type"] != "control_response";
                script.read(event);
            }
            // An agent that was accepted and never started is not waited for past the end.
            Event::Ended if script.stage == Stage::Closing => return Ok((script.conversation, script.paused)),
            Event::Ended | Event::Wrote(_) => {}
        }
        if script.is_over() && !awaits_init && !awaits_settings {
            return Ok((script.conversation, script.paused));
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Opening,
    AskedTools,
    AskedRoster,
    /// A turn that asked for nothing has passed.
    Idled,
    Spawning,
    Closing,
}

struct Script<'s> {
    plan: &'s Plan<'s>,
    setup: &'s Setup,
    conversation: Conversation,
    stage: Stage,
    sent: usize,
    paused: Option<Pending>,
}

impl Script<'_> {
    /// The conversation number of the call that asks for the roster.
    const ROSTER: usize = 99_999;

    fn read(&mut self, event: Value) {
        if event["subtype"] == "init" && self.conversation.permission_mode.is_none() {
            self.conversation.permission_mode = event["permissionMode"].as_str().map(str::to_owned);
            self.conversation.init = event;
        } else if self.stage == Stage::Closing
            && ["total_cost_usd", "cost_usd"].iter().any(|name| event[name].is_number())
        {
            self.conversation.cost = event;
        } else if event["response"]["request_id"] == super::ASKS_SETTINGS {
            self.conversation.settings = event["response"]["response"].clone();
        } else if event["hook_event"].is_string() {
            self.conversation.hook_events.push(event);
        }
    }

    fn answer(&mut self, pending: Pending, run: &mut Run) {
        let reply = match conversation_of(&pending.request) {
            Some(0) => self.lead(&pending.request),
            Some(number)
                if let Some(spawned) =
                    self.conversation.spawned.get_mut(number - 1).filter(|spawned| spawned.request.is_none()) =>
            {
                spawned.request = Some(pending.request.clone());
                let prompting = tools::prompting_the_list(&pending.request);
                spawned.awaits_list = prompting.is_some();
                prompting.unwrap_or(Reply::Say(ANSWER.into(), spawned.call.usage))
            }
            Some(number)
                if let Some(Spawned { request: Some(first), awaits_list: awaits @ true, call, .. }) =
                    self.conversation.spawned.get_mut(number - 1) =>
            {
                (first.results, *awaits) = (pending.request.results.clone(), false);
                Reply::Say(ANSWER.into(), call.usage)
            }
            _ => done(),
        };
        if is_title(&pending.request) {
            self.conversation.title.get_or_insert_with(|| pending.request.clone());
        }
        let is_main = conversation_of(&pending.request) == Some(0);
        let needs_no_result =
            matches!(self.plan.until, Until::Requests) && self.sent == self.conversation.spawned.len();
        match self.stage {
            _ if needs_no_result && owes_report(&pending.request) && !self.awaits_a_list() => run.hold(pending),
            Stage::Closing if is_main && matches!(self.plan.until, Until::Paused) => self.paused = Some(pending),
            stage if stage != Stage::Closing && self.is_over() => run.hold(pending),
            _ => pending.answer(&reply),
        }
    }

    /// The main thread's next move.
    fn lead(&mut self, request: &Request) -> Reply {
        for (index, spawned) in self.conversation.spawned.iter_mut().enumerate() {
            spawned.result = spawned.result.take().or_else(|| request.results.get(&call_id(index + 1)).cloned());
        }
        if self.stage == Stage::Opening {
            self.conversation.first = request.clone();
            if let Some(reply) = tools::asking_for_all(request) {
                self.stage = Stage::AskedTools;
                return reply;
            }
        }
        self.conversation.has_dropped_checks |= request.checks.len() < self.conversation.first.checks.len();
        if matches!(self.stage, Stage::Opening | Stage::AskedTools) {
            self.conversation.main = request.clone();
        }
        let tool = spawn_tool(request);
        match self.stage {
            Stage::Opening | Stage::AskedTools
                if let Some(tool) = tool
                    && self.plan.ask_roster
                    && takes(request, "subagent_type") =>
            {
                self.stage = Stage::AskedRoster;
                return calling(tool, std::iter::once((Self::ROSTER, &Call::to("agentdiff-no-such-agent"))));
            }
            // Some releases print nothing until their first request is answered, and a pause would wait for that.
            Stage::Opening if self.plan.ask_roster && matches!(self.plan.until, Until::Paused) => {
                self.stage = Stage::Idled;
                return Reply::Call(NO_TOOL.into(), vec![(call_id(Self::ROSTER), json!({}))], TokenCounts::default());
            }
            Stage::Opening | Stage::AskedTools | Stage::AskedRoster | Stage::Idled => {
                let refusal = request.results.get(&call_id(Self::ROSTER)).filter(|result| result.is_error);
                self.conversation.roster = match self.stage {
                    Stage::AskedRoster => {
                        let listed = || serde_json::from_value(self.conversation.init["agents"].clone()).ok();
                        refusal.and_then(|refusal| names_in(&refusal.text)).or_else(listed)
                    }
                    // A tool that takes no type accepts any name, and offers no agents.
                    _ => tool.filter(|_| self.plan.ask_roster).map(|_| Vec::new()),
                };
                let calls = self
                    .plan
                    .calls
                    .filter(|_| tool.is_some())
                    .map(|calls| calls(self.conversation.roster.as_deref().unwrap_or_default()));
                self.conversation.spawned =
                    calls.into_iter().flatten().map(|call| Spawned { call, ..Spawned::default() }).collect();
                self.stage = Stage::Spawning;
            }
            Stage::Spawning => {}
            Stage::Closing => return done(),
        }
        let wave = self.conversation.spawned.iter().enumerate().skip(self.sent).take(WAVE);
        if let Some(tool) = tool.filter(|_| wave.len() > 0) {
            self.sent += wave.len();
            return calling(tool, wave.map(|(index, spawned)| (index + 1, &spawned.call)));
        }
        self.stage = Stage::Closing;
        match self.plan.until {
            Until::Cost(usage) => Reply::Say(ANSWER.into(), usage),
            _ => done(),
        }
    }

    fn awaits_a_list(&self) -> bool {
        self.conversation.spawned.iter().any(|spawned| spawned.awaits_list)
    }

    fn is_over(&self) -> bool {
        let accounted_for = self
            .conversation
            .spawned
            .iter()
            .all(|spawned| spawned.request.is_some() && !spawned.awaits_list || spawned.refused());
        match (self.stage, self.plan.until) {
            (Stage::Opening, _) => false,
            _ if self.conversation.needs_classifier() && !self.setup.spares_classifier => true,
            (Stage::Spawning | Stage::Closing, Until::Requests) | (Stage::Closing, Until::Results | Until::Paused) => {
                accounted_for
            }
            (Stage::Closing, Until::Cost(_)) => accounted_for && !self.conversation.cost.is_null(),
            _ => false,
        }
    }
}

/// The names after the last colon of a refusal's first line.
fn names_in(refusal: &str) -> Option<Vec<String>> {
    let (lead, names) = refusal.lines().next()?.rsplit_once(": ")?;
    let names = names
        .trim_end_matches("</tool_use_error>")
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty() && *name != "none");
    lead.to_lowercase().contains("available").then(|| names.map(str::to_owned).collect())
}
