//! The named witness: what a compiled release still holds, and the same rule on source.

use crate::common::{Machine, columns};
use crate::fixtures::{Table, compiled_with, script};
use serde_json::{Value, json};

fn exists(machine: &Machine, release: &[u8], subject: &str) -> Value {
    let key = format!("{subject}.exists");
    let shown =
        machine.run(&["show", &machine.write("project/claude", release), &key, "--no-run", "--format", "json"]).json();
    shown["facts"][&key].get("value").cloned().unwrap_or(json!("unknown"))
}

#[test]
fn a_name_is_there_if_it_stands_alone_and_gone_only_if_it_is_nowhere() {
    let wide: String = "CLAUDE_CODE_USE_VERTEX".chars().flat_map(|letter| [letter, '\0']).collect();
    let strings = [
        "CLAUDE_CODE_OWL",
        "Then",
        "MAX_THINKING_TOKENS",
        "fork",
        "claude-opus-9",
        "us.anthropic.claude-opus-9",
        "claude-opus-8",
    ];
    let text = format!("CLAUDE_CODE_USE_BEDROCKAND CLAUDE_CODE_USE_FOUNDRY_TOO {wide}");
    let expected = [
        ("env.CLAUDE_CODE_OWL", json!(true)),
        ("env.MAX_THINKING_TOKENS", json!(true)),
        ("env.CLAUDE_CODE_USE_BEDROCK", json!("unknown")),
        ("env.CLAUDE_CODE_USE_VERTEX", json!("unknown")),
        ("env.CLAUDE_CODE_USE_FOUNDRY", json!(null)),
        ("env.MAX_MCP_OUTPUT_TOKENS", json!(null)),
        ("model.claude-opus-9", json!(true)),
        ("model.claude-opus-8", json!("unknown")),
        ("model.claude-opus-5", json!(null)),
        ("agent.fork", json!("unknown")),
        ("agent.web-fetch", json!(null)),
    ];
    for form in [Table::Resident, Table::Packed] {
        let (machine, release) = (Machine::new(), compiled_with("9.0.0", form, &strings, &text));
        for (subject, value) in &expected {
            assert_eq!(exists(&machine, &release, subject), *value, "{subject}");
        }
    }
}

#[test]
fn a_variable_that_source_only_names_is_unknown_and_not_absent() {
    let source = script("9.0.0", "Scout", "haiku")
        + r#"function f(e=process.env){return e.BASH_MAX_TIMEOUT_MS}function g(e){return e.MAX_THINKING_TOKENS}pass(["CLAUDE_OWL"]);"#;
    let machine = Machine::new();
    let found = ["BASH_MAX_TIMEOUT_MS", "MAX_THINKING_TOKENS", "CLAUDE_OWL", "CLAUDE_CODE_USE_VERTEX"]
        .map(|name| exists(&machine, source.as_bytes(), &format!("env.{name}")));
    assert_eq!(json!(found), json!([true, "unknown", "unknown", null]));
}

#[test]
fn the_border_between_source_and_compiled_shows_only_what_moved() {
    let usual: String = (0..100).map(|number| format!("process.env.CLAUDE_CODE_USUAL_{};", number * number)).collect();
    let source = script("9.0.0", "Scout", "haiku") + &usual + r#"process.env.CLAUDE_OLD;pass(["CLAUDE_LISTED"]);"#;
    let machine = Machine::new();
    let old = machine.write("project/old.js", source);
    let new = machine.write("project/new", compiled_with("9.0.1", Table::Packed, &["CLAUDE_LISTED", "CLAUDE_NEW"], ""));
    let diff = machine.json(&[&old, &new, "--no-run"]);
    assert_eq!(columns(&diff["changes"], &["key", "to"]), ["env.CLAUDE_NEW.exists true", "env.CLAUDE_OLD.exists null"]);
}

#[test]
fn the_history_follows_variables_past_the_last_source() {
    let machine = Machine::new();
    let log = machine.json(&["log", "env.CLAUDE_CODE_SESSION_OWNER.exists"]);
    assert_eq!(columns(&log["changes"], &["from", "to"]), ["null true"]);
    assert!(log["changes"][0].get("after").is_none(), "{log}");
    let border = machine.json(&["2.1.337", "2.1.339", "--key", "env.*.exists"]);
    assert_eq!(border["changes"].as_array().unwrap().len(), 13);
    let shown: agentdiff::facts::Snapshot = serde_json::from_value(machine.json(&["show", "2.1.358"])).unwrap();
    assert!(shown.known_facts() >= 1_200);
}

#[test]
fn a_fact_keeps_its_remote_flag_while_the_release_names_it() {
    Machine::new()
        .run(&["show", "2.1.358", "limit.spawn_depth"])
        .exits(0)
        .says("fallback of the remote flag tengu_hazel_trellis");
}

#[test]
fn a_key_that_both_releases_only_name_passes_no_gate() {
    for key in ["env.CLAUDE_AGENT.exists", "env.CLAUDE_AGENT.*"] {
        let ran = Machine::new().run(&["2.1.357", "2.1.358", "--exit-code", "--key", key]).exits(3);
        assert!(!ran.out.contains("No changes."), "{}", ran.out);
    }
}

#[test]
fn a_snapshot_from_before_the_named_witness_proves_no_variable_absent() {
    let (machine, key) = (Machine::new(), "env.BASH_MAX_TIMEOUT_MS.exists");
    let mut old = machine.json(&["show", "2.1.337"]);
    old["witnesses"].as_object_mut().unwrap().remove("named").unwrap();
    old["facts"].as_object_mut().unwrap().remove(key).unwrap();
    let file = machine.write("project/old.json", old.to_string());
    machine.run(&[&file, "2.1.337", "--exit-code", "--key", key]).exits(3);

    let (old, history) = (serde_json::from_value(old).unwrap(), agentdiff::claude::shipped_history());
    assert_eq!(history.completing(old).get(key).known(), Some(&json!(true)));
}
