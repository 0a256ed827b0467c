//! Codex's releases, run with nothing configured and under a user's files.

use crate::common::{Machine, columns};
use crate::{downloads, machine};
use serde_json::{Value, json};

const NEWEST: &str = "codex@0.177.4";

/// Between them: subagents off, pins that equal the default, a tool behind a search, code mode, both kinds, forks.
#[test]
#[ignore = "downloads releases"]
fn a_fresh_observation_repeats_the_shipped_one() {
    for release in ["codex@0.99.0", "codex@0.143.0", NEWEST] {
        let [shipped, fresh] = [&[][..], &["--fresh"]].map(|more| machine().json(&[&["show", release], more].concat()));
        assert_eq!(fresh["facts"], shipped["facts"], "{release}");
    }
}

fn role(name: &str, more: &str) -> String {
    format!("name = \"{name}\"\ndescription = \"planted-secret\"\ndeveloper_instructions = \"planted-secret\"\n{more}")
}

fn models(explained: &Value, agents: &[&str]) -> Vec<Value> {
    agents.iter().map(|name| explained["agents"][name]["model"].clone()).collect()
}

fn why(explained: &Value, setting: &str) -> String {
    let all = columns(&explained["ineffective"], &["setting", "why"]);
    all.iter().find_map(|own| own.strip_prefix(&format!("{setting} "))).unwrap_or_else(|| panic!("{all:?}")).into()
}

#[test]
#[ignore = "downloads releases"]
fn the_release_judges_the_users_settings_and_roles() {
    let machine = machine();
    let acts = format!(
        "notify = [\"/bin/touch\", {:?}]\n[mcp_servers.a]\ncommand = \"planted-secret\"\nrequired = true\n",
        machine.at("acted")
    );
    let roles =
        "[agents]\nmax_depth = 2\n[agents.reviewer]\ndescription = \"planted-secret\"\nconfig_file = \"own.toml\"\n";
    machine.write("home/.codex/config.toml", format!("\u{feff}{acts}{roles}").replace('\n', "\r\n"));
    machine.write("home/.codex/own.toml", "model = \"gpt-6-sol\"");
    machine.write(
        "home/.codex/agents/default.toml",
        role("default", &format!("model = \"gpt-6-luna\"\nnickname_candidates = [\"Al\"]\n{acts}")),
    );
    machine.write("home/.codex/agents/slip.toml", role("slip", "modle = \"gpt-6-luna\""));
    machine.write("home/.codex/agents/bare.toml", "name = \"bare\"\ndescription = \"d\"");
    let explained = machine.json(&["explain", NEWEST]);
    // A role named `default` misses the calls that name none.
    let agents = ["main", "explorer", "reviewer", "default", "(fork)"];
    assert_eq!(
        models(&explained, &agents),
        ["gpt-6.3-astra", "gpt-6.3-astra", "gpt-6-sol", "gpt-6-luna", "gpt-6.3-astra"]
    );
    assert!(
        why(&explained, "agents.max_depth")
            .starts_with("this release ignores it while the main model is gpt-6.3-astra")
    );
    assert!(why(&explained, "agent slip").contains("refuses a key"));
    assert!(why(&explained, "agent bare").contains("no `developer_instructions`"));
    let kept =
        machine.files("home/.cache/agentdiff/codex").into_iter().map(|file| std::fs::read_to_string(file).unwrap());
    assert!(
        !kept.chain([explained.to_string()]).any(|text| text.contains("planted")) && !machine.path("acted").exists()
    );
}

#[test]
#[ignore = "downloads releases"]
fn a_profile_and_a_trusted_project_count_where_the_release_says_so() {
    let machine = machine();
    machine.write("home/.codex/fast.config.toml", "[agents]\ndefault_subagent_model = \"gpt-6-luna\"");
    machine.write("project/.codex/config.toml", "model_reasoning_effort = \"high\"");
    let untrusted = machine.json(&["explain", NEWEST, "--profile", "fast"]);
    assert_eq!(models(&untrusted, &["main", "worker"]), ["gpt-6.3-astra", "gpt-6-luna"]);
    assert_eq!(why(&untrusted, "model_reasoning_effort"), "this release ignores it there");
    machine.run(&["explain", NEWEST, "--profile", "fast"]).says("You have not marked this project as trusted");
    machine
        .write("home/.codex/config.toml", format!("[projects.{:?}]\ntrust_level = \"trusted\"", machine.at("project")));
    assert_eq!(machine.json(&["explain", NEWEST])["agents"]["worker"]["effort"], "high");
    machine.write("home/.codex/config.toml", "profile = \"old\"\n[profiles.old]\nmodel = \"gpt-5.5\"");
    machine.run(&["explain", NEWEST]).exits(3).says("it refuses to start: legacy");
}

