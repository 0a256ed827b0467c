//! The model that judges a command in auto mode.

use super::spawn::{self, call_id, conversation_of, done};
use super::{Rig, Setup};
use crate::lab::{Event, Failure, Reply, Request, TokenCounts};
use serde_json::json;

const COMMAND: &str = "agentdiff-no-such-command";
/// A release whose source lacks this has no auto mode.
pub const HAS_AUTO_MODE: &str = "disableAutoMode";

/// Nothing if the command is decided on without asking a model, as where the account has no auto mode.
pub fn request(rig: &Rig, setup: &Setup) -> Result<Option<Request>, Failure> {
    if !rig.mentions(HAS_AUTO_MODE) {
        return Ok(None);
    }
    let mut run = rig.start(&setup.with_arguments(&["--permission-mode", "auto"]), &spawn::prompt(0))?;
    let mut has_called = false;
    loop {
        let mut pending = match run.next_event() {
            Ok(Event::Request(pending)) => pending,
            Ok(_) => continue,
            // It refuses the mode as an option.
            Err(failure) if failure.lasting && !has_called => return Ok(None),
            Err(failure) => return Err(failure),
        };
        // The release asks a model only where the API gives no verdict.
        pending.request.checks.clear();
        let request = &pending.request;
        if request.said.iter().any(|text| text.contains(COMMAND)) {
            return Ok(Some(pending.request));
        } else if request.results.contains_key(&call_id(1)) {
            return Ok(None);
        } else if conversation_of(request) == Some(0) {
            has_called = true;
            let call = (call_id(1), json!({"command": COMMAND}));
            pending.answer(&Reply::Call("Bash".into(), vec![call], TokenCounts::default()));
        } else {
            pending.answer(&done());
        }
    }
}
