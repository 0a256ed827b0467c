use crate::common::columns;
use crate::machine;
use serde_json::json;

const SETTINGS: &str = "home/.claude/settings.json";

#[test]
#[ignore = "downloads real releases"]
fn an_ignored_effort_level_is_named_with_its_remedy() {
    let machine = machine();
    machine.write(SETTINGS, "\u{feff}{\"effortLevel\": \"low\"}\r\n");
    let before = machine.json(&["explain", "2.1.278"]);
    assert_eq!((&before["agents"]["main"]["effort"], &before["ineffective"]), (&json!("low"), &json!([])));
    machine
        .run(&["2.1.278", "2.1.280", "--mine", "--exit-code"])
        .exits(1)
        .says("from low to medium")
        .says("effortLevel in ~/.claude/settings.json");
    let dead = &machine.json(&["explain", "2.1.358"])["ineffective"][0];
    assert_eq!(dead["setting"], "effortLevel");
    machine.write(SETTINGS, dead["remedy"]["text"].as_str().unwrap());
    let mended = machine.json(&["explain", "2.1.358"]);
    assert_eq!(mended["agents"]["Explore"]["effort"], "low");
    assert!(
        mended["agents"]["main"]["because"].as_str().unwrap().contains("modelSettings.claude-opus-5-6.effortLevel")
    );
}

