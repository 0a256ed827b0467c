//! Anthropic's addresses as the stand-in plays them: the Messages API, and one web page to fetch.

use crate::claude::vocabulary::EFFORTS;
use crate::lab::wire::{Answer, Incoming, Messages, Received, Reply, Request, Wire};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub const PAGE_HOST: &str = "agentdiff-page.example";
pub const PAGE_TEXT: &str = "agentdiff-page-text";
/// Older releases wait for the third, which served their remote flags, if they cannot connect to it.
pub const HOSTS: [&str; 4] = ["api.anthropic.com", "claude.ai", "statsig.anthropic.com", PAGE_HOST];

const MESSAGES: Messages = Messages {
    efforts: &EFFORTS,
    beta_header: "anthropic-beta",
    beta_field: "anthropic_beta",
    ignored_fields: &["metadata", "anthropic_version"],
};

/// A part of the path at which remote flags are fetched, and the answer. A release takes some flags only from
/// such an answer, and never from its cache.
pub fn flags_as_served(flags: &BTreeMap<String, Value>) -> (&'static str, String) {
    let features: Value = flags.iter().map(|(name, value)| (name, json!({"defaultValue": value}))).collect();
    ("/api/eval", json!({"features": features}).to_string())
}

pub struct Service;

impl Wire for Service {
    fn parse(&self, received: &Received) -> Incoming {
        if received.header("host").starts_with(PAGE_HOST) {
            Incoming::Routine(Answer { kind: "text/html", body: format!("<p>{PAGE_TEXT}</p>").into() })
        } else if received.path.ends_with("/domain_info") {
            Incoming::Routine(Answer::json(r#"{"can_fetch":true}"#))
        } else if received.path.ends_with("/policy_limits") {
            // An organisation whose policy cannot be fetched has some tools withheld.
            Incoming::Routine(Answer::json(r#"{"restrictions":{}}"#))
        } else if received.path.ends_with("/rgstr") {
            // Telemetry that is refused is sent again and again.
            Incoming::Routine(Answer::json(r#"{"success":true}"#))
        } else {
            MESSAGES.parse(received)
        }
    }

    fn render(&self, reply: &Reply, request: &Request, number: usize) -> Answer {
        MESSAGES.render(reply, request, number)
    }
}
