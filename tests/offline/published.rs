//! Files that are, or may be, the published build of their version.

use crate::common::Machine;
use crate::fixtures::{Table, compiled_with, executable, mach_o, modules, payload};
use crate::registry::{Server, registry_of};
use agentdiff::releases::Vendor;

/// No host can run these builds. The history of 9.0.0 comes with a run that only it can tell of.
const PLATFORM: &str = "linux-other";

fn build() -> Vec<u8> {
    executable("9.0.0", "haiku")
}

fn with_history() -> Machine {
    let mut machine = Machine::new();
    let mut snapshot = machine.json(&["show", &machine.write("project/claude", build()), "--no-run"]);
    snapshot["witnesses"]["observed"] = serde_json::json!({"revision": agentdiff::claude::observed::REVISION});
    snapshot["facts"]["session.model"] = serde_json::json!({"value": "claude-from-history", "by": ["observed"]});
    machine.write("history/9.0.0.json", snapshot.to_string());
    machine.set("AGENTDIFF_HISTORY", &machine.at("history"));
    machine
}

fn record_hash(machine: &Machine) {
    let hash = agentdiff::registry::integrity::of_file(machine.write("published", build()).as_ref()).unwrap();
    machine.write("history/builds.tsv", format!("\u{feff}9.0.0\t{PLATFORM}\t{hash}\r\n\r\n"));
}

fn registry() -> Server {
    registry_of(vec![("9.0.0", PLATFORM, build())])
}

/// The same facts in other bytes.
fn retouched() -> Vec<u8> {
    [build(), vec![0]].concat()
}

#[test]
fn a_file_with_the_recorded_hash_is_answered_from_the_history() {
    let machine = with_history();
    record_hash(&machine);
    let file = machine.write("project/claude", build());
    assert_eq!(machine.run(&["show", &file, "--offline"]).exits(0).says("claude-from-history").errors, "");
    machine.run(&["9.0.0", &file, "--offline", "--exit-code", "--key", "session.model"]).exits(0);
    assert!(!machine.run(&["show", &file, "--fresh"]).out.contains("claude-from-history"));
}

#[test]
fn a_file_with_another_hash_is_never_answered_as_the_published_one() {
    let machine = with_history();
    record_hash(&machine);
    let file = machine.write("project/claude", retouched());
    assert!(!machine.run(&["show", &file]).exits(0).says("Scout").out.contains("claude-from-history"));
}

#[test]
fn a_build_with_no_recorded_hash_is_checked_against_the_registry_once() {
    let (machine, server) = (with_history(), registry());
    let show = |contents| {
        machine.run(&["show", &machine.write("project/claude", contents), "--registry", &server.address]).exits(0).out
    };
    assert!(show(build()).contains("claude-from-history"));
    assert!(!show(retouched()).contains("claude-from-history"));
    assert_eq!(server.saw(".tgz"), 1);
}

#[test]
fn a_projects_registry_vouches_for_no_file() {
    let (machine, server) = (with_history(), registry());
    machine.write("project/.npmrc", format!("registry={}", server.address));
    machine.run(&["show", &machine.write("project/claude", build())]).says("which your file may not be");
    assert_eq!(server.saw("GET"), 0);
}

#[test]
fn a_file_that_can_be_neither_checked_nor_run_says_so_first_and_passes_no_gate() {
    let machine = with_history();
    let file = machine.write("bin/claude", build());
    machine.write("project/agentdiff.toml", "[claims]\n\"session.model\" = \"claude-from-history\"");
    let commands: [(&[&str], i32); 5] = [
        (&["show", &file], 0),
        (&["9.0.0", &file], 0),
        (&["9.0.0", &file, "--exit-code", "--key", "session.model"], 3),
        (&["2.1.358", &file, "--exit-code"], 3),
        (&["check", "agentdiff.toml", "--release", &file], 3),
    ];
    for (command, status) in commands {
        let report = machine.run(&[command, &["--offline"]].concat()).exits(status).out;
        assert!(report.starts_with("These are the facts of the published 9.0.0"), "{report}");
    }
    assert_eq!(machine.run(&["stamp", &file, "--offline"]).exits(3).out, "");
    machine.run(&["snapshot", &file, "--offline", "--out", "out"]).exits(2).says("not known to be the published");
}

#[test]
fn an_unchecked_file_gets_the_same_answer_from_the_cache() {
    let machine = with_history();
    let command = ["show", &machine.write("project/claude", build()), "session.model", "--no-run", "--offline"];
    assert_eq!(machine.run(&command).exits(0).says("claude-from-history").out, machine.run(&command).exits(0).out);
}

#[test]
fn the_hook_says_how_to_get_an_unchecked_file_checked() {
    let (machine, server) = (with_history(), registry());
    machine.write("bin/claude", build());
    machine.write("project/agentdiff.toml", "[claims]\n\"session.model\" = \"other\"");
    let start = || machine.run_with_input(&["hook"], r#"{"hook_event_name": "SessionStart", "source": "startup"}"#);
    machine.run(&["hook", "--prepare"]).exits(0);
    start().says("not being enforced").says("run `agentdiff current` once");
    machine.run(&["current", "--registry", &server.address]).exits(0);
    start().says("1 violation");
}

#[test]
fn an_unchecked_file_that_reads_differently_is_not_taken_for_the_published_one() {
    let machine = with_history();
    let report = machine.run(&["show", &machine.write("project/claude", executable("9.0.0", "opus")), "--offline"]);
    assert!(!report.exits(0).says("Scout opus").out.contains("claude-from-history"));
}

#[test]
fn every_build_of_a_release_is_opened_and_one_that_does_not_open_fails_the_job() {
    let machine = with_history();
    let darwin = mach_o(&payload(&modules("9.0.0", "opus", |name| format!("_{name}")), 52));
    let tableless = crate::fixtures::compiled();
    let compiled = compiled_with("9.9.9", Table::Packed, &[], "");
    let fill = |release: &str, builds| {
        machine.run(&["snapshot", release, "--out", "out", "--builds", "--registry", &registry_of(builds).address])
    };
    fill(
        "9.0.0",
        vec![("9.0.0", PLATFORM, build()), ("9.0.0", "darwin-other", darwin), ("9.0.0", "win32-other", b"MZ".into())],
    )
    .exits(2)
    .says("Opened 2 builds")
    .says("9.0.0: its win32-other build");
    let recorded = machine.read("project/out/builds.tsv");
    assert!(recorded.lines().next().unwrap().contains("\tagent.Scout.model"), "{recorded}");
    let file = machine.write("project/compiled", compiled);
    fill(&file, vec![("9.9.9", PLATFORM, tableless)]).exits(2).says("no table of strings");
}

#[test]
fn the_history_has_the_hash_of_every_compiled_build() {
    let builds = agentdiff::store::Builds::default()
        .and_shipped(agentdiff::claude::Claude.shipped(agentdiff::claude::PRODUCT.first_account()));
    for snapshot in crate::common::shipped_files() {
        let has = |platform| builds.hash(&snapshot.version, platform).is_some();
        assert!(has("script") || has("linux-x64"), "{}", snapshot.version);
        if snapshot.witnesses[&agentdiff::facts::Witness::Declared].gaps.contains_key("*") {
            assert!(agentdiff::host::PLATFORMS.into_iter().all(has), "{}", snapshot.version);
        }
    }
}
