//! Puts agentdiff's hook into a Claude Code settings file, and takes it out.
//!
//! Only the events that change are rewritten, so the rest of the file stays byte for byte.

use crate::hook::Installation;
use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;

pub const START_EVENT: &str = "SessionStart";
pub const LEDGER_EVENTS: [&str; 2] = ["SubagentStop", "SessionEnd"];
const TIMEOUT_SECONDS: u64 = 10;

#[derive(Clone, Copy)]
pub enum CommandForm {
    /// A program and its arguments, which need no shell's quoting.
    Exec,
    Shell,
}

fn write_into(hook: &mut Value, installation: &Installation, form: CommandForm) -> Option<()> {
    let earlier = our_arguments(hook).and_then(|arguments| arguments.get(2).cloned());
    let mut arguments = vec!["hook".to_owned()];
    if let Some(policy) = installation.policy.clone().or(earlier) {
        arguments.extend(["--policy".into(), policy]);
    }
    if let CommandForm::Exec = form {
        (hook["command"], hook["args"]) = (json!(installation.program), json!(arguments));
    } else {
        let words = std::iter::once(&installation.program).chain(&arguments).map(String::as_str);
        hook["command"] = shlex::try_join(words).ok()?.into();
        hook.as_object_mut()?.shift_remove("args");
    }
    Some(())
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
    let mut hooks = hooks_in(text.trim_start_matches('\u{feff}')).ok().flatten().unwrap_or_default();
    let has_hook = |event: &&str| {
        let groups = hooks.get_mut(*event).and_then(Value::as_array_mut);
        groups.is_some_and(|groups| ours_in(groups).next().is_some())
    };
    events().filter(has_hook).collect()
}

fn ours_in(groups: &mut [Value]) -> impl Iterator<Item = &mut Value> {
    let hooks = groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()).flatten();
    hooks.filter(|hook| our_arguments(hook).is_some())
}

/// `text` with the hook installed or, given nothing, taken out.
pub fn edited(text: &str, installation: Option<(&Installation, CommandForm)>) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    if body.trim().is_empty() {
        return if installation.is_none() { Ok(text.into()) } else { edited("{}\n", installation) };
    }
    let before = hooks_in(body)?;
    let (is_new, before) = (before.is_none(), before.unwrap_or(json!({})));
    let after = with_hook(before.clone(), installation)
        .context("its `hooks` is not laid out as Claude Code expects; mend it first")?;
    if after == before {
        return Ok(text.into());
    }
    let file = CstRootNode::parse(&if is_new { with_empty_member(body) } else { body.into() }, &Default::default())
        .map_err(|fault| anyhow!("line {} cannot be edited: {}; mend it first", fault.line_display(), fault.kind()))?;
    let root = file.object_value_or_set();
    match member(&root, "hooks").and_then(|hooks| hooks.object_value()) {
        _ if after == json!({}) => set(&root, "hooks", None),
        Some(hooks) => {
            for event in events().filter(|event| before.get(event) != after.get(event)) {
                set(&hooks, event, after.get(event));
            }
        }
        None => set(&root, "hooks", Some(&after)),
    }
    let result = file.to_string();
    ensure!(
        hooks_in(&result)?.unwrap_or(json!({})) == after,
        "it has `hooks`, or an event in it, twice; remove one first"
    );
    Ok(text[..text.len() - body.len()].to_owned() + &result)
}

/// The editor would take comments and stray commas, for which Claude Code skips the whole file. So this reads it.
fn hooks_in(settings: &str) -> Result<Option<Value>> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(settings)
        .map_err(|fault| anyhow!("line {} is not a valid JSON object; mend it first", fault.line()))?;
    Ok(members.get("hooks").map(|hooks| serde_json::from_str(hooks.get())).transpose()?)
}

/// In adding a member, the editor would tidy the lines around it, which uninstalling could not take back.
fn with_empty_member(settings: &str) -> String {
    let members = settings[..settings.rfind('}').unwrap_or_default()].trim_end();
    let inside = members.split_once('{').unwrap_or_default().1;
    if inside.is_empty() {
        return settings.into();
    }
    let before_first = &inside[..inside.len() - inside.trim_start().len()];
    let line_start = before_first.rfind("\r\n").or(before_first.rfind('\n')).map_or("", |at| &before_first[at..]);
    format!("{members},{line_start}\"hooks\": null{}", &settings[members.len()..])
}

/// Of two with one name, the last counts.
fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    let is_named =
        |member: &CstObjectProp| member.name().is_some_and(|own| own.decoded_value().is_ok_and(|own| own == name));
    object.properties().into_iter().rfind(is_named)
}

/// Sets a member or, given nothing, removes it.
fn set(object: &CstObject, name: &str, value: Option<&Value>) {
    let member = member(object, name).unwrap_or_else(|| object.append(name, CstInputValue::Null));
    match value {
        Some(value) => member.set_value(as_input(value)),
        None => member.remove(),
    }
}

pub fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(name, value)| (name.clone(), as_input(value))).collect())
        }
    }
}

fn events() -> impl Iterator<Item = &'static str> {
    std::iter::once(START_EVENT).chain(LEDGER_EVENTS)
}

fn with_hook(mut hooks: Value, installation: Option<(&Installation, CommandForm)>) -> Option<Value> {
    let by_event = hooks.as_object_mut()?;
    for event in events() {
        let before = by_event.get(event).map_or(Some(Vec::new()), |groups| groups.as_array().cloned())?;
        let mut groups = before.clone();
        match installation {
            Some((installation, form)) => {
                if ours_in(&mut groups).next().is_none() && (event == START_EVENT || installation.ledger) {
                    groups.push(json!({"hooks": [{"type": "command", "command": "agentdiff hook", "timeout": TIMEOUT_SECONDS}]}));
                }
                ours_in(&mut groups).try_for_each(|hook| write_into(hook, installation, form))?;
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
        edited(text, Some((&Installation { program, ledger: false, policy: None }, CommandForm::Shell)))
    }

    #[test]
    fn installing_and_uninstalling_gives_the_same_bytes_back() {
        for text in [
            "{}\n",
            "{\n\n  \"a\": 1\n\n}\n",
            "{\"a\":1,\n\"b\":2}",
            "{\"a\": {\n  \"b\": 1e999\n}}",
            "{\"hooks\": {}, \"hooks\": {\n  \"Stop\": []\n}}",
            "{ \"model\": \"opus\" }\n",
            "\u{feff}{\r\n\t\"z\": 1.50, \"a\": 123456789012345678901234567890\r\n}",
            "{\"env\":{\"hooks\":\"x\"}}",
        ] {
            let installed = install(text).unwrap();
            assert_eq!(installed.matches("agentdiff").count(), 1);
            assert_eq!(events_in(&installed), [START_EVENT]);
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
