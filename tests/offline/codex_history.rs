//! What the shipped history says of Codex.

use crate::common::{Machine, columns};
use agentdiff::codex::{Codex, PRODUCT};
use agentdiff::facts::{Snapshot, Witness};
use agentdiff::releases::Vendor;
use agentdiff::store::History;
use serde_json::{Value, json};

fn history() -> History {
    History::shipped(Codex::default().shipped(PRODUCT.first_account()))
}

fn release(version: &str) -> Snapshot {
    history().snapshot(&version.parse().unwrap()).unwrap()
}

fn value(version: &str, key: &str) -> Value {
    release(version).get(key).known().unwrap_or_else(|| panic!("{key} is unknown on {version}")).clone()
}

/// Each change as its release and its new value.
fn log(key: &str) -> Vec<String> {
    columns(&Machine::new().json(&["log", key, "--product", "codex"])["changes"], &["first_seen", "to"])
}

#[test]
fn the_known_values_hold() {
    let rows = include_str!("codex-values.tsv").lines().filter(|line| line.starts_with('0'));
    for row in rows.map(|row| row.split('\t').collect::<Vec<_>>()) {
        assert_eq!(value(row[0], row[1]), row[2].parse::<Value>().unwrap(), "{row:?}");
    }
}

#[test]
fn every_release_is_whole_and_its_catalog_names_the_model_that_ran() {
    let history = history();
    assert!(history.versions().len() >= 105);
    for snapshot in history.versions().map(|version| history.snapshot(version).unwrap()) {
        assert_eq!((snapshot.failure(), snapshot.unobserved()), (None, None), "{}", snapshot.version);
        assert!(snapshot.package.is_some() && snapshot.published.is_some());
        let model = &snapshot.facts["session.model"];
        assert_eq!(
            (&model.by[..], &model.declared),
            (&[Witness::Declared, Witness::Observed][..], &None),
            "{}",
            snapshot.version
        );
    }
}

#[test]
fn the_shifts_are_dated() {
    let models = [
        "0.106.0 gpt-5.3-codex",
        "0.123.0 gpt-5.4",
        "0.125.0 gpt-5.5",
        "0.144.0 gpt-5.6-sol",
        "0.153.4 gpt-6-astra",
        "0.159.1 gpt-6.1-sol",
        "0.169.1 gpt-6.2-sol",
        "0.177.3 gpt-6.3-astra",
    ];
    assert_eq!(log("session.model")[1..], models);
    assert_eq!(log("session.effort"), ["0.89.0 medium", "0.144.0 low"]);
    assert_eq!(log("tool.spawn.enabled"), ["0.87.0 false", "0.115.0 true"]);
    assert_eq!(log("limit.spawn_depth"), ["0.87.0 unlimited", "0.90.0 1", "0.144.0 unlimited"]);
    assert_eq!(log("limit.concurrent_subagents"), ["0.87.0 unlimited", "0.90.0 12", "0.92.0 6", "0.144.0 3"]);
    assert_eq!(log("agent.explorer.model"), ["0.92.0 gpt-5.2-codex", "0.99.0 gpt-5.1-codex-mini", "0.105.0 inherit"]);
    assert_eq!(log("agent.explorer.effort"), ["0.92.0 low", "0.93.0 medium", "0.105.0 inherit"]);
    assert_eq!(log("agent.worker.model"), ["0.87.0 gpt-5.2-codex", "0.92.0 inherit"]);
    assert_eq!(log("agent.orchestrator.offered").last().unwrap(), "0.92.0 null");
    assert_eq!(log("agent.awaiter.offered"), [r#"0.105.0 ["headless"]"#, "0.107.0 null"]);
    assert_eq!(log("tool.spawn.forks").last().unwrap(), "0.144.0 true");
    let shows_model = |version| value(version, "tool.spawn.parameters").as_array().unwrap().contains(&json!("model"));
    let versions = ["0.114.0", "0.115.0", "0.136.0", "0.137.0", "0.138.0", "0.143.0", "0.144.0", "0.145.0"];
    assert_eq!(versions.map(shows_model), [false, true, true, false, true, true, false, true]);
}

#[test]
fn the_model_selects_the_limits() {
    for model in ["gpt-5%2E5", "gpt-5%2E6-luna"] {
        let limits =
            ["spawn_depth", "concurrent_subagents"].map(|limit| value("0.177.4", &format!("model.{model}.{limit}")));
        assert_eq!(limits, [1, 6]);
    }
}

#[test]
fn a_limit_on_concurrency_is_not_taken_for_one_on_depth() {
    assert_eq!(value("0.177.4", "limit.concurrent_subagents"), 3);
    assert_eq!(release("0.177.4").facts["limit.spawn_depth"].tried_up_to, Some(12));
}

#[test]
fn a_spawn_tool_is_found_behind_a_search_and_other_tools_behind_code_mode() {
    assert_eq!(value("0.133.0", "tool.spawn.name"), "multi_agent_v1.spawn_agent");
    let tools = value("0.177.4", "session.tools");
    assert!(
        ["exec_command", "collaboration.spawn_agent"]
            .iter()
            .all(|name| tools.as_array().unwrap().contains(&json!(name)))
    );
}

#[test]
fn a_hidden_role_exists_and_one_whose_text_is_only_embedded_does_not() {
    let facts = ["agent.explorer.exists", "agent.explorer.offered", "agent.awaiter.exists"];
    assert_eq!(facts.map(|key| value("0.177.4", key)), [json!(true), Value::Null, Value::Null]);
    assert_eq!(value("0.177.4", "precedence.model"), json!(["definition", "call", "setting", "session"]));
}

#[test]
fn a_pin_that_equals_the_default_is_still_a_pin() {
    assert_eq!(value("0.92.0", "agent.explorer.model"), value("0.92.0", "session.model"));
    assert_eq!(value("0.92.0", "agent.worker.model"), "inherit");
}

#[test]
fn reports_are_pinned() {
    let machine = Machine::new();
    insta::assert_snapshot!("codex_diff", machine.run(&["codex@0.143.0", "codex@0.144.0"]).exits(0).out);
    insta::assert_snapshot!(
        "codex_first_subagents",
        machine.run(&["0.80.0", "0.87.0", "--product", "codex"]).exits(0).out
    );
    let changelog = machine.run(&["changelog", "--product", "codex"]).exits(0).out;
    assert!(changelog == include_str!("../../snapshots/codex/CHANGELOG.md"), "regenerate snapshots/codex/CHANGELOG.md");
}
