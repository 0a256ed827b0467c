//! The reports, word for word. After a deliberate change, `cargo insta review` shows what moved.
//!
//! Each is of releases whose verdicts are settled, so a new release or new notes change none.

use crate::common::Machine;
use insta::assert_snapshot;

fn report(arguments: &[&str]) -> String {
    Machine::new().run(arguments).out
}

#[test]
fn a_diff() {
    assert_snapshot!(report(&[
        "2.1.197",
        "2.1.290",
        "--key",
        "agent.*",
        "--key",
        "session.*",
        "--key",
        "limit.*",
        "--key",
        "alias.*"
    ]));
}

#[test]
fn a_diff_in_markdown() {
    assert_snapshot!(report(&["2.1.250", "2.1.251", "--format", "markdown"]));
}

#[test]
fn a_release_at_a_glance() {
    assert_snapshot!(report(&["show", "2.1.318"]));
}

#[test]
fn some_facts() {
    assert_snapshot!(report(&["show", "2.1.318", "agent.Explore.*", "limit.*"]));
}

#[test]
fn a_changelog() {
    assert_snapshot!(report(&["changelog", "2.1.170..2.1.220"]));
}

#[test]
fn a_stamp() {
    assert_snapshot!(report(&["stamp", "2.1.197"]));
}

#[test]
fn a_check() {
    let machine = Machine::new();
    let claims = "[claims]\n\"agent.Explore.model\" = \"haiku\"\n\"limit.spawn_depth\" = { at_least = 1 }\n\"agent.Plan.model\" = { at_most = \"opus\" }\n\"limit.depth\" = 1";
    machine.write("project/policy.toml", claims);
    assert_snapshot!(machine.run(&["check", "policy.toml", "--release", "2.1.200"]).exits(2).out);
}
