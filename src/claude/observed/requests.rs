//! The facts that one request shows, of the main conversation or of an agent.

use super::{tools, wording};
use crate::facts::{Testimony, key};
use crate::lab::Request;
use serde_json::{Value, json};

/// Stands for a field's value where that differs from run to run, or is prose.
const SENT: &str = "(sent)";
const LONGEST_WORD: usize = 48;

/// What is asked for goes under `asked`, and what the request weighs under `subject`.
pub fn testify(subject: &str, asked: &str, request: &Request, version: &str, out: &mut Testimony) {
    let facts = [
        ("model", json!(request.model)),
        ("effort", request.effort.clone()),
        ("thinking", request.thinking.clone()),
        ("thinking_display", request.thinking_display.clone()),
        ("max_tokens", request.max_tokens.clone()),
        ("cache_ttl", request.cache_ttl.clone()),
    ];
    facts.into_iter().for_each(|(field, value)| out.state(format!("{asked}.{field}"), value));
    match tools::names(request) {
        Some(names) => out.state(format!("{asked}.tools"), json!(names)),
        None => out.gap(format!("{asked}.tools"), tools::NOT_LISTED),
    }
    for (path, value) in &request.other_fields {
        let path: Vec<_> = path.iter().map(|name| key::part(name)).collect();
        out.state(format!("{asked}.field.{}", path.join(".")), lasting(value));
    }
    out.state_text(format!("{subject}.prompt"), wording::prompt(request, version));
    out.state(format!("{subject}.overhead"), wording::overhead(request, version));
}

/// As much of a value as is a default: no id, path or prose. An object is known by its type.
fn lasting(value: &Value) -> Value {
    match value {
        Value::Bool(_) | Value::Number(_) => value.clone(),
        Value::String(text) if is_word(text) => value.clone(),
        Value::Array(items) if !items.is_empty() => items.iter().map(lasting).collect(),
        Value::Object(members) if let Some(kind) = members.get("type") => lasting(kind),
        _ => SENT.into(),
    }
}

fn is_word(text: &str) -> bool {
    let is_id = |part: &str| part.len() >= 12 && part.bytes().any(|byte| byte.is_ascii_digit());
    text.len() <= LONGEST_WORD
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !text.split(['-', '_', '.']).any(is_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_keeps_nothing_of_one_run() {
        let field = json!(["fast", 1, {"type": "tidy_20251015", "folder": "/a"}, "/a/b", "two words", null,
            "80a73b2c-27da-456f-af98-4f7f8dd8d6f8"]);
        assert_eq!(lasting(&field), json!(["fast", 1, "tidy_20251015", SENT, SENT, SENT, SENT]));
    }
}
