use crate::common::{Machine, change};
use crate::fixtures::*;
use agentdiff::facts::{Reading, Snapshot};
use serde_json::{Value, json};

fn facts(machine: &Machine, contents: impl AsRef<[u8]>) -> Value {
    machine.json(&["show", &machine.write("project/1.2.3", contents), "--no-run"])
}

fn fixture() -> Snapshot {
    serde_json::from_value(facts(&Machine::new(), executable("9.0.0", "inherit"))).unwrap()
}

/// A null must be a known absence, which a mistyped key is not.
#[track_caller]
fn assert_known(expected: Value) {
    let snapshot = fixture();
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(snapshot.get(key).known(), Some(value), "{key}");
    }
}

#[test]
fn definitions_are_evaluated() {
    assert_known(json!({
        "agent.Scout.model": "inherit", "agent.Scout.model_cap": "opus", "agent.Scout.definition.disallowedTools": ["Edit", "Write", "Ask"],
        "agent.Planner.model": "inherit", "agent.Planner.definition.model": null, "agent.Planner.definition.tools": ["Read"],
        "agent.Planner.definition.maxTurns": 200, "agent.Planner.definition.brandNew": {"deep": [true]}, "agent.Planner.model_cap": null,
        "agent.fetcher.model": {"one_of": ["haiku", "inherit"]},
    }));
}

#[test]
fn only_agents_are_taken_for_agents() {
    assert_eq!(fixture().agents(), ["Planner", "Scout", "fetcher"]);
}

#[test]
fn a_variable_exists_if_it_is_read() {
    let snapshot = fixture();
    let variables =
        snapshot.facts.iter().filter(|(key, fact)| key.starts_with("env.") && fact.value == Some(json!(true)));
    let expected = [
        "BY_CONSTANT",
        "CODE_MAX_CONCURRENT_SUBAGENTS",
        "CODE_MAX_SUBAGENT_SPAWN_DEPTH",
        "CODE_NO_CAP",
        "CODE_SUBAGENT_MODEL",
        "TAKEN",
        "WAIT_MS",
    ];
    assert_eq!(
        variables.map(|(key, _)| key.clone()).collect::<Vec<_>>(),
        expected.map(|name| format!("env.CLAUDE_{name}.exists"))
    );
}

#[test]
fn a_fallback_is_known_only_if_it_is_constant() {
    assert_known(
        json!({"limit.spawn_depth": 3, "limit.concurrent_subagents": 20, "env.CLAUDE_CODE_SUBAGENT_MODEL.default": "inherit"}),
    );
    let snapshot = fixture();
    assert_eq!(
        snapshot.get("env.CLAUDE_WAIT_MS.default"),
        Reading::Unknown("the source gives it no constant fallback")
    );
    assert!(snapshot.facts["limit.subagents_per_session"].unknown.is_some());
}

#[test]
fn the_model_catalog_gives_aliases_efforts_and_prices() {
    assert_known(json!({
        "alias.haiku": "claude-haiku-9-20300101", "alias.haiku.bedrock": "us.claude-haiku-9",
        "model.claude-haiku-9.default_effort": "high", "model.claude-haiku-9.price": {"input": 1, "output": 5},
    }));
}

#[test]
fn a_fact_names_what_can_override_it() {
    let facts = fixture().facts;
    assert_eq!(facts["agent.Scout.model_cap"].variable.as_deref(), Some("CLAUDE_CODE_NO_CAP"));
    assert_eq!(facts["limit.spawn_depth"].flag.as_deref(), Some("tengu_tall_tree"));
    assert_eq!(facts["agent.fetcher.model"].flag.as_deref(), Some("tengu_quick_bird"));
}

#[test]
fn prose_is_stored_only_as_a_digest() {
    let snapshot = fixture();
    assert!(!snapshot.to_json().contains("To look"));
    assert!(snapshot.get("agent.Scout.prompt").known().unwrap()["digest"].is_string());
}

#[test]
fn every_container_gives_the_same_facts() {
    let (machine, modules) = (Machine::new(), modules("9.0.0", "haiku", |name| format!("${name}")));
    let expected = facts(&machine, executable("9.0.0", "haiku"));
    let (long, short) = (payload(&modules, 52), payload(&modules, 36));
    for contents in [elf(&short), mach_o(&long), pe(&long), package("claude", &elf(&long))] {
        assert_eq!(facts(&machine, contents), expected);
    }
    machine.write("project/folder/claude.exe", pe(&long));
    assert_eq!(machine.json(&["show", "folder", "--no-run"]), expected);
}

