//! What a release asked the API for.

use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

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
    pub(super) stream: bool,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    model: String,
    output_config: Value,
    thinking: Value,
    max_tokens: Value,
    tools: Vec<ToolBody>,
    system: Value,
    messages: Vec<Value>,
    stream: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolBody {
    name: String,
    input_schema: Schema,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    properties: BTreeMap<String, serde::de::IgnoredAny>,
}

/// Content is either text or a list of blocks.
fn texts(content: &Value) -> Vec<String> {
    let blocks = content.as_array().into_iter().flatten().map(|block| &block["text"]);
    std::iter::once(content).chain(blocks).filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Request {
    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let body: Body = serde_json::from_slice(body).ok()?;
        let from_user =
            || body.messages.iter().filter(|message| message["role"] == "user").map(|message| &message["content"]);
        let results = from_user().filter_map(Value::as_array).flatten().filter_map(|block| {
            let result = ToolResult { text: texts(&block["content"]).join("\n"), is_error: block["is_error"] == true };
            Some((block["tool_use_id"].as_str()?.to_owned(), result))
        });
        let tool =
            |tool: ToolBody| Tool { name: tool.name, parameters: tool.input_schema.properties.into_keys().collect() };
        Some(Self {
            results: results.collect(),
            said: from_user().flat_map(texts).collect(),
            effort: body.output_config["effort"].clone(),
            thinking: body.thinking["type"].clone(),
            system: texts(&body.system),
            tools: body.tools.into_iter().map(tool).collect(),
            model: body.model,
            max_tokens: body.max_tokens,
            stream: body.stream,
        })
    }
}
