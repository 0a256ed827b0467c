//! The facts that one request shows, of the main conversation or of an agent.

use super::{tools, wording};
use crate::facts::Testimony;
use crate::lab::{Request, findings};
use serde_json::json;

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
    findings::state_fields(asked, request, out);
    out.state_text(format!("{subject}.prompt"), wording::prompt(request, version));
    out.state(format!("{subject}.overhead"), wording::overhead(request, version));
}
