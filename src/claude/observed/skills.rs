//! Calls skills, to see which of them run as agents and what those ask for.

use super::spawn::{self, call_id, conversation_of, done};
use super::{Rig, Setup};
use crate::lab::{Event, Failure, Reply, Request, TokenCounts};
use serde_json::json;

pub const TOOL: &str = "Skill";

#[derive(Clone)]
pub enum Called {
    /// With the number of the conversation that its text names; see [`spawn::prompt`].
    Forked(usize, Box<Request>),
    /// It ran in the main conversation.
    Inline,
    Refused,
}

/// What came of each, called one after another.
pub fn call(rig: &Rig, setup: &Setup, names: &[&str]) -> Result<Vec<Called>, Failure> {
    let mut called = Vec::new();
    if names.is_empty() {
        return Ok(called);
    }
    let mut run = rig.start(&setup.with_arguments(&["--allowedTools", TOOL]), &spawn::prompt(0))?;
    let mut sent = 0;
    while called.len() < names.len() {
        let Event::Request(pending) = run.next_event()? else { continue };
        let request = &pending.request;
        let result = request.results.get(&call_id(sent));
        match (conversation_of(request), result) {
            (_, Some(result)) if called.len() < sent => {
                called.push(if result.is_error { Called::Refused } else { Called::Inline })
            }
            (Some(number @ 1..), None) if called.len() < sent => {
                called.push(Called::Forked(number, request.clone().into()))
            }
            _ => {}
        }
        let is_main = result.is_some() || sent == 0 && conversation_of(request) == Some(0);
        let reply = match (names.get(sent).filter(|_| is_main), request.tools.iter().find(|tool| tool.name == TOOL)) {
            (Some(name), Some(tool)) => {
                let parameter = if tool.parameters.iter().any(|own| own == "skill") { "skill" } else { "command" };
                sent += 1;
                Reply::Call(TOOL.into(), vec![(call_id(sent), json!({parameter: name}))], TokenCounts::default())
            }
            (Some(_), None) => return Ok(vec![Called::Refused; names.len()]),
            (None, _) => done(),
        };
        pending.answer(&reply);
    }
    Ok(called)
}
