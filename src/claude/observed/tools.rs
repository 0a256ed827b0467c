//! Which tools a request has, the deferred ones included, and what each takes.

use super::spawn::{NO_TOOL, call_id, spawn_tool};
use super::wording::without_circumstances;
use crate::facts::{Testimony, key};
use crate::lab::{Reply, Request, TokenCounts, Tool, findings};
use regex::Regex;
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// The conversation number of the call that asks for the deferred tools.
const ASKING: usize = 99_998;
/// That of the call after which some releases tell an agent of its deferred tools.
const PROMPTING: usize = 99_997;
const SHELL: &str = "Bash";
pub const NOT_LISTED: &str = "it defers tools, and no list of them was recognised";

/// The tool through which deferred ones are asked for.
fn finder(request: &Request) -> Option<&Tool> {
    request.tools.iter().find(|tool| tool.name == "ToolSearch")
}

/// The name on a line of the list of deferred tools, where a few have a colon and a hint after it.
fn listed_name(line: &str) -> Option<&str> {
    let name = line.split_once(": ").map_or(line, |(name, _)| name);
    (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')).then_some(name)
}

/// The names that follow a line about deferred tools. Nothing if a list has a line of another form.
fn deferred(request: &Request) -> Option<Vec<&str>> {
    let after_a_call = request.results.get(&call_id(PROMPTING)).map(|result| &result.text);
    let texts = request.opening.iter().chain(after_a_call).chain(finder(request).map(|finder| &finder.description));
    let mut names = Vec::new();
    for text in texts {
        let mut lines = text.lines().peekable();
        while lines.any(|line| line.contains("deferred")) {
            if lines.peek().is_some_and(|first| listed_name(first) == Some(first)) {
                let list = lines.by_ref().take_while(|line| !line.is_empty() && !line.starts_with("</"));
                names.extend(list.map(listed_name).collect::<Option<Vec<_>>>()?);
            }
        }
    }
    Some(names).filter(|names| !names.is_empty())
}

/// Every tool that the model can use, in order of name. Nothing if some are held back and not listed.
pub fn names(request: &Request) -> Option<BTreeSet<&str>> {
    let finder = finder(request).map(|tool| &tool.name);
    let given = request.tools.iter().filter(|tool| !tool.is_deferred && Some(&tool.name) != finder);
    // With no tool to find them, none can be had.
    let deferred = if finder.is_some() { deferred(request)? } else { Vec::new() };
    Some(given.map(|tool| tool.name.as_str()).chain(deferred).collect())
}

/// Whether one of these tools may be had by asking for it.
pub fn holds_back(request: &Request, wanted: &[&str]) -> bool {
    names(request).is_none_or(|names| wanted.iter().any(|name| names.contains(name)))
}

/// The reply that asks for every deferred tool, if there are any.
pub fn asking_for_all(request: &Request) -> Option<Reply> {
    let (finder, names) = (finder(request)?, deferred(request)?);
    let input = json!({"query": format!("select:{}", names.join(",")), "max_results": names.len()});
    Some(Reply::Call(finder.name.clone(), vec![(call_id(ASKING), input)], TokenCounts::default()))
}

/// The reply that gives an agent a second turn, if its first did not list the tools that are held back.
pub fn prompting_the_list(request: &Request) -> Option<Reply> {
    let call = || Reply::Call(NO_TOOL.into(), vec![(call_id(PROMPTING), json!({}))], TokenCounts::default());
    (names(request).is_none() && request.results.is_empty()).then(call)
}

/// States what each tool takes, from the first of `requests` that has it.
pub fn testify(requests: &[&Request], version: &str, out: &mut Testimony) {
    for request in requests {
        let spawn = spawn_tool(request).map(|tool| tool.name.as_str());
        for name in names(request).into_iter().flatten().filter(|name| Some(*name) != spawn) {
            let subject = format!("tool.{}", key::part(name));
            match request.tools.iter().find(|tool| tool.name == name) {
                _ if out.facts.contains_key(&format!("{subject}.schema")) => {}
                Some(tool) => testify_one(&subject, tool, version, out),
                None => out.gap(format!("{subject}.*"), "it is deferred, and did not come when asked for"),
            }
        }
    }
    let Some(shell) = requests.iter().flat_map(|request| &request.tools).find(|tool| tool.name == SHELL) else {
        return;
    };
    for (field, found) in ["default_timeout_ms", "max_timeout_ms"].into_iter().zip(timeouts(shell)) {
        match found {
            Some(milliseconds) => out.state(format!("tool.{SHELL}.{field}"), milliseconds),
            None => out.gap(format!("tool.{SHELL}.{field}"), "the tool's description does not state it"),
        }
    }
}

pub fn testify_one(subject: &str, tool: &Tool, version: &str, out: &mut Testimony) {
    findings::state_tool(subject, tool, |text| without_circumstances(text, version), out);
}

/// The usual and the longest timeout that a tool tells the model of, in milliseconds.
fn timeouts(tool: &Tool) -> [Option<u64>; 2] {
    static LEADS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        ["default|after", "up to|max(?:imum)?"].map(|lead| {
            Regex::new(&format!(r"(?i)\b(?:{lead}):? (?:is |to |of )?(\d{{4,}}|\d+ minutes)")).expect("a valid pattern")
        })
    });
    let lines = tool.description.lines().chain(tool.schema.split('}')).filter(|line| line.contains("timeout"));
    LEADS.each_ref().map(|lead| {
        let figure = lines.clone().find_map(|line| lead.captures(line)?.get(1))?.as_str();
        match figure.strip_suffix(" minutes") {
            Some(minutes) => minutes.parse::<u64>().ok()?.checked_mul(60_000),
            None => figure.parse().ok(),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(name: &str, description: &str) -> Tool {
        Tool { name: name.into(), description: description.into(), ..Tool::default() }
    }

    #[test]
    fn tools_that_are_held_back_and_not_listed_make_the_list_unknown() {
        let mut request = Request::default();
        request.tools = vec![tool("Read", ""), tool("ToolSearch", "")];
        assert_eq!(names(&request), None);
        request.opening = vec!["Ask for these deferred ones:\nPaint\nHum: when asked to\nSing\n\nNote\n".into()];
        assert_eq!(names(&request), Some(["Hum", "Paint", "Read", "Sing"].into()));
        request.opening = vec!["Ask for these deferred ones:\nPaint\nHum - when asked to\nSing\n".into()];
        assert_eq!(names(&request), None);
    }

    #[test]
    fn timeouts_are_read_in_either_unit() {
        let read = |description| timeouts(&tool(SHELL, description));
        assert_eq!(read("Give a timeout: default 5000, max 90000"), [Some(5_000), Some(90_000)]);
        assert_eq!(read("A timeout of up to 90000ms; else it ends after 3 minutes"), [Some(180_000), Some(90_000)]);
        assert_eq!(read("Output is cut after 30000 characters"), [None, None]);
    }
}
