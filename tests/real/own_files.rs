//! The release judges the user's files as they are written, wherever it finds them.

use crate::common::{Machine, columns};
use crate::machine;
use serde_json::{Value, json};

const SETTINGS: &str = "home/.claude/settings.json";

fn on_haiku(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Looks\nmodel: haiku\n---\nLook.")
}

/// The agents that run on Haiku because of a file of the user's.
fn pinned(report: &Value) -> Vec<&str> {
    let is_pinned = |row: &Value| row["file"].is_string() && row["model"].as_str().unwrap().contains("haiku");
    let rows = report["agents"].as_object().unwrap().iter();
    let mut names: Vec<_> = rows.filter(|(_, row)| is_pinned(row)).map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    names
}

fn reasons(machine: &Machine, version: &str) -> Vec<String> {
    columns(&machine.json(&["explain", version])["ineffective"], &["why"])
}

#[test]
#[ignore = "downloads real releases"]
fn each_release_has_its_own_rules_for_an_agent_file() {
    let machine = machine();
    let wide = format!("\u{feff}{}", on_haiku("wide")).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    machine.write("home/.claude/agents/wide.md", wide);
    for (name, text) in [
        ("Explore", format!("\n{}", on_haiku("Explore"))),
        ("colon", on_haiku("colon").replace("Looks", "Use when: searching").replace('\n', "\r\n")),
        ("twice", on_haiku("twice").replace("model", "model: sonnet\nmodel")),
        ("return", on_haiku("return").replace('\n', "\r")),
    ] {
        machine.write(&format!("home/.claude/agents/{name}.md"), text);
    }
    assert_eq!(pinned(&machine.json(&["explain", "2.1.266"])), ["twice"]);
    assert_eq!(pinned(&machine.json(&["explain", "2.1.358"])), ["colon", "twice"]);
    let reasons = reasons(&machine, "2.1.358").join("\n");
    assert!(["stands before", "carriage returns", "UTF-16"].iter().all(|reason| reasons.contains(reason)), "{reasons}");
}

#[test]
#[ignore = "downloads real releases"]
fn one_bad_value_takes_a_settings_file_out_and_no_good_one_does() {
    let machine = machine();
    let hook = json!({"type": "http", "url": "https://hooks.example.com:8443/a?b=c", "timeout": 30});
    let mut settings = json!({
        "$schema": "https://json.schemastore.org/claude-code-settings.json", "model": "haiku", "apiKeyHelper": "pass key",
        "permissions": {"defaultMode": "plan", "allow": ["Bash(npm run test:*)", "WebFetch(domain:a.io)", "mcp__own__x"]},
        "hooks": {"Stop": [{"hooks": [hook]}]}, "statusLine": {"type": "command", "command": "date"},
        "autoUpdatesChannel": "stable", "teammateMode": "in-process", "forceLoginMethod": "console",
        "spinnerVerbs": {"mode": "append", "verbs": ["Musing on it"]}, "sandbox": {"enabled": true, "failIfUnavailable": true},
        "extraKnownMarketplaces": {"own": {"source": {"source": "git", "url": "git@example.com:a/b.git"}}},
    });
    for (days, is_taken) in [(json!(20), true), (json!("soon"), false)] {
        settings["cleanupPeriodDays"] = days;
        machine.write(SETTINGS, settings.to_string());
        for version in ["2.1.112", "2.1.266", "2.1.358"] {
            let report = machine.json(&["explain", version]);
            assert_eq!(report["agents"]["main"]["model"].as_str().unwrap().contains("haiku"), is_taken, "{report}");
            assert_eq!(report["ineffective"].to_string().contains("`cleanupPeriodDays`"), !is_taken, "{report}");
        }
    }
}

#[test]
#[ignore = "downloads real releases"]
fn a_worktree_has_the_main_checkouts_local_settings_and_agents() {
    let machine = machine();
    machine.write("project/.git", format!("gitdir: {}\n", machine.at("main/.git/worktrees/w")));
    machine.write("main/.git/worktrees/w/commondir", "../..\n");
    machine.write("main/.claude/settings.local.json", json!({"model": "sonnet"}).to_string());
    machine.write("main/.claude/agents/a.md", on_haiku("own"));
    let report = machine.json(&["explain", "2.1.318"]);
    assert_eq!((pinned(&report), &report["agents"]["main"]["model"]), (vec!["own"], &json!("claude-sonnet-5-5")));
}

