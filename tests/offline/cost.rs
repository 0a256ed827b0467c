//! Prices, why a bill moved, what an upgrade would do to it, and policies about what ran.

use crate::common::{Machine, columns};
use chrono::{Days, NaiveDate};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SONNET: &str = "claude-sonnet-4-6";
const OPUS: &str = "claude-opus-5";

/// One made-up turn.
#[derive(Clone, Debug)]
struct Turn {
    day: NaiveDate,
    version: &'static str,
    project: &'static str,
    agent: &'static str,
    model: &'static str,
    effort: Option<&'static str>,
    usage: Value,
}

fn day(number: u64) -> NaiveDate {
    NaiveDate::from_ymd_opt(2026, 12, 1).unwrap() + Days::new(number)
}

fn turn(model: &'static str, version: &'static str, usage: Value) -> Turn {
    Turn { day: day(0), version, project: "/work/app", agent: "main", model, effort: None, usage }
}

fn plain(input: u32, output: u32) -> Value {
    json!({"input_tokens": input, "output_tokens": output})
}

fn cached(read: u32, write: u32) -> Value {
    json!({"input_tokens": 10, "output_tokens": 500, "cache_read_input_tokens": read, "cache_creation_input_tokens": write})
}

fn with(mut usage: Value, name: &str, value: Value) -> Value {
    usage[name] = value;
    usage
}

impl Turn {
    fn line(&self) -> String {
        static NUMBER: AtomicUsize = AtomicUsize::new(0);
        let message =
            json!({"id": format!("m{}", NUMBER.fetch_add(1, Relaxed)), "model": self.model, "usage": self.usage});
        // The offset has no colon.
        let mut line = json!({"type": "assistant", "sessionId": "s", "version": self.version, "cwd": self.project,
            "timestamp": format!("{}T10:00:00+0100", self.day), "effort": self.effort, "message": message});
        if self.agent != "main" {
            (line["isSidechain"], line["agentId"], line["attributionAgent"]) =
                (json!(true), json!(self.agent), json!(self.agent));
        }
        format!("{line}\n")
    }
}

fn having(turns: &[Turn]) -> Machine {
    let machine = Machine::new();
    machine.write("home/.claude/projects/p/s.jsonl", turns.iter().map(Turn::line).collect::<String>());
    machine
}

fn rounded(dollars: &Value) -> f64 {
    (dollars.as_f64().unwrap_or_else(|| panic!("{dollars} is no cost")) * 1e6).round() / 1e6
}

fn cost(turn: Turn) -> f64 {
    rounded(&having(&[turn]).json(&["audit", "--since", "2026-12-01"])["total"]["estimated_cost_usd"])
}

#[test]
fn a_releases_estimate_is_no_price_and_a_providers_id_has_one() {
    for version in ["2.1.20", "2.1.50", "2.1.210"] {
        assert_eq!(cost(turn("claude-sonnet-4-5-20250929", version, plain(100_000, 100_000))), 1.8, "{version}");
    }
    for id in ["us.anthropic.claude-opus-5", "claude-opus-5@20260601", "anthropic.claude-opus-5-v1:0"] {
        let report = having(&[turn(id, "2.1.266", plain(100_000, 0))]).json(&["audit"]);
        assert_eq!(
            (rounded(&report["total"]["estimated_cost_usd"]), &report["findings"]["unexpected"]),
            (0.5, &json!([]))
        );
    }
}

#[test]
fn each_tier_has_its_rate() {
    let haiku = |usage| cost(turn("claude-haiku-5-5", "2.1.358", usage));
    assert_eq!([haiku(plain(100_000, 0)), haiku(plain(100_010, 0))], [0.01, 0.050005]);
    let part = with(plain(60_000, 0), "type", json!("message"));
    assert_eq!(haiku(with(plain(120_000, 0), "iterations", json!([part, part]))), 0.012);
    let fast = |model, version| cost(turn(model, version, with(plain(100_000, 0), "speed", json!("fast"))));
    assert_eq!([fast(OPUS, "2.1.358"), fast("claude-opus-4-6", "2.1.100")], [1.0, 3.0]);
    let regional = with(plain(100_000, 0), "inference_geo", json!("us"));
    assert_eq!(cost(turn(OPUS, "2.1.358", with(regional, "server_tool_use", json!({"web_search_requests": 3})))), 0.58);
    let sonnet = |version| cost(turn("claude-sonnet-4-5", version, plain(300_000, 10_000)));
    assert_eq!([sonnet("2.1.50"), sonnet("2.1.358")], [2.025, 1.05]);
}

