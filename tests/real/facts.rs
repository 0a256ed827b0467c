use crate::common::change;
use crate::{machine, program};
use agentdiff::claude::Claude;
use agentdiff::facts::{Snapshot, Witness};
use agentdiff::releases::Vendor;
use agentdiff::store::History;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

/// Their known values are held against the history, since a neighbour of each is observed anew and a run takes long.
const ON_RECORD: [&str; 6] = ["2.1.172", "2.1.197", "2.1.217", "2.1.219", "2.1.250", "2.1.251"];

/// A snapshot made now. Each release is observed once, whichever test asks first.
fn fresh(version: &str) -> Snapshot {
    static MADE: Mutex<BTreeMap<String, Arc<OnceLock<Snapshot>>>> = Mutex::new(BTreeMap::new());
    let slot = MADE.lock().unwrap().entry(version.into()).or_default().clone();
    slot.get_or_init(|| serde_json::from_value(machine().json(&["show", version, "--fresh"])).unwrap()).clone()
}

fn read(version: &str, platform: &str) -> Snapshot {
    serde_json::from_value(machine().json(&["show", version, "--fresh", "--no-run", "--platform", platform])).unwrap()
}

#[track_caller]
fn observed(version: &str, key: &str) -> Value {
    fresh(version).evidence(key).observed.unwrap_or_else(|| panic!("{key} was not observed on {version}")).clone()
}

fn has_tool(version: &str, agent: &str, tool: &str) -> bool {
    observed(version, &format!("agent.{agent}.request.tools")).as_array().unwrap().contains(&json!(tool))
}

#[test]
#[ignore = "downloads real releases"]
fn the_known_values_hold() {
    let rows: Vec<Vec<_>> =
        include_str!("known-values.tsv").lines().skip(2).map(|row| row.split('\t').collect()).collect();
    for rows in rows.chunk_by(|a, b| a[..2] == b[..2]) {
        let snapshot = match rows[0][..2] {
            [version, "declared"] => read(version, "linux-x64"),
            [version, _] if ON_RECORD.contains(&version) => {
                serde_json::from_value(machine().json(&["show", version])).unwrap()
            }
            _ => fresh(rows[0][0]),
        };
        for row in rows {
            let evidence = snapshot.evidence(row[2]);
            assert_eq!(
                if row[1] == "declared" { evidence.declared } else { evidence.observed },
                Some(&row[3].parse().unwrap()),
                "{row:?}"
            );
        }
    }
}

#[test]
#[ignore = "downloads real releases"]
fn a_new_observation_repeats_the_shipped_one() {
    for version in ["2.0.19", "2.1.198", "2.1.318", "2.1.358"] {
        crate::assert_repeats_the_shipped(fresh(version));
    }
}

#[test]
#[ignore = "downloads real releases"]
fn every_platforms_build_declares_the_same() {
    let agents = [
        "Explore",
        "Plan",
        "claude",
        "claude-code-guide",
        "comment-thread-analyst",
        "fork",
        "general-purpose",
        "statusline-setup",
        "web-fetch",
        "worker",
        "workflow-subagent",
    ];
    let keys = ["agent.*.model", "agent.*.model_cap", "limit.*", "alias.*", "model.*"].map(String::from);
    let linux = read("2.1.318", "linux-x64");
    for platform in ["darwin-arm64", "win32-x64"] {
        let foreign = read("2.1.318", platform);
        assert_eq!((linux.agents(), foreign.agents()), (agents.into(), agents.into()));
        assert_eq!(
            History::empty(Claude.shipped(agentdiff::claude::PRODUCT.first_account())).selection(&foreign, &keys),
            History::empty(Claude.shipped(agentdiff::claude::PRODUCT.first_account())).selection(&linux, &keys)
        );
    }
    let foreign: Snapshot =
        serde_json::from_value(machine().json(&["show", "2.1.318", "--fresh", "--platform", "win32-x64"])).unwrap();
    assert!(foreign.witnesses[&Witness::Observed].gaps["*"].contains("another platform"));
}

