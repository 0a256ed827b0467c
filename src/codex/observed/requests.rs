//! The facts that one request shows.

use crate::facts::Testimony;
use crate::lab::{Request, findings};
use regex::Regex;
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::LazyLock;

pub fn testify(subject: &str, request: &Request, out: &mut Testimony) {
    out.state(format!("{subject}.model"), request.model.clone());
    out.state(format!("{subject}.effort"), request.effort.clone());
}

pub fn testify_session(request: &Request, out: &mut Testimony) {
    testify("session", request, out);
    out.state("session.thinking_display", request.thinking_display.clone());
    out.state("session.tools", json!(tool_names(request)));
    out.state("session.betas", json!(request.betas));
    findings::state_fields("session", request, out);
    out.complete("session.field.*");
    out.state_text("session.prompt".into(), without_circumstances(&request.system.join("\n")));
    let of_tools = request.tools.iter().flat_map(|tool| [&tool.name, &tool.description, &tool.schema]);
    let texts = request.system.iter().chain(&request.opening).chain(of_tools);
    out.state("session.overhead", findings::length(texts.map(|text| without_circumstances(text))));
}

/// A model that writes code to call its tools has one tool for that, with a heading for each of the others.
fn tool_names(request: &Request) -> BTreeSet<String> {
    let described = request.tools.iter().flat_map(|tool| tool.description.lines());
    let nested = described.filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`'));
    nested.map(|name| name.replace("__", ".")).chain(request.tools.iter().map(|tool| tool.name.clone())).collect()
}

/// Leaves out the run's surroundings, and every line that names its folder.
pub fn without_circumstances(text: &str) -> String {
    static CIRCUMSTANCES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s:<environment_context>.*?</environment_context>)|(?m:^.*agentdiff-.*$)")
            .expect("a valid pattern")
    });
    CIRCUMSTANCES.replace_all(text, "").into()
}
