//! Real sessions, confined against the stand-in: their transcripts, and agentdiff's hook inside one.

use crate::common::{Machine, columns};
use crate::{lab_for, machine, program};
use agentdiff::claude::observed::spawn::{Call, Conversation, Plan, Until, converse};
use agentdiff::claude::observed::{Rig, Setup};
use agentdiff::lab::TokenCounts;
use serde_json::json;

/// Spawns each agent once, with the number of letters in its name as its input tokens.
fn session(machine: &Machine, version: &str, setup: Setup) -> Conversation {
    let call = |name: &String| Call {
        usage: TokenCounts { input_tokens: name.len() as u64, ..TokenCounts::default() },
        ..Call::to(name)
    };
    let setup = Setup { writable: vec![machine.path("")], ..setup };
    let plan = Plan { ask_roster: true, calls: Some(&|roster| roster.iter().map(call).collect()), until: Until::Exit };
    lab_for(machine, version, |lab| converse(&Rig::new(lab).unwrap(), &setup, &plan)).unwrap()
}

#[test]
#[ignore = "downloads real releases"]
fn transcripts_of_every_era_are_attributed() {
    for version in ["2.0.19", "2.0.77", "2.1.50", "2.1.266", "2.1.358"] {
        let machine = machine();
        let seen = session(
            &machine,
            version,
            Setup::of(agentdiff::claude::PRODUCT.first_account())
                .with_variable("CLAUDE_CONFIG_DIR", &machine.at("home/.claude")),
        );
        let mut rows = columns(&machine.json(&["audit"])["rows"], &["agent", "model", "version", "input_tokens"]);
        // The main conversation and the release's own warm-up agents are given no tokens.
        rows.retain(|row| !row.ends_with(" 0"));
        let expected: Vec<_> = seen
            .agents()
            .iter()
            .map(|(name, request)| format!("{name} {} {version} {}", request.model, name.len()))
            .collect();
        assert!(expected.len() >= 4);
        assert_eq!(rows, expected);
    }
}

#[test]
#[ignore = "downloads real releases"]
fn a_release_runs_the_installed_hook_and_shows_its_message() {
    let mut machine = machine();
    let original = std::mem::replace(&mut machine.executable, "".into());
    machine.executable = machine.write("agentdiff", std::fs::read(original).unwrap()).into();
    machine.link("bin/claude", program("2.1.266"));
    machine.run_with_input(&["hook", "--no-run"], json!({"hook_event_name": "SessionStart"})).exits(0);
    machine.link("bin/claude", program("2.1.358"));
    machine.run(&["hook", "install", "--ledger"]).exits(0);
    // The hook is given the scratch machine back, which a run's own variables would hide.
    let mut settings: serde_json::Value = machine.read("home/.claude/settings.json").parse().unwrap();
    for groups in settings["hooks"].as_object_mut().unwrap().values_mut() {
        let hook = &mut groups[0]["hooks"][0];
        assert_eq!(hook["args"], json!(["hook"]));
        let variables = [format!("HOME={}", machine.at("home")), format!("PATH={}", machine.at("bin"))];
        hook["args"] = json!(["-i", variables[0], variables[1], hook["command"], "hook", "--no-run"]);
        hook["command"] = json!("/usr/bin/env");
    }
    let seen = session(
        &machine,
        "2.1.358",
        Setup::of(agentdiff::claude::PRODUCT.first_account()).with_file("home/.claude/settings.json", settings),
    );
    let answer = seen.hook_events.iter().find(|event| event["subtype"] == "hook_response").unwrap();
    assert!(
        answer["outcome"] == "success" && answer["output"].as_str().unwrap().contains("2.1.266 → 2.1.358"),
        "{answer}"
    );
    assert!(columns(&machine.json(&["audit"])["rows"], &["agent", "input_tokens"]).contains(&"Explore 7".into()));
}
