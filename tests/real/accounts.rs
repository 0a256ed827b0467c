//! Plans, providers and remote flags on real releases.

use crate::common::{change, columns};
use crate::{lab_for, machine, program};
use agentdiff::claude::{Claude, PRODUCT};
use agentdiff::facts::{Snapshot, Witness, key};
use agentdiff::releases::{Thoroughness, Vendor};
use agentdiff::store::History;
use serde_json::json;

#[test]
#[ignore = "downloads real releases"]
fn a_new_observation_of_every_account_repeats_the_shipped_one() {
    let machine = machine();
    machine.run(&["snapshot", "2.1.358", "--fresh"]).exits(0);
    let whole = Snapshot::from_json(&machine.read("project/2.1.358.json")).unwrap();
    for account in PRODUCT.accounts {
        crate::assert_repeats_the_shipped(Claude.shipped(account).track.part_of(whole.clone()).unwrap());
    }
}

#[test]
#[ignore = "downloads real releases"]
fn what_an_account_takes_over_is_what_its_own_experiments_show() {
    let sample = [("2.1.198", "pro"), ("2.1.266", "foundry"), ("2.1.358", "enterprise"), ("2.1.358", "bedrock")];
    for (version, name) in sample {
        let account = PRODUCT.account(name).unwrap();
        let own =
            lab_for(&machine(), version, |lab| Claude.observer(lab).unwrap().observe(account, Thoroughness::Full));
        let shipped = History::shipped(Claude.shipped(account)).snapshot(&version.parse().unwrap()).unwrap();
        // A model that none of the account's aliases names is not run for it.
        let is_comparable = |key: &str| !key.starts_with("model.") || own.says(key).is_some();
        let taken: Vec<_> =
            shipped.facts.iter().filter(|(key, fact)| fact.from.is_some() && is_comparable(key)).collect();
        assert!(taken.len() > 15);
        for (key, fact) in taken.into_iter().filter(|(key, _)| *key != key::CONCURRENT || crate::has_ample_memory()) {
            assert_eq!(fact.said_by(Witness::Observed), own.says(key), "{version} {name} {key}");
        }
    }
}

#[test]
#[ignore = "downloads real releases"]
fn explain_and_mine_run_under_the_users_provider() {
    let mut bedrock = machine();
    bedrock.set("CLAUDE_CODE_USE_BEDROCK", "1");
    let gate = ["2.1.198", "2.1.212", "--mine", "--exit-code", "--key", "*.model", "--format", "json"];
    let moved = bedrock.run(&gate).exits(1).json();
    assert_eq!(change(&moved, "session.model")["to"], "us.anthropic.claude-opus-4-8");
    assert!(moved["ways_back"].to_string().contains("us.anthropic.claude-sonnet-4-5"), "{moved}");
    bedrock.set("AWS_REGION", "eu-west-1");
    assert_eq!(bedrock.json(&["explain", "2.1.266"])["agents"]["main"]["model"], "eu.anthropic.claude-opus-5");
    let foundry = machine().json(&["explain", "2.1.318", "--env", "CLAUDE_CODE_USE_FOUNDRY=1"]);
    assert_eq!(columns(&json!([foundry["agents"]["main"]]), &["model", "effort"]), ["claude-sonnet-4-5 null"]);
}

#[test]
#[ignore = "downloads real releases"]
fn the_cached_flag_that_moves_a_fact_is_found_on_a_compiled_release() {
    let mut machine = machine();
    machine.link("bin/claude", program("2.1.358"));
    let mut flags: serde_json::Map<_, _> =
        (0..500).map(|number| (format!("tengu_idle_{number}"), json!(true))).collect();
    flags.insert("tengu_hazel_trellis".into(), json!(5));
    let state = json!({"oauthAccount": {"organizationType": "claude_pro"}, "cachedGrowthBookFeatures": flags});
    machine.write("home/.claude.json", state.to_string());
    let expected = json!([{"name": "tengu_hazel_trellis", "value": 5, "moves": ["limit.spawn_depth"]}]);
    assert_eq!(machine.json(&["current"])["flags"], expected);
    assert_eq!(machine.json(&["explain"])["limits"]["limit.spawn_depth"]["value"], 5);
    machine.set("DISABLE_TELEMETRY", "1");
    assert_eq!(machine.json(&["explain"])["limits"]["limit.spawn_depth"]["value"], 3);
}

#[test]
#[ignore = "downloads real releases"]
fn a_flag_that_a_release_takes_only_from_the_server_is_found() {
    let machine = machine();
    machine.write("home/.claude.json", json!({"cachedGrowthBookFeatures": {"tengu_valiant_reef": 30}}).to_string());
    assert_eq!(machine.json(&["explain", "2.1.337"])["limits"]["limit.concurrent_subagents"]["value"], 30);
}
