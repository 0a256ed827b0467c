//! Calls skills, to see which of them run as agents and what those ask for.

use super::spawn::{self, call_id, conversation_of, done};
use super::{Rig, Setup};
use crate::lab::{Event, Failure, Pending, Reply, Request, Run, TokenCounts};
use serde_json::json;

pub const TOOL: &str = "Skill";

#[derive(Clone)]
pub enum Called {
    Forked(Box<Fork>),
    /// It ran in the main conversation.
    Inline,
    Refused,
}

#[derive(Clone)]
pub struct Fork {
    /// The number of the conversation that the skill's text names; see [`spawn::prompt`].
    pub number: usize,
    pub request: Request,
    pub in_background: Option<bool>,
}

/// What came of each, called one after another.
pub fn call(rig: &Rig, setup: &Setup, names: &[&str]) -> Result<Vec<Called>, Failure> {
    let mut called = Vec::new();
    if names.is_empty() {
        return Ok(called);
    }
    let mut run = rig.start(&setup.with_arguments(&["--allowedTools", TOOL]), &spawn::prompt(0))?;
    let mut main = loop {
        match run.next_event()? {
            Event::Request(pending) if conversation_of(&pending.request) == Some(0) => break *pending,
            Event::Request(pending) => pending.answer(&done()),
            _ => {}
        }
    };
    let Some(tool) = main.request.tools.iter().find(|tool| tool.name == TOOL) else {
        return Ok(vec![Called::Refused; names.len()]);
    };
    let parameter = if tool.parameters.iter().any(|own| own == "skill") { "skill" } else { "command" };
    for (index, name) in names.iter().enumerate() {
        let (id, last_named) = (call_id(index + 1), conversation_of(&main.request));
        main.answer(&Reply::Call(TOOL.into(), vec![(id.clone(), json!({parameter: name}))], TokenCounts::default()));
        // In the background a skill may start after its call has returned, unless its text shows that it ran inline.
        let may_yet_start = |request: &Request| setup.allows_background() && conversation_of(request) == last_named;
        let outcome;
        (outcome, main) = follow(&mut run, &id, may_yet_start)?;
        called.push(outcome);
    }
    // The release must end before its request is let go, or it would retry.
    run.hold(main);
    Ok(called)
}

/// Waits for the outcome of the call `id`, and for the main thread's next request.
fn follow(run: &mut Run, id: &str, may_yet_start: impl Fn(&Request) -> bool) -> Result<(Called, Pending), Failure> {
    let mut fork = None;
    let main = loop {
        let Event::Request(pending) = run.next_event()? else { continue };
        if pending.request.results.contains_key(id) {
            break *pending;
        }
        let own = answer_aside(*pending);
        fork = fork.or(own);
    };
    let result = &main.request.results[id];
    let (number, request) = loop {
        match fork {
            Some(fork) => break fork,
            None if result.is_error => return Ok((Called::Refused, main)),
            None if !may_yet_start(&main.request) => return Ok((Called::Inline, main)),
            None if let Event::Request(pending) = run.next_event()? => fork = answer_aside(*pending),
            None => {}
        }
    };
    let in_background = spawn::in_background(result);
    Ok((Called::Forked(Fork { number, request, in_background }.into()), main))
}

/// Answers a request that is not the main thread's, and returns it with its number if a skill made it.
fn answer_aside(pending: Pending) -> Option<(usize, Request)> {
    let number = conversation_of(&pending.request).filter(|number| *number > 0);
    let fork = number.map(|number| (number, pending.request.clone()));
    pending.answer(&done());
    fork
}