#[test]
#[ignore = "downloads real releases"]
fn a_patched_copy_reports_its_patch() {
    let (machine, original) = (machine(), program("2.1.197"));
    let mut bytes = std::fs::read(&original).unwrap();
    let definition = memchr::memmem::rfind(&bytes, b"agentType:\"Explore\"").unwrap();
    let model = definition + memchr::memmem::find(&bytes[definition..], b"\"haiku\"").unwrap();
    bytes[model..model + 7].copy_from_slice(b"\"opus\" ");
    let diff = machine.json(&[original.to_str().unwrap(), &machine.write("project/patched", bytes), "--no-run"]);
    assert_eq!(
        (&change(&diff, "agent.Explore.model")["to"], diff["changes"].as_array().unwrap().len()),
        (&json!("opus"), 2)
    );
}

#[test]
#[ignore = "downloads real releases"]
fn current_reports_an_upgrade() {
    let upgrades = [
        (["2.1.197", "2.1.198"], ["Explore moves from haiku to inherit, capped at opus", "(2.1.198, announced)"]),
        (
            ["2.1.337", "2.1.358"],
            ["from claude-opus-5-5 to claude-opus-5-6", "from claude-sonnet-5-5 to claude-sonnet-5-6"],
        ),
    ];
    for (versions, sentences) in upgrades {
        let machine = machine();
        let [_, report] = versions.map(|version| {
            machine.link("bin/claude", program(version));
            machine.run(&["current"]).exits(0)
        });
        assert_eq!(report.says(sentences[0]).says(sentences[1]).out, machine.run(&["current"]).out);
    }
}

#[test]
#[ignore = "downloads real releases"]
fn the_spawn_tool_is_found_renamed_or_deferred() {
    assert_eq!([observed("2.0.19", "tool.spawn.name"), observed("2.1.69", "tool.spawn.name")], ["Task", "Agent"]);
}

#[test]
#[ignore = "downloads real releases"]
fn a_tool_that_takes_any_name_offers_no_agents() {
    assert_eq!((fresh("1.0.0").agents().len(), observed("1.0.0", "agent.Explore.offered")), (0, Value::Null));
}

#[test]
#[ignore = "downloads real releases"]
fn deferred_tools_are_not_lost() {
    assert!(has_tool("2.1.318", "Explore", "WebFetch") && !has_tool("2.1.318", "Explore", "ToolSearch"));
}

#[test]
#[ignore = "downloads real releases"]
fn auto_mode_is_recorded_and_does_not_block_spawning() {
    assert_eq!(
        [observed("2.1.290", "session.permission_mode"), observed("2.1.358", "session.interactive.permission_mode")],
        ["auto", "auto"]
    );
    assert_eq!([observed("2.1.290", "limit.spawn_depth"), observed("2.1.290", "limit.concurrent_subagents")], [3, 20]);
}

#[test]
#[ignore = "downloads real releases"]
fn an_agent_that_needs_a_worktree_starts() {
    assert_eq!(observed("2.1.145", "agent.claude.model"), "inherit");
}

#[test]
#[ignore = "downloads real releases"]
fn custom_agents_load_from_a_script_package() {
    assert_eq!(observed("2.1.112", "precedence.model"), json!(["env", "call", "definition", "session"]));
}

#[test]
#[ignore = "downloads real releases"]
fn an_agent_of_the_terminal_is_found() {
    for version in ["2.1.198", "2.1.266", "2.1.318", "2.1.358"] {
        assert_eq!(observed(version, "agent.claude-code-guide.offered"), json!(["terminal"]), "{version}");
    }
}

#[test]
#[ignore = "downloads real releases"]
fn title_and_warm_up_requests_are_not_taken_for_the_session() {
    assert_eq!(
        [observed("2.0.19", "session.model"), observed("2.0.19", "session.interactive.model")],
        ["claude-sonnet-4-5-20250929"; 2]
    );
}

#[test]
#[ignore = "downloads real releases"]
fn the_limit_that_depends_on_the_host_comes_with_its_condition() {
    let expected =
        if fresh("2.1.358").conditions().unwrap().memory == agentdiff::facts::Memory::Ample { 64 } else { 32 };
    assert_eq!(observed("2.1.358", "limit.concurrent_subagents"), expected);
}
