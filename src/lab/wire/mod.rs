//! Requests and replies as scripts see them, and the formats in which they travel.

mod messages;

pub use messages::Messages;

use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// One API's format.
pub trait Wire: Sync {
    fn parse(&self, path: &str, body: &[u8]) -> Incoming;
    /// The content type and the body. `number` tells this reply from the others of its run.
    fn render(&self, reply: &Reply, request: &Request, number: usize) -> (&'static str, String);
}

pub enum Incoming {
    /// For the script to answer.
    Request(Box<Request>),
    /// Of no interest to a script, with the JSON that satisfies it.
    Routine(&'static str),
    Unknown,
}

/// What a release asked a model for.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub model: String,
    pub effort: Value,
    /// The name of the thinking type.
    pub thinking: Value,
    pub max_tokens: Value,
    pub tools: Vec<Tool>,
    pub system: Vec<String>,
    /// The text blocks of the user's messages.
    pub said: Vec<String>,
    /// By the id of the call.
    pub results: BTreeMap<String, ToolResult>,
    stream: bool,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub parameters: Vec<String>,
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

pub enum Reply {
    /// Ends the turn with this text.
    Say(&'static str, TokenCounts),
    /// Calls a tool once for each id and input.
    Call(String, Vec<(String, Value)>),
}