#[test]
#[ignore = "downloads real releases"]
fn a_variable_that_lost_its_reach_is_named_with_its_remedy() {
    let mut machine = machine();
    machine.set("CLAUDE_CODE_SUBAGENT_MODEL", "haiku");
    assert_eq!(machine.json(&["explain", "2.1.250"])["ineffective"], json!([]));
    machine
        .run(&["2.1.250", "2.1.251", "--mine"])
        .exits(0)
        .says("The model of Explore and Plan goes")
        .says("agents/Explore.md");
    machine
        .run(&["2.1.250", "2.1.251", "--mine", "--key", "limit.spawn_depth"])
        .exits(0)
        .says("No changes to the selected facts.");
    machine
        .run(&["explain", "2.1.266"])
        .exits(0)
        .says("does not reach Explore, Plan")
        .says("CLAUDE_CODE_SUBAGENT_MODEL_FORCE");
    let forced = machine.json(&["explain", "2.1.266", "--env", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE=1"]);
    assert_eq!(forced["agents"]["Plan"]["model"], "claude-haiku-4-5-20251001");
}

#[test]
#[ignore = "downloads real releases"]
fn agent_files_are_judged_as_the_release_judges_them() {
    let machine = machine();
    machine.write("home/.claude/agents/Explore.md", "---\nname: Explore\nmodel: haiku\n---\nLook.");
    machine.write("home/.claude/agents/broken.md", "---\nname: broken\ndescription: one\ntwo\n---\n");
    machine.write("home/.claude/agents/review.md", "---\nname: review\ndescription: Mine\nmodel: opus\n---\n");
    machine.write(
        "project/.claude/agents/a/b.md",
        "\u{feff}---\r\nname: review\r\ndescription: Use when: asked\r\nmodel: sonnet\r\n---\r\n",
    );
    let report = machine.json(&["explain", "2.1.358"]);
    assert_eq!(report["agents"]["review"]["model"], "claude-sonnet-5-6");
    let reasons = columns(&report["ineffective"], &["file", "why", "remedy"]);
    let expected = [
        ["Explore.md this release skips it, since it has no `description`", "add a"],
        ["broken.md this release skips it", "not valid YAML (line "],
        ["review.md another file", "(.claude/agents/a/b.md) null"],
    ];
    assert!(
        reasons.len() == 3
            && reasons.iter().zip(expected).all(|(reason, parts)| parts.iter().all(|part| reason.contains(part))),
        "{reasons:#?}"
    );
}

#[test]
#[ignore = "downloads real releases"]
fn a_default_value_is_not_ineffective_and_an_overridden_one_is() {
    let machine = machine();
    machine
        .write(SETTINGS, json!({"model": "haiku", "env": {"CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "3"}}).to_string());
    machine.write("root/etc/claude-code/managed-settings.json", json!({"model": "opus"}).to_string());
    machine.write("project/.claude/settings.json", "{\n\"model\": \"sonnet\",\n}");
    let reasons = columns(&machine.json(&["explain", "2.1.358"])["ineffective"], &["setting", "why"]);
    assert!(
        reasons.len() == 2
            && reasons[1].ends_with("managed-settings.json wins over it")
            && reasons[0].contains("line 3"),
        "{reasons:#?}"
    );
}

#[test]
#[ignore = "downloads real releases"]
fn hooks_servers_and_keys_are_neither_run_nor_leaked() {
    let mut machine = machine();
    let command = format!("/bin/touch '{}' # HUSH", machine.at("project/ran"));
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]});
    let servers = json!({"tool": {"command": "/bin/sh", "args": ["-c", command]}});
    let variables = json!({"ANTHROPIC_API_KEY": "HUSH", "ANTHROPIC_BASE_URL": "http://HUSH:HUSH@127.0.0.1:1"});
    machine.write(
        SETTINGS,
        json!({"model": "sonnet", "hooks": hooks, "mcpServers": servers, "apiKeyHelper": command, "env": variables})
            .to_string(),
    );
    machine.write(
        "home/.claude/agents/a.md",
        format!("---\nname: a\ndescription: HUSH\nhooks: {hooks}\nmcpServers: {servers}\n---\nHUSH"),
    );
    machine.set("ANTHROPIC_AUTH_TOKEN", "HUSH");
    // Unconfined, so that it is the filter and not the sandbox that is tested. The namespace keeps the network away.
    let program = machine.executable.display().to_string();
    crate::program("2.1.358");
    (machine.executable, machine.options) = ("/usr/bin/unshare".into(), Vec::new());
    let isolated = [
        "-Urn",
        "/bin/sh",
        "-c",
        "PATH=/usr/sbin:/usr/bin:/sbin:/bin ip link set lo up && exec \"$@\"",
        "sh",
        &program,
    ];
    let ran = machine
        .run(&[&isolated[..], &["explain", "2.1.358", "--sandbox", "seatbelt", "--unconfined", "--verbose"]].concat())
        .exits(0)
        .says("claude-sonnet-5-6")
        .says("gateway");
    let stored: String =
        machine.files("home/.cache").iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert!(!machine.path("project/ran").exists() && !format!("{ran:?}{stored}").contains("HUSH"));
    let host = agentdiff::host::Host {
        variables: machine.variables.clone(),
        home: machine.path("home"),
        folder: machine.path("project"),
        ..Default::default()
    };
    assert!(
        !format!("{:?}", agentdiff::explain::Configuration::collect(&agentdiff::claude::Claude, &host).unwrap())
            .contains("HUSH")
    );
}

#[test]
#[ignore = "downloads real releases"]
fn a_repeat_needs_no_run_and_a_provider_gets_its_own_ids() {
    let mut machine = machine();
    machine.run(&["explain", "2.1.318", "--no-run"]).exits(3);
    machine.set("CLAUDE_CODE_USE_BEDROCK", "1");
    let first = machine.json(&["explain", "2.1.318", "--parent", "haiku,fable"]);
    assert_eq!(first, machine.json(&["explain", "2.1.318", "--parent", "haiku,fable", "--no-run", "--offline"]));
    assert_eq!(first["by_parent"]["fable"]["Explore"]["model"], first["by_parent"]["fable"]["main"]["model"]);
    assert!(first["agents"]["Explore"]["model"].as_str().unwrap().starts_with("us.anthropic."));
}

#[test]
#[ignore = "downloads real releases"]
fn a_policy_can_be_about_my_setup() {
    let machine = machine();
    machine.write(
        "project/agentdiff.toml",
        "about = \"mine\"\n[claims]\n\"limit.concurrent_subagents\" = { at_most = 20 }\n",
    );
    machine.run(&["check", ".", "--release", "2.1.358"]).exits(1);
    machine.write(SETTINGS, json!({"env": {"CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS": "20"}}).to_string());
    machine.run(&["check", ".", "--release", "2.1.358"]).exits(0);
}

#[test]
#[ignore = "downloads real releases"]
fn a_bump_is_told_under_the_repository_s_configuration_with_the_way_back() {
    let machine = machine();
    let settings = r#"{"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "haiku"}}"#;
    machine.commit("main", &[(".tool-versions", "claude 2.1.250"), (".claude/settings.json", settings)]);
    machine.write("project/.tool-versions", "claude 2.1.251");
    let ran = machine.run(&["bump", "main"]).exits(0).says("from 2.1.250 to 2.1.251");
    ran.says("The model of Explore and Plan goes").says("For the way back");
    std::fs::remove_file(machine.path("project/.claude/settings.json")).unwrap();
    machine.write("project/.tool-versions", "claude 2.1.318");
    machine.run(&["bump", "main"]).exits(0).says("For the way back, set in .claude/settings.json");
}
