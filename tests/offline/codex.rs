//! Codex beside Claude Code, on made-up files.

use crate::common::{Machine, columns};
use crate::fixtures::{self, elf, mach_o, package, pe};
use crate::registry::{Server, response};
use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

fn constants(version: &str, model: &str) -> Vec<u8> {
    let entry = |slug: &str, priority: u8, visibility: &str| json!({"slug": slug, "priority": priority, "visibility": visibility, "supported_in_api": true, "default_reasoning_level": "low"});
    let catalog =
        json!({"models": [entry("gpt-later", 3, "list"), entry("gpt-hidden", 1, "hide"), entry(model, 2, "list")]});
    format!("CODEX_HOMEcodex_cli_rs codex-doctor/{version}codex-other/{version}7 {catalog:#}more text").into()
}

fn executable(version: &str) -> Vec<u8> {
    elf(&constants(version, "gpt-9"))
}

#[test]
fn every_platforms_build_is_recognised_by_its_content_and_read() {
    let (machine, text) = (Machine::new(), constants("9.0.1", "gpt-9"));
    let of_windows = String::from_utf8(text.clone()).unwrap().replace('\n', "\r\n");
    let tarball = package("vendor/any/bin/codex", &elf(&text));
    for (number, bytes) in [elf(&text), mach_o(&text), pe(of_windows.as_bytes()), tarball].into_iter().enumerate() {
        let shown = machine.json(&["show", &machine.write(&format!("project/claude{number}"), bytes), "--offline"]);
        let facts = ["session.model", "session.effort"].map(|key| &shown["facts"][key]["value"]);
        assert_eq!(json!([shown["product"], shown["version"], facts]), json!(["codex", "9.0.1", ["gpt-9", "low"]]));
        assert!(shown["facts"]["limit.spawn_depth"]["value"].is_null(), "it cannot be run");
    }
    machine.run(&["show", &machine.write("project/codex", "text")]).exits(2).says("is not a usable Codex release");
}

#[test]
fn every_layout_is_found() {
    let layouts = [
        ("npm", "root/usr/local/lib/node_modules/@openai/codex/vendor/any/codex/codex"),
        ("standalone", "home/.codex/packages/standalone/current/bin/codex"),
        ("homebrew", "root/opt/homebrew/Caskroom/codex/1/codex-aarch64-apple-darwin"),
        ("editor", "home/.vscode/extensions/openai.chatgpt-1/bin/macos-aarch64/codex"),
        ("desktop", "root/Applications/ChatGPT.app/Contents/Resources/codex"),
    ];
    let machine = Machine::new();
    let install = |(number, (kind, path)): (usize, &(&str, &str))| {
        machine.write(path, executable(&format!("9.0.{number}")));
        format!("9.0.{number} {kind}")
    };
    let expected: Vec<_> = layouts.iter().enumerate().map(install).rev().collect();
    assert_eq!(columns(&machine.json(&["list", "--product", "codex"])["installs"], &["version", "kind"]), expected);
    assert_eq!(machine.json(&["list"])["installs"], json!([]));
}

#[cfg(unix)]
#[test]
fn current_follows_npms_launcher_and_mentions_the_other_tool() {
    let (machine, folder) = (Machine::new(), "home/lib/node_modules/@openai/codex");
    let build =
        format!("{folder}/node_modules/@openai/codex-{}", agentdiff::host::platform().trim_end_matches("-musl"));
    machine.write(&format!("{build}/vendor/any/bin/codex"), executable("9.0.1"));
    machine.link("bin/codex", machine.write(&format!("{folder}/bin/codex.js"), "#!/usr/bin/env node\n"));
    machine.run(&["current"]).exits(2).says("agentdiff current --product codex");
    machine.write("bin/claude", fixtures::executable("9.0.0", "haiku"));
    machine.run(&["current", "--offline"]).exits(0).says("Codex is installed; see agentdiff current --product codex");
    machine
        .run(&["current", "--offline", "--product", "codex"])
        .exits(0)
        .says("Codex 9.0.1")
        .says("Claude Code is installed");
    machine.write(&format!("{build}/vendor/any/bin/codex"), "broken");
    machine.run(&["current", "--offline"]).exits(0).says("Claude Code 9.0.0");
}

#[test]
fn a_build_is_downloaded_as_a_version_of_the_package() {
    let server = Server::start(|address, path, _| {
        let tarball = package("vendor/any/bin/codex", &executable("9.0.1"));
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&tarball)));
        let listing = json!({"dist-tags": {"latest": "9.0.1"}, "versions": {
            "9.0.1": {"optionalDependencies": {"@openai/codex-darwin-arm64": "npm:@openai/codex@9.0.1-darwin-arm64"}},
            "9.0.1-darwin-arm64": {"dist": {"tarball": format!("{address}/build.tgz"), "integrity": integrity}}}});
        response("200 OK", &if path == "/build.tgz" { tarball } else { listing.to_string().into() })
    });
    let shown =
        Machine::new().json(&["show", "codex@latest", "--platform", "darwin-arm64", "--registry", &server.address]);
    assert_eq!(shown["facts"]["session.model"]["value"], "gpt-9");
}

