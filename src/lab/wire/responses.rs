//! The Responses API. A tool in a namespace goes by both names, with a dot between.

use super::{Answer, Incoming, Received, Reply, Request, TokenCounts, Tool, ToolResult, Wire};
use serde_json::{Map, Value, json};

/// The namespace of the tools that have none.
const PLAIN_NAMESPACE: &str = "functions";

pub struct Responses {
    pub beta_header: &'static str,
    /// Fields that say nothing of a default.
    pub ignored_fields: &'static [&'static str],
}

impl Responses {
    /// The tool through which deferred ones are asked for. It is called as any other is.
    pub const TOOL_SEARCH: &str = "tool_search";

    fn request(&self, mut body: Map<String, Value>) -> Request {
        let mut take = |name: &str| body.remove(name).unwrap_or_default();
        let mut request = Request { model: text(&take("model")).into(), ..Request::default() };
        request.system.extend(take("instructions").as_str().filter(|text| !text.is_empty()).map(str::to_owned));
        add_tools(&take("tools"), "", false, &mut request.tools);
        add_input(&take("input"), &mut request);
        if let Some(reasoning) = body.get_mut("reasoning").and_then(Value::as_object_mut) {
            request.effort = reasoning.remove("effort").unwrap_or_default();
            request.thinking_display = reasoning.remove("summary").unwrap_or_default();
        }
        for (name, value) in body.into_iter().filter(|(name, _)| !self.ignored_fields.contains(&name.as_str())) {
            match value {
                Value::Object(members) => request
                    .other_fields
                    .extend(members.into_iter().map(|(inner, own)| (vec![name.clone(), inner], own))),
                value => drop(request.other_fields.insert(vec![name], value)),
            }
        }
        request.other_fields.retain(|_, value| !value.is_null() && *value != json!([]));
        request
    }
}

impl Wire for Responses {
    fn parse(&self, received: &Received) -> Incoming {
        if !received.header("upgrade").is_empty() {
            return Incoming::Upgrade;
        }
        let body = serde_json::from_slice(received.body).ok().filter(|_| received.path.ends_with("/responses"));
        if let Some(answer) = compaction(received.path, body.as_ref()) {
            return Incoming::Routine(answer);
        }
        let Some(mut request) = body.map(|body| self.request(body)) else { return Incoming::Unknown };
        let betas = received.header(self.beta_header).split(',').map(str::trim);
        request.betas.extend(betas.filter(|beta| !beta.is_empty()).map(str::to_owned));
        Incoming::Request(Box::new(request))
    }

    fn render(&self, reply: &Reply, _: &Request, number: usize) -> Answer {
        let say = |text: &str| {
            let content = json!([{"type": "output_text", "text": text}]);
            vec![json!({"type": "message", "role": "assistant", "id": format!("msg_{number}"), "content": content})]
        };
        let (items, usage) = match reply {
            Reply::Say(text, counts) => (say(text), usage(counts)),
            Reply::Bill(usage) => (say("Done"), usage.clone()),
            Reply::Call(tool, calls, counts) => {
                (calls.iter().map(|(id, input)| call(tool, id, input)).collect(), usage(counts))
            }
        };
        let id = format!("resp_{number}");
        let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
        events.extend(items.into_iter().map(|item| json!({"type": "response.output_item.done", "item": item})));
        events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
        Answer::events(&events)
    }
}

/// A fork onto another model has its conversation compacted first, in one of two ways.
fn compaction(path: &str, body: Option<&Map<String, Value>>) -> Option<Answer> {
    let item = json!({"type": "compaction", "encrypted_content": "none"});
    if path.ends_with("/responses/compact") {
        return Some(Answer::json(json!({"output": [item]})));
    }
    let is_asked = items(body?.get("input")?).last()?["type"] == "compaction_trigger";
    let end = json!({"type": "response.completed", "response": {"id": "resp_compaction"}});
    is_asked.then(|| Answer::events(&[json!({"type": "response.output_item.done", "item": item}), end]))
}

fn usage(counts: &TokenCounts) -> Value {
    let input = counts.input_tokens + counts.cache_read_input_tokens;
    json!({"input_tokens": input, "input_tokens_details": {"cached_tokens": counts.cache_read_input_tokens},
        "output_tokens": counts.output_tokens, "total_tokens": input + counts.output_tokens})
}

fn call(tool: &str, id: &str, input: &Value) -> Value {
    if tool == Responses::TOOL_SEARCH {
        return json!({"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": input});
    }
    let mut item = json!({"type": "function_call", "call_id": id, "name": tool, "arguments": input.to_string()});
    if let Some((namespace, name)) = tool.split_once('.') {
        (item["namespace"], item["name"]) = (namespace.into(), name.into());
    }
    item
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn add_tools(listed: &Value, namespace: &str, is_deferred: bool, tools: &mut Vec<Tool>) {
    for tool in items(listed) {
        let name = text(tool.get("name").unwrap_or(&tool["type"]));
        if tool["type"] == "namespace" {
            add_tools(&tool["tools"], if name == PLAIN_NAMESPACE { "" } else { name }, is_deferred, tools);
            continue;
        }
        let properties = tool["parameters"]["properties"].as_object().into_iter().flatten();
        let mut parameters: Vec<_> = properties.map(|(name, _)| name.clone()).collect();
        parameters.sort();
        tools.push(Tool {
            name: if namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") },
            parameters,
            description: text(&tool["description"]).into(),
            schema: tool["parameters"].to_string(),
            model: None,
            is_deferred,
        });
    }
}

/// What one agent says to another counts as encrypted, which between two runs of the stand-in it is not.
fn texts(content: &Value) -> Vec<String> {
    let parts = items(content).iter().filter_map(|part| part.get("text").or(part.get("encrypted_content")));
    parts.chain([content]).filter_map(Value::as_str).map(str::to_owned).collect()
}

fn add_input(input: &Value, request: &mut Request) {
    let mut is_opening = true;
    for item in items(input) {
        let (kind, role) = (text(&item["type"]), text(&item["role"]));
        add_tools(&item["tools"], "", kind.ends_with("_output"), &mut request.tools);
        is_opening &= role != "assistant" && item.get("call_id").is_none();
        if kind.ends_with("_output") {
            let result = ToolResult { text: texts(&item["output"]).concat(), is_error: false };
            request.results.insert(text(&item["call_id"]).into(), result);
        }
        let content = texts(&item["content"]);
        if role == "user" || kind == "agent_message" {
            request.said.extend(content.clone());
        }
        // Without instructions, the first message of the developer's stands in for them.
        if request.system.is_empty() && role == "developer" {
            request.system = content;
        } else if is_opening {
            request.opening.extend(content);
        }
    }
}
