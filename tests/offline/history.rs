//! The shipped history, and what is published from it.

use crate::common::shipped_files;
use crate::common::{Machine, change, columns};
use crate::fixtures::script;
use agentdiff::claude::Claude;
use agentdiff::facts::{Snapshot, Witness};
use agentdiff::releases::Vendor;
use agentdiff::store::History;
use serde_json::{Value, json};

#[test]
fn the_executable_holds_every_snapshot_whole_and_current() {
    let (history, snapshots) = (agentdiff::claude::shipped_history(), shipped_files());
    assert_eq!(history.versions().len(), snapshots.len());
    for (index, snapshot) in snapshots.iter().enumerate() {
        let version = &snapshot.version;
        for account in agentdiff::claude::PRODUCT.accounts {
            let shipped = Claude.shipped(account);
            let part = shipped.track.part_of(snapshot.clone());
            assert!(History::shipped(shipped).snapshot(version) == part, "{version} {}", account.name);
            let is_current = |part: &Snapshot| {
                [Witness::Declared, Witness::Observed]
                    .into_iter()
                    .all(|witness| part.is_current(witness, Claude.revision(witness).unwrap()))
            };
            let is_whole = part.as_ref().map_or(shipped.obstacle(version).is_some(), is_current);
            assert!(is_whole, "{version} {}", account.name);
        }
        assert!(snapshot.published.is_some() && snapshot.package.is_some(), "{version}");
        assert_eq!(snapshot.previous.as_ref(), index.checked_sub(1).map(|before| &snapshots[before].version));
        assert!(snapshot.is_current(Witness::Named, agentdiff::claude::named::REVISION), "{version}");
        let remade = Snapshot::merge(
            version.clone(),
            snapshot.testimony(Witness::Declared),
            snapshot.testimony(Witness::Observed),
        );
        for (key, fact) in &remade.facts {
            let mut stored = snapshot.facts[key].clone();
            stored.by.retain(|witness| *witness != Witness::Named);
            assert_eq!(
                (&fact.value, &fact.by, &fact.declared),
                (&stored.value, &stored.by, &stored.declared),
                "{version} {key}"
            );
        }
    }
}

/// The changes of a key up to a release that is past, so that a later one adds none.
fn log(key: &str, fields: &[&str]) -> Vec<String> {
    let mut changes = Machine::new().json(&["log", key])["changes"].take();
    let is_past = |change: &serde_json::Value| {
        change["first_seen"].as_str().unwrap().parse::<semver::Version>().unwrap() <= semver::Version::new(2, 1, 337)
    };
    changes.as_array_mut().unwrap().retain(is_past);
    columns(&changes, fields)
}

#[test]
fn known_shifts_have_their_release_and_verdict() {
    let log = |key| log(key, &["first_seen", "from", "to", "notes"]);
    assert_eq!(log("agent.Explore.model").last().unwrap(), "2.1.198 haiku inherit announced");
    let depths = ["2.1.172 1 unlimited", "2.1.181 unlimited 5", "2.1.217 5 1", "2.1.219 1 3"];
    assert_eq!(log("limit.spawn_depth")[2..], depths.map(|step| format!("{step} announced")));
    assert_eq!(log("tool.Skill.fork_background").last().unwrap(), "2.1.218 false true announced");
    let precedence = r#"2.1.251 ["env","call","definition","session"] ["call","definition","env","session"]"#;
    assert!(log("precedence.model").last().unwrap().starts_with(precedence));
}

#[test]
fn a_late_verdict_names_the_later_release() {
    assert_eq!(
        log("env.CLAUDE_CODE_SUBAGENT_EFFORT.exists", &["first_seen", "notes", "announced_in"]),
        ["2.1.315 late 2.1.316"]
    );
}

#[test]
fn the_main_agents_came_once_and_stayed() {
    for key in ["agent.Explore.exists", "agent.Plan.exists", "agent.general-purpose.exists"] {
        assert_eq!(log(key, &["to"]), ["true"], "{key}");
    }
}

