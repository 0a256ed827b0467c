//! Requests and replies as scripts see them, and the formats in which they travel.

mod event_stream;
mod messages;
mod responses;

pub use messages::Messages;
pub use responses::Responses;

use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// One API's format.
pub trait Wire: Sync {
    fn parse(&self, received: &Received) -> Incoming;
    /// `number` tells this reply from the others of its run.
    fn render(&self, reply: &Reply, request: &Request, number: usize) -> Answer;
}

pub struct Received<'r> {
    pub path: &'r str,
    pub headers: &'r hyper::HeaderMap,
    pub body: &'r [u8],
}

impl Received<'_> {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

pub struct Answer {
    /// The content type.
    pub kind: &'static str,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn json(text: impl ToString) -> Self {
        Self { kind: "application/json", body: text.to_string().into() }
    }

    /// Server-sent events, each named by its type.
    fn events(events: &[Value]) -> Self {
        let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        Self { kind: "text/event-stream", body: events.iter().map(frame).collect::<String>().into() }
    }
}

pub enum Incoming {
    /// For the script to answer.
    Request(Box<Request>),
    /// Of no interest to a script, with what satisfies it.
    Routine(Answer),
    /// It asks for a WebSocket, and falls back at once only if that is declined outright.
    Upgrade,
    Unknown,
}

/// What a release asked a model for.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub model: String,
    pub effort: Value,
    /// The name of the thinking type.
    pub thinking: Value,
    pub thinking_display: Value,
    pub max_tokens: Value,
    /// The longest lifetime that it asks the cache for.
    pub cache_ttl: Value,
    pub betas: BTreeSet<String>,
    /// Every option that has no member here, by its path in the body.
    pub other_fields: BTreeMap<Vec<String>, Value>,
    pub tools: Vec<Tool>,
    pub system: Vec<String>,
    /// The text blocks of all messages before the model's first reply.
    pub opening: Vec<String>,
    /// The text blocks of the user's messages.
    pub said: Vec<String>,
    /// By the id of the call.
    pub results: BTreeMap<String, ToolResult>,
    /// Whether it came with a login's token, not a key.
    pub has_token: bool,
    /// The checks that it asks the API to make of the reply's calls. The stand-in passes every call.
    pub checks: Vec<String>,
    framing: Framing,
}

/// How the reply must travel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Framing {
    #[default]
    Whole,
    ServerSentEvents,
    EventStream,
}

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub name: String,
    pub parameters: Vec<String>,
    pub description: String,
    /// The schema of its input, as JSON.
    pub schema: String,
    /// The model that the API is to consult for it.
    pub model: Option<String>,
    /// The model sees it only once it has asked for it.
    pub is_deferred: bool,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct TokenCounts {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
}

/// Each claims to have used so many tokens.
pub enum Reply {
    /// Ends the turn with this text.
    Say(String, TokenCounts),
    /// Ends the turn, with a usage exactly as the API would write it.
    Bill(Value),
    /// Calls a tool once for each id and input.
    Call(String, Vec<(String, Value)>, TokenCounts),
}