#[test]
fn advice_counts_under_its_own_model_also_in_the_ledger() {
    let advice = json!({"type": "advisor_message", "model": OPUS, "input_tokens": 200_000, "output_tokens": 10_000});
    let fast = turn(OPUS, "2.1.358", with(plain(100_000, 0), "speed", json!("fast")));
    let machine = having(&[turn(SONNET, "2.1.358", with(plain(20_000, 1_000), "iterations", json!([advice]))), fast]);
    let path = machine.at("home/.claude/projects/p/s.jsonl");
    machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionEnd", "transcript_path": path})).exits(0);
    let with_transcript = machine.json(&["audit"]);
    assert_eq!(rounded(&with_transcript["total"]["estimated_cost_usd"]), 1.325 + 1.0);
    assert_eq!(columns(&with_transcript["rows"], &["model", "advisor"]).last().unwrap(), "claude-opus-5 true");
    std::fs::remove_file(path).unwrap();
    assert_eq!(machine.json(&["audit"])["rows"], with_transcript["rows"]);
}

#[test]
fn one_unpriced_model_leaves_the_rest_priced() {
    let machine = having(&[turn(OPUS, "2.1.358", plain(100_000, 0)), turn("claude-opus-77", "2.1.358", plain(1, 1))]);
    assert_eq!(rounded(&machine.json(&["audit"])["by_version"][0]["estimated_cost_usd"]), 0.5);
    machine
        .run(&["audit", "--account", "pro"])
        .says("$0.50+")
        .says("leave out 1 turn on claude-opus-77")
        .says("list-price equivalent");
}

#[test]
fn a_default_that_moved_the_other_way_explains_nothing() {
    let explore = |model, version| Turn { agent: "Explore", ..turn(model, version, plain(1, 1)) };
    let report =
        having(&[explore("claude-opus-4-8", "2.1.197"), explore("claude-haiku-4-5", "2.1.198")]).json(&["audit"]);
    assert_eq!(columns(&report["findings"]["shifts"], &["to", "explained_by"]), ["claude-haiku-4-5 null"]);
}

/// Two weeks of the same work in two projects, with `plant` applied to the second.
fn fortnight(plant: impl Fn(Turn) -> Vec<Turn>) -> Machine {
    let work =
        [("main", OPUS, "/work/app"), ("main", SONNET, "/work/site"), ("Explore", "claude-haiku-5-5", "/work/app")];
    let of_day = |number: u64| {
        let version = if number < 7 { "2.1.350" } else { "2.1.358" };
        let usual = work.map(|(agent, model, project)| Turn {
            day: day(number),
            agent,
            project,
            ..turn(model, version, cached(90_000, 2_000))
        });
        usual.into_iter().flat_map(|own| if number < 7 { vec![own] } else { plant(own) }).collect::<Vec<_>>()
    };
    having(&(0..14).flat_map(of_day).collect::<Vec<_>>())
}

fn assert_adds_up(why: &Value) -> f64 {
    let change = why["after_usd"].as_f64().unwrap() - why["before_usd"].as_f64().unwrap();
    let sum: f64 = why["causes"].as_array().unwrap().iter().map(|cause| cause["usd"].as_f64().unwrap()).sum();
    assert!((sum - change).abs() < 1e-9, "{why}");
    change
}