#[test]
fn a_patch_is_reported_and_not_dated() {
    let machine = Machine::new();
    let original = machine.write("project/original.js", script("2.1.50", "Explore", "haiku"));
    let patched = machine.write("project/patched.js", script("2.1.50", "Explore", "opus"));
    let diff = machine.run(&[&original, &patched, "--no-run", "--exit-code", "--format", "json"]).exits(1).json();
    assert_eq!(
        change(&diff, "agent.Explore.model"),
        &json!({"key": "agent.Explore.model", "from": "haiku", "to": "opus", "first_seen": null, "notes": "unchecked", "reviewed": false})
    );
    machine.run(&[&original, &original, "--no-run", "--exit-code"]).exits(0).says("No changes");
    machine.write("project/original.js", script("2.1.50", "Explore", "fable"));
    assert_eq!(machine.json(&["show", &original, "--no-run"])["facts"]["agent.Explore.model"]["value"], "fable");
}

#[test]
fn what_cannot_be_read_is_never_removed() {
    let machine = Machine::new();
    let source = machine.write("project/source", executable("9.0.0", "haiku"));
    let compiled = machine.write("project/compiled", compiled());
    let computed =
        machine.write("project/computed.js", script("9.0.1", "Scout", "x").replace("\"x\"", "pick(Date.now())"));
    let diff = machine.run(&[&source, &compiled, "--exit-code", "--format", "json"]).exits(3).says("compiled").json();
    assert_eq!(diff["changes"], json!([]));
    machine.run(&[&compiled, &compiled, "--exit-code"]).exits(3);
    machine.run(&["show", &compiled]).exits(3).says("holds no JavaScript source");
    machine
        .run(&[&source, &computed, "--no-run", "--exit-code", "--key", "agent.Scout.model"])
        .exits(3)
        .says("computed at run time");
}

#[test]
fn evaluation_ends_within_its_budgets() {
    let endless = [
        "function f(){return f()}",
        "function f(){while(1){}}",
        "function f(n=99){return n?f(n-1)+f(n-1):'a'}",
        "var g=h,h=g;function f(){return g}",
        "function f(s='aa'){return f(s+s)}",
    ];
    for code in endless {
        let shown = facts(&Machine::new(), script("9.0.0", "Scout", "x").replace("\"x\"", "f()") + code);
        assert!(shown["facts"]["agent.Scout.model"]["unknown"].is_string(), "{code}");
        assert_eq!(shown["facts"]["agent.Scout.definition.tools"]["value"], json!(["*"]));
    }
}

