//! `explain`, `--mine` and their remedies, on a release whose rules are known.

use crate::common::Machine;
use crate::made_up::{machine, release};
use insta::assert_snapshot;
use serde_json::{Value, json};

const SETTINGS: &str = "home/.claude/settings.json";

fn newer_rules() -> Value {
    json!({"precedence": ["call", "definition", "env"], "readsUsersEffort": false, "scoutModel": "inherit", "concurrent": 30})
}

fn explain(machine: &Machine, switches: Value, options: &[&str]) -> String {
    machine.run(&[&["explain", &release(machine, "9.0.0", switches)], options].concat()).exits(0).out
}

#[test]
fn with_nothing_configured_everything_is_a_default() {
    assert_snapshot!(explain(&machine(), json!({}), &["--parent", "haiku,sonnet"]));
}

#[test]
fn a_forked_skill_has_a_row_unless_another_of_its_name_runs_inline() {
    for (skills, has_row) in [("foreground", true), ("shadowed", false)] {
        let machine = machine();
        machine.write(
            "home/.claude/skills/sweep/SKILL.md",
            "---\nname: sweep\ndescription: Sweeps\ncontext: fork\n---\nSweep.\n",
        );
        let explained = machine.json(&["explain", &release(&machine, "9.0.0", json!({"skills": skills}))]);
        assert_eq!(explained["agents"]["/sweep"].is_object(), has_row, "{explained}");
    }
}

#[test]
fn a_variable_that_misses_agents_gets_a_remedy() {
    assert_snapshot!(explain(&machine(), newer_rules(), &["--env", "CLAUDE_CODE_SUBAGENT_MODEL=sonnet"]));
}