#[test]
fn a_planted_cause_gets_nine_tenths_of_the_change() {
    type Plant = fn(Turn) -> Vec<Turn>;
    fn only(chosen: bool, own: Turn, usage: Value) -> Vec<Turn> {
        vec![if chosen { Turn { usage, ..own } } else { own }]
    }
    let plants: [(&str, &str, Plant); 8] = [
        ("volume", "main", |own| vec![own; 2]),
        ("volume", "main", |own| vec![own.clone(); if own.model == OPUS { 3 } else { 1 }]),
        ("model", "Explore", |own| vec![Turn { model: if own.agent == "Explore" { OPUS } else { own.model }, ..own }]),
        ("cache", "main", |own| only(own.model == OPUS, own, cached(45_000, 47_000))),
        ("cache", "main", |own| {
            only(true, own, with(cached(90_000, 2_000), "cache_creation", json!({"ephemeral_1h_input_tokens": 2_000})))
        }),
        ("tier", "main", |own| only(own.model == OPUS, own, with(cached(90_000, 2_000), "speed", json!("fast")))),
        ("tier", "Explore", |own| only(own.agent == "Explore", own, cached(108_000, 2_400))),
        ("other", "main", |own| {
            only(
                own.model == OPUS,
                own,
                with(cached(90_000, 2_000), "server_tool_use", json!({"web_search_requests": 9})),
            )
        }),
    ];
    for (cause, agent, plant) in plants {
        let machine = fortnight(plant);
        let why = machine.json(&["audit"])["why"].take();
        assert_eq!(why, machine.json(&["audit", "--split", "2026-12-08"])["why"]);
        let (change, first) = (assert_adds_up(&why), &why["causes"][0]);
        assert_eq!(
            json!([first["cause"], first["agents"][0], first["projects"][0], first["versions"]]),
            json!([cause, agent, "/work/app", ["2.1.358"]])
        );
        assert!((first["usd"].as_f64().unwrap() / change - 1.0).abs() <= 0.1, "{why}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_causes_add_up_whatever_ran(made_up in prop::collection::vec((0..3_usize, 0..3_usize, 0..200_000_u32, 0..3_u32, any::<bool>()), 2..24)) {
        let turn = |(place, (agent, model, read, write, is_fast)): (usize, (usize, usize, u32, u32, bool))| Turn {
            day: day(place as u64 % 2),
            agent: ["main", "Explore", "Plan"][agent],
            project: ["/a", "/b"][read as usize % 2],
            ..turn([OPUS, SONNET, "claude-haiku-5-5"][model], "2.1.358", with(cached(read, write * 9_000), "speed", json!(is_fast.then_some("fast"))))
        };
        assert_adds_up(&having(&made_up.into_iter().enumerate().map(turn).collect::<Vec<_>>()).json(&["audit"])["why"]);
    }
}

#[test]
fn a_shift_of_the_cache_is_tied_to_a_release_a_flag_or_neither() {
    let trends = |machine: &Machine| {
        columns(&machine.json(&["audit", "--agent", "main"])["findings"]["trends"], &["what", "date", "cause"])
    };
    assert_eq!(trends(&fortnight(|own| vec![own])), [""; 0]);
    let with_upgrade = fortnight(|own| vec![Turn { usage: cached(45_000, 47_000), ..own }]);
    assert_eq!(trends(&with_upgrade), ["cache_hit_rate 2026-12-08 release"]);
    insta::assert_snapshot!(with_upgrade.run(&["audit"]).exits(0).out);
    let for_an_hour = with(cached(90_000, 2_000), "cache_creation", json!({"ephemeral_1h_input_tokens": 2_000}));
    let machine = fortnight(|own| vec![Turn { version: "2.1.350", usage: for_an_hour.clone(), ..own }]);
    assert_eq!(trends(&machine), ["cache_lifetime 2026-12-08 neither"]);
    let effects =
        json!({"flags": [], "facts": {"session.cache_ttl": {"value": "1h", "by": ["observed"], "set_by": ["a_flag"]}}});
    let record = json!({"release": "2.1.350", "effects": effects, "values": {}, "came_with_upgrade": false});
    machine.write("home/.local/state/agentdiff/seen-flags.json", record.to_string());
    assert_eq!(trends(&machine), ["cache_lifetime 2026-12-08 flag"]);
}

#[test]
fn an_earlier_compaction_is_tied_to_the_accounts_default() {
    let (machine, mut text) = (Machine::new(), String::new());
    for (number, (version, tokens)) in
        [("2.1.333", 968_000), ("2.1.333", 971_000), ("2.1.334", 369_000), ("2.1.335", 367_500)].into_iter().enumerate()
    {
        text += &Turn { day: day(number as u64), ..turn(OPUS, version, plain(1, 1)) }.line();
        let line = json!({"type": "system", "subtype": "compact_boundary", "uuid": number.to_string(), "timestamp": format!("{}T11:00:00Z", day(number as u64)),
            "compactMetadata": {"trigger": "auto", "preTokens": tokens}});
        text += &format!("{line}\n");
    }
    machine.write("home/.claude/projects/p/s.jsonl", text);
    machine
        .run(&["audit", "--account", "bedrock"])
        .says("compaction went from 970k tokens to 368k tokens; the default moved (2.1.334");
    machine.run(&["audit", "--account", "api"]).says("it came with 2.1.334, though no known default explains it");
}

#[test]
fn a_teams_folders_are_told_apart_and_a_name_stays_text() {
    let machine = Machine::new();
    for (name, project, number) in [("ana", "=cmd|'/c x'!A1;+1", 0), ("bo", "/a,\"b\"", 31)] {
        let own = Turn { project, day: day(number), ..turn(OPUS, "2.1.358", plain(100_000 + number as u32, 0)) };
        machine.write(&format!("project/{name}/p/s.jsonl"), own.line());
    }
    let names = |by| columns(&machine.json(&["audit", "ana", "bo", "--by", by])["groups"], &["name"]);
    assert_eq!(
        [names("source"), names("week"), names("month")],
        [["bo", "ana"], ["2026-11-30", "2026-12-28"], ["2026-12", "2027-01"]]
    );
    let text = machine.run(&["audit", "ana", "bo", "--by", "project", "--format", "csv"]).exits(0).out;
    let records: Vec<_> = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!([&records[0][0], &records[1][0], &records[1][9]], ["/a,\"b\"", "'=cmd|'/c x'!A1;'+1", "0.500000"]);
    machine.run(&["audit", "ana", "nobody"]).exits(2).says("there are no transcripts in nobody");
    machine.run(&["audit", "ana", "--split", "2026-12-01"]).exits(2).says("--split needs priced turns before");
}

fn lately() -> Machine {
    let today = chrono::Utc::now().date_naive();
    let recent = |agent, model| Turn {
        day: today - Days::new(2),
        agent,
        effort: Some("high"),
        ..turn(model, "2.1.266", plain(100_000, 10_000))
    };
    let old = Turn { day: today - Days::new(40), ..recent("main", "claude-sonnet-5") };
    having(&[
        old,
        recent("main", "claude-sonnet-5"),
        recent("Explore", "claude-sonnet-5"),
        recent("Explore", "claude-haiku-4-5"),
    ])
}

#[test]
fn an_upgrade_moves_the_turns_that_ran_on_my_accounts_default() {
    let machine = lately();
    let of = |account| machine.json(&["2.1.266", "2.1.318", "--cost", "--account", account])["cost"].take();
    let (pro, api) = (of("pro"), of("api"));
    assert_eq!([&pro["from_usd"], &pro["to_usd"], &api["to_usd"]].map(rounded), [0.75, 1.35, 0.75]);
    assert_eq!(columns(&pro["agents"], &["turns", "moved_turns"]).iter().filter(|own| *own == "2 1").count(), 1);
    assert_eq!(columns(&pro["efforts"], &["from", "to"]), ["high medium"]);
    machine.run(&["2.1.266", "2.1.318", "--cost", "--account", "pro"]).says("(+80%)").says("assumes the same tokens");
    having(&[turn("claude-opus-77", "2.1.266", plain(1, 1))])
        .run(&["2.1.266", "2.1.318", "--cost"])
        .exits(3)
        .says("claude-opus-77");
}

#[test]
fn a_policy_holds_for_what_ran() {
    let machine = lately();
    let check = |claims: &str, more: &[&str]| {
        machine.write("project/agentdiff.toml", format!("about = \"ran\"\n[claims]\n{claims}"));
        machine.run(&[&["check", "agentdiff.toml"], more].concat())
    };
    let pin = "\"agent.Explore.request.model\" = \"haiku\"\n";
    check(pin, &[]).exits(1).says("is claude-sonnet-5: so it ran in 1 turn on 2.1.266").says("What Claude Code ran");
    check(&format!("{pin}[[waivers]]\nkey = \"agent.*\"\nreleases = \"..2.1.266\"\nreason = \"known\""), &[]).exits(0);
    check(
        "\"*.model\" = { at_most = \"sonnet\" }\n\"*.effort\" = { at_most = \"high\" }\n\"limit.*\" = { at_most = 1 }",
        &[],
    )
    .exits(0);
    check("\"limit.spawn_depth\" = { at_most = 0 }", &[]).exits(1).says("in session s on 2.1.266");
    check("\"agent.Explorer.request.model\" = \"haiku\"", &[]).exits(3).says("no such agent ran");
    check("\"agent.Explore.model\" = \"haiku\"", &[]).exits(2).says("what ran has no fact");
    check(pin, &["--transcripts", "nowhere"]).exits(3).says("there are no transcripts");
    check(pin, &["--project", "elsewhere"]).exits(3);
    machine.write("project/old/s.jsonl", turn("claude-opus-4-6", "2.1.100", plain(1, 1)).line());
    check("\"session.effort\" = { at_most = \"high\" }", &["--transcripts", "old"]).exits(3).says("not logged");
}

#[test]
fn what_may_have_broken_a_policy_does_not_pass() {
    let today = chrono::Utc::now().date_naive();
    let explore = |model, day| Turn { agent: "Explore", day, ..turn(model, "2.1.266", plain(1, 1)) }.line();
    let (kept, broken) = (explore("claude-haiku-4-5", today), explore(OPUS, today));
    let cases = [
        (broken.replace(",\"attributionAgent\":\"Explore\"", "").replace("Explore", "a1"), 3),
        (broken[..broken.len() - 20].into(), 3),
        (broken.replace("timestamp", "other"), 1),
        (broken + &explore("claude-haiku-4-5", today + Days::new(60)), 1),
        (explore(OPUS, today - Days::new(31)), 0),
    ];
    for (more, status) in cases {
        let machine = Machine::new();
        machine.write("home/.claude/projects/p/s.jsonl", kept.clone() + &more);
        machine
            .write("project/agentdiff.toml", "about = \"ran\"\n[claims]\n\"agent.Explore.request.model\" = \"haiku\"");
        machine.run(&["check", "agentdiff.toml"]).exits(status);
    }
}

#[test]
fn a_subagent_moves_only_with_the_parent_that_it_inherits_from() {
    let moved = |parent, agent| {
        let own = |agent, model| Turn { agent, ..turn(model, "2.1.266", plain(1_000, 1)) };
        let cost = having(&[own("main", parent), own(agent, "claude-sonnet-5")]).json(&[
            "2.1.266",
            "2.1.318",
            "--cost",
            "--account",
            "pro",
        ]);
        columns(&cost["cost"]["agents"], &["agent", "moved_turns"]).contains(&format!("{agent} 1"))
    };
    assert_eq!(
        [moved("claude-sonnet-5", "reviewer"), moved(OPUS, "reviewer"), moved(OPUS, "general-purpose")],
        [true, false, false]
    );
}

#[test]
fn what_has_not_changed_gives_no_finding() {
    let steady = |number| Turn { day: day(number), ..turn(OPUS, "2.1.358", cached(9_000, 100)) };
    let why = having(&[steady(0), steady(1), steady(2)]).json(&["audit"])["why"].take();
    assert_eq!(why["before_usd"], why["after_usd"]);
    let in_turns = ["2.1.350", "2.1.351", "2.1.352", "2.1.353"].into_iter().zip([OPUS, SONNET].into_iter().cycle());
    let report = having(&in_turns.map(|(version, model)| turn(model, version, plain(1, 1))).collect::<Vec<_>>())
        .json(&["audit"]);
    assert_eq!(report["findings"]["shifts"], json!([]));
    let elsewhere = Turn { project: "/work/site", ..turn(SONNET, "2.1.351", plain(1, 1)) };
    let report = having(&[turn(OPUS, "2.1.350", plain(1, 1)), elsewhere]).json(&["audit"]);
    assert_eq!(report["findings"]["shifts"], json!([]));
    let machine = having(&[steady(0), Turn { project: "/work/app/src", ..steady(1) }]);
    assert_eq!(columns(&machine.json(&["audit", "--by", "project"])["groups"], &["name", "turns"]), ["/work/app 2"]);
    let to_unpriced =
        fortnight(|own| vec![Turn { model: if own.agent == "main" { "claude-opus-77" } else { own.model }, ..own }]);
    let why = to_unpriced.json(&["audit"])["why"].take();
    assert_eq!((rounded(&why["causes"][0]["usd"]), &why["left_out"]), (0.0, &json!(["main"])));
}

#[test]
fn a_reply_has_its_largest_output_in_whichever_source_that_is() {
    let (machine, line) = (Machine::new(), turn(OPUS, "2.1.358", plain(10, 777)).line());
    machine.write("project/whole/s.jsonl", &line);
    machine.write("project/begun/s.jsonl", line.replace(":777", ":1"));
    for [one, other] in [["whole", "begun"], ["begun", "whole"]] {
        assert_eq!(
            columns(&machine.json(&["audit", one, other])["rows"], &["turns", "input_tokens", "output_tokens"]),
            ["1 10 777"]
        );
    }
}

#[test]
fn a_reply_that_the_ledger_has_whole_is_not_counted_again_in_its_parts() {
    let part = with(plain(60_000, 5), "type", json!("message"));
    let line = turn(OPUS, "2.1.358", with(plain(120_000, 10), "iterations", json!([part, part]))).line();
    let machine = Machine::new();
    let path = machine.write("home/.claude/projects/p/s.jsonl", line.replace("iterations", "unread"));
    let record = || {
        machine.run_with_input(&["hook"], json!({"hook_event_name": "SessionEnd", "transcript_path": path})).exits(0)
    };
    let counted = || columns(&machine.json(&["audit"])["rows"], &["turns", "input_tokens", "output_tokens"]);
    record();
    machine.write("home/.claude/projects/p/s.jsonl", line);
    assert_eq!(counted(), ["1 120000 10"]);
    record();
    std::fs::remove_file(&path).unwrap();
    assert_eq!(counted(), ["1 120000 10"]);
}
