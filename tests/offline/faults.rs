use crate::common::{Machine, Ran};
use crate::fixtures::{executable, script};
use crate::registry::registry;

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let (machine, server) = (Machine::new(), registry(|_, _, _| None));
    machine.write("home/.cache", "a file in the way");
    machine
        .run(&["show", "9.0.0", "--no-run", "--registry", &server.address])
        .exits(0)
        .says("haiku")
        .says("not cached");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_leaves_the_old_file() {
    let machine = Machine::new();
    let snapshot = machine.write("project/out/2.1.318.json", "old");
    let mut limited = Machine::new();
    limited.executable = "/bin/sh".into();
    let program = machine.executable.to_str().unwrap();
    limited
        .run(&[
            "-c",
            "trap '' XFSZ; ulimit -f 8; exec \"$@\"",
            "sh",
            program,
            "snapshot",
            "2.1.318",
            "--out",
            &machine.at("project/out"),
        ])
        .exits(2)
        .says("cannot write");
    assert_eq!(
        (machine.files("project/out"), machine.read("project/out/2.1.318.json")),
        (vec![snapshot.into()], "old".into())
    );
}

#[test]
fn a_corrupt_cache_entry_is_redone_and_a_newer_one_is_kept() {
    let machine = Machine::new();
    let release = machine.write("project/claude", executable("9.0.0", "haiku"));
    let expected = machine.json(&["show", &release]);
    let [entry] = &machine.files("home/.cache")[..] else { panic!("one entry") };
    for (damage, stays) in [("{\"schema\": 1, \"ver", false), ("{\"schema\": 2, \"anything\": []}", true)] {
        std::fs::write(entry, damage).unwrap();
        assert_eq!(machine.json(&["show", &release]), expected);
        assert_eq!(std::fs::read_to_string(entry).unwrap() == damage, stays);
    }
    machine.write("project/out/9.0.0.json", "{\"schema\": 2}");
    machine.run(&["show", "out/9.0.0.json"]).exits(2).says("upgrade agentdiff");
    machine.run(&["snapshot", &release, "--out", "out"]).exits(2).says("upgrade agentdiff");
}

#[test]
fn eight_processes_at_once_agree() {
    let (machine, server) = (Machine::new(), registry(|_, _, _| None));
    let start = |_| machine.command(&["9.0.0", "9.0.2", "--no-run", "--registry", &server.address]).spawn().unwrap();
    for child in (0..8).map(start).collect::<Vec<_>>() {
        Ran::of(child).exits(0).says("Scout moves from haiku to opus");
    }
}

#[test]
fn a_kill_at_any_moment_leaves_whole_files() {
    let (machine, server) = (Machine::new(), registry(|_, _, _| None));
    let transcript = machine.write("home/.claude/projects/p/s.jsonl", crate::audit::reply("first", "claude-opus-5", 1));
    let event = machine.write(
        "event.json",
        serde_json::json!({"hook_event_name": "SessionEnd", "transcript_path": transcript}).to_string(),
    );
    machine.run_with_input(&["hook"], machine.read("event.json")).exits(0);
    machine.write("home/.claude/projects/p/s.jsonl", crate::audit::reply("second", "claude-opus-5", 1));
    machine.write("home/.claude/settings.json", "{\"model\": \"opus\"}");
    machine.write("home/.local/share/claude/versions/9.0.0", executable("9.0.0", "haiku"));
    let fill = ["snapshot", "..", "--out", "out", "--no-run", "--registry", &server.address];
    let commands: [&[&str]; 5] = [&fill, &["hook"], &["hook", "install"], &["hook", "uninstall"], &["current"]];
    for (delay, command) in (0..12).flat_map(|delay| commands.map(|command| (delay * delay, command))) {
        let mut child = machine.command(command).stdin(std::fs::File::open(&event).unwrap()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_micros(delay * 400));
        child.kill().and_then(|()| child.wait()).unwrap();
        for file in machine.files("").iter().filter(|file| file.extension().is_some_and(|own| own == "json")) {
            let is_scratch = file.iter().any(|part| part.to_string_lossy().starts_with("agentdiff-"));
            assert!(
                is_scratch || std::fs::read_to_string(file).unwrap().parse::<serde_json::Value>().is_ok(),
                "{file:?}"
            );
        }
    }
    machine.run(&fill).exits(0);
    assert!(machine.read("home/.claude/settings.json").contains("\"model\": \"opus\""));
    assert_eq!(machine.json(&["audit"])["rows"][0]["turns"], 2);
}

#[test]
fn a_file_that_is_replaced_or_cut_while_it_is_read_is_an_error() {
    let machine = Machine::new();
    for replacement in [script("9.0.1", "Scout", "opus--"), String::new()] {
        let path = machine.write("project/cli.js", script("9.0.0", "Scout", "haiku"));
        let bundle = agentdiff::claude::open(path.as_ref()).unwrap();
        std::fs::write(&path, replacement).unwrap();
        assert!(
            agentdiff::claude::declared::read(&bundle)
                .err()
                .unwrap()
                .to_string()
                .contains("changed while it was being read")
        );
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let machine = Machine::new();
    let ran = Ran::of(machine.command(&["2.1.266", "2.1.318", "--all", "--exit-code"]).stdout(writer).spawn().unwrap())
        .exits(1);
    assert_eq!(ran.errors, "");
}
