//! What is unknown passes neither for a change nor for silence.

use crate::common::shipped_files;
use crate::common::{Machine, columns};
use crate::fixtures::{executable, script};
use agentdiff::diff::diff;
use agentdiff::facts::{Snapshot, Testimony, Witness, key};
use rayon::prelude::*;

/// What each experiment establishes.
const EXPERIMENTS: [&[&str]; 7] = [
    &["session.interactive.*", "agent.*.offered"],
    &["limit.spawn_depth"],
    &["limit.concurrent_subagents", "limit.subagents_per_session"],
    &["alias.*", "model.*", "agent.*.model", "agent.*.model_cap"],
    &["agent.*.effort", "precedence.effort"],
    &["env.*.reaches", "precedence.*"],
    &["agent.*.request.*", "agent.*.prompt", "agent.*.background"],
];

#[test]
fn no_release_differs_from_itself_with_a_witness_withheld_or_an_experiment_failed() {
    shipped_files().par_iter().for_each(|whole| {
        let [declared, observed] = [Witness::Declared, Witness::Observed].map(|witness| whole.testimony(witness));
        let mut parts =
            vec![(declared.clone(), Testimony::unheard("why")), (Testimony::unheard("why"), observed.clone())];
        for patterns in EXPERIMENTS {
            let mut observed = observed.clone();
            observed.facts.retain(|own, _| !patterns.iter().any(|pattern| key::matches(pattern, own)));
            patterns.iter().for_each(|pattern| observed.gap(*pattern, "why"));
            parts.push((declared.clone(), observed));
        }
        let lesser: Vec<_> = parts
            .into_iter()
            .map(|(declared, observed)| Snapshot::merge(whole.version.clone(), declared, observed))
            .collect();
        for (old, new) in lesser.iter().map(|lesser| (whole, lesser)).chain([(&lesser[0], &lesser[1])]) {
            assert_eq!(diff(old, new, &[]).changes, [], "{}", whole.version);
        }
    });
}

#[test]
fn a_script_that_is_cut_between_statements_is_refused() {
    let start = script("9.0.0", "Scout", "haiku")
        .replace("var b=", "import fs from\"fs\";var load=once(()=>{});function set(){}var b=");
    let machine = Machine::new();
    let show = |rest: &str| machine.run(&["show", &machine.write("project/cli.js", start.clone() + rest), "--no-run"]);
    for cut in ["", "load();", "set();", "async function main(){}"] {
        show(cut).exits(2).says("truncated");
    }
    for end in ["main();", "main();export{set as setup};", "await main();var patched=1;", "main().catch(set);"] {
        show(&format!("async function main(){{}}{end}")).exits(0).says("Scout");
    }
}

#[test]
fn a_resolver_that_is_not_recognised_removes_no_cap() {
    let (machine, base) = (Machine::new(), script("9.0.0", "Scout", "inherit"));
    let known = r#"function r(e,m){if(e.agentType!==a.agentType)return e.model;return m.big?"opus":"inherit"}"#;
    let novel = r#"var caps=new Map([[a,"opus"]]);function r(e){return caps.get(e)}"#;
    let [old, new] = [("a.js", known), ("b.js", novel)].map(|(name, code)| machine.write(name, base.clone() + code));
    machine.run(&[&old, &new, "--no-run", "--exit-code"]).exits(3).says("agent.Scout.model_cap");
}

#[test]
fn the_history_has_none_of_the_shifts_that_never_happened() {
    let machine = Machine::new();
    let moves = |key| {
        let mut changes = machine.json(&["log", key])["changes"].as_array().unwrap().clone();
        changes.retain(|change| !change["from"].is_null());
        changes
    };
    for key in ["env.BASH_MAX_TIMEOUT_MS.exists", "model.claude-sonnet-4-5.price", "model.claude-sonnet-4-6.price"] {
        assert_eq!(moves(key), [serde_json::Value::Null; 0], "{key}");
    }
    let reaches = machine.json(&["log", "env.*.reaches"]);
    assert!(!columns(&reaches["changes"], &["first_seen"]).iter().any(|release| release.starts_with("0.")));
    machine
        .run(&["2.1.168", "2.1.195", "--key", "*.context_window", "--exit-code"])
        .exits(3)
        .says("in ways that cannot be compared");
}

#[test]
fn a_step_that_cannot_be_compared_is_named() {
    let machine = Machine::new();
    machine
        .run(&["changelog", "0.2.90..0.2.109"])
        .exits(0)
        .says("Nothing is known to have moved")
        .says("all that a run shows, from 0.2.90 to 0.2.109");
    machine.run(&["log", "*.context_window"]).exits(0).says("in ways that cannot be compared");
    machine.run(&["log", "session.model"]).exits(0).says("session.model, from 0.2.90 to 0.2.109");
}

#[test]
fn a_change_that_could_not_be_checked_is_not_hidden_by_silent() {
    let machine = Machine::new();
    for (version, model) in [("9.0.0", "haiku"), ("9.0.1", "opus")] {
        machine
            .run(&["snapshot", &machine.write("project/claude", executable(version, model)), "--out", "own"])
            .exits(0);
    }
    machine
        .run(&["changelog", "9.0.1", "--silent", "--history", "own"])
        .says("Scout moves from haiku to **opus** ([unchecked]");
    machine.run(&["log", "agent.Scout.model", "--silent", "--history", "own"]).says("unchecked haiku → opus");
}

#[test]
fn a_key_that_no_witness_could_see_is_unknown_and_no_typing_error() {
    let machine = Machine::new();
    for key in ["env.CLAUDE_CODE_SESSION_OWNER.default", "agent.night-watch.model", "env.OWL_MAX_NESTS.exists"] {
        machine.run(&["log", key]).exits(0).says("Unknown").says(key);
        machine.run(&["show", "2.1.358", key]).exits(3).says("unknown");
    }
    machine.run(&["log", "agent.Explor.model"]).exits(2).says("did you mean agent.Explore.model");
}

#[test]
fn a_bound_beyond_what_was_tried_is_not_established() {
    let machine = Machine::new();
    for (test, status) in [("at_least = 1000", 3), ("at_most = 1000", 3), ("at_least = 200", 0), ("at_most = 200", 1)] {
        machine.write("project/policy.toml", format!("[claims]\n\"limit.subagents_per_session\" = {{ {test} }}"));
        machine.run(&["check", "policy.toml", "--release", "2.1.358"]).exits(status);
    }
}
