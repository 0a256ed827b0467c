//! Limits on fan-out, found by spawning until the release refuses.

use super::spawn::{self, Call, call_id, calling, conversation_of, done, spawn_tool};
use super::{Rig, Setup, tools};
use crate::claude::vocabulary::GENERAL_AGENT;
use crate::facts::{Fact, Testimony, key};
use crate::lab::Event;
use crate::lab::Failure;
use crate::lab::findings::unlimited;
use crate::lab::{Request, ToolResult};

/// How far each limit is tried before it is called unlimited.
const MAX_DEPTH: usize = 12;
const MAX_AGENTS: usize = 210;
const WAVE: usize = 20;
/// An agent with one tool and a one-line prompt, which costs the release the least to start.
const SMALL: &str = "agentdiff-small";
const NO_TOOL: &str = "no tool that starts subagents was recognised";

/// What the other runs and agentdiff itself may need while agents are held.
const RESERVED_FILES: u64 = 160;

/// A call can fail for many reasons. Only a refusal that speaks of a limit shows one.
fn ensure_limit(error: &ToolResult) -> Result<(), Failure> {
    const WORDS: [&str; 6] = ["limit", "maximum", "too many", "too deep", "nest", "concurren"];
    // A limit of the machine or of the API is not the release's.
    const FOREIGN: [&str; 5] = ["open files", "rate limit", "rate_limit", "api error", "call stack"];
    let text = error.text.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    match has(&WORDS) && !has(&FOREIGN) {
        true => Ok(()),
        false => Err(Failure::passing("a call to start a subagent failed, and not for a limit")),
    }
}

/// Has each subagent spawn the next. `first` is a subagent's request under this setup, if one is at hand.
pub fn testify_depth(rig: &Rig, setup: &Setup, first: Option<&Request>, out: &mut Testimony) {
    match depth(rig, setup, first) {
        Ok(depth) => out.add(key::SPAWN_DEPTH, depth),
        Err(failure) => failure.blame(&[key::SPAWN_DEPTH], out),
    }
}

fn depth(rig: &Rig, setup: &Setup, first: Option<&Request>) -> Result<Fact, Failure> {
    if first.is_some_and(|first| spawn_tool(first).is_none() && !tools::holds_back(first, &spawn::TOOL_NAMES)) {
        return Ok(Fact::new(1));
    }
    let mut run = rig.start(setup, &spawn::prompt(0))?;
    let mut next_level = 0;
    loop {
        let Event::Request(pending) = run.next_event()? else { continue };
        let Some(level) = conversation_of(&pending.request) else {
            pending.answer(&done());
            continue;
        };
        let error = pending.request.results.get(&call_id(level + 1)).filter(|result| result.is_error);
        match spawn_tool(&pending.request) {
            None if level == 0 => return Err(Failure::lasting(NO_TOOL)),
            Some(_) if error.is_some() && level == 0 => {
                return Err(Failure::lasting("the release refused to start a subagent"));
            }
            None => return Ok(Fact::new(level)),
            Some(_) if let Some(error) = error => return ensure_limit(error).map(|()| Fact::new(level)),
            Some(_) if level == MAX_DEPTH => return Ok(unlimited(level)),
            Some(tool) if level == next_level => {
                next_level += 1;
                let reply = calling(tool, std::iter::once((next_level, &Call::to(GENERAL_AGENT))));
                pending.answer(&reply);
            }
            // Its child runs in the background, and could be stopped if it finished.
            Some(_) => run.hold(*pending),
        }
    }
}

