//! The Messages API.

use super::{Incoming, Reply, Request, TokenCounts, Tool, ToolResult, Wire};
use crate::facts::Product;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The product's effort levels show where an effort travels if it has left its usual place.
pub struct Messages(pub &'static Product);

impl Wire for Messages {
    fn parse(&self, path: &str, body: &[u8]) -> Incoming {
        match request(body, self.0.efforts) {
            Some(request) if path.ends_with("/messages") => Incoming::Request(Box::new(request)),
            _ if path.ends_with("/count_tokens") => Incoming::Routine(r#"{"input_tokens":1}"#),
            _ => Incoming::Unknown,
        }
    }

    fn render(&self, reply: &Reply, request: &Request, number: usize) -> (&'static str, String) {
        let (blocks, stop_reason, usage) = match reply {
            Reply::Say(text, usage) => (vec![json!({"type": "text", "text": text})], "end_turn", *usage),
            Reply::Call(tool, calls) => {
                let call =
                    |(id, input): &(String, Value)| json!({"type": "tool_use", "id": id, "name": tool, "input": input});
                (calls.iter().map(call).collect(), "tool_use", TokenCounts::default())
            }
        };
        let message = |content: &[Value], stop_reason: Option<&str>| {
            json!({"id": format!("msg_{number:024}"), "type": "message", "role": "assistant", "model": request.model,
                "content": content, "stop_reason": stop_reason, "stop_sequence": null, "usage": usage})
        };
        if !request.stream {
            return ("application/json", message(&blocks, Some(stop_reason)).to_string());
        }
        let mut opening = message(&[], None);
        // Old releases add the output tokens of the first and last events.
        opening["usage"]["output_tokens"] = 0.into();
        let mut events = vec![json!({"type": "message_start", "message": opening})];
        for (index, mut block) in blocks.into_iter().enumerate() {
            let delta = match block.get_mut("input") {
                Some(input) => {
                    json!({"type": "input_json_delta", "partial_json": std::mem::replace(input, json!({})).to_string()})
                }
                None => json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))}),
            };
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta = json!({"stop_reason": stop_reason, "stop_sequence": null});
        events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": usage.output_tokens}}));
        events.push(json!({"type": "message_stop"}));
        let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        ("text/event-stream", events.iter().map(frame).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RequestBody {
    model: String,
    tools: Vec<ToolBody>,
    system: Value,
    messages: Vec<Value>,
    stream: bool,
    #[serde(flatten)]
    options: serde_json::Map<String, Value>,
}

impl RequestBody {
    /// An option in its usual place or, if it has moved, wherever `is_it` finds it by its name and value.
    /// Reading a moved option as unset would report a change.
    fn option(&self, usual: Option<&Value>, is_it: impl Fn(&str, &Value) -> bool) -> Value {
        let beside_content =
            self.messages.iter().filter_map(Value::as_object).flatten().filter(|(name, _)| *name != "content");
        let moved = || self.options.iter().chain(beside_content).find_map(|(name, value)| search(name, value, &is_it));
        usual.or_else(moved).cloned().unwrap_or_default()
    }
}

/// `path` is the names that lead to `value`. The parser has bounded the depth.
fn search<'v>(path: &str, value: &'v Value, is_it: &dyn Fn(&str, &Value) -> bool) -> Option<&'v Value> {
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

fn request(body: &[u8], efforts: &[&str]) -> Option<Request> {
    let body: RequestBody = serde_json::from_slice(body).ok()?;
    let from_user =
        || body.messages.iter().filter(|message| message["role"] == "user").map(|message| &message["content"]);
    let results = from_user().filter_map(Value::as_array).flatten().filter_map(|block| {
        let result = ToolResult { text: texts(&block["content"]).join("\n"), is_error: block["is_error"] == true };
        Some((block["tool_use_id"].as_str()?.to_owned(), result))
    });
    let usual = |name: &str, inner: &str| body.options.get(name)?.get(inner);
    let effort = body.option(usual("output_config", "effort"), |path, value| {
        path.contains("effort") || value.as_str().is_some_and(|level| efforts.contains(&level))
    });
    let thinking = body.option(usual("thinking", "type"), |path, value| {
        (path.contains("thinking") || path.contains("reasoning"))
            && value.as_str().is_some_and(|kind| !efforts.contains(&kind))
    });
    let max_tokens =
        body.option(body.options.get("max_tokens"), |path, _| path.contains("max") && path.contains("tokens"));
    let tool =
        |tool: ToolBody| Tool { name: tool.name, parameters: tool.input_schema.properties.into_keys().collect() };
    Some(Request {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_that_has_moved_is_followed() {
        let options = |body: Value| {
            let request = request(body.to_string().as_bytes(), &["low"]).unwrap();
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