#[test]
#[ignore = "downloads real releases"]
fn agents_come_from_every_kind_of_plugin_and_from_forked_skills() {
    let mut machine = machine();
    let (market, cached) = ("home/.claude/plugins/marketplaces/market", "home/.claude/plugins/cache/market/kit/1.0.0");
    let entry = json!({"name": "kit", "source": "./kit", "strict": false, "agents": ["./own/a.md"]});
    let record = json!({"source": {"source": "github", "repo": "a/b"}, "installLocation": machine.at(market), "lastUpdated": "2027"});
    let install = json!({"scope": "user", "installPath": machine.at(cached), "version": "1.0.0"});
    for (path, content) in [
        (
            format!("{market}/.claude-plugin/marketplace.json"),
            json!({"name": "market", "owner": {"name": "A"}, "plugins": [entry]}),
        ),
        ("home/.claude/plugins/known_marketplaces.json".into(), json!({"market": record})),
        (
            "home/.claude/plugins/installed_plugins.json".into(),
            json!({"version": 2, "plugins": {"kit@market": [install]}}),
        ),
        ("home/.claude/skills/dropped/.claude-plugin/plugin.json".into(), json!({"name": "dropped"})),
        (SETTINGS.into(), json!({"enabledPlugins": {"kit@market": true, "gone@market": true}})),
    ] {
        machine.write(&path, content.to_string());
    }
    for folder in [
        &format!("{cached}/own"),
        "home/.claude/skills/dropped/agents",
        "loose/agents",
        "home/.claude/plugins/synced/a_b/sent/agents",
    ] {
        machine.write(&format!("{folder}/a.md"), on_haiku("a"));
    }
    machine.write("project/.claude/skills/sweep/SKILL.md", on_haiku("sweep").replace("model", "context: fork\nmodel"));
    machine.set("CLAUDE_CODE_PLUGIN_DIRS", &machine.at("loose"));
    let report = machine.json(&["explain", "2.1.358", "--account", "max"]);
    assert_eq!(pinned(&report), ["/sweep", "dropped:a", "kit:a", "loose:a", "sent:a"]);
    assert_eq!(columns(&report["ineffective"], &["setting"]), ["plugin gone@market"]);
}

#[test]
#[ignore = "downloads real releases"]
fn a_reason_is_one_that_runs_establish() {
    let machine = machine();
    machine.write(SETTINGS, json!({"model": "claude-opus-4-6", "effortLevel": "xhigh"}).to_string());
    assert_eq!(reasons(&machine, "2.1.266"), ["claude-opus-4-6 has no `xhigh`, so high is used instead"]);
    machine.write(SETTINGS, json!({"ultracode": true}).to_string());
    let main = &machine.json(&["explain", "2.1.266"])["agents"]["main"];
    assert!(main["effort"] == "xhigh" && main["because"].as_str().unwrap().contains("ultracode"), "{main}");
    machine.write(SETTINGS, json!({"agent": "scribe"}).to_string());
    machine.write("home/.claude/agents/a.md", on_haiku("scribe").replace("model: haiku", "effort: low"));
    assert_eq!(
        reasons(&machine, "2.1.266"),
        ["it applies to that agent as a subagent, but not as the main conversation"]
    );
    machine.write(SETTINGS, "{}");
    machine.write("home/.claude/agents/a.md", on_haiku("scribe").replace("model: haiku", "effort: 30"));
    assert!(reasons(&machine, "2.1.318")[0].starts_with("`30` is not sent as a level"));
}

#[test]
#[ignore = "downloads real releases"]
fn a_variable_that_is_no_longer_read_is_dated_and_one_in_the_state_file_counts() {
    let machine = machine();
    let variables = json!({"CLAUDE_CODE_COLD_COMPACT": "1", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "900"});
    machine.write("home/.claude.json", json!({"env": variables}).to_string());
    let report = machine.json(&["explain", "2.1.358"]);
    assert_eq!(report["agents"]["Explore"]["max_tokens"], 900);
    assert!(report["ineffective"][0]["why"].as_str().unwrap().contains("it was dropped in 2.1."), "{report}");
}

#[test]
#[ignore = "downloads real releases"]
fn a_line_that_the_release_repairs_is_repaired_under_any_key() {
    let machine = machine();
    for key in ["initialPrompt", "zorblat", "color"] {
        let text = on_haiku(key).replace("model", &format!("{key}: First step: read\nmodel"));
        machine.write(&format!("home/.claude/agents/{key}.md"), text);
    }
    assert_eq!(pinned(&machine.json(&["explain", "2.1.358"])), ["color", "initialPrompt", "zorblat"]);
}

#[test]
#[ignore = "downloads real releases"]
fn a_plugin_can_choose_the_main_agent_and_that_its_subagents() {
    let mut machine = machine();
    machine.write("kit/settings.json", json!({"agent": "boss"}).to_string());
    machine.write("kit/agents/boss.md", on_haiku("boss").replace("model", "tools:\n  - Agent(zorbworker)\nmodel"));
    machine.write("home/.claude/agents/a.md", on_haiku("zorbworker"));
    machine.set("CLAUDE_CODE_PLUGIN_DIRS", &machine.at("kit"));
    assert_eq!(pinned(&machine.json(&["explain", "2.1.358"])), ["main", "zorbworker"]);
}

#[test]
#[ignore = "downloads real releases"]
fn managed_agents_win_in_every_sandbox_and_no_remedy_goes_into_a_broken_file() {
    let machine = machine();
    let login = json!({"forceLoginMethod": "claudeai", "forceLoginOrgUUID": "01234567-89ab-4def-8123-456789abcdef"});
    machine.write("root/etc/claude-code/managed-settings.json", login.to_string());
    machine.write("root/etc/claude-code/.claude/agents/a.md", on_haiku("own"));
    machine.write("project/.claude/agents/a.md", on_haiku("own").replace("haiku", "opus"));
    machine.write("project/.claude/settings.json", login.to_string());
    for options in [&[][..], &["--sandbox=landlock", "--account=max"]] {
        assert_eq!(pinned(&machine.json(&[&["explain", "2.1.358"], options].concat())), ["own"]);
    }
    machine.write(SETTINGS, "{\"model\" \"opus\"");
    machine.run(&["explain", "2.1.358", "--want", "main=haiku"]).exits(1).says("not valid JSON");
}
