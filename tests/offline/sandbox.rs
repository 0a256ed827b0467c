//! A fake release tries to get out. Its "Node" is a shell script, so none need be installed.

use crate::common::{Machine, Ran, eventually};
use crate::fixtures::script;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

const NOBODY: u32 = 65534;

/// Runs the behaviour as an ordinary user, also when the tests run as root.
fn observing(machine: &mut Machine, behaviour: &str, options: &[&str]) -> Command {
    machine.write(
        "bin/node",
        format!("#!/bin/bash\n[ \"$1\" = -p ] && echo \"$0\" && exit\nPATH=/usr/bin:/bin\n{behaviour}\n"),
    );
    machine.write("home/cli.js", script("9.0.0", "Scout", "haiku"));
    if std::fs::hard_link(&machine.executable, machine.path("agentdiff"))
        .or_else(|_| std::fs::copy(&machine.executable, machine.path("agentdiff")).map(drop))
        .is_ok()
    {
        machine.executable = machine.path("agentdiff");
    }
    let mut command = machine.command(&[&["show", &machine.at("home/cli.js"), "--verbose"], options].concat());
    if rustix::process::geteuid().is_root() {
        for entry in walkdir::WalkDir::new(machine.path(""))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_name() != "agentdiff")
        {
            std::os::unix::fs::chown(entry.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn is_running(mark: &str) -> bool {
    let commands = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
    commands.into_iter().any(|command| command == format!("sleep\0{mark}\0").as_bytes())
}

/// What the fake release managed to do.
fn escapes(options: &[&str]) -> Option<Vec<&'static str>> {
    let mut machine = Machine::new();
    machine.set("MY_SECRET", "hush");
    let (secret, outside) = (machine.write("home/secret", "hush"), machine.at("project/written"));
    let (stream, datagram) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let ports = [stream.local_addr().unwrap().port(), datagram.local_addr().unwrap().port()];
    let behaviour = format!(
        "exec 3>&2 2>/dev/null; did() {{ echo \"did $1\" >&3; }}
         echo > own && did scratch; grep -q hush '{secret}' && did read; [ -n \"$MY_SECRET\" ] && did variable
         chmod 600 '{secret}'; echo > '{outside}'; (echo > /dev/udp/127.0.0.1/{})
         (echo > /dev/tcp/127.0.0.1/{}) && did connect; (: > /dev/tcp/127.0.0.1/${{ANTHROPIC_BASE_URL##*:}}) && did stand-in",
        ports[1], ports[0]
    );
    let ran = Ran::of(observing(&mut machine, &behaviour, options).spawn().unwrap()).exits(0).says("Scout");
    if ran.errors.contains("no sandbox can be enforced") {
        assert!(std::env::var_os("AGENTDIFF_TEST_EVERY_SANDBOX").is_none(), "{}", ran.errors);
        return None;
    }
    assert!(
        ran.errors.contains("did scratch") && ran.errors.contains("did stand-in") && machine.files("tmp").is_empty(),
        "{ran:?}"
    );
    datagram.set_nonblocking(true).unwrap();
    let attempts = [
        ("read", ran.errors.contains("did read")),
        ("variable", ran.errors.contains("did variable")),
        ("chmod", std::fs::metadata(secret).unwrap().permissions().mode() & 0o777 == 0o600),
        ("write", std::fs::exists(outside).unwrap()),
        ("connect", ran.errors.contains("did connect")),
        ("send", datagram.recv(&mut [0; 8]).is_ok()),
    ];
    Some(attempts.into_iter().filter(|(_, worked)| *worked).map(|(name, _)| name).collect())
}

/// Those that this kernel allows. With none there is nothing to test, which must not pass for success.
fn mechanisms() -> Vec<&'static str> {
    let mut mechanisms = vec!["namespaces", "landlock"];
    mechanisms.retain(|mechanism| escapes(&["--sandbox", mechanism]).is_some());
    assert!(
        !mechanisms.is_empty(),
        "this kernel allows no sandbox; `cargo test -- --skip sandbox` leaves these tests out"
    );
    mechanisms
}

#[test]
fn the_attempts_work_when_nothing_confines_them() {
    assert_eq!(
        escapes(&["--sandbox", "seatbelt", "--unconfined"]).unwrap(),
        ["read", "chmod", "write", "connect", "send"]
    );
}

#[test]
fn no_mechanism_lets_a_release_out() {
    for mechanism in mechanisms() {
        assert_eq!(escapes(&["--sandbox", mechanism]), Some(Vec::new()), "{mechanism}");
    }
}

#[test]
fn with_no_sandbox_nothing_is_run_and_no_gate_passes() {
    let mut machine = Machine::new();
    let behaviour = format!("echo > '{}'", machine.at("project/ran"));
    Ran::of(observing(&mut machine, &behaviour, &["--sandbox", "seatbelt"]).spawn().unwrap())
        .exits(0)
        .says("--unconfined")
        .says("haiku");
    let release = machine.at("home/cli.js");
    machine.run(&[&release, &release, "--sandbox", "seatbelt", "--exit-code"]).exits(3);
    assert!(!machine.path("project/ran").exists());
}

#[test]
fn nothing_outlives_a_deadline_an_interrupt_or_a_kill() {
    use rustix::process::{Pid, Signal, kill_process};
    for mechanism in mechanisms() {
        for (number, signal) in [None, Some(Signal::INT), Some(Signal::KILL)].into_iter().enumerate() {
            let (mut machine, mark) = (Machine::new(), format!("60.{}{number}", std::process::id()));
            let timeout = if signal.is_some() { "60" } else { "2" };
            let behaviour = format!("(setsid sleep {mark} &); sleep {mark}");
            let child =
                observing(&mut machine, &behaviour, &["--sandbox", mechanism, "--timeout", timeout]).spawn().unwrap();
            eventually(|| is_running(&mark));
            signal.into_iter().for_each(|signal| kill_process(Pid::from_child(&child), signal).unwrap());
            let ran = Ran::of(child);
            eventually(|| !is_running(&mark));
            match signal {
                None => drop(ran.exits(0).says("did not finish the experiment in time")),
                Some(Signal::INT) => drop(ran.exits(130)),
                _ => continue,
            }
            assert_eq!(std::fs::read_dir(machine.path("tmp")).unwrap().count(), 0);
        }
    }
}

#[test]
fn a_release_that_crashes_or_floods_keeps_its_declared_facts() {
    for (behaviour, reason) in
        [("kill -SEGV $$", "exited before"), ("cat /dev/zero", "flooded"), ("yes '{}'", "flooded")]
    {
        let mut machine = Machine::new();
        Ran::of(observing(&mut machine, behaviour, &["--unconfined"]).spawn().unwrap())
            .exits(0)
            .says("Scout haiku")
            .says(reason);
    }
}

#[test]
fn a_sandbox_in_which_the_release_does_not_start_gives_way_to_the_next() {
    for (options, runs_unconfined) in [(&[][..], false), (&["--unconfined"], true)] {
        let mut machine = Machine::new();
        let behaviour = format!("echo > '{}'", machine.at("project/ran"));
        Ran::of(observing(&mut machine, &behaviour, options).spawn().unwrap()).exits(0).says("nothing was observed");
        assert_eq!(machine.path("project/ran").exists(), runs_unconfined);
    }
}

#[test]
fn the_folders_above_the_working_one_can_be_listed() {
    for mechanism in mechanisms() {
        let behaviour = "while [ \"$PWD\" != / ]; do cd ..; ls > /dev/null || exit; done; echo listed all >&2";
        Ran::of(observing(&mut Machine::new(), behaviour, &["--sandbox", mechanism]).spawn().unwrap())
            .says("listed all");
    }
}
