//! The Messages API, also as cloud providers serve it: with the model in the path.

use super::{Answer, Framing, Incoming, Received, Reply, Request, Tool, ToolResult, Wire, event_stream};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// What the cache keeps an entry for when a request names no lifetime.
const USUAL_TTL: &str = "5m";

pub struct Messages {
    /// The effort levels, which show where an effort travels if it has left its usual place.
    pub efforts: &'static [&'static str],
    pub beta_header: &'static str,
    /// Where a provider takes betas in the body.
    pub beta_field: &'static str,
    /// Fields that say nothing of a default.
    pub ignored_fields: &'static [&'static str],
}

/// The model that a path names, and the framing that it asks for. Nothing if it asks no model for a reply.
fn route(path: &str) -> Option<(Option<&str>, Option<Framing>)> {
    let (rest, last) = path.rsplit_once('/')?;
    let before_last = rest.split_once("/model/").map(|(_, model)| model);
    match (last, last.rsplit_once(':')) {
        ("messages", _) => Some((None, None)),
        ("invoke", _) => Some((before_last, Some(Framing::Whole))),
        ("invoke-with-response-stream", _) => Some((before_last, Some(Framing::EventStream))),
        (_, Some((model, "rawPredict" | "streamRawPredict"))) => Some((Some(model), None)),
        _ => None,
    }
}

impl Wire for Messages {
    fn parse(&self, received: &Received) -> Incoming {
        let path = percent_encoding::percent_decode_str(received.path).decode_utf8_lossy();
        if path.contains("count_tokens") || path.contains("count-tokens") {
            return Incoming::Routine(Answer::json(json!({"input_tokens": 1, "inputTokens": 1})));
        }
        let Some(((model, framing), mut request)) = route(&path).zip(self.request(received.body)) else {
            return Incoming::Unknown;
        };
        request.model = model.map_or(request.model, str::to_owned);
        request.framing = framing.unwrap_or(request.framing);
        let betas = received.header(self.beta_header).split(',').map(str::trim);
        request.betas.extend(betas.filter(|beta| !beta.is_empty()).map(str::to_owned));
        request.has_token = received.header("authorization").starts_with("Bearer ");
        Incoming::Request(Box::new(request))
    }