#[test]
#[ignore = "downloads releases"]
fn the_way_back_is_the_old_model_which_brings_its_limits() {
    let upgrade = machine().json(&["codex@0.143.0", NEWEST, "--mine"]);
    assert_eq!(upgrade["remedy"]["text"], "model = \"gpt-5.5\"");
    assert!(upgrade["ways_back"].as_array().unwrap().iter().all(|way| !way["remedy"].is_null()), "{upgrade}");
}

/// The release's own first model, under another name and with the other kind of subagents.
fn served_catalog(machine: &Machine) -> Value {
    machine.json(&["show", NEWEST, "--fresh", "--no-run"]);
    let program = downloads().join("codex-0.177.4-linux-x64/package/vendor/x86_64-unknown-linux-musl/bin/codex");
    machine.link("bin/codex", &program);
    let bytes = std::fs::read(program).unwrap();
    let start = memchr::memmem::find(&bytes, b"{\n  \"models\": [").unwrap();
    let catalog: Value = serde_json::Deserializer::from_slice(&bytes[start..]).into_iter().next().unwrap().unwrap();
    let mut model = catalog["models"][0].clone();
    (model["slug"], model["default_reasoning_level"], model["multi_agent_version"]) =
        (json!("gpt-served"), json!("high"), json!("v1"));
    json!({"identity": "planted-secret", "models": [model]})
}

#[test]
#[ignore = "downloads releases"]
fn a_served_catalog_moves_the_defaults_with_no_upgrade() {
    let machine = machine();
    let mut catalog = served_catalog(&machine);
    assert_eq!(machine.json(&["current", "--product", "codex"])["flags"], json!([]));
    machine.write("home/.codex/models_cache.json", catalog.to_string());
    let current = machine.json(&["current", "--product", "codex"]);
    let facts = ["session.model", "session.effort", "limit.spawn_depth"].map(|key| &current["facts"][key]["value"]);
    assert_eq!(json!(facts), json!(["gpt-served", "high", 1]));
    assert_eq!(columns(&current["flags"], &["name", "value"]), ["gpt-served null"]);
    machine.run(&["current", "--product", "codex"]).says("last moved, with no upgrade");
    assert_eq!(machine.json(&["show", "codex@current"])["facts"]["session.model"]["value"], "gpt-6.3-astra");
    catalog["models"][0]["shell_type"] = json!("of another release");
    machine.write("home/.codex/models_cache.json", catalog.to_string());
    machine.run(&["explain", "codex@current"]).exits(3).says("it does not take the catalog");
}

#[test]
#[ignore = "downloads releases"]
fn a_model_for_subagents_is_one_that_they_start_on() {
    let machine = machine();
    // A fork onto the other kind of model is compacted first.
    let granted = machine.json(&["explain", NEWEST, "--want", "worker=gpt-5.5"]);
    assert_eq!(granted["alternative"]["text"], "[agents]\ndefault_subagent_model = \"gpt-5.5\"");
    machine.run(&["explain", NEWEST, "--want", "worker=5.5"]).exits(2).says("has no model `5.5`");
    machine.write("home/.codex/config.toml", "[agents]\ndefault_subagent_model = \"gpt-slip\"");
    machine.run(&["explain", NEWEST]).says("it keeps default, explorer and worker from starting").says("Unknown model");
    machine.run(&[NEWEST, NEWEST, "--mine", "--exit-code"]).exits(3);
}

#[test]
#[ignore = "downloads releases"]
fn a_limit_that_is_set_is_found_however_high_or_low() {
    let machine = machine();
    let limits = |settings: &str| {
        machine.write("home/.codex/config.toml", settings);
        let limits = machine.json(&["explain", NEWEST])["limits"].take();
        json!(["concurrent_subagents", "subagents_per_session"].map(|name| &limits[format!("limit.{name}")]["value"]))
    };
    assert_eq!(limits("[agents]\nmax_threads = 26"), json!([26, "unlimited"]));
    assert_eq!(limits("[features.multi_agent_v2]\nmax_concurrent_threads_per_session = 1"), json!([0, 0]));
    machine.write("home/.codex/config.toml", "[features]\nmulti_agent = \"false\"");
    machine.run(&["explain", NEWEST]).exits(3).says("it refuses to start");
}
