//! Other systems' builds, and hosts that are less generous than this one.

use crate::common::{Machine, Ran, columns};
use crate::{build, machine, program};
use agentdiff::facts::Snapshot;

fn shipped(version: &str) -> Snapshot {
    agentdiff::claude::shipped_history().snapshot(&version.parse().unwrap()).unwrap()
}

fn current(machine: &Machine, options: &[&str]) -> Ran {
    machine.run(&[&["current", "--format", "json"], options].concat()).exits(0)
}

#[test]
#[ignore = "downloads real releases"]
fn an_unmodified_build_of_another_system_gets_the_historys_answer() {
    for (version, platform) in [("2.1.358", "darwin-arm64"), ("2.1.358", "win32-x64"), ("2.1.113", "darwin-x64")] {
        let machine = machine();
        machine.link("bin/claude", build(version, platform));
        let report = current(&machine, &[]).json();
        let expected = shipped(version).get("session.model").known().cloned().unwrap();
        assert_eq!(report["facts"]["session.model"]["value"], expected, "{version} {platform}");
        assert_eq!(report.get("unverified"), Some(&serde_json::Value::Null));
    }
}

#[test]
#[ignore = "downloads real releases"]
fn a_patched_build_of_another_system_is_read_and_shows_only_its_patch() {
    for platform in ["darwin-arm64", "win32-x64"] {
        let mut bytes = std::fs::read(build("2.1.358", platform)).unwrap();
        let places: Vec<_> = memchr::memmem::find_iter(&bytes, "CLAUDE_CODE_SESSION_OWNER").collect();
        places.into_iter().for_each(|at| bytes[at + "CLAUDE_CODE_SESSION_".len()] = b'X');
        let machine = machine();
        let diff = machine.json(&["2.1.358", &machine.write("project/claude", bytes)]);
        let expected = ["env.CLAUDE_CODE_SESSION_OWNER.exists null", "env.CLAUDE_CODE_SESSION_XWNER.exists true"];
        assert_eq!(columns(&diff["changes"], &["key", "to"]), expected);
        assert!(columns(&diff["not_compared"], &["key"]).contains(&"session.model".into()));
    }
}

#[test]
#[ignore = "downloads real releases"]
fn a_real_script_that_is_cut_between_statements_is_refused() {
    let (machine, script) = (machine(), std::fs::read(program("2.0.77")).unwrap());
    for share in [50, 80, 99] {
        let from = script.len() * share / 100;
        let cut = from + memchr::memmem::find(&script[from..], b"});var ").unwrap() + "});".len();
        machine
            .run(&["2.0.77", &machine.write("project/cli.js", &script[..cut]), "--no-run"])
            .exits(2)
            .says("truncated");
    }
}

#[test]
#[ignore = "downloads real releases"]
fn a_low_limit_on_open_files_is_raised_or_named() {
    let mut machine = machine();
    let agentdiff = std::mem::replace(&mut machine.executable, "/bin/sh".into());
    let under = |limit: &str| {
        let script = format!("ulimit {limit} 256; exec \"$0\" show 2.1.212 'limit.*' --fresh \"$@\"");
        machine.run(&["-c", &script, agentdiff.to_str().unwrap()]).exits(0)
    };
    under("-Sn").says("limit.concurrent_subagents = unlimited");
    assert!(!under("-n").says("raise `ulimit -n`").errors.contains("panicked"));
}

#[test]
#[ignore = "downloads real releases"]
fn landlock_gives_the_same_facts_also_of_releases_that_are_particular_about_folders() {
    let mut machine = machine();
    machine.options = vec!["--sandbox=landlock".into()];
    for version in ["2.1.1", "2.1.113", "2.1.358"] {
        let fresh: Snapshot = serde_json::from_value(machine.json(&["show", version, "--fresh"])).unwrap();
        crate::assert_repeats_the_shipped(fresh);
    }
}
