//! What a release asked the API for.

use crate::facts::model::effort_rank;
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
    tools: Vec<ToolBody>,
    system: Value,
    messages: Vec<Value>,
    stream: bool,
    #[serde(flatten)]
    options: serde_json::Map<String, Value>,
}

impl Body {
    /// An option in its usual place or, if it has moved, wherever `is_it` finds it by its name and value.
    /// Reading a moved option as unset would report a change.
    fn option(&self, usual: Option<&Value>, is_it: fn(&str, &Value) -> bool) -> Value {
        let beside_content =
            self.messages.iter().filter_map(Value::as_object).flatten().filter(|(name, _)| *name != "content");
        let moved = || self.options.iter().chain(beside_content).find_map(|(name, value)| search(name, value, is_it));
        usual.or_else(moved).cloned().unwrap_or_default()
    }
}

/// `path` is the names that lead to `value`. The parser has bounded the depth.
fn search<'v>(path: &str, value: &'v Value, is_it: fn(&str, &Value) -> bool) -> Option<&'v Value> {
    match value {
        Value::Object(members) => {
            members.iter().find_map(|(name, inner)| search(&format!("{path}.{name}"), inner, is_it))
        }
        Value::Array(items) => items.iter().find_map(|item| search(path, item, is_it)),
        _ => Some(value).filter(|value| !value.is_null() && is_it(&path.to_lowercase(), value)),
    }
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
        let usual = |name: &str, inner: &str| body.options.get(name)?.get(inner);
        let effort = body.option(usual("output_config", "effort"), |path, value| {
            path.contains("effort") || value.as_str().and_then(effort_rank).is_some()
        });
        let thinking = body.option(usual("thinking", "type"), |path, value| {
            (path.contains("thinking") || path.contains("reasoning"))
                && value.as_str().is_some_and(|kind| effort_rank(kind).is_none())
        });
        let max_tokens =
            body.option(body.options.get("max_tokens"), |path, _| path.contains("max") && path.contains("tokens"));
        let tool =
            |tool: ToolBody| Tool { name: tool.name, parameters: tool.input_schema.properties.into_keys().collect() };
        Some(Self {
            results: results.collect(),
            said: from_user().flat_map(texts).collect(),
            effort,
            thinking,
            system: texts(&body.system),
            tools: body.tools.into_iter().map(tool).collect(),
            model: body.model,
            max_tokens,
            stream: body.stream,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_option_that_has_moved_is_followed() {
        let options = |body: Value| {
            let request = Request::parse(body.to_string().as_bytes()).unwrap();
            json!([request.effort, request.thinking, request.max_tokens])
        };
        let expected = json!(["low", "adaptive", 9]);
        let bodies = [
            json!({"output_config": {"effort": "low"}, "thinking": {"type": "adaptive"}, "max_tokens": 9}),
            json!({"reasoning": {"level": "low", "mode": "adaptive"}, "output_config": {"max_output_tokens": 9}}),
            json!({"messages": [{"role": "system", "config": {"effort": "low"}}], "thinking": "adaptive", "max_tokens": 9}),
        ];
        for body in bodies {
            assert_eq!(options(body.clone()), expected, "{body}");
        }
        assert_eq!(options(json!({"messages": [{"role": "user", "content": "low"}]})), json!([null, null, null]));
    }
}
