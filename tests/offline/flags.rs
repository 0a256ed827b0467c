//! The user's cached remote flags.

use crate::common::{Machine, columns};
use crate::made_up::{self, release};
use serde_json::{Value, json};

const SECRETS: [&str; 3] = ["sk-planted-key", "planted@example.com", "planted-token"];

/// A subscriber whose cache has these flags among others that move nothing.
fn cache(machine: &Machine, moving: Value) {
    let mut flags: serde_json::Map<_, _> = (0..30).map(|number| (format!("owl_{number}"), json!(number))).collect();
    flags.extend(moving.as_object().unwrap().clone());
    let account = json!({"organizationType": "claude_max", "emailAddress": SECRETS[1]});
    let state = json!({"primaryApiKey": SECRETS[0], "oauthAccount": account, "cachedGrowthBookFeatures": flags});
    machine.write("home/.claude.json", state.to_string());
}

fn installed() -> Machine {
    let machine = made_up::machine();
    machine.link("bin/claude", release(&machine, "9.0.0", json!({})));
    // Opening a pipe would never return.
    std::fs::create_dir_all(machine.path("home/.claude")).unwrap();
    crate::common::ask("mkfifo", &[&machine.at("home/.claude/.credentials.json")]);
    machine
}

#[test]
fn the_flags_that_move_a_fact_are_named_and_nothing_else_leaves_the_file() {
    let mut machine = installed();
    cache(&machine, json!({"owl_depth": 5, "owl_awake": true, "owl_wise": true, "owl_other": SECRETS[2]}));
    let current = machine.json(&["current"]);
    assert_eq!(columns(&current["flags"], &["name", "value"]), ["owl_awake true", "owl_depth 5", "owl_wise true"]);
    assert_eq!(current["flags"][1]["moves"], json!(["limit.spawn_depth"]));
    assert_eq!(current["facts"]["agent.Scout.request.model"]["value"], "claude-opus-9");
    let explained = machine.json(&["explain"]);
    assert_eq!(explained["limits"]["limit.spawn_depth"]["value"], 5);
    assert!(explained["agents"]["Scout"]["because"].as_str().unwrap().contains("owl_awake and owl_wise"));
    machine.run(&["snapshot", "current"]).exits(0);
    assert_eq!(machine.json(&["show", "./9.0.0.json"])["facts"]["limit.spawn_depth"]["value"], 2);
    let files = ["home/.cache", "home/.local", "project"].into_iter().flat_map(|folder| machine.files(folder));
    let written =
        files.map(|file| std::fs::read_to_string(file).unwrap()).collect::<String>() + &format!("{current}{explained}");
    assert_eq!(SECRETS.into_iter().find(|secret| written.contains(secret)), None);
    assert_eq!(machine.json(&["current", "--account", "pro"])["flags"], json!([]));
    machine.set("DISABLE_TELEMETRY", "1");
    assert_eq!(machine.json(&["current"])["flags"], json!([]));
}

#[test]
fn a_change_of_flags_is_told_like_an_upgrade() {
    let machine = installed();
    let start = || {
        machine.run(&["hook", "--prepare"]).exits(0);
        machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionStart"})).exits(0)
    };
    cache(&machine, json!({}));
    assert_eq!(machine.json(&["current"])["flag_changes"], json!([]));
    assert_eq!(start().out, "");
    cache(&machine, json!({"owl_depth": 4}));
    let gate = ["current", "--exit-code", "--key", "limit.spawn_depth"];
    machine.run(&[&gate[..], &["--no-run"]].concat()).says("What your remote flags do is unknown");
    machine.run(&gate).exits(1).says("with no upgrade").says("from 2 to 4 (owl_depth is 4)");
    start().says("remote flags changed defaults").says("from 2 to 4");
    assert_eq!(start().out, "");
    cache(&machine, json!({"owl_depth": 4, "owl_idle": 1}));
    assert_eq!(start().out, "");
    cache(&machine, json!({}));
    start().says("from 4 to 2 (owl_depth no longer sets it)");
}

#[test]
fn the_hook_leads_with_what_changed_under_the_users_configuration() {
    let machine = made_up::machine();
    machine.write("home/.claude/settings.json", r#"{"effortLevel": "low"}"#);
    let start = |version, switches| {
        machine.link("bin/claude", release(&machine, version, switches));
        machine.run(&["hook", "--prepare"]).exits(0);
        machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionStart"})).exits(0)
    };
    assert_eq!(start("9.0.0", json!({})).out, "");
    let notice = start("9.0.1", json!({"readsUsersEffort": false})).says("effortLevel no longer reaches");
    let message = notice.json()["systemMessage"].as_str().unwrap().to_owned();
    let lines: Vec<_> = message.lines().collect();
    assert!(lines[0].contains("under your configuration") && lines[1].contains("from low to high"), "{message}");
}

#[test]
fn one_start_before_an_upgrade_is_enough_to_tell_it_under_the_configuration() {
    let machine = made_up::machine();
    machine.write("home/.claude/settings.json", r#"{"effortLevel": "low"}"#);
    for (version, switches) in [("9.0.0", json!({})), ("9.0.1", json!({"readsUsersEffort": false}))] {
        machine.link("bin/claude", release(&machine, version, switches));
        machine.run(&["hook", "--prepare"]).exits(0);
    }
    machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionStart"})).says("under your configuration");
}

#[test]
fn a_gate_fails_on_a_flag_that_only_the_hook_has_seen_move() {
    let machine = installed();
    for moving in [json!({}), json!({"owl_depth": 4})] {
        cache(&machine, moving);
        machine.run(&["hook", "--prepare"]).exits(0);
        machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionStart"})).exits(0);
    }
    machine.run(&["current", "--exit-code", "--key", "limit.spawn_depth"]).exits(1).says("with no upgrade");
}

#[test]
fn a_flag_that_an_upgrade_begins_to_honour_fails_the_gate_among_any_accounts() {
    let machine = installed();
    cache(&machine, json!({"owl_deeper": 5}));
    let gate = ["current", "--exit-code", "--key", "limit.spawn_depth", "--account", "api,max"];
    assert_eq!(machine.json(&["current"])["flags"], json!([]));
    machine.link("bin/claude", release(&machine, "9.0.1", json!({"depthFlag": "owl_deeper"})));
    machine
        .run(&gate)
        .exits(1)
        .says("with the upgrade")
        .says("from 2 to 5")
        .says("9.0.0 is not on record for an API key");
}

#[test]
fn flags_that_cannot_be_read_are_unknown_and_stop_nothing_else() {
    let machine = installed();
    machine.write("home/.claude.json", "{\"cachedGrowthBookFeatures\": {");
    machine.run(&["explain", "--account", "api"]).exits(0).says("Your remote flags are unknown");
    machine.run(&["current", "current", "--mine", "--exit-code", "--account", "api"]).exits(3);
    machine.run(&["hook", "--prepare", "--account", "api"]).exits(0);
    let start =
        || machine.run_with_input(&["hook", "--account", "api"], json!({"hook_event_name": "SessionStart"})).exits(0);
    start().says("what your remote flags do is unknown");
    assert_eq!(start().out, "");
}
