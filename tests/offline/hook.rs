//! Installing the hook, and what it says as a session starts.

use crate::common::{Machine, Ran, eventually};
use crate::fixtures::{executable, script};
use crate::registry::registry;
use serde_json::{Value, json};

const SETTINGS: &str = "home/.claude/settings.json";
const BROKEN: &str = "[claims]\n\"agent.Scout.model\" = { at_most = \"haiku\" }\n";

fn start(machine: &Machine, options: &[&str]) -> Ran {
    let event = json!({"hook_event_name": "SessionStart", "source": "startup"});
    machine.run_with_input(&[&["hook"], options].concat(), event).exits(0)
}

/// With a release that has been read, and that no host can run.
fn with_release() -> Machine {
    let machine = Machine::new();
    machine.write("bin/claude", executable("9.0.0", "opus"));
    machine.run(&["hook", "--prepare"]).exits(0);
    machine
}

fn installed(machine: &Machine) -> Value {
    machine.read(SETTINGS).parse::<Value>().unwrap()["hooks"].clone()
}

#[test]
fn the_hook_speaks_once_after_an_upgrade_and_never_fails() {
    let machine = Machine::new();
    let start =
        || machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionStart", "source": "startup"})).exits(0);
    let install = |version, model| {
        machine.write("bin/claude", executable(version, model));
        machine.run(&["show", "current"]).exits(0);
    };
    assert_eq!(start().out, "");
    install("9.0.0", "haiku");
    assert_eq!(start().out, "");
    install("9.0.1", "opus");
    assert!(start().json()["systemMessage"].as_str().unwrap().contains("Scout moves from haiku to opus"));
    assert_eq!(start().out, "");
    machine.write("project/agentdiff.toml", "[claims]\n\"agent.Scout.model\" = { at_most = \"sonnet\" }\n");
    start().says("agentdiff.toml has 1 violation").says("line 2");
    machine.run_with_input(&["hook"], "not json").exits(0);
    let mut inside_a_run = machine.command(&["hook"]);
    assert_eq!(inside_a_run.env("AGENTDIFF_OBSERVING", "1").output().unwrap().stdout, b"");
}

#[test]
fn installing_the_hook_goes_through_a_link_and_refuses_a_broken_file() {
    let machine = Machine::new();
    machine.link("home/.claude/settings.json", machine.write("home/dotfiles/settings.json", "{\"model\": \"opus\"}"));
    machine.run(&["hook", "install", "--ledger"]).exits(0);
    assert_eq!(machine.read("home/dotfiles/settings.json").matches(" hook\"").count(), 3);
    machine.run(&["hook", "uninstall"]).exits(0);
    assert_eq!(machine.read("home/dotfiles/settings.json"), "{\"model\": \"opus\"}");
    machine.write("home/dotfiles/settings.json", "{\n// note\n}");
    machine.run(&["hook", "install"]).exits(2).says("line 2");
    assert_eq!(machine.read("home/dotfiles/settings.json"), "{\n// note\n}");
}

#[test]
fn the_hook_makes_no_request_that_a_project_chooses() {
    let (mut machine, server) = (with_release(), registry(|_, _, _| None));
    machine.set("SECRET", "hush");
    let npmrc = format!("registry={}\n{}/:_authToken=${{SECRET}}", server.address, &server.address["http:".len()..]);
    machine
        .write("project/agentdiff.toml", "release = \"9.0.2\"\n[claims]\n\"limit.spawn_depth\" = { unchanged = true }");
    for file in ["project/.npmrc", "home/.npmrc"] {
        machine.write(file, &npmrc);
        machine.run(&["hook", "--prepare"]).exits(0);
        start(&machine, &[]).says("not being enforced").says("the hook downloads nothing");
    }
    assert_eq!(server.saw("GET"), 0);
    machine.run(&["check", "agentdiff.toml", "--no-run"]).exits(3);
    assert!(server.saw(".tgz") > 0);
}

#[test]
fn the_hook_does_not_take_a_projects_copy_for_the_installed_release() {
    let machine = Machine::new();
    machine.write("project/node_modules/@anthropic-ai/claude-code/cli.js", script("9.0.0", "Scout", "opus"));
    machine.run(&["hook", "--prepare"]).exits(0).says("no `claude` on PATH");
}

#[test]
fn a_policy_that_is_not_being_enforced_says_so() {
    let cases = [
        (
            "[claims]\n\"session.model\" = \"claude-opus-5\"",
            "session.model is claimed to be claude-opus-5, and is unknown",
        ),
        ("[claims]\na = = 1", "line 2: not valid TOML"),
        ("[claims]\n\"limit.spawn_dept\" = 3", "did you mean"),
    ];
    for (policy, reason) in cases {
        let machine = with_release();
        machine.write("project/agentdiff.toml", policy);
        start(&machine, &[]).says("agentdiff.toml is not being enforced").says(reason);
        std::fs::remove_file(machine.path("bin/claude")).unwrap();
        start(&machine, &[]).says("agentdiff.toml is not being enforced");
    }
    start(&with_release(), &["--policy", "docs/gone.md"]).says("this project has no docs/gone.md");
}

