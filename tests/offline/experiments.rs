//! What the experiments make of a release whose behaviour is known.

use crate::made_up::{machine, release};
use agentdiff::facts::Snapshot;
use serde_json::{Value, json};

fn observe(switches: Value) -> Snapshot {
    let machine = machine();
    serde_json::from_value(machine.json(&["show", &release(&machine, "9.0.0", switches)])).unwrap()
}

#[track_caller]
fn observed(snapshot: &Snapshot, key: &str) -> Value {
    snapshot.evidence(key).observed.unwrap_or_else(|| panic!("{key} is {:?}", snapshot.get(key))).clone()
}

#[test]
fn every_experiment_finds_what_the_release_does() {
    let snapshot = observe(json!({}));
    let facts = snapshot.testimony(agentdiff::facts::Witness::Observed).facts;
    insta::assert_snapshot!(
        facts.iter().map(|(key, fact)| format!("{key} = {}\n", json!(fact.value))).collect::<String>()
    );
}

#[test]
fn a_change_of_precedence_shows_in_the_order_and_in_the_reach() {
    let snapshot = observe(json!({"precedence": ["call", "definition", "env"]}));
    assert_eq!(observed(&snapshot, "precedence.model"), json!(["call", "definition", "env", "session"]));
    assert_eq!(observed(&snapshot, "env.CLAUDE_CODE_SUBAGENT_MODEL.reaches"), json!(["general-purpose"]));
}

#[test]
fn a_limit_that_is_never_met_is_unlimited_as_far_as_it_was_tried() {
    let snapshot = observe(json!({"depth": 99, "concurrent": 999, "perSession": null}));
    for (key, tried) in
        [("limit.spawn_depth", 12), ("limit.concurrent_subagents", 210), ("limit.subagents_per_session", 210)]
    {
        assert_eq!(
            (observed(&snapshot, key), snapshot.facts[key].tried_up_to),
            (json!("unlimited"), Some(tried)),
            "{key}"
        );
    }
}

#[test]
fn a_call_that_fails_for_another_reason_is_no_limit() {
    let snapshot = observe(json!({"diskFullAfter": 15}));
    for key in ["limit.concurrent_subagents", "limit.subagents_per_session"] {
        assert_eq!(snapshot.evidence(key).observed, None, "{key}");
    }
    assert_eq!(snapshot.failure(), Some("a call to start a subagent failed, and not for a limit"));
}

#[test]
fn agents_are_seen_in_the_default_mode_though_a_classifier_judges_it() {
    let snapshot = observe(json!({"permissionMode": "auto"}));
    assert_eq!(observed(&snapshot, "session.permission_mode"), "auto");
    for subject in ["agent.Scout", "agent.Scout.interactive"] {
        assert_eq!(observed(&snapshot, &format!("{subject}.request.tools")), json!(["Read", "SubagentHandback"]));
        assert_eq!(observed(&snapshot, &format!("{subject}.background")), false);
    }
    assert_eq!(observed(&snapshot, "limit.subagents_per_session"), 45);
}

#[test]
fn what_depends_on_the_mode_is_unknown_if_agents_start_only_in_another() {
    let snapshot = observe(json!({"permissionMode": "auto", "hooksCanAllow": false}));
    assert_eq!(observed(&snapshot, "session.permission_mode"), "auto");
    assert_eq!(observed(&snapshot, "agent.Scout.request.model"), "claude-haiku-9");
    for field in ["request.tools", "interactive.request.tools", "interactive.overhead", "request.field.safeguards"] {
        assert_eq!(snapshot.get(&format!("agent.Scout.{field}")).known(), None, "{field}");
    }
    // The main conversation's tools were seen before its calls were refused.
    assert_eq!(observed(&snapshot, "tool.Read.description")["length"], "Reads freely".len());
}

#[test]
fn the_api_passes_the_calls_that_it_is_asked_to_check() {
    let snapshot = observe(json!({"permissionMode": "auto", "asksVerdicts": true, "hooksCanAllow": false}));
    for subject in ["session", "agent.Scout.request", "agent.Scout.interactive.request"] {
        assert_eq!(observed(&snapshot, &format!("{subject}.field.safeguards")), json!(["owl_watch"]), "{subject}");
    }
}

#[test]
fn a_field_that_is_dropped_for_want_of_a_verdict_is_unknown() {
    let snapshot = observe(json!({"permissionMode": "auto", "asksVerdicts": true, "verdictField": "rulings"}));
    assert_eq!(observed(&snapshot, "agent.Scout.request.tools"), json!(["Read", "SubagentHandback"]));
    for subject in ["agent.Scout", "agent.Scout.interactive"] {
        assert_eq!(snapshot.get(&format!("{subject}.request.field.safeguards")).known(), None, "{subject}");
    }
}

