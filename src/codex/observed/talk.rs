//! A conversation with a release, in which any thread can be made to start another.
//!
//! Each thread's request is left unanswered until the script has a use for it, so nothing races.

use super::{Rig, Setup};
use crate::lab::wire::Responses;
use crate::lab::{Event, Failure, Pending, Reply, Request, Run, TokenCounts, Tool};
use crate::progress::Progress;
use regex::Regex;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::LazyLock;

pub const MAIN: usize = 0;
const MARKER: &str = "agentdiff-probe-";
const SPAWN: &str = "spawn_agent";
/// A model that writes code to call its tools is not shown this one, which can be called all the same.
const UNLISTED_SPAWN: &str = "multi_agent_v1.spawn_agent";
/// A thread that has ended gives up its place a moment later, and nothing tells when.
const MOST_RETRIES: usize = 200;

/// What a call asks for besides a task.
#[derive(Clone, Default)]
pub struct Call {
    pub role: Option<String>,
    pub choices: Vec<(&'static str, String)>,
    /// Leaves it to the release whether the child gets the conversation. Some refuse a role or a choice if it does.
    pub may_fork: bool,
}

#[derive(Clone, PartialEq)]
pub enum Refusal {
    /// The thread has no such tool, is told that it is too deep, or has no room for even one.
    NoTool,
    /// Too many threads are open.
    Full,
    Other(String),
}

pub struct Talk<'r> {
    // Fields drop in order: the release must end before its requests are let go.
    run: Run<'r>,
    progress: &'r dyn Progress,
    waiting: BTreeMap<usize, Pending>,
    /// The main conversation's first request.
    pub first: Request,
    /// Its tools, those that it had to ask for included.
    pub tools: Vec<Tool>,
    /// The open threads, oldest first, each with the id by which it is closed if it needs that.
    open: VecDeque<(usize, Option<String>)>,
    ended: BTreeSet<usize>,
    calls: usize,
}

impl Call {
    pub fn to(role: &str) -> Self {
        Self { role: Some(role.into()), ..Self::default() }
    }
}

impl Refusal {
    pub fn is_of_unknown_input(&self) -> bool {
        let marks = ["unknown agent_type", "unknown variant", "unknown field"];
        matches!(self, Self::Other(text) if marks.iter().any(|mark| text.contains(mark)))
    }
}

/// A fork holds its parent's marker too, so the last one counts.
fn thread_of(request: &Request) -> Option<usize> {
    let number = |text: &String| text.rsplit_once(MARKER)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    request.said.iter().rev().find_map(number)
}

/// Whether a child's request holds the main conversation.
pub fn is_fork(request: &Request) -> bool {
    request.said.iter().any(|text| text.contains(&format!("{MARKER}{MAIN}")))
}

impl<'r> Talk<'r> {
    pub fn open(rig: &'r Rig, setup: &Setup) -> Result<Self, Failure> {
        let run = rig.start(setup, &["exec", "--skip-git-repo-check", &format!("{MARKER}{MAIN}")])?;
        let (waiting, first, tools, open, ended) = Default::default();
        let mut talk = Self { run, progress: rig.lab.progress, waiting, first, tools, open, ended, calls: 0 };
        talk.first = talk.request(MAIN)?.clone();
        if talk.spawn_tool().is_none() && talk.first.tools.iter().any(|tool| tool.name == Responses::TOOL_SEARCH) {
            talk.call(MAIN, Responses::TOOL_SEARCH, json!({"query": "spawn close agent"}))?;
        }
        talk.tools = talk.request(MAIN)?.tools.clone();
        Ok(talk)
    }

    fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().chain(&self.first.tools).find(|tool| tool.name.rsplit('.').next() == Some(name))
    }

    pub fn spawn_tool(&self) -> Option<&Tool> {
        self.tool(SPAWN)
    }

    pub fn spawn_name(&self) -> &str {
        self.spawn_tool().map_or(UNLISTED_SPAWN, |tool| &tool.name)
    }

    fn takes(&self, tool: &str, parameter: &str) -> bool {
        self.tool(tool).is_some_and(|tool| tool.parameters.iter().any(|own| own == parameter))
    }

    /// Every word that the spawn tool may mean as the name of a role. Nothing if it lists none.
    pub fn listed_roles(&self) -> Option<BTreeSet<String>> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?m)^(.+?): (?:\{|no description)|"([a-z_-]+)"[,)\]]"#).expect("a valid pattern")
        });
        let schema: Value = serde_json::from_str(&self.spawn_tool()?.schema).ok()?;
        let parameter = &schema["properties"]["agent_type"];
        let text = format!("{}\n{}", parameter["description"].as_str()?, parameter["enum"]);
        let names =
            NAME.captures_iter(&text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()));
        Some(names.collect::<BTreeSet<_>>()).filter(|names| !names.is_empty())
    }

    /// Waits for a thread's next request.
    pub fn request(&mut self, thread: usize) -> Result<&Request, Failure> {
        while !self.waiting.contains_key(&thread) {
            let Event::Request(pending) = self.run.next_event()? else { continue };
            match thread_of(&pending.request).filter(|own| !self.ended.contains(own)) {
                Some(own) => self.waiting.insert(own, *pending).into_iter().for_each(|earlier| self.run.hold(earlier)),
                None => pending.answer(&done()),
            }
        }
        Ok(&self.waiting[&thread].request)
    }

    fn answer(&mut self, thread: usize, reply: &Reply) -> Result<(), Failure> {
        self.request(thread)?;
        self.waiting.remove(&thread).into_iter().for_each(|pending| pending.answer(reply));
        Ok(())
    }

    /// Has a thread call a tool, and gives the result.
    fn call(&mut self, thread: usize, tool: &str, input: Value) -> Result<String, Failure> {
        self.calls += 1;
        let id = format!("call_{}", self.calls);
        self.answer(thread, &Reply::Call(tool.into(), vec![(id.clone(), input)], TokenCounts::default()))?;
        let result = self.request(thread)?.results.get(&id).map(|result| result.text.clone());
        result.ok_or_else(|| Failure::passing("the release dropped a result from the conversation"))
    }

    /// Has `parent` start a thread, and gives its number once its first request has come.
    pub fn spawn(&mut self, parent: usize, call: &Call) -> Result<Result<usize, Refusal>, Failure> {
        let (child, tool) = (self.calls + 1, self.spawn_name().to_owned());
        let mut input = json!({"message": format!("{MARKER}{child}")});
        if self.takes(SPAWN, "task_name") {
            input["task_name"] = format!("task_{child}").into();
        }
        if self.takes(SPAWN, "fork_turns") && !call.may_fork {
            input["fork_turns"] = "none".into();
        }
        for (name, value) in call.role.iter().map(|role| ("agent_type", role.clone())).chain(call.choices.clone()) {
            input[name] = value.into();
        }
        let result = self.call(parent, &tool, input)?;
        let id = match (serde_json::from_str::<Value>(&result), result.strip_prefix("agent_id: ")) {
            (Ok(started @ Value::Object(_)), _) => started["agent_id"].as_str().map(str::to_owned),
            (_, Some(id)) => Some(id.to_owned()),
            _ => {
                self.progress.detail(&format!("a subagent was refused: {result}"));
                return Ok(Err(refusal(result)));
            }
        };
        self.request(child)?;
        self.open.push_back((child, id));
        Ok(Ok(child))
    }

    /// The same, ending older threads where they are in the way. It is never refused as full.
    pub fn spawn_in_turn(&mut self, parent: usize, call: &Call) -> Result<Result<usize, Refusal>, Failure> {
        for _ in 0..MOST_RETRIES {
            match self.spawn(parent, call)? {
                // Nothing is in the way but the limit itself.
                Err(Refusal::Full) if self.ended.is_empty() && self.open.iter().all(|(own, _)| *own == parent) => {
                    return Ok(Err(Refusal::NoTool));
                }
                Err(Refusal::Full) => self.end_all_but(parent)?,
                other => return Ok(other),
            }
        }
        Err(Failure::passing("no subagent could be started after the others had ended"))
    }

    /// The first request of a child of the main conversation.
    pub fn child(&mut self, call: &Call) -> Result<Result<Request, Refusal>, Failure> {
        Ok(match self.spawn_in_turn(MAIN, call)? {
            Ok(child) => Ok(self.request(child)?.clone()),
            Err(refusal) => Err(refusal),
        })
    }

    fn end_all_but(&mut self, kept: usize) -> Result<(), Failure> {
        while let Some((thread, id)) = self.open.pop_front_if(|(thread, _)| *thread != kept) {
            self.answer(thread, &done())?;
            self.ended.insert(thread);
            // A thread that has an id keeps its place until it is closed, which closes its children too.
            if let Some(id) = id.filter(|_| kept == MAIN) {
                let parameter = if self.takes("close_agent", "id") { "id" } else { "target" };
                self.call(MAIN, &self.spawn_name().replace(SPAWN, "close_agent"), json!({parameter: id}))?;
            }
        }
        Ok(())
    }
}

fn done() -> Reply {
    Reply::Say("done".into(), TokenCounts::default())
}

fn refusal(text: String) -> Refusal {
    let lower = text.to_lowercase();
    if lower.contains("unsupported call") || lower.contains("depth limit") {
        Refusal::NoTool
    } else if lower.contains("thread limit") {
        Refusal::Full
    } else {
        Refusal::Other(text)
    }
}