/// How many subagents may run at once, and how many a session may start.
/// `has_background` says whether the release can run a subagent without waiting for it.
/// `in_session` gives the result of [`in_session`], which is the longest of all runs and so may have begun already.
pub fn testify_breadth(
    rig: &Rig,
    setup: &Setup,
    has_background: bool,
    in_session: impl FnOnce() -> Result<usize, Failure>,
    out: &mut Testimony,
) {
    let at_once = match has_background {
        true => at_once(rig, setup),
        false => {
            Err(Failure::lasting("subagents run only in the foreground, where extra ones wait and none is refused"))
        }
    };
    let in_all = match at_once {
        Ok(MAX_AGENTS) => Ok(MAX_AGENTS),
        // A wave that is wider than the release allows is refused, and not for the session's limit.
        Ok(at_once @ ..WAVE) => in_turn(rig, setup, at_once),
        _ => in_session(),
    };
    match &in_all {
        Ok(MAX_AGENTS) => out.add(key::PER_SESSION, unlimited(MAX_AGENTS)),
        Ok(count) => out.state(key::PER_SESSION, *count),
        Err(failure) => failure.blame(&[key::PER_SESSION], out),
    }
    match (at_once, in_all) {
        // If any was refused, it was for the session's limit.
        (Ok(at_once), Ok(in_all)) if at_once == in_all => out.add(key::CONCURRENT, unlimited(at_once)),
        (Ok(at_once), Ok(_)) => out.state(key::CONCURRENT, at_once),
        (Err(failure), _) | (_, Err(failure)) => failure.blame(&[key::CONCURRENT], out),
    }
}

/// Only how many may run at once, which takes far fewer agents. The session's limit is taken to be higher.
pub fn testify_concurrency(rig: &Rig, setup: &Setup, out: &mut Testimony) {
    match at_once(rig, setup) {
        Ok(MAX_AGENTS) => out.add(key::CONCURRENT, unlimited(MAX_AGENTS)),
        Ok(at_once) => out.state(key::CONCURRENT, at_once),
        Err(failure) => failure.blame(&[key::CONCURRENT], out),
    }
}

/// How many subagents a session starts, if it lets a whole wave of them run at once.
pub fn in_session(rig: &Rig, setup: &Setup) -> Result<usize, Failure> {
    in_turn(rig, setup, WAVE)
}

fn in_turn(rig: &Rig, setup: &Setup, wave: usize) -> Result<usize, Failure> {
    accepted(rig, &setup.in_foreground(), false, wave)
}

fn at_once(rig: &Rig, setup: &Setup) -> Result<usize, Failure> {
    accepted(rig, setup, true, WAVE)
}

/// Spawns in waves until a call is refused, and counts those accepted. In the background no agent
/// is ever answered, so all are still running; in the foreground each wave ends before the next.
fn accepted(rig: &Rig, setup: &Setup, background: bool, wave: usize) -> Result<usize, Failure> {
    let setup = Setup { is_awaited: true, ..setup.quiet().with_probe_agent(SMALL, "") };
    let mut run = rig.start(&setup, &spawn::prompt(0))?;
    let call = Call::to(SMALL).with("run_in_background", background);
    let mut sent = 0;
    loop {
        let Event::Request(pending) = run.next_event()? else { continue };
        match conversation_of(&pending.request) {
            Some(0) => {
                let results = || pending.request.results.values();
                let accepted = results().filter(|result| !result.is_error).count();
                if results().len() < sent {
                    return Err(Failure::lasting("the release dropped results from the conversation"));
                } else if accepted == 0 && sent > 0 {
                    return Err(Failure::lasting("the release refused to start a subagent"));
                } else if !background && results().any(|result| !result.is_error && !spawn::is_answer(result)) {
                    return Err(Failure::lasting("subagents could not be made to run in turn"));
                } else if accepted < sent || sent == MAX_AGENTS {
                    return results().filter(|result| result.is_error).try_for_each(ensure_limit).map(|()| accepted);
                }
                let tool = spawn_tool(&pending.request).ok_or_else(|| Failure::lasting(NO_TOOL))?;
                let numbers = sent + 1..=MAX_AGENTS.min(sent + wave);
                sent = *numbers.end();
                // The stand-in has a file open for each agent that it holds.
                if background && sent as u64 + RESERVED_FILES > rig.lab.open_file_limit {
                    return Err(Failure::passing("too few files may be open at once; raise `ulimit -n` to 1024"));
                }
                let reply = calling(tool, numbers.map(|number| (number, &call)));
                pending.answer(&reply);
            }
            Some(_) if background => run.hold(*pending),
            _ => pending.answer(&done()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_that_speaks_of_a_limit_is_one() {
        let is_limit = |text: &str| ensure_limit(&ToolResult { text: text.into(), is_error: true }).is_ok();
        assert!(is_limit("You are at the limit of 3 levels"));
        for other in ["EACCES: cannot make a folder", "EMFILE: too many open files", "API Error: rate limit"] {
            assert!(!is_limit(other), "{other}");
        }
    }
}
