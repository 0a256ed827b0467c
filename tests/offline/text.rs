//! Text from a snapshot or a user stays text.

use crate::common::Machine;
use serde_json::json;

const UNSAFE: [char; 2] = ['\u{9b}', '\u{202e}'];

#[test]
fn no_control_or_reordering_character_reaches_any_output() {
    let machine = Machine::new();
    let mut snapshot = machine.json(&["show", "2.1.358"]);
    (snapshot["version"], snapshot["published"]) = (json!("9.0.0"), json!("20\u{202e}-\u{9b}1-01T"));
    snapshot["package"]["integrity"] = json!("a\u{9b}");
    for key in ["session.model", "agent.a\u{202e}b.exists", "agent.a\u{202e}b.request.model", "agent.Explore.model"] {
        snapshot["facts"][key] = json!({"value": if key.ends_with("exists") { json!(true) } else { json!("x\u{9b}2J\u{202e}y") }, "by": ["observed"]});
    }
    machine.write("project/own/9.0.0.json", snapshot.to_string());
    let commands: [&[&str]; 8] = [
        &["stamp", "9.0.0"],
        &["stamp", "9.0.0", "--format", "toml"],
        &["stamp", "9.0.0", "--format", "svg"],
        &["stamp", "9.0.0", "--format", "json"],
        &["show", "9.0.0", "--format", "json"],
        &["2.1.358", "9.0.0", "--format", "markdown"],
        &["changelog", "9.0.0", "--format", "atom"],
        &["site", "--out", "site"],
    ];
    for command in commands {
        let text = machine.run(&[command, &["--history", "own"]].concat()).exits(0).out;
        assert!(!text.contains(UNSAFE), "{command:?}");
    }
    for file in machine.files("project/site") {
        assert!(!std::fs::read_to_string(&file).unwrap().contains(UNSAFE), "{file:?}");
    }
    machine.write("project/post.md", machine.run(&["stamp", "9.0.0", "--history", "own"]).out);
    machine.run(&["check", "post.md", "--release", "9.0.0", "--history", "own"]).exits(0);
}

#[test]
fn no_line_becomes_a_command_of_a_ci_log() {
    let machine = Machine::new();
    let value = "::error::owned ##[error]too ".repeat(12);
    machine.write("project/policy.toml", format!("[claims]\n\"session.model\" = \"{value}\""));
    for format in ["text", "markdown"] {
        let report = machine.run(&["check", "policy.toml", "--release", "2.1.358", "--format", format]).exits(1).out;
        assert!(!report.contains("##[") && report.lines().all(|line| !line.trim_start().starts_with("::")), "{report}");
    }
}