#[test]
fn a_value_that_is_changed_later_is_right_or_unknown() {
    let cases = [
        (r#"var T=["Read"];function g(){}T.push("Bash");function f(){return T}"#, None),
        (r#"var T,i=once(()=>{T=["Read"];if(ready())T=["Bash"]});function f(){return T}"#, None),
        (r#"var O={t:["Read"]};O.t=["Bash"];function f(){return O.t}"#, None),
        (r#"var N={};expose(N,{T:()=>["Bash"]});function f(){return N.T}"#, None),
        (r#"var t=["Read"];function f(){if(ready()){var t=["Bash"]}return t}"#, None),
        (r#"function f(){let t=[];["Bash"].forEach((x)=>t.push(x));return t}"#, Some(json!(["Bash"]))),
        (r#"function f(){let t=[],add=(x)=>t.push(x);add("Bash");return t}"#, Some(json!(["Bash"]))),
        (r#"function f(){let o={t:["Read"]};delete o.t;return o.t??["Bash"]}"#, Some(json!(["Bash"]))),
    ];
    for (code, expected) in cases {
        let shown = facts(&Machine::new(), script("9.0.0", "Scout", "haiku").replace("[\"*\"]", "f()") + code);
        let tools = &shown["facts"]["agent.Scout.definition.tools"];
        assert!(
            tools.get("value") == expected.as_ref() && tools["unknown"].is_string() == expected.is_none(),
            "{code}: {tools}"
        );
    }
}

#[test]
fn a_refactoring_removes_nothing() {
    let (machine, base) = (Machine::new(), script("9.0.0", "Scout", "inherit"));
    let plan = r#"var p={agentType:"Plan",whenToUse:"To look",tools:["*"],source:"built-in",model:"inherit"};"#;
    let resolver = r#"function r(e,m){if(e.agentType!==a.agentType)return e.model;return m.big?"opus":"inherit"}"#;
    let rewrites = [
        (plan, r#"var p={...a,agentType:"Plan"};"#, 0),
        (plan, r#"function make(n){return{agentType:n,whenToUse:"x",source:"built-in"}}"#, 3),
        (resolver, r#"var r=(e,m)=>e.agentType!==a.agentType?e.model:m.big?"opus":"inherit";"#, 0),
        ("process.env.CLAUDE_ONE;", r#"var n=["CLAUDE_ONE"];function f(){for(let k of n)use(process.env[k])}"#, 0),
    ];
    for (before, after, status) in rewrites {
        let [before, after] =
            [("a.js", before), ("b.js", after)].map(|(name, code)| machine.write(name, base.clone() + code));
        machine.run(&[&before, &after, "--no-run", "--exit-code"]).exits(status);
        machine.run(&[&after, &after, "--no-run", "--exit-code"]).exits(status);
    }
}

#[test]
fn bad_input_gets_a_clear_error() {
    let (machine, whole) = (Machine::new(), executable("9.0.0", "haiku"));
    let with = |code: String| (script("9.0.0", "Scout", "haiku") + &code).into_bytes();
    let cases = [
        (Vec::new(), "it is empty"),
        (b"console.log(1)".to_vec(), "does not name a Claude Code version"),
        (script("9.0.0", "A", "b").split("var a").next().unwrap().into(), "truncated"),
        (vec![0; 99], "neither JavaScript nor an executable"),
        (whole[..whole.len() / 2].to_vec(), "no Bun payload"),
        (pe(&[0; 9])[..515].to_vec(), "truncated"),
        (with("function f(){".into()), "truncated"),
        (with("[".repeat(1_000_000)), "limit of 2000 levels"),
        (with("!".repeat(1_000_000)), "nested over the limit"),
        (package("claude", &whole)[..200].to_vec(), "cannot use"),
        (b"{\"a\": 1}".to_vec(), "not an agentdiff snapshot"),
    ];
    for (contents, message) in cases {
        machine.run(&["show", &machine.write("project/input", contents), "--no-run"]).exits(2).says(message);
    }
    machine.run(&["show", &machine.at("tmp")]).exits(2).says("holds no cli.js");
    machine.run(&["show", "2.1"]).exits(2).says("not a version");
    #[cfg(unix)]
    machine.run_with_input(&["show", "/dev/stdin"], "").exits(2).says("a pipe");
}

#[test]
fn nesting_just_below_the_limits_is_read() {
    for nested in [
        format!("{}1{}", "[".repeat(1_900), "]".repeat(1_900)),
        format!("{}1", "!".repeat(55_000)),
        format!("{}1", "x=>".repeat(19_000)),
    ] {
        let shown = facts(
            &Machine::new(),
            script("9.0.0", "Scout", "haiku").replace("tools:", &format!("odd:{nested},tools:")),
        );
        assert_eq!(shown["facts"]["agent.Scout.model"]["value"], "haiku");
    }
}

#[test]
fn a_snapshot_reads_back_as_it_was_written() {
    let machine = Machine::new();
    let release = machine.write("project/claude", executable("9.0.0", "haiku"));
    machine.run(&["snapshot", &release, "--out", "one"]).exits(0);
    machine.run(&["snapshot", "one/9.0.0.json", "--out", "two"]).exits(0);
    let text = machine.read("project/one/9.0.0.json");
    assert_eq!(text, machine.read("project/two/9.0.0.json"));
    assert!(
        !text.contains("a test")
            && text.contains("\n    \"agent.Scout.model\": {\"value\":\"haiku\",\"by\":[\"declared\"]},\n")
    );
    let resaved = machine.write("project/resaved.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(machine.json(&["show", &resaved]), machine.json(&["show", &release]));
}