#[test]
fn two_products_are_never_compared_or_mixed() {
    let machine = Machine::new();
    machine.run(&["2.1.318", "codex@0.144.0"]).exits(2).says("one release is of Claude Code and one of Codex");
    machine.run(&["codex@0.143.0", "0.144.0"]).exits(2).says("write codex@0.144.0");
    machine.run(&["show", "gemini@1.0.0"]).exits(2).says("there is no product `gemini`");
    machine.run(&["show", "codex@0.144.0", "--product", "claude"]).exits(2).says("that release is of Codex");
    for release in ["2.1.358", "codex@0.144.0"] {
        machine.run(&["snapshot", release, "--out", "both", "--offline"]).exits(0);
    }
    machine.run(&["both/2.1.358.json", "both/codex/0.144.0.json"]).exits(2).says("cannot be compared");
    machine.run(&["both/codex/0.144.0.json", "codex@0.145.0"]).exits(0).says("Codex 0.144.0");
    machine.run(&["snapshot", "2.1.358", "--out", "both/codex", "--offline"]).exits(2).says("another product");
}

#[test]
fn a_document_may_claim_about_both_and_none_goes_unchecked() {
    let machine = Machine::new();
    let stamp = |release| machine.run(&["stamp", release, "session.model"]).exits(0).out;
    machine.write("project/post.md", stamp("2.1.357") + &stamp("codex@0.144.0"));
    let check = |more: &[&str]| machine.run(&[&["check", "post.md", "--release", "2.1.358"], more].concat());
    check(&[]).exits(3).says("the claims about Codex were not checked").says("1 claim holds");
    check(&["--product", "claude"]).exits(0);
    check(&["--release", "codex@0.177.4"])
        .exits(1)
        .says("broken in 0.153.4")
        .says("explain codex@0.177.4 --want 'main=gpt-5.6-sol'");
    check(&["--release", "codex@9.9.9", "--offline"])
        .exits(2)
        .says("Claude Code 2.1.358, for an API key: 1 claim holds");
    let answer = check(&["--release", "codex@0.145.0", "--update", "--format", "json"]).exits(0).json();
    assert_eq!(columns(&answer["claims"], &["status"]), ["holds", "holds"]);
    assert_eq!(answer["by_product"]["codex"]["version"], "0.145.0");
    assert_eq!(machine.read("project/post.md"), stamp("2.1.358") + &stamp("codex@0.145.0"));
}

fn record(kind: &str, payload: Value) -> String {
    json!({"timestamp": "2026-07-10T10:00:00Z", "type": kind, "payload": payload}).to_string()
}

fn meta(id: &str, source: Value) -> String {
    record("session_meta", json!({"id": id, "cli_version": "0.144.0", "cwd": "/shop", "source": source}))
}

/// A turn of one reply, whose totals are written twice.
fn turn(id: char, model: &str, total: u32) -> [String; 3] {
    let counts = |replies: u32| json!({"input_tokens": 100 * replies, "cached_input_tokens": 40 * replies, "output_tokens": replies});
    let count = record(
        "event_msg",
        json!({"type": "token_count", "info": {"total_token_usage": counts(total), "last_token_usage": counts(1)}}),
    );
    [
        record("turn_context", json!({"turn_id": id.to_string().repeat(36), "model": model, "effort": "low"})),
        count.clone(),
        count,
    ]
}

#[test]
fn audit_counts_what_a_fork_copies_once_and_for_the_parent() {
    let machine = Machine::new();
    let parent = [vec![meta("p", json!("exec"))], turn('a', "gpt-5.6-sol", 1).into()].concat();
    machine
        .write("home/.codex/sessions/2026/rollout-p.jsonl", format!("\u{feff}{}\r\n\r\n{{\"cut", parent.join("\r\n")));
    // The two forks use as many tokens as each other.
    for (id, role) in [('b', json!("explorer")), ('c', Value::Null)] {
        let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": "p", "depth": 1, "agent_role": role}}});
        let lines = [vec![meta(&id.to_string(), source)], parent.clone(), turn(id, "gpt-5.5", 2).into()].concat();
        machine.write(&format!("home/.codex/sessions/2026/rollout-{id}.jsonl"), lines.join("\n"));
    }
    let audit = machine.json(&["audit", "--product", "codex"]);
    let rows =
        columns(&audit["rows"], &["agent", "model", "turns", "input_tokens", "cache_read_tokens", "output_tokens"]);
    assert_eq!(rows, ["main gpt-5.6-sol 1 60 40 1", "default gpt-5.5 1 60 40 1", "explorer gpt-5.5 1 60 40 1"]);
    assert_eq!(json!([audit["skipped_lines"], audit["fan_out"]["busiest"]["count"]]), json!([1, 2]));
    assert_eq!(columns(&audit["findings"]["unexpected"], &["expected", "actual"]), ["gpt-5.6-sol gpt-5.5"; 2]);
    machine.run(&["audit"]).exits(2).says("there are no transcripts");
}

#[test]
fn settings_that_cannot_be_used_are_named_without_their_text() {
    let machine = Machine::new();
    machine.run(&["explain", "codex@0.177.4", "--profile", "fast"]).exits(2).says("you have no profile `fast`");
    machine.write("home/.codex/config.toml", "model = \"gpt-5.5\"\ntoken = planted-secret\n");
    let ran = machine.run(&["explain", "codex@0.177.4"]).exits(2).says("config.toml is not valid TOML").says("line 2");
    assert!(!ran.errors.contains("planted"));
}
