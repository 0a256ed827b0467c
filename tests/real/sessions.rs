//! Real sessions, confined against the stand-in: their transcripts, and agentdiff's hook inside one.

use crate::common::{Machine, columns, eventually};
use crate::{lab_for, machine, program};
use agentdiff::claude::observed::rates::Meter;
use agentdiff::claude::observed::script::{Plan, Until, converse};
use agentdiff::claude::observed::spawn::{Call, Conversation};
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

#[test]
#[ignore = "downloads real releases"]
fn audit_costs_what_the_release_says_on_every_tier() {
    let usage = |read: u32, more: serde_json::Value| {
        let mut usage = json!({"input_tokens": 1_234, "output_tokens": 567, "cache_read_input_tokens": read,
            "cache_creation_input_tokens": 8_000, "cache_creation": {"ephemeral_1h_input_tokens": 3_000, "ephemeral_5m_input_tokens": 5_000}});
        usage.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        usage
    };
    let half = json!({"type": "message", "input_tokens": 617, "output_tokens": 0, "cache_read_input_tokens": 60_000, "cache_creation_input_tokens": 4_000});
    let advice = json!({"type": "advisor_message", "model": "claude-opus-5", "input_tokens": 20_000, "output_tokens": 900,
        "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0});
    let usages = [
        usage(50_000, json!({})),
        usage(150_000, json!({})),
        usage(50_000, json!({"speed": "fast"})),
        usage(150_000, json!({"inference_geo": "us", "server_tool_use": {"web_search_requests": 2}})),
        usage(120_000, json!({"output_tokens": 0, "iterations": [half, half]})),
        usage(50_000, json!({"iterations": [advice], "inference_geo": "us"})),
    ];
    for model in ["claude-haiku-5-5", "claude-opus-5-5", "claude-opus-4-6"] {
        let machine = machine();
        let setup = Setup::of(agentdiff::claude::PRODUCT.first_account())
            .with_variable("CLAUDE_CONFIG_DIR", &machine.at("home/.claude"));
        let setup = Setup { writable: vec![machine.path("")], ..setup };
        lab_for(&machine, "2.1.358", |lab| {
            let rig = Rig::new(lab).unwrap();
            let mut meter = Meter::start(&rig, &setup, model).unwrap();
            for (place, usage) in usages.iter().enumerate() {
                meter.cost(usage).unwrap();
                let total = || {
                    machine
                        .run(&["audit", "--format", "json"])
                        .out
                        .parse()
                        .map(|mut own: serde_json::Value| own["total"].take())
                };
                // The transcript is written a moment after the result.
                eventually(|| total().is_ok_and(|own| own["turns"].as_u64() > Some(place as u64 + 1)));
                let ours = total().unwrap()["estimated_cost_usd"].as_f64().unwrap();
                assert!((ours - meter.total).abs() < 1e-9, "{model}, {usage}: {ours} against {}", meter.total);
            }
        });
    }
}

#[test]
#[ignore = "downloads real releases"]
fn current_and_the_hook_price_an_upgrade() {
    let machine = machine();
    let message =
        json!({"id": "m", "model": "claude-sonnet-5", "usage": {"input_tokens": 100_000, "output_tokens": 10_000}});
    let line = json!({"type": "assistant", "version": "2.1.266", "timestamp": chrono::Utc::now(), "message": message});
    machine.write("home/.claude/projects/p/s.jsonl", line.to_string());
    let start =
        || machine.run_with_input(&["hook", "--account", "pro"], json!({"hook_event_name": "SessionStart"})).exits(0);
    let install = |version| {
        machine.link("bin/claude", program(version));
        (start(), machine.run(&["current", "--account", "pro"]).exits(0))
    };
    assert!(!install("2.1.266").1.out.contains("30 days"));
    let ((hook, current), totals) = (install("2.1.358"), "costs $0.30 under 2.1.266 and $0.60 under 2.1.358 (+100%)");
    hook.says(totals);
    current.says(totals);
    assert_eq!(start().out, "");
}
