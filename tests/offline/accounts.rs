//! Telling the user's account, and answering for it.

use crate::common::{Machine, change, columns};
use crate::made_up::{self, release};
use agentdiff::claude::{Claude, PRODUCT};
use agentdiff::releases::Vendor;
use agentdiff::store::History;
use serde_json::{Value, json};

const STATE: &str = "home/.claude.json";

fn subscriber(account: Value) -> Machine {
    let machine = Machine::new();
    machine.write(STATE, json!({"oauthAccount": account}).to_string());
    machine
}

fn told(machine: &Machine) -> Value {
    let log = machine.json(&["log", "limit.spawn_depth"]);
    log.get("considered").unwrap_or(&log["account"]).clone()
}

#[test]
fn a_login_tells_its_plan_or_those_that_it_may_be() {
    let plans = json!(["pro", "max", "team", "team-premium", "enterprise"]);
    let cases = [
        (json!({"organizationType": "claude_pro"}), json!("pro")),
        (json!({"organizationType": "claude_max", "userRateLimitTier": null}), json!("max")),
        (json!({"organizationType": "claude_enterprise"}), json!("enterprise")),
        (json!({"organizationType": "claude_team", "userRateLimitTier": "default_raven"}), json!("team")),
        (
            json!({"organizationType": "claude_team", "userRateLimitTier": "default_claude_max_5x"}),
            json!("team-premium"),
        ),
        (json!({"organizationType": "claude_team"}), json!(["team", "team-premium"])),
        (json!({"organizationType": "claude_platinum"}), plans.clone()),
        (json!({"billingType": "stripe_subscription"}), plans),
        (json!({"organizationType": "api_individual"}), json!("api")),
        (json!({}), json!(["api", "pro", "max", "team", "team-premium", "enterprise"])),
        (Value::Null, json!("api")),
    ];
    for (account, expected) in cases {
        assert_eq!(told(&subscriber(account.clone())), expected, "{account}");
    }
    assert_eq!(told(&Machine::new()), "api");
}

#[test]
fn a_key_or_a_provider_takes_the_place_of_a_login() {
    let mut machine = subscriber(json!({"organizationType": "claude_pro"}));
    machine.set("ANTHROPIC_API_KEY", "sk-made-up-ending");
    assert_eq!(told(&machine), "api");
    let refused =
        json!({"oauthAccount": {"organizationType": "claude_pro"}, "customApiKeyResponses": {"rejected": ["ending"]}});
    machine.write(STATE, format!("\u{feff}{refused:#}\n\n").replace('\n', "\r\n"));
    assert_eq!(told(&machine), "pro");
    machine.set("CLAUDE_CODE_USE_VERTEX", "True");
    assert_eq!(told(&machine), "vertex");
    machine.write(
        "project/.claude/settings.json",
        r#"{"env": {"CLAUDE_CODE_USE_VERTEX": "0", "CLAUDE_CODE_USE_FOUNDRY": 1}}"#,
    );
    assert_eq!(told(&machine), "foundry");
    assert_eq!(machine.json(&["log", "limit.spawn_depth", "--account", "Max"])["account"], "max");
    machine.run(&["log", "limit.*", "--account", "gold"]).exits(2).says("choose from api, pro");
}

