//! A release's words, less whatever describes one run, so that two runs give the same text.

use crate::lab::{Request, findings};
use regex::Regex;
use std::sync::LazyLock;

/// Leaves out paths, dates, the host, the model and the version.
pub fn without_circumstances(text: &str, version: &str) -> String {
    static CIRCUMSTANCES: LazyLock<Regex> = LazyLock::new(|| {
        let lines = "agentdiff-|cc_version|OS Version|Platform:|Shell:|model ID|powered by the model|knowledge cutoff";
        Regex::new(&format!(
            r"(?s:<env>.*?</env>)|(?m:^.*(?:{lines}).*$)|(?:[A-Z][a-z]+ )?(?-u:\b)20\d\d(?-u:\b)(?:-\d\d-\d\d)?"
        ))
        .expect("a valid pattern")
    });
    CIRCUMSTANCES.replace_all(text, "").replace(version, "")
}

pub fn prompt(request: &Request, version: &str) -> String {
    without_circumstances(&request.system.join("\n"), version)
}

/// The characters that go to the model whatever the user says: the prompt, the reminders and the tools not deferred.
pub fn overhead(request: &Request, version: &str) -> usize {
    let tools = request.tools.iter().filter(|tool| !tool.is_deferred);
    let of_tools = tools.flat_map(|tool| [&tool.name, &tool.description, &tool.schema]);
    // Whether the release's own servers are still connecting depends on timing.
    let is_lasting = |paragraph: &&str| {
        let lead = paragraph.trim_start().lines().next().unwrap_or_default();
        !(lead.contains("connecting") && lead.contains("server"))
    };
    let reminders =
        request.opening.iter().map(|text| text.split("\n\n").filter(is_lasting).collect::<Vec<_>>().join("\n"));
    let texts = request.system.iter().chain(of_tools).cloned().chain(reminders);
    findings::length(texts.map(|text| without_circumstances(&text, version)))
}