#[test]
fn prose_hides_no_policy_beside_it() {
    let machine = with_release();
    machine.write("project/AGENTDIFF.md", "Our policy is in the TOML file.");
    start(&machine, &[]).says("AGENTDIFF.md is not being enforced: it has no block of claims");
    machine.write("project/agentdiff.toml", BROKEN);
    assert!(!start(&machine, &[]).says("agentdiff.toml has 1 violation").out.contains("AGENTDIFF.md"));
}

#[test]
fn a_run_that_cannot_succeed_is_not_started_at_every_start() {
    let machine = Machine::new();
    machine.write("bin/claude", script("9.0.0", "Scout", "opus"));
    start(&machine, &[]);
    eventually(|| {
        machine
            .files("home/.cache/agentdiff/setbacks")
            .iter()
            .any(|file| !file.to_string_lossy().contains("/.agentdiff-"))
    });
    let host = agentdiff::host::Host {
        variables: machine.variables.clone(),
        home: machine.path("home"),
        folder: machine.path("project"),
        cache: machine.path("home/.cache/agentdiff"),
        state: machine.path("home/.local/state/agentdiff"),
        executable: machine.executable.clone(),
    };
    let options = agentdiff::releases::Options {
        fresh: false,
        no_run: true,
        offline: true,
        unconfined: false,
        sandbox: None,
        timeout: std::time::Duration::from_secs(1),
        registry: None,
        platform: agentdiff::host::platform(),
        history: Vec::new(),
        notes: Vec::new(),
        max_download_bytes: 0,
    };
    let vendor = &agentdiff::claude::Claude;
    let releases = agentdiff::releases::Releases::new(
        vendor,
        agentdiff::claude::PRODUCT.first_account().into(),
        &host,
        options,
        &agentdiff::progress::Quiet,
    );
    let hook = agentdiff::hook::Hook {
        releases: &releases,
        hooks: vendor,
        configuration: vendor,
        transcripts: vendor,
        products: &[&agentdiff::claude::PRODUCT],
        audience: None,
        policy: None,
    };
    let needs_preparing = || hook.answer(b"{}").unwrap().prepare_in.is_some();
    assert!(!needs_preparing());
    machine.write("bin/claude", script("9.0.1", "Scout", "opus"));
    assert!(needs_preparing());
}

#[test]
fn an_upgrade_that_cannot_be_run_is_not_passed_over_in_silence() {
    let machine = with_release();
    start(&machine, &[]);
    machine.write("bin/claude", executable("9.0.1", "opus"));
    machine.run(&["hook", "--prepare"]).exits(0);
    start(&machine, &[]).says("9.0.0 → 9.0.1 may have changed defaults");
    assert_eq!(start(&machine, &[]).out, "");
}

#[test]
fn a_second_installation_keeps_what_the_first_and_the_user_set() {
    let machine = Machine::new();
    machine.run(&["hook", "install", "--ledger", "--policy", "docs/our rules.md"]).exits(0);
    let mut hooks = installed(&machine);
    hooks["SessionStart"][0]["matcher"] = json!("startup");
    hooks["SessionStart"][0]["hooks"][0]["timeout"] = json!(30);
    machine.write(SETTINGS, json!({"hooks": hooks}).to_string());
    machine.run(&["hook", "install"]).exits(0).says("on SessionStart, SubagentStop and SessionEnd");
    assert_eq!(installed(&machine), hooks);
}

#[test]
fn the_hook_is_named_plainly_and_needs_no_shell_where_the_release_allows() {
    let machine = Machine::new();
    machine.link("bin/agentdiff", &machine.executable);
    machine.write("bin/claude", script("9.0.0", "Scout", "opus"));
    machine.run(&["hook", "install", "--policy", "our rules.md"]).exits(0);
    assert_eq!(installed(&machine)["SessionStart"][0]["hooks"][0]["command"], "agentdiff hook --policy 'our rules.md'");
    machine.write("bin/claude", script("9.0.1", "Scout", "opus") + "describe('Given args, the exec form is used');");
    machine.run(&["hook", "install"]).exits(0);
    let hook =
        json!({"type": "command", "command": "agentdiff", "args": ["hook", "--policy", "our rules.md"], "timeout": 10});
    assert_eq!(installed(&machine), json!({"SessionStart": [{"hooks": [hook]}]}));
    machine.run(&["hook", "uninstall"]).exits(0).says("Removed");
}
