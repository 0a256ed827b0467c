//! A scripted reply, as the API would send it.

use super::Request;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
}

pub enum Reply {
    /// Ends the turn with this text.
    Say(&'static str, Usage),
    /// Calls a tool once for each id and input.
    Call(String, Vec<(String, Value)>),
}

impl Reply {
    /// The content type and the body.
    pub(super) fn render(&self, request: &Request, number: usize) -> (&'static str, String) {
        let (blocks, stop_reason, usage) = match self {
            Self::Say(text, usage) => (vec![json!({"type": "text", "text": text})], "end_turn", *usage),
            Self::Call(tool, calls) => {
                let call =
                    |(id, input): &(String, Value)| json!({"type": "tool_use", "id": id, "name": tool, "input": input});
                (calls.iter().map(call).collect(), "tool_use", Usage::default())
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
