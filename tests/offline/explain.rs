//! `explain`, `--mine` and their remedies, on a release whose rules are known.

use crate::common::Machine;
use crate::made_up::{machine, release};
use insta::assert_snapshot;
use serde_json::{Value, json};

const SETTINGS: &str = "home/.claude/settings.json";

fn newer_rules() -> Value {
    json!({"precedence": ["call", "definition", "env"], "readsUsersEffort": false, "scoutModel": "inherit", "concurrent": 30})
}

fn explain(machine: &Machine, switches: Value, options: &[&str]) -> String {
    machine.run(&[&["explain", &release(machine, "9.0.0", switches)], options].concat()).exits(0).out
}

#[test]
fn with_nothing_configured_everything_is_a_default() {
    assert_snapshot!(explain(&machine(), json!({}), &["--parent", "haiku,sonnet"]));
}

#[test]
fn a_variable_that_misses_agents_gets_a_remedy() {
    assert_snapshot!(explain(&machine(), newer_rules(), &["--env", "CLAUDE_CODE_SUBAGENT_MODEL=sonnet"]));
}

#[test]
fn a_setting_that_loses_is_told_from_one_that_only_equals_the_default() {
    let machine = machine();
    let variables = json!({"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "2"});
    machine.write(
        SETTINGS,
        json!({"model": "haiku", "effortLevl": "low", "maxEffortLevel": "max", "env": variables}).to_string(),
    );
    machine.write("project/.claude/settings.json", json!({"model": "sonnet"}).to_string());
    assert_snapshot!(explain(&machine, json!({}), &[]));
}

#[test]
fn each_agent_file_that_counts_for_nothing_gets_its_reason() {
    let machine = machine();
    machine.write("home/.claude/agents/Scout.md", "---\nname: Scout\nmodel: sonnet\n---\nLook.");
    machine.write("home/.claude/agents/review.md", "---\nname: review\ndescription: Mine\nmodel: opus\n---\n");
    machine
        .write("project/.claude/agents/b.md", "---\nname: review\ndescription: Ours\nmodel: haiku\neffort: low\n---\n");
    assert_snapshot!(explain(&machine, json!({}), &[]));
}

#[test]
fn a_remedy_does_what_it_says() {
    let machine = machine();
    let path = release(&machine, "9.0.0", newer_rules());
    machine.write(SETTINGS, json!({"effortLevel": "low"}).to_string());
    let report = machine.json(&["explain", &path]);
    assert_eq!(report["agents"]["main"]["effort"], "high");
    machine.write(SETTINGS, report["ineffective"][0]["remedy"]["text"].as_str().unwrap());
    let mended = machine.json(&["explain", &path]);
    assert_eq!((&mended["agents"]["main"]["effort"], &mended["ineffective"]), (&json!("low"), &json!([])));
}

#[test]
fn an_upgrade_is_told_with_the_ways_back() {
    let mut machine = machine();
    machine.set("CLAUDE_CODE_SUBAGENT_MODEL", "sonnet");
    machine.write(SETTINGS, json!({"effortLevel": "low"}).to_string());
    let [old, new] = [("9.0.0", json!({})), ("9.0.1", newer_rules())]
        .map(|(version, switches)| release(&machine, version, switches));
    assert_snapshot!(machine.run(&[&old, &new, "--mine", "--exit-code"]).exits(1).out);
}

#[test]
fn a_repeated_question_needs_no_run() {
    let machine = machine();
    let path = release(&machine, "9.0.0", json!({}));
    machine.run(&["explain", &path, "--no-run"]).exits(3);
    assert_eq!(machine.json(&["explain", &path]), machine.json(&["explain", &path, "--no-run"]));
}

#[test]
fn a_policy_about_my_setup_follows_my_settings() {
    let machine = machine();
    let check = ["check", ".", "--release", &release(&machine, "9.0.0", json!({}))];
    machine.write(
        "project/agentdiff.toml",
        "about = \"mine\"\n[claims]\n\"agent.*.request.model\" = { at_most = \"sonnet\" }\n",
    );
    machine.run(&check).exits(1).says("agent.general-purpose.request.model");
    machine.write(SETTINGS, json!({"model": "sonnet"}).to_string());
    machine.run(&check).exits(0);
}
