//! Puts agentdiff's hook into a Claude Code settings file, and takes it out.
//!
//! Only the text of the `hooks` member is rewritten, so the rest of the file stays byte for byte.

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;

pub const START_EVENT: &str = "SessionStart";
pub const LEDGER_EVENTS: [&str; 2] = ["SubagentStop", "SessionEnd"];
const TIMEOUT_SECONDS: u64 = 10;

/// What to install. Whatever an earlier installation or the user has set besides stays.
pub struct Installation {
    pub program: String,
    /// Whether the release can start a program without a shell, so that no shell's quoting is needed.
    pub has_exec_form: bool,
    pub ledger: bool,
    pub policy: Option<String>,
}

impl Installation {
    fn write_into(&self, hook: &mut Value) -> Option<()> {
        let earlier = our_arguments(hook).and_then(|arguments| arguments.get(2).cloned());
        let mut arguments = vec!["hook".to_owned()];
        if let Some(policy) = self.policy.clone().or(earlier) {
            arguments.extend(["--policy".into(), policy]);
        }
        if self.has_exec_form {
            (hook["command"], hook["args"]) = (json!(self.program), json!(arguments));
        } else {
            let words = std::iter::once(&self.program).chain(&arguments).map(String::as_str);
            hook["command"] = shlex::try_join(words).ok()?.into();
            hook.as_object_mut()?.shift_remove("args");
        }
        Some(())
    }
}

/// The arguments of a command exactly as `install` writes it. One that the user has added to is theirs.
fn our_arguments(hook: &Value) -> Option<Vec<String>> {
    let command = hook["command"].as_str()?;
    let (program, arguments): (String, Vec<String>) = match hook.get("args") {
        Some(arguments) => (command.into(), serde_json::from_value(arguments.clone()).ok()?),
        None => shlex::split(command)?.split_first().map(|(program, rest)| (program.clone(), rest.into()))?,
    };
    let is_agentdiff = Path::new(&program).file_name()?.to_string_lossy().contains("agentdiff");
    let words: Vec<_> = arguments.iter().map(String::as_str).collect();
    (is_agentdiff && matches!(words[..], ["hook"] | ["hook", "--policy", _])).then_some(arguments)
}

/// The events on which settings have the hook.
pub fn events_in(text: &str) -> Vec<&'static str> {
    let mut settings: Value = text.trim_start_matches('\u{feff}').parse().unwrap_or_default();
    let has_hook = |event: &&str| {
        let groups = settings.pointer_mut(&format!("/hooks/{event}")).and_then(Value::as_array_mut);
        groups.is_some_and(|groups| ours_in(groups).next().is_some())
    };
    std::iter::once(START_EVENT).chain(LEDGER_EVENTS).filter(has_hook).collect()
}

fn ours_in(groups: &mut [Value]) -> impl Iterator<Item = &mut Value> {
    let hooks = groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten();
    hooks.filter(|hook| our_arguments(hook).is_some())
}