    fn render(&self, reply: &Reply, request: &Request, number: usize) -> Answer {
        let (blocks, stop_reason, usage) = match reply {
            Reply::Say(text, usage) => (vec![json!({"type": "text", "text": text})], "end_turn", json!(usage)),
            Reply::Bill(usage) => (vec![json!({"type": "text", "text": "Done"})], "end_turn", usage.clone()),
            Reply::Call(tool, calls, usage) => {
                let call =
                    |(id, input): &(String, Value)| json!({"type": "tool_use", "id": id, "name": tool, "input": input});
                (calls.iter().map(call).collect(), "tool_use", json!(usage))
            }
        };
        let message = |content: &[Value], stop_reason: Option<&str>| {
            json!({"id": format!("msg_{number:024}"), "type": "message", "role": "assistant", "model": request.model,
                "content": content, "stop_reason": stop_reason, "stop_sequence": null, "usage": usage})
        };
        if request.framing == Framing::Whole {
            return Answer::json(with_verdicts(message(&blocks, Some(stop_reason)), request, reply));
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
        let delta = with_verdicts(json!({"stop_reason": stop_reason, "stop_sequence": null}), request, reply);
        let last =
            if let Reply::Bill(_) = reply { usage.clone() } else { json!({"output_tokens": usage["output_tokens"]}) };
        events.push(json!({"type": "message_delta", "delta": delta, "usage": last}));
        events.push(json!({"type": "message_stop"}));
        if request.framing == Framing::EventStream {
            return Answer {
                kind: event_stream::CONTENT_TYPE,
                body: events.iter().flat_map(event_stream::frame).collect(),
            };
        }
        Answer::events(&events)
    }
}

/// A release that gets no verdict may stop asking for one, which would show as a default.
fn with_verdicts(mut ending: Value, request: &Request, reply: &Reply) -> Value {
    if request.checks.is_empty() {
        return ending;
    }
    let calls = if let Reply::Call(_, calls, _) = reply { &calls[..] } else { &[] };
    let passed = calls.iter().map(|(id, _)| (id, json!({"type": "evaluated", "outcome": "not_flagged"})));
    let status = json!({"type": "available", "tool_uses": passed.collect::<Value>()});
    ending["safeguard_results"] = request.checks.iter().map(|check| json!({"type": check, "status": status})).collect();
    ending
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
    description: String,
    input_schema: Option<Box<RawValue>>,
    defer_loading: bool,
    model: Option<String>,
    cache_control: Value,
}

impl From<ToolBody> for Tool {
    fn from(tool: ToolBody) -> Self {
        #[derive(Default, Deserialize)]
        struct Schema {
            properties: BTreeMap<String, serde::de::IgnoredAny>,
        }
        let schema = tool.input_schema.map(|schema| schema.get().to_owned()).unwrap_or_default();
        let parameters = serde_json::from_str::<Schema>(&schema).unwrap_or_default().properties.into_keys().collect();
        Self {
            name: tool.name,
            parameters,
            description: tool.description,
            schema,
            model: tool.model,
            is_deferred: tool.defer_loading,
        }
    }
}

/// Content is either text or a list of blocks.
fn texts(content: &Value) -> Vec<String> {
    let blocks = content.as_array().into_iter().flatten().map(|block| &block["text"]);
    std::iter::once(content).chain(blocks).filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Adds each value that is no object, with the names that lead to it.
fn flatten(path: Vec<String>, value: &Value, into: &mut BTreeMap<Vec<String>, Value>) {
    match value.as_object() {
        Some(members) => members
            .iter()
            .for_each(|(name, inner)| flatten([&path[..], std::slice::from_ref(name)].concat(), inner, into)),
        None => drop(into.insert(path, value.clone())),
    }
}

impl RequestBody {
    fn cache_ttl(&self) -> Value {
        let contents = self.messages.iter().map(|message| &message["content"]).chain([&self.system]);
        let in_blocks = contents.filter_map(Value::as_array).flatten().map(|block| &block["cache_control"]);
        let marks =
            in_blocks.chain(self.tools.iter().map(|tool| &tool.cache_control)).chain(self.options.get("cache_control"));
        let lifetimes = marks.filter(|mark| !mark.is_null()).map(|mark| mark["ttl"].as_str().unwrap_or(USUAL_TTL));
        lifetimes.max_by_key(|lifetime| *lifetime != USUAL_TTL).into()
    }
}

impl Messages {
    fn other_fields(&self, body: &RequestBody) -> BTreeMap<Vec<String>, Value> {
        const KNOWN: [&str; 4] = ["max_tokens", "output_config.effort", "thinking.type", "thinking.display"];
        let mut fields = BTreeMap::new();
        for (name, value) in &body.options {
            if name != self.beta_field && !self.ignored_fields.contains(&name.as_str()) {
                flatten(vec![name.clone()], value, &mut fields);
            }
        }
        fields.retain(|path, _| !KNOWN.contains(&path.join(".").as_str()));
        fields
    }

    fn request(&self, body: &[u8]) -> Option<Request> {
        let (body, efforts): (RequestBody, _) = (serde_json::from_slice(body).ok()?, self.efforts);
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
        let opening = body.messages.iter().take_while(|message| message["role"] != "assistant");
        let betas = body.options.get(self.beta_field).and_then(Value::as_array).into_iter().flatten();
        let checks = body.options.get("safeguards").and_then(Value::as_array).into_iter().flatten();
        Some(Request {
            checks: checks.filter_map(|check| check["type"].as_str()).map(str::to_owned).collect(),
            results: results.collect(),
            said: from_user().flat_map(texts).collect(),
            opening: opening.flat_map(|message| texts(&message["content"])).collect(),
            effort,
            thinking,
            thinking_display: usual("thinking", "display").cloned().unwrap_or_default(),
            max_tokens,
            cache_ttl: body.cache_ttl(),
            betas: betas.filter_map(Value::as_str).map(str::to_owned).collect(),
            other_fields: self.other_fields(&body),
            system: texts(&body.system),
            tools: body.tools.into_iter().map(Tool::from).collect(),
            model: body.model,
            has_token: false,
            framing: if body.stream { Framing::ServerSentEvents } else { Framing::Whole },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIRE: Messages =
        Messages { efforts: &["low"], beta_header: "x-beta", beta_field: "beta", ignored_fields: &["metadata"] };

    #[test]
    fn a_providers_path_names_the_model() {
        let arn = "arn:aws:bedrock:eu-west-1:1:inference-profile/m-1:0";
        let streamed = format!("/model/{arn}/invoke-with-response-stream");
        assert_eq!(route(&streamed), Some((Some(arn), Some(Framing::EventStream))));
        assert_eq!(route("/projects/p/models/m-4@2025:streamRawPredict"), Some((Some("m-4@2025"), None)));
        assert_eq!(route("/inference-profiles"), None);
    }

    #[test]
    fn a_field_that_nobody_has_seen_is_kept() {
        let body =
            json!({"metadata": {"user": 1}, "beta": ["b"], "thinking": {"type": "on", "depth": 2}, "speed": "fast"});
        let request = WIRE.request(body.to_string().as_bytes()).unwrap();
        let fields: Vec<_> =
            request.other_fields.iter().map(|(path, value)| format!("{}={value}", path.join("."))).collect();
        assert_eq!(fields, ["speed=\"fast\"", "thinking.depth=2"]);
        assert!(request.betas.contains("b"));
    }

    #[test]
    fn an_option_that_has_moved_is_followed() {
        let options = |body: Value| {
            let request = WIRE.request(body.to_string().as_bytes()).unwrap();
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
