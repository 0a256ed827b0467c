//! No write loses anything.

use crate::common::Machine;
use crate::fixtures::script;
use serde_json::{Value, json};

#[test]
fn a_poorer_snapshot_replaces_no_better_one_in_a_folder_or_in_the_cache() {
    let machine = Machine::new();
    let release = machine.write("project/cli.js", script("9.0.0", "Scout", "haiku"));
    let mut good: Value = machine.json(&["show", &release, "--no-run"]);
    good["witnesses"]["observed"] = json!({"revision": agentdiff::claude::observed::REVISION});
    good["facts"]["limit.spawn_depth"] = json!({"value": 3, "by": ["observed"]});
    let [entry] = &machine.files("home/.cache")[..] else { panic!("one entry") };
    std::fs::write(entry, good.to_string()).unwrap();
    machine.write("project/out/9.0.0.json", good.to_string());
    // With no Node.js on PATH, the run fails.
    machine.run(&["snapshot", &release, "--fresh", "--out", "out"]).exits(2).says("is kept");
    assert_eq!(machine.read("project/out/9.0.0.json"), good.to_string());
    assert_eq!(machine.json(&["show", &release]), good);
}

#[test]
fn an_edit_starts_again_from_what_another_program_wrote_meanwhile() {
    let machine = Machine::new();
    let path = machine.write("settings.json", "first");
    let change = |before: &[u8]| {
        if before == b"first" {
            std::fs::write(&path, "theirs")?;
        }
        Ok([before, b" and ours"].concat())
    };
    agentdiff::files::edit(path.as_ref(), change).unwrap();
    assert_eq!((machine.read("settings.json"), machine.files("").len()), ("theirs and ours".into(), 1));
}

#[cfg(unix)]
#[test]
fn root_leaves_a_file_with_its_owner() {
    use std::os::unix::fs::{MetadataExt, chown};
    let machine = Machine::new();
    // Anyone else can only keep what is their own.
    let owner = if rustix::process::geteuid().is_root() { 4321 } else { rustix::process::geteuid().as_raw() };
    chown(machine.path("home"), Some(owner), None).unwrap();
    for options in [&[][..], &["--ledger"]] {
        machine.run(&[&["hook", "install"], options].concat()).exits(0);
        let owners =
            ["home/.claude", "home/.claude/settings.json"].map(|path| machine.path(path).metadata().unwrap().uid());
        assert_eq!(owners, [owner; 2]);
    }
}

#[test]
fn a_sentence_that_an_editor_has_wrapped_is_restamped() {
    let machine = Machine::new();
    let stamp = |release, format| machine.run(&["stamp", release, "agent.Plan.model", "--format", format]).out;
    for (format, file, wrap) in
        [("markdown", "project/a.md", "\r\n"), ("markdown", "project/a.md", "\n> "), ("toml", "project/a.toml", "\n# ")]
    {
        let wrapped = |release| {
            let text = stamp(release, format)
                .replace("Claude Code ", &format!("Claude{wrap}Code{wrap}"))
                .replace(", by ", &format!(",{wrap}by "));
            if format == "toml" { text } else { text.repeat(2) }
        };
        let path = machine.write(file, wrapped("2.1.197"));
        machine.run(&["check", &path, "--release", "2.1.358", "--update"]).exits(0);
        assert_eq!(machine.read(file), wrapped("2.1.358"));
    }
}

#[test]
fn a_file_that_cannot_be_restamped_does_not_stop_the_rest() {
    let machine = Machine::new();
    let stamp = machine.run(&["stamp", "2.1.197", "agent.Plan.model"]).out;
    machine.write("project/a.md", &stamp);
    machine.write(
        "project/b.md",
        format!("\u{feff}{stamp}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    machine.write("project/c.md", &stamp);
    machine
        .run(&["check", ".", "--release", "2.1.358", "--update"])
        .exits(2)
        .says("Restamped - a.md - c.md Could not be restamped - b.md: it is UTF-16");
}

#[cfg(unix)]
#[test]
fn a_dangling_link_fails_a_check_only_if_it_is_a_document() {
    let machine = Machine::new();
    machine.write("project/a.md", machine.run(&["stamp", "2.1.358"]).out);
    for (link, status) in [("result", 0), ("logo.png", 0), (".#a.md", 0), ("b.md", 2)] {
        machine.link(&format!("project/{link}"), "gone");
        machine.run(&["check", ".", "--release", "2.1.358"]).exits(status);
    }
}