#[test]
fn a_setting_that_loses_is_told_from_one_that_only_equals_the_default() {
    let machine = machine();
    let variables = json!({"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "2"});
    machine.write(
        SETTINGS,
        json!({"model": "haiku", "effortLevl": "low", "maxEffortLevel": "max", "env": variables}).to_string(),
    );
    machine.write("project/.claude/settings.json", json!({"model": "sonnet"}).to_string());
    assert_snapshot!(explain(&machine, json!({}), &[]));
}

#[test]
fn each_agent_file_that_counts_for_nothing_gets_its_reason() {
    let machine = machine();
    machine.write("home/.claude/agents/Scout.md", "---\nname: Scout\nmodel: sonnet\n---\nLook.");
    machine.write("home/.claude/agents/review.md", "---\nname: review\ndescription: Mine\nmodel: opus\n---\n");
    machine
        .write("project/.claude/agents/b.md", "---\nname: review\ndescription: Ours\nmodel: haiku\neffort: low\n---\n");
    assert_snapshot!(explain(&machine, json!({}), &[]));
}

#[test]
fn a_remedy_does_what_it_says() {
    let machine = machine();
    let path = release(&machine, "9.0.0", newer_rules());
    machine.write(SETTINGS, json!({"effortLevel": "low"}).to_string());
    let report = machine.json(&["explain", &path]);
    assert_eq!(report["agents"]["main"]["effort"], "high");
    machine.write(SETTINGS, report["ineffective"][0]["remedy"]["text"].as_str().unwrap());
    let mended = machine.json(&["explain", &path]);
    assert_eq!((&mended["agents"]["main"]["effort"], &mended["ineffective"]), (&json!("low"), &json!([])));
}

#[test]
fn an_upgrade_is_told_with_the_ways_back() {
    let mut machine = machine();
    machine.set("CLAUDE_CODE_SUBAGENT_MODEL", "sonnet");
    machine.write(SETTINGS, json!({"effortLevel": "low"}).to_string());
    let [old, new] = [("9.0.0", json!({})), ("9.0.1", newer_rules())]
        .map(|(version, switches)| release(&machine, version, switches));
    assert_snapshot!(machine.run(&[&old, &new, "--mine", "--exit-code"]).exits(1).out);
}

#[test]
fn a_repeated_question_needs_no_run() {
    let machine = machine();
    let path = release(&machine, "9.0.0", json!({}));
    machine.run(&["explain", &path, "--no-run"]).exits(3);
    assert_eq!(machine.json(&["explain", &path]), machine.json(&["explain", &path, "--no-run"]));
}

#[test]
fn a_policy_about_my_setup_follows_my_settings() {
    let machine = machine();
    let check = ["check", ".", "--release", &release(&machine, "9.0.0", json!({}))];
    machine.write(
        "project/agentdiff.toml",
        "about = \"mine\"\n[claims]\n\"agent.*.request.model\" = { at_most = \"sonnet\" }\n",
    );
    machine.run(&check).exits(1).says("agent.general-purpose.request.model");
    machine.write(SETTINGS, json!({"model": "sonnet"}).to_string());
    machine.run(&check).exits(0);
}

fn agent(name: &str, fields: &str) -> String {
    format!("---\nname: {name}\ndescription: Looks around\n{fields}---\nLook.")
}

#[test]
fn a_file_that_the_release_ignores_passes_no_policy() {
    let machine = machine();
    let check = ["check", ".", "--release", &release(&machine, "9.0.0", json!({"scoutModel": "inherit"}))];
    machine.write(
        "project/agentdiff.toml",
        "about = \"mine\"\n[claims]\n\"agent.Scout.request.model\" = { at_most = \"haiku\" }\n",
    );
    let scout = agent("Scout", "model: haiku\n");
    machine.write("home/.claude/agents/Scout.md", &scout);
    machine.run(&check).exits(0);
    for (text, reason) in [(format!("\n{scout}"), "stands before"), (scout.replace('\n', "\r\n"), "carriage returns")] {
        machine.write("home/.claude/agents/Scout.md", text);
        machine.run(&check).exits(1).says("explain 9.0.0 --want");
        assert!(machine.json(&["explain", check[3]])["ineffective"][0]["why"].as_str().unwrap().contains(reason));
    }
}

#[test]
fn a_bound_holds_in_plan_mode_too_and_a_remedy_says_what_it_replaces() {
    let machine = machine();
    let path = release(&machine, "9.0.0", json!({}));
    machine.write(SETTINGS, json!({"model": "opusplan"}).to_string());
    machine
        .write("project/agentdiff.toml", "about = \"mine\"\n[claims]\n\"session.model\" = { at_most = \"sonnet\" }\n");
    machine.run(&["check", ".", "--release", &path]).exits(1).says("in plan mode");
    let remedy = &machine.json(&["explain", &path, "--want", "main=sonnet"])["remedy"];
    assert_eq!(remedy["replaces"], json!(["`opusplan` of model in ~/.claude/settings.json"]));
    machine.write(SETTINGS, remedy["text"].as_str().unwrap());
    machine.run(&["check", ".", "--release", &path]).exits(0);
}

#[test]
fn what_moves_only_in_plan_mode_has_a_way_back() {
    let machine = machine();
    let (old, new) =
        (release(&machine, "9.0.0", json!({})), release(&machine, "9.0.1", json!({"opus": "claude-opus-10"})));
    machine.write(SETTINGS, json!({"model": "opusplan"}).to_string());
    let remedy: serde_json::Value =
        machine.json(&[&old, &new, "--mine"])["remedy"]["text"].as_str().unwrap().parse().unwrap();
    assert_eq!(remedy, json!({"env": {"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-9"}}));
}

#[test]
fn a_want_gets_the_narrowest_way_and_what_outranks_it() {
    let machine = machine();
    assert_snapshot!(explain(&machine, newer_rules(), &["--want", "scout=haiku"]));
    let path = release(&machine, "9.0.0", newer_rules());
    // Its model takes no effort, and it must not be moved to one that does.
    machine.run(&["explain", &path, "--want", "guide=low"]).exits(1).says("No setting or agent file was found");
    machine.run(&["explain", &path, "--want", "Scoot=haiku"]).exits(2).says("Scout");
    machine.run(&["explain", &path, "--want", "Scout=hiaku"]).exits(2).says("no model and no effort");
}

#[test]
fn two_hundred_agents_fit_a_screen() {
    let machine = machine();
    for number in 0..200 {
        let fields = ["", "model: opus\n", "model: haiku\neffort: low\n", "model: sonnet\n"][number % 4];
        let text = agent(&format!("helper{number}"), fields);
        machine.write(
            &format!("home/.claude/agents/{number}.md"),
            if number % 40 == 3 { format!("\n{text}") } else { text },
        );
    }
    assert_snapshot!(explain(&machine, json!({}), &[]));
    let path = release(&machine, "9.0.0", json!({}));
    let one = machine.json(&["explain", &path, "--agent", "helper198"]);
    assert_eq!(one["agents"]["helper198"]["file"], "~/.claude/agents/198.md");
    assert_eq!([one["agents"].as_object().unwrap().len(), one["ineffective"].as_array().unwrap().len()], [1, 1]);
    machine.run(&["explain", &path, "--agent", "helpr1"]).exits(2).says("helper1");
}

#[test]
fn the_one_setting_of_two_hundred_that_counts_is_found_in_a_few_runs() {
    let machine = machine();
    let models = (0..200).map(|number| (format!("claude-opus-{number}"), json!({"effortLevel": "low"})));
    machine.write(SETTINGS, json!({"modelSettings": models.collect::<Value>()}).to_string());
    let report = machine.json(&["explain", &release(&machine, "9.0.0", json!({}))]);
    assert!(report["agents"]["main"]["because"].as_str().unwrap().contains("modelSettings.claude-opus-9.effortLevel"));
    assert_eq!(report["idle"].as_array().unwrap().len(), 199);
    assert!(machine.files("home/.cache").len() < 20);
}

#[test]
fn what_else_bears_on_agents_gets_a_word() {
    let machine = machine();
    let variables = json!({"CLAUDE_CODE_MAX_OUTPUT_TOKENS": 500});
    machine.write(
        SETTINGS,
        json!({"env": variables, "fastMode": true, "enabledPlugins": {"kit@market": true}}).to_string(),
    );
    assert_snapshot!(explain(&machine, json!({}), &[]));
}

#[test]
fn an_alias_that_is_pointed_elsewhere_does_not_hide_whom_a_variable_reaches() {
    let mut machine = machine();
    machine.set("ANTHROPIC_MODEL", "acme-large");
    machine.set("ANTHROPIC_DEFAULT_HAIKU_MODEL", "acme-small");
    machine.set("CLAUDE_CODE_SUBAGENT_MODEL", "acme-small");
    assert!(explain(&machine, newer_rules(), &[]).contains("it does not reach Scout"));
}

#[test]
fn no_path_in_a_users_file_leads_a_copy_out_of_the_runs_folder() {
    let machine = machine();
    let own = machine.write("home/kept/one/agents/a.md", agent("a", "model: opus\n"));
    let away = format!("{}{}", "../".repeat(20), machine.at("home/kept"));
    let install = json!({"installPath": format!("{}/{away}/one", machine.at("home/.claude/plugins"))});
    machine.write("home/.claude/plugins/cache/m/x", "");
    machine.write("home/.claude/plugins/installed_plugins.json", json!({"plugins": {"b@m": [install]}}).to_string());
    machine.write("project/.claude/settings.json", json!({"enabledPlugins": {format!("{away}@m"): true}}).to_string());
    explain(&machine, json!({}), &[]);
    assert_eq!(machine.files("home/kept").len(), 1);
    assert_eq!(std::fs::read_to_string(own).unwrap(), agent("a", "model: opus\n"));
}

#[test]
fn a_remedy_goes_into_a_file_that_is_read_and_overwrites_no_other() {
    let machine = machine();
    let path = release(&machine, "9.0.0", newer_rules());
    // The working folder lies below the repository's root, whose settings the release does not read.
    machine.write(".git/HEAD", "");
    machine.write(".claude/settings.json", json!({"effortLevel": "low"}).to_string());
    machine.write("home/.claude/agents/Scout.md", "My notes");
    let remedy = &machine.json(&["explain", &path, "--want", "main=sonnet,Scout=haiku"])["remedy"];
    assert!(remedy["action"].as_str().unwrap().starts_with("set in ~/.claude/settings.json"), "{remedy}");
    assert!(remedy["text"].as_str().unwrap().contains("agents/Scout-new.md"), "{remedy}");
}

#[test]
fn asking_about_one_agent_leaves_out_the_remedies_for_others() {
    let machine = machine();
    let path = release(&machine, "9.0.0", newer_rules());
    let asked_about = |agent| {
        let report = machine.json(&["explain", &path, "--env", "CLAUDE_CODE_SUBAGENT_MODEL=sonnet", "--agent", agent]);
        (report["ineffective"].as_array().unwrap().len(), report["remedy"].is_object())
    };
    assert_eq!([asked_about("Scout"), asked_about("main")], [(1, true), (0, false)]);
}