#[test]
fn a_login_that_cannot_be_read_is_not_taken_for_none() {
    let machine = Machine::new();
    machine.write(STATE, r#"{"oauthAccount": "someone@example.com"}"#);
    let ran = machine.run(&["2.1.266", "2.1.318"]).exits(2).says("line 1 of ~/.claude.json").says("--account");
    assert!(!ran.errors.contains("example.com"));
    machine.run(&["2.1.266", "2.1.318", "--account", "api"]).exits(0);
    machine.run(&["changelog", "2.1.318..2.1.318"]).exits(0);
}

#[test]
fn each_account_gets_its_own_price_and_all_get_one_report() {
    let pro = subscriber(json!({"organizationType": "claude_pro"})).run(&["2.1.266", "2.1.318"]).exits(0);
    assert!(pro.out.split("\n\n").next().unwrap().contains("Pro plan"));
    pro.says("from claude-sonnet-5 to claude-opus-5-5; list price $2/$10 → $4/$20");
    let all = Machine::new().json(&["2.1.266", "2.1.318", "--account", "all", "--key", "session.model"]);
    assert!(columns(&all["changes"], &["from", "accounts"]).contains(&r#"claude-sonnet-5 ["pro","team"]"#.into()));
    let untold = subscriber(json!({"organizationType": "claude_team"}));
    untold
        .run(&["show", "2.1.266"])
        .exits(0)
        .says("team and team-premium were considered")
        .says("claude-sonnet-5 for team; claude-opus-5 for team-premium");
}

#[test]
fn a_claim_is_about_the_accounts_that_it_names_and_an_old_stamp_about_a_key() {
    let machine = subscriber(json!({"organizationType": "claude_pro"}));
    let check = |head: &str| {
        machine.write("project/agentdiff.toml", format!("{head}\n[claims]\n\"session.model\" = \"claude-opus-5\"\n"));
        machine.run(&["check", "agentdiff.toml", "--release", "2.1.266"])
    };
    check("release = \"2.1.266\"").exits(0);
    check("").exits(1).says("is claude-sonnet-5 for pro");
    check("account = [\"max\", \"vertex\"]\nproduct = \"claude\"").exits(0);
    check("account = \"all\"").exits(1).says("for pro and team");
    check("account = \"gold\"").exits(2).says("no account `gold`");
    let stamp = machine.run(&["stamp", "2.1.266", "session.model"]).exits(0).says("for a Pro plan by running it");
    let everyone = machine.run(&["stamp", "2.1.266", "session.model", "--account", "all"]).exits(0);
    machine.write("project/post.md", stamp.out + &everyone.out);
    machine.run(&["check", "post.md", "--release", "2.1.266", "--account", "api"]).exits(0);
}

#[test]
fn one_file_holds_every_account_that_the_release_can_run() {
    let machine = made_up::machine();
    machine.run(&["snapshot", &release(&machine, "9.0.0", json!({}))]).exits(0);
    let facts = |account| machine.json(&["show", "./9.0.0.json", "--account", account])["facts"].take();
    let (pro, bedrock) = (facts("pro"), facts("bedrock"));
    assert_eq!(pro["session.model"], json!({"value": "claude-sonnet-9", "by": ["observed"]}));
    assert_eq!(pro["session.cache_ttl"]["value"], "1h");
    assert_eq!(pro["limit.spawn_depth"], json!({"value": 2, "by": ["observed"], "from": "api"}));
    assert_eq!(bedrock["alias.haiku"]["value"], "us.anthropic.claude-haiku-9-v1:0");
    machine.run(&["show", "./9.0.0.json", "--account", "vertex"]).exits(2).says("does not support that provider");
}

#[test]
fn explain_runs_under_the_provider_with_its_region() {
    let mut machine = made_up::machine();
    let (old, new) =
        (release(&machine, "9.0.0", json!({"mainModel": "sonnet"})), release(&machine, "9.0.1", json!({})));
    machine.set("CLAUDE_CODE_USE_BEDROCK", "1");
    machine.set("AWS_REGION", "eu-west-1");
    assert_eq!(machine.json(&["explain", &new])["agents"]["main"]["model"], "eu.anthropic.claude-opus-9-v1:0");
    let mine = machine.run(&[&old, &new, "--mine", "--exit-code", "--format", "json"]).exits(1).json();
    assert_eq!(change(&mine, "session.model")["from"], "eu.anthropic.claude-sonnet-9-v1:0");
    machine.run(&[&old, &new]).says("on record for us-east-1");
    machine.run(&[&old, &new, "--account", "bedrock"]).says("Amazon Bedrock was run in us-east-1");
    assert_eq!(machine.json(&[&old, &new])["recorded_regions"], json!({"bedrock": "us-east-1"}));
    let start = |release| {
        machine.link("bin/claude", release);
        machine.run(&["hook", "--prepare"]).exits(0);
        machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionStart"}))
    };
    start(&old);
    start(&new).says("on record for us-east-1");
    let current = machine.json(&["current"]);
    assert_eq!(
        [&current["region"], &current["facts"]["session.model"]["value"]],
        ["eu-west-1", "eu.anthropic.claude-opus-9-v1:0"]
    );
}

#[test]
fn what_was_stored_before_accounts_and_the_later_facts_shows_no_false_change() {
    let machine = subscriber(json!({"organizationType": "claude_pro"}));
    let mut stored = machine.json(&["show", "2.1.358", "--account", "api"]);
    let is_old = |key: &String| key.ends_with("request.model") && !key.contains("fork") && !key.contains("interactive");
    stored["facts"].as_object_mut().unwrap().retain(|key, _| is_old(key));
    stored["witnesses"] = json!({"observed": {"revision": 1, "complete": ["agent.*.offered", "agent.*.request.*"]}});
    stored["account"].take();
    machine.write("project/published.json", stored.to_string());
    machine.run(&["published.json", "2.1.358", "--exit-code", "--key", "session.*"]).exits(0);
    stored["package"].take();
    machine.write("project/own.json", stored.to_string());
    let keys = ["--key", "*.cache_ttl", "--key", "agent.fork.*", "--key", "*.request.model"];
    let diff = machine.json(&[&["own.json", "2.1.358", "--account", "api"], &keys[..]].concat());
    assert_eq!(diff["changes"], json!([]));
    machine.run(&["own.json", "2.1.358"]).exits(2).says("--account api");
}

#[test]
fn the_history_has_what_an_independent_script_recorded() {
    for row in include_str!("account-values.tsv").lines().skip(2) {
        let [version, account, key, value] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let history = History::shipped(Claude.shipped(PRODUCT.account(account).unwrap()));
        // The script wrote "none" for a request that names no effort.
        let value = if value == "\"none\"" { Value::Null } else { value.parse().unwrap() };
        assert_eq!(history.value(key, &version.parse().unwrap()), Some(&value), "{row}");
    }
}

#[test]
fn each_accounts_shift_has_its_own_date() {
    let shifts = [
        ("max", "session.cache_ttl", "2.1.108 5m 1h"),
        ("pro", "session.effort", "2.1.117 medium high"),
        ("api", "session.model", "2.1.129 claude-sonnet-4-6 claude-opus-4-7"),
        (
            "bedrock",
            "session.model",
            "2.1.207 us.anthropic.claude-sonnet-4-5-20250929-v1:0 us.anthropic.claude-opus-4-8",
        ),
        ("pro", "session.model", "2.1.280 claude-sonnet-5 claude-opus-5-5"),
        ("api", "agent.fork.offered", "2.1.232 null [\"terminal\"]"),
    ];
    for (account, key, shift) in shifts {
        let log = Machine::new().json(&["log", key, "--account", account]);
        assert!(columns(&log["changes"], &["first_seen", "from", "to"]).contains(&shift.into()), "{account}: {log}");
    }
}
