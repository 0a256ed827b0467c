use crate::common::{Machine, Ran, columns};
use serde_json::{Value, json};

const PROJECT: &str = "home/.claude/projects/p";
const OPUS: &str = "claude-opus-5";

pub fn reply(id: &str, model: &str, output: u32) -> String {
    let usage = json!({"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 1000});
    let message = json!({"id": id, "model": model, "content": [{"type": "text", "text": "PRIVATE"}], "usage": usage});
    let line = json!({"parentUuid": null, "type": "assistant", "sessionId": "s", "version": "2.1.266", "cwd": "/work/app", "timestamp": "2026-09-09T10:00:00.000Z", "message": message});
    format!("{line}\n")
}

fn with(line: String, fields: Value) -> String {
    let mut line: Value = line.parse().unwrap();
    line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    format!("{line}\n")
}

fn spawn(reply_id: &str, agent: &str, prompt: &str) -> String {
    let call = json!([{"type": "tool_use", "id": format!("call {prompt}"), "name": "Task", "input": {"subagent_type": agent, "prompt": prompt}}]);
    reply(reply_id, OPUS, 1).replace(r#"[{"type":"text","text":"PRIVATE"}]"#, &call.to_string())
}

fn asked(prompt: &str) -> String {
    format!(
        "{}\n",
        json!({"type": "user", "isSidechain": true, "uuid": prompt, "sessionId": "s", "message": {"content": prompt}})
    )
}

fn untidy_tree(machine: &Machine) {
    let returned = json!({"type": "user", "message": {"content": [{"tool_use_id": "call flat"}]}, "toolUseResult": {"agentId": "f"}});
    let progress = json!({"type": "progress", "data": {"agentId": "f", "message": reply("flat", OPUS, 4).parse::<Value>().unwrap()}});
    let main = [
        spawn("m1", "Inline", "inline"),
        spawn("m1", "Flat", "flat"),
        spawn("m1", "Nested", "nested"),
        asked("inline"),
        with(reply("inline", OPUS, 2), json!({"isSidechain": true, "uuid": "i1", "parentUuid": "inline"})),
        format!("{returned}\n{progress}\n\n"),
        reply("m2", OPUS, 1),
        reply("m2", OPUS, 64).replace("PRIVATE", r"PRIVATE \ud83d").replace('\n', "\r\n"),
        reply("none", "<synthetic>", 9),
        reply("cut", OPUS, 9)[..150].into(),
        reply("m3", OPUS, 128),
        reply("unfinished", OPUS, 9)[..200].into(),
    ];
    let files = [
        ("s.jsonl", main.concat()),
        ("fork.jsonl", with(reply("m2", OPUS, 64), json!({"sessionId": "fork", "forkedFrom": {"sessionId": "s"}}))),
        ("agent-f.jsonl", asked("another text") + &reply("flat", OPUS, 4)),
        ("s/subagents/agent-n.jsonl", asked("nested") + &spawn("nested", "Deep", "deep")),
        ("s/subagents/agent-d.jsonl", asked("deep") + &reply("deep", "claude-opus-77", 8)),
        ("s/subagents/workflows/wf_1/agent-w.jsonl", reply("m3", OPUS, 128) + &reply("flow", OPUS, 16)),
        ("s/subagents/workflows/wf_1/agent-w.meta.json", json!({"agentType": "Flow"}).to_string()),
        ("s/subagents/workflows/wf_1/journal.jsonl", reply("journal", OPUS, 9)),
        ("s/subagents/agent-u.jsonl", asked("nobody asked") + &reply("lost", OPUS, 32)),
    ];
    files.iter().for_each(|(name, contents)| drop(machine.write(&format!("{PROJECT}/{name}"), contents)));
}

fn rows(report: &Value) -> Vec<String> {
    columns(&report["rows"], &["agent", "turns", "input_tokens", "output_tokens"])
}

const TRUTH: [&str; 7] = [
    "main 3 30 193",
    "(unattributed) 1 10 32",
    "Deep 1 10 8",
    "Flat 1 10 4",
    "Flow 1 10 16",
    "Inline 1 10 2",
    "Nested 1 10 1",
];

#[test]
fn an_untidy_tree_gives_the_true_totals() {
    let machine = Machine::new();
    untidy_tree(&machine);
    let report = machine.json(&["audit"]);
    assert_eq!(rows(&report), TRUTH);
    assert_eq!(
        [&report["skipped_lines"], &report["fan_out"]["widest"]["count"], &report["fan_out"]["deepest"]["count"]],
        [2, 3, 2]
    );
    let text = machine
        .run(&["audit", "--all"])
        .exits(0)
        .says("unpriced")
        .says("2 lines")
        .says("2.1.266 $0.06+ 1 $0.06+ 6.0 9")
        .out;
    assert!(!format!("{text}{report}").contains("PRIVATE") && text.lines().all(|line| line.chars().count() <= 80));
    assert_eq!(
        rows(&machine.json(&[
            "audit",
            "--agent",
            "flat",
            "--project",
            "app",
            "--since",
            "2026-09-09",
            "--until",
            "2026-09-09"
        ])),
        [TRUTH[3]]
    );
    assert_eq!(machine.json(&["audit", "--since", "2026-09-10"])["rows"], json!([]));
    machine.run(&["audit", "nowhere"]).exits(2).says("no transcripts");
}

#[test]
fn cost_comes_from_the_snapshots_or_the_users_file() {
    let machine = Machine::new();
    machine.write(&format!("{PROJECT}/s.jsonl"), reply("a", OPUS, 1000) + &reply("b", "claude-opus-77", 1000));
    let costs = |report: Value| {
        report["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["estimated_cost_usd"].as_f64().map(|cost| (cost * 1e6).round() as u64))
            .collect::<Vec<_>>()
    };
    assert_eq!(costs(machine.json(&["audit"])), [Some(10 * 5 + 1000 * 25 + 50 + 6250), None]);
    let prices = machine.write(
        "prices.json",
        json!({"claude-opus-77": {"input": 1, "output": 2, "cache_read": 3, "cache_write": 4}}).to_string(),
    );
    assert_eq!(costs(machine.json(&["audit", "--prices", &prices]))[1], Some(10 + 2000 + 300 + 4000));
}

#[test]
fn a_change_in_my_history_is_set_beside_the_known_shift() {
    let machine = Machine::new();
    for (version, model) in
        [("2.1.196", "claude-sonnet-5"), ("2.1.197", "claude-haiku-4-5-20251001"), ("2.1.200", "claude-opus-4-8")]
    {
        machine.write(
            &format!("{PROJECT}/agent-{version}.jsonl"),
            with(reply(version, model, 1), json!({"version": version, "attributionAgent": "Explore"})),
        );
    }
    machine.run(&["audit"]).exits(0)
        .says("2.1.200: the model of Explore went from claude-haiku-4-5 to claude-opus-4-8; the default moved (2.1.198, announced)")
        .says("to claude-haiku-4-5; no known shift explains it")
        .says("Explore: 1 turn on model claude-sonnet-5, not claude-haiku-4-5 (2.1.196)");
}

#[test]
fn the_ledger_outlives_the_transcripts_and_counts_nothing_twice() {
    let machine = Machine::new();
    untidy_tree(&machine);
    let (main, flat) = (machine.at(&format!("{PROJECT}/s.jsonl")), machine.at(&format!("{PROJECT}/agent-f.jsonl")));
    let start = |number: usize| {
        let event = json!({"hook_event_name": "SubagentStop", "transcript_path": main, "agent_transcript_path": (number == 3).then_some(&flat)});
        machine
            .command(&["hook"])
            .stdin(std::fs::File::open(machine.write(&format!("event{number}"), event.to_string())).unwrap())
            .spawn()
            .unwrap()
    };
    for child in (0..8).map(start).collect::<Vec<_>>() {
        assert_eq!(Ran::of(child).exits(0).errors, "");
    }
    assert_eq!(rows(&machine.json(&["audit"])), TRUTH);
    std::fs::remove_dir_all(machine.path(PROJECT)).unwrap();
    assert_eq!(rows(&machine.json(&["audit"])), TRUTH);
    assert!(
        machine
            .files("home/.local/state")
            .iter()
            .all(|file| !std::fs::read_to_string(file).unwrap().contains("PRIVATE"))
    );
}

#[test]
fn a_ledger_of_the_first_release_opens_whole() {
    let machine = Machine::new();
    let tokens = json!({"input_tokens": 10, "output_tokens": 1000, "cache_read_tokens": 100, "cache_write_tokens": 1000, "cache_write_1h_tokens": 0});
    let line = json!({"schema": 1, "id": 7, "time": 1_790_000_000, "folder": "/gone", "is_copy": false, "tokens": tokens,
        "thread": {"session": "s", "thread": 0, "agent": "main", "depth": 0, "siblings": 0},
        "context": {"model": OPUS, "effort": null, "version": "2.1.266", "project": "/work/app"}});
    machine.write("home/.local/state/agentdiff/ledger/old.jsonl", format!("{line}\n"));
    let report = machine.json(&["audit"]);
    assert_eq!((rows(&report), &report["skipped_lines"]), (vec!["main 1 10 1000".into()], &json!(0)));
    assert!((report["total"]["estimated_cost_usd"].as_f64().unwrap() - 0.03135).abs() < 1e-9);
}

#[test]
fn a_reply_counts_once_however_far_apart_its_copies_are() {
    let machine = Machine::new();
    let fork = json!({"sessionId": "fork", "forkedFrom": {"sessionId": "s"}, "version": "2.1.300"});
    machine.write(&format!("{PROJECT}/a.jsonl"), with(reply("own 299", OPUS, 1), fork));
    for number in 0..300 {
        machine.write(
            &format!("{PROJECT}/s{number:03}.jsonl"),
            reply("shared", OPUS, 1) + &reply(&format!("own {number}"), OPUS, 1),
        );
    }
    assert_eq!(columns(&machine.json(&["audit"])["rows"], &["version", "turns"]), ["2.1.266 301"]);
}