#[test]
fn a_log_says_where_its_knowledge_ends() {
    Machine::new().run(&["log", "agent.Explore.definition.model"]).says("Unknown after 2.1.337");
}

#[test]
fn a_diff_dates_changes_and_mentions_what_came_back() {
    let machine = Machine::new();
    let diff = machine.json(&["2.1.266", "2.1.318", "--offline"]);
    assert_eq!(change(&diff, "agent.Explore.request.effort")["first_seen"], "2.1.280");
    assert!(columns(&diff["reverted"], &["key"]).contains(&"session.permission_mode".into()));
    let asked = machine.json(&["2.1.266", "2.1.318", "--key", "*.request.*", "--key", "session.*", "--key", "env.*"]);
    assert!(asked["changes"].as_array().unwrap().iter().all(|change| change["first_seen"].is_string()));
    let silent = columns(&machine.json(&["2.1.266", "2.1.318", "--silent"])["changes"], &["notes"]);
    assert!(!silent.is_empty() && silent.iter().all(|notes| notes == "silent" || notes == "late"));
    assert_eq!(change(&machine.json(&["2.1.266", "2.1.358"]), "session.model")["via"], json!(["2.1.280"]));
    assert_eq!(change(&machine.json(&["2.1.199", "2.1.197"]), "agent.Explore.model")["first_seen"], "2.1.198");
}

#[test]
fn natural_mistakes_get_a_way_out() {
    let machine = Machine::new();
    assert_eq!(machine.json(&["2.1.266..2.1.358"]), machine.json(&["--offline", "2.1.266", "2.1.358"]));
    machine.run(&["log", "agent.explore.modle"]).exits(2).says("did you mean agent.Explore.model");
    machine.run(&["2.1.266"]).exits(2).says("agentdiff show 2.1.266");
    machine.run(&["explian", "latest"]).exits(2).says("'explain'");
    machine.run(&["log", "limits.*"]).exits(2).says("did you mean limit.");
    machine.run(&["check", ".", "2.1.358"]).exits(2).says("--release");
    assert_eq!(machine.run(&["--help"]).out.lines().find(|line| line.len() > 80), None);
}

#[test]
fn losing_the_source_removes_only_what_is_nowhere_in_the_file() {
    let diff = Machine::new().json(&["2.1.337", "2.1.339"]);
    let removed = columns(&diff["changes"], &["to", "key"]).into_iter().filter(|change| change.starts_with("null"));
    let gone = ["CLAUDE_CODE_AUTO_MODE_CLASSIFY_ASK_USER_QUESTION", "CLAUDE_RUNNER_NO_UPDATE"];
    assert_eq!(removed.collect::<Vec<_>>(), gone.map(|name| format!("null env.{name}.exists")));
    assert!(columns(&diff["not_compared"], &["key"]).contains(&"agent.workflow-subagent.exists".into()));
}

#[test]
fn a_difference_of_conditions_is_no_change() {
    let machine = Machine::new();
    let mut small = machine.json(&["show", "2.1.358"]);
    small["witnesses"]["observed"]["conditions"]["memory"] = json!("4 GB of memory or less");
    small["facts"]["limit.concurrent_subagents"]["value"] = json!(32);
    machine
        .run(&["2.1.358", &machine.write("project/small.json", small.to_string()), "--exit-code"])
        .exits(3)
        .says("different conditions");
}

#[test]
fn reports_fit_eighty_columns_and_colour_is_optional() {
    let mut machine = Machine::new();
    let commands: [&[&str]; 5] = [
        &["2.1.266", "2.1.358"],
        &["show", "2.1.318"],
        &["log", "agent.Explore.*"],
        &["changelog", "--format", "text"],
        &["show", "2.1.318", "agent.*"],
    ];
    for command in commands {
        let text = machine.run(command).exits(0).out;
        // A key is never split, so one that is longer than a line has that line to itself.
        assert_eq!(
            text.lines()
                .find(|line| line.chars().count() > 80 && line[2..].trim().contains(' ') || line.contains('\u{1b}')),
            None
        );
    }
    machine.set("CLICOLOR_FORCE", "1");
    assert!(machine.run(commands[0]).out.contains('\u{1b}'));
    machine.set("NO_COLOR", "1");
    assert!(!machine.run(commands[0]).out.contains('\u{1b}'));
}