#[test]
fn a_skill_that_goes_to_the_background_is_not_taken_for_an_inline_one() {
    let cases = [
        ("inline", json!([null, null])),
        ("foreground", json!(["inherit", false])),
        ("background", json!(["inherit", true])),
    ];
    for (skills, expected) in cases {
        let snapshot = observe(json!({"skills": skills}));
        let seen = ["model", "background"].map(|field| observed(&snapshot, &format!("tool.Skill.fork_{field}")));
        assert_eq!(json!(seen), expected, "{skills}");
    }
    assert_eq!(observe(json!({"skills": "failing"})).get("tool.Skill.fork_background").known(), None);
}

#[test]
fn a_low_limit_on_concurrency_is_not_taken_for_the_sessions() {
    let snapshot = observe(json!({"concurrent": 3, "limitsForeground": true}));
    assert_eq!(observed(&snapshot, "limit.concurrent_subagents"), 3);
    assert_eq!(observed(&snapshot, "limit.subagents_per_session"), 45);
}

#[test]
fn an_effort_that_has_moved_on_the_wire_is_followed() {
    assert_eq!(observed(&observe(json!({"effortField": "moved"})), "session.effort"), "high");
}

#[test]
fn an_effort_that_cannot_be_found_on_the_wire_is_unknown() {
    let snapshot = observe(json!({"effortField": "hidden"}));
    for key in ["session.effort", "agent.general-purpose.request.effort", "model.claude-opus-9.default_effort"] {
        assert_eq!(snapshot.get(key).known(), None, "{key}");
    }
}

#[test]
fn a_releases_estimate_is_no_list_price() {
    let snapshot = observe(json!({"pricesSonnet": false}));
    assert_eq!(snapshot.get("model.claude-sonnet-9.price").known(), None);
    assert_eq!(observed(&snapshot, "model.claude-haiku-9.price"), json!({"input": 1, "output": 5}));
}

#[test]
fn a_run_that_fails_makes_no_change_against_one_that_did_not() {
    let machine = machine();
    let path = release(&machine, "9.0.0", json!({}));
    machine.run(&["snapshot", &path, "--out", "whole"]).exits(0);
    std::fs::remove_file(machine.path("bin/node")).unwrap();
    for failure in ["--no-run", "--offline"] {
        let diff =
            machine.run(&["whole/9.0.0.json", &path, "--fresh", failure, "--exit-code", "--format", "json"]).exits(3);
        assert_eq!(diff.json()["changes"], json!([]));
    }
}

#[test]
fn a_jump_in_size_a_new_field_and_a_lower_threshold_each_get_a_sentence() {
    let machine = machine();
    let old = release(&machine, "9.0.0", json!({}));
    let prompt =
        "Help the user with what they ask, and be brief about it. Then check all that you did, and check again.";
    let new = release(
        &machine,
        "9.0.1",
        json!({"prompt": prompt, "fields": {"pace": {"mode": "brisk"}}, "compactAt": 99_001}),
    );
    let report =
        machine.run(&[&old, &new]).exits(0).says("What goes before the first word grows for the main conversation by");
    report
        .says("now sends the field pace.mode: brisk")
        .says("threshold of the main conversation goes from 155000 to 100000");
    let drifted =
        release(&machine, "9.0.2", json!({"prompt": "Help the user with what they ask, and be short about it all."}));
    machine.run(&[&old, &drifted]).exits(0).says("No changes to models, effort or limits");
}

#[test]
fn changed_words_are_shown_and_stay_out_of_snapshots() {
    let machine = machine();
    let old = release(&machine, "9.0.0", json!({}));
    let new = release(
        &machine,
        "9.0.1",
        json!({"prompt": "Help the user with what they ask, and be \u{1b}[2Jthorough about it."}),
    );
    let words =
        machine.run(&[&old, &new, "--text", "--key", "session.prompt", "--exit-code"]).exits(1).says("be [-brief-] {+");
    assert!(!words.out.contains('\u{1b}') && !words.out.contains("Scout"));
    machine.run(&[&old, &old, "--text", "--exit-code"]).exits(0).says("No words changed");
    machine.run(&[&old, &new, "--text", "--key", "limit.*"]).exits(2).says("*.prompt");
    assert!(!machine.run(&["show", &new, "--format", "json"]).out.contains("thorough"));
}
