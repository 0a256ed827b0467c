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

/// The shell command that runs `agentdiff hook`, followed by `options`.
pub fn command(executable: &Path, options: &[&str]) -> Result<String> {
    let executable = executable.to_str().context("agentdiff's own path is not Unicode")?;
    // Claude Code runs hooks through Git Bash on Windows too.
    let executable = if cfg!(windows) { executable.replace('\\', "/") } else { executable.to_owned() };
    Ok(shlex::try_join([&[executable.as_str(), "hook"], options].concat())?)
}

/// Only a command exactly as `install` writes it: one that the user has added to is theirs.
fn is_ours(hook: &Value) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [program, "hook"] | [program, "hook", "--policy", _] => {
            Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().contains("agentdiff"))
        }
        _ => false,
    }
}

/// `text` with `command` on exactly these events. No events uninstall it.
pub fn edited(text: &str, command: &str, events: &[&str]) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    if body.trim().is_empty() {
        return if events.is_empty() { Ok(text.into()) } else { edited("{}\n", command, events) };
    }
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(body)
        .map_err(|fault| anyhow!("line {} is not a valid JSON object; mend it first", fault.line()))?;
    let before: Value = members.get("hooks").map_or(Ok(json!({})), |hooks| serde_json::from_str(hooks.get()))?;
    let hooks = with_hook(before.clone(), command, events)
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

fn with_hook(mut hooks: Value, command: &str, events: &[&str]) -> Option<Value> {
    let ours = json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]});
    let by_event = hooks.as_object_mut()?;
    for event in std::iter::once(START_EVENT).chain(LEDGER_EVENTS) {
        let before = by_event.get(event).map_or(Some(Vec::new()), |groups| groups.as_array().cloned())?;
        let mut groups = before.clone();
        let mut wanted = events.contains(&event);
        groups.retain_mut(|group| {
            if *group == ours {
                return std::mem::take(&mut wanted);
            }
            let Some(own) = group.get_mut("hooks").and_then(Value::as_array_mut).filter(|own| own.iter().any(is_ours))
            else {
                return true;
            };
            own.retain(|hook| !is_ours(hook));
            !own.is_empty()
        });
        groups.extend(wanted.then(|| ours.clone()));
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

    const COMMAND: &str = "'/a b/agentdiff' hook";

    #[test]
    fn installing_and_uninstalling_gives_the_same_bytes_back() {
        for text in [
            "{}\n",
            "\u{feff}{\r\n\t\"z\": 1.50, \"a\": 123456789012345678901234567890\r\n}",
            "{\"env\":{\"hooks\":\"x\"}}",
        ] {
            let installed = edited(text, COMMAND, &[START_EVENT]).unwrap();
            assert_eq!(installed.matches("agentdiff").count(), 1);
            assert_eq!(edited(&installed, COMMAND, &[START_EVENT]).unwrap(), installed);
            assert_eq!(edited(&installed, COMMAND, &[]).unwrap(), text);
        }
    }

    #[test]
    fn other_hooks_stay() {
        let other = json!({"type": "command", "command": "agentdiff hook && ./mine.sh"});
        let text = json!({"hooks": {"SessionStart": [{"hooks": [other, {"command": "/old/agentdiff-linux-x64 hook"}]}]}, "model": "opus"});
        let result: Value = edited(&text.to_string(), COMMAND, &[]).unwrap().parse().unwrap();
        assert_eq!(result, json!({"hooks": {"SessionStart": [{"hooks": [other]}]}, "model": "opus"}));
    }

    #[test]
    fn what_cannot_be_parsed_is_refused() {
        for text in ["{\"a\": 1,}", "[]", "{\"hooks\": []}", "{\"hooks\": {\"SessionStart\": 1}}"] {
            assert!(edited(text, COMMAND, &[START_EVENT]).is_err(), "{text}");
        }
    }
}