#[test]
fn the_committed_changelog_is_current() {
    let generated = Machine::new().run(&["changelog"]).exits(0).out;
    assert!(
        generated == std::fs::read_to_string("snapshots/CHANGELOG.md").unwrap(),
        "run: cargo run -- changelog > snapshots/CHANGELOG.md"
    );
}

#[test]
fn a_hostile_name_stays_text_wherever_it_is_published() {
    let (machine, name) = (Machine::new(), "<script>|*x*");
    for (version, model) in [("9.0.0", "haiku"), ("9.0.1", "opus")] {
        machine
            .run(&[
                "snapshot",
                &machine.write("project/cli.js", script(version, name, model)),
                "--no-run",
                "--out",
                "own",
            ])
            .exits(0);
    }
    let commands: [&[&str]; 5] = [
        &["changelog", "9.0.0.."],
        &["changelog", "9.0.0..", "--format", "atom"],
        &["show", "9.0.1", "--format", "markdown"],
        &["9.0.0", "9.0.1", "--all", "--format", "markdown"],
        &["stamp", "9.0.1", "--format", "comment"],
    ];
    for command in commands {
        let text = machine.run(&[command, &["--history", "own"]].concat()).exits(0).out;
        assert!(
            text.contains("script")
                && !text.contains("<script>")
                && (command.contains(&"atom") || !text.contains("|*x")),
            "{text}"
        );
    }
    machine.run(&["site", "--out", "site", "--history", "own"]).exits(0);
    for page in machine
        .files("project/site")
        .iter()
        .filter(|file| file.extension().is_some_and(|own| own == "html" || own == "svg"))
    {
        assert!(!std::fs::read_to_string(page).unwrap().contains("<script>"), "{page:?}");
    }
    machine.write("project/mine/index.html", "mine");
    machine.run(&["site", "--out", "mine"]).exits(2).says("would overwrite");
}

#[test]
fn every_command_has_examples_a_man_page_and_completions() {
    let machine = Machine::new();
    machine.run(&["man", "--out", "man"]).exits(0);
    for command in [
        "current",
        "diff",
        "show",
        "list",
        "snapshot",
        "log",
        "explain",
        "stamp",
        "check",
        "bump",
        "hook",
        "audit",
        "changelog",
        "site",
    ] {
        machine.run(&[command, "--help"]).exits(0).says("Examples: agentdiff");
        assert!(machine.path(&format!("project/man/agentdiff-{command}.1")).exists());
    }
    machine.run(&["completions", "bash"]).exits(0).says("changelog");
}

#[test]
fn a_snapshot_of_another_account_joins_no_history_and_is_compared_with_none() {
    let machine = Machine::new();
    let mut snapshot = machine.json(&["show", "2.1.358"]);
    (snapshot["version"], snapshot["account"]) = ("9.0.0".into(), "pro".into());
    snapshot["facts"]["session.model"]["value"] = "other".into();
    let file = machine.write("history/9.0.0.json", snapshot.to_string());
    let log = machine.run(&["log", "session.model", "--history", &machine.at("history")]).exits(0).out;
    assert_eq!(log, machine.run(&["log", "session.model"]).out);
    machine.run(&["2.1.358", &file]).exits(2).says("has no facts of Claude Code for the account `api`");
}