/// `text` with the hook installed or, given nothing, taken out.
pub fn edited(text: &str, installation: Option<&Installation>) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    if body.trim().is_empty() {
        return if installation.is_none() { Ok(text.into()) } else { edited("{}\n", installation) };
    }
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(body)
        .map_err(|fault| anyhow!("line {} is not a valid JSON object; mend it first", fault.line()))?;
    let before: Value = members.get("hooks").map_or(Ok(json!({})), |hooks| serde_json::from_str(hooks.get()))?;
    let hooks = with_hook(before.clone(), installation)
        .context("its `hooks` is not laid out as Claude Code expects; mend it first")?;
    if hooks == before {
        return Ok(text.into());
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let indent = body
        .lines()
        .map(|line| &line[..line.len() - line.trim_start().len()])
        .find(|indent| !indent.is_empty())
        .unwrap_or("  ");
    let mut rendered = Vec::new();
    serde::Serialize::serialize(
        &hooks,
        &mut serde_json::Serializer::with_formatter(&mut rendered, PrettyFormatter::with_indent(indent.as_bytes())),
    )?;
    let rendered = String::from_utf8(rendered)?.replace('\n', &format!("{newline}{indent}"));
    let place = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + raw.get().len()
    };
    // Where the member before `end` ends, or the object opens.
    let end_before = |end| members.values().map(|raw| place(raw).end).filter(|own| *own <= end).max();
    let (opening, closing) = (text.find('{').unwrap_or(0) + 1, text.rfind('}').unwrap_or(0));
    let (range, new) = match members.get("hooks").map(|raw| place(raw)) {
        Some(own) if hooks != json!({}) => (own, rendered),
        Some(own) => match (end_before(own.start), text[own.end..closing].find(',')) {
            (Some(previous), _) => (previous..own.end, String::new()),
            (None, comma) => (opening..comma.map_or(closing, |at| own.end + at + 1), String::new()),
        },
        None => match end_before(closing) {
            Some(last) => (last..last, format!(",{newline}{indent}\"hooks\": {rendered}")),
            None => (opening..closing, format!("{newline}{indent}\"hooks\": {rendered}{newline}")),
        },
    };
    let result = [&text[..range.start], &new, &text[range.end..]].concat();
    let written: Value = serde_json::from_str(result.trim_start_matches('\u{feff}'))?;
    ensure!(written.get("hooks").unwrap_or(&json!({})) == &hooks, "it has `hooks` twice; remove one first");
    Ok(result)
}

fn with_hook(mut hooks: Value, installation: Option<&Installation>) -> Option<Value> {
    let by_event = hooks.as_object_mut()?;
    for event in std::iter::once(START_EVENT).chain(LEDGER_EVENTS) {
        let before = by_event.get(event).map_or(Some(Vec::new()), |groups| groups.as_array().cloned())?;
        let mut groups = before.clone();
        match installation {
            Some(installation) => {
                if ours_in(&mut groups).next().is_none() && (event == START_EVENT || installation.ledger) {
                    groups.push(json!({"hooks": [{"type": "command", "command": "agentdiff hook", "timeout": TIMEOUT_SECONDS}]}));
                }
                ours_in(&mut groups).try_for_each(|hook| installation.write_into(hook))?;
            }
            None => groups.retain_mut(|group| {
                let Some(hooks) = group.get_mut("hooks").and_then(Value::as_array_mut) else { return true };
                let removed = hooks.extract_if(.., |hook| our_arguments(hook).is_some()).count();
                removed == 0 || !hooks.is_empty()
            }),
        }
        match groups {
            groups if groups == before => {}
            groups if groups.is_empty() => drop(by_event.shift_remove(event)),
            groups => drop(by_event.insert(event.into(), groups.into())),
        }
    }
    Some(hooks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(text: &str) -> Result<String> {
        let program = "/a b/agentdiff".into();
        edited(text, Some(&Installation { program, has_exec_form: false, ledger: false, policy: None }))
    }

    #[test]
    fn installing_and_uninstalling_gives_the_same_bytes_back() {
        for text in [
            "{}\n",
            "\u{feff}{\r\n\t\"z\": 1.50, \"a\": 123456789012345678901234567890\r\n}",
            "{\"env\":{\"hooks\":\"x\"}}",
        ] {
            let installed = install(text).unwrap();
            assert_eq!(installed.matches("agentdiff").count(), 1);
            assert_eq!(install(&installed).unwrap(), installed);
            assert_eq!(edited(&installed, None).unwrap(), text);
        }
    }

    #[test]
    fn other_hooks_stay() {
        let other = json!({"type": "command", "command": "agentdiff hook && ./mine.sh"});
        let text = json!({"hooks": {"SessionStart": [{"hooks": [other, {"command": "/old/agentdiff-linux-x64 hook"}]}]}, "model": "opus"});
        let result: Value = edited(&text.to_string(), None).unwrap().parse().unwrap();
        assert_eq!(result, json!({"hooks": {"SessionStart": [{"hooks": [other]}]}, "model": "opus"}));
    }

    #[test]
    fn what_cannot_be_parsed_is_refused() {
        for text in ["{\"a\": 1,}", "[]", "{\"hooks\": []}", "{\"hooks\": {\"SessionStart\": 1}}"] {
            assert!(install(text).is_err(), "{text}");
        }
    }
}