#[test]
fn a_reviewed_verdict_is_told_from_a_rules_and_has_its_evidence() {
    let machine = Machine::new();
    let of = |key: &str, release: &str| {
        let log = machine.json(&["log", key, "--account", "api"]);
        let is_it = |change: &&Value| change["first_seen"] == release && change["key"] == key;
        log["changes"].as_array().unwrap().iter().find(is_it).unwrap().clone()
    };
    let upgrade = of("alias.opus", "1.0.69");
    assert_eq!(
        json!([upgrade["notes"], upgrade["reviewed"], upgrade["note"]]),
        json!(["announced", true, {"release": "1.0.69", "entry": 1}])
    );
    for (key, release) in [
        ("agent.general-purpose.exists", "1.0.45"),
        ("agent.worker.exists", "2.1.152"),
        ("tool.spawn.parameters", "2.1.67"),
    ] {
        assert_eq!(of(key, release)["notes"], "silent", "{key}");
    }
    assert_eq!(of("env.CLAUDE_CODE_SUBAGENT_EFFORT.exists", "2.1.315")["reviewed"], false);
    machine.run(&["log", "env.CLAUDE_CODE_SUBAGENT_EFFORT.exists"]).says("likely late");
    machine.run(&["log", "alias.opus", "--format", "markdown"]).says("[announced](https://").says("CHANGELOG.md#1069)");
    let notes =
        machine.write("notes.md", "## 1.0.69\n- A dearer Opus\n## 1.0.64\n- One\n- Two\n- Each agent has a model\n");
    machine.run(&["1.0.68", "1.0.69", "--all", "--notes", &notes]).says("“A dearer Opus”");
    let silent = ["1.0.63", "1.0.64", "--all", "--key", "agent.general-purpose.model", "--notes", &notes];
    machine.write("notes.md", "## 1.0.64\n- One\n- The general-purpose agent has a model\n");
    machine.run(&silent).says("nearest is entry 2");
}

#[test]
fn the_reviews_are_sorted_and_each_is_of_a_change_in_the_history() {
    let lines: Vec<_> = include_str!("../../snapshots/reviews.tsv").lines().collect();
    assert!(lines.is_sorted());
    let changelog = Machine::new().json(&["changelog", "--all"]);
    let place =
        |change: &Value| format!("{}\t{}", change["first_seen"].as_str().unwrap(), change["key"].as_str().unwrap());
    let changes = changelog["changes"].as_array().unwrap().iter();
    let reviewed: std::collections::HashSet<_> =
        changes.filter(|change| change["reviewed"] == true).map(place).collect();
    for fields in lines[1..].iter().map(|line| line.split('\t').collect::<Vec<_>>()) {
        assert!(reviewed.contains(&format!("{}\t{}", fields[0], fields[1].rsplit(':').next().unwrap())), "{fields:?}");
    }
}

#[test]
fn a_folder_gives_the_same_history_as_the_executable() {
    let machine = crate::common::Machine::new();
    for version in ["2.1.266", "2.1.278", "2.1.280", "2.1.337", "2.1.339"] {
        machine.write(&format!("copy/{version}.json"), std::fs::read(format!("snapshots/{version}.json")).unwrap());
    }
    for account in ["api", "pro", "bedrock"].map(|name| agentdiff::claude::PRODUCT.account(name).unwrap()) {
        let shipped = History::shipped(Claude.shipped(account));
        let mut mixed = shipped.clone();
        mixed.put_all(&agentdiff::store::Added::read_folder(&machine.path("copy")).unwrap());
        assert!(mixed.log(&[]) == shipped.log(&[]), "{}", account.name);
        let version = "2.1.339".parse().unwrap();
        assert!(mixed.snapshot(&version) == shipped.snapshot(&version), "{}", account.name);
    }
}

#[test]
fn a_change_is_dated_for_each_surface_and_none_is_made_of_an_address() {
    let machine = Machine::new();
    let log = machine.json(&["log", "agent.Explore.request.tools"]);
    let loses_grep =
        |change: &&Value| change["from"].to_string().contains("Grep") && !change["to"].to_string().contains("Grep");
    let losses: Value = log["changes"].as_array().unwrap().iter().filter(loses_grep).cloned().collect();
    let expected = ["2.1.117 agent.Explore.interactive.request.tools", "2.1.162 agent.Explore.request.tools"];
    assert_eq!(columns(&losses, &["first_seen", "key"]), expected);
    assert_eq!(machine.json(&["2.1.143", "2.1.144", "--key", "*.context_window"])["changes"], json!([]));
    assert_eq!(machine.json(&["show", "2.1.232"])["facts"]["agent.fork.offered"]["value"], json!(["terminal"]));
}
