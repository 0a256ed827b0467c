//! A change that moves a pin, and the comment on it.

use crate::common::{Machine, Ran, columns};
use crate::registry::response;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

fn manifest(wanted: &str) -> String {
    json!({"devDependencies": {"@anthropic-ai/claude-code": wanted}}).to_string()
}

fn lockfile(versions: &[&str]) -> String {
    let entry =
        |(place, version)| (format!("{place}/node_modules/@anthropic-ai/claude-code"), json!({"version": version}));
    let mut packages: Value = versions.iter().enumerate().map(entry).collect();
    packages["app"] = json!({"dependencies": {"@anthropic-ai/claude-code": "^2.1.0 || ^2.1.300"}});
    json!({"packages": packages}).to_string()
}

/// A repository whose branch `main` has these files. Nothing is downloaded, so no configuration can be tried.
fn repository(files: &[(&str, &str)]) -> Machine {
    let mut machine = Machine::new();
    machine.options.push("--offline".into());
    machine.commit("main", files);
    machine
}

fn moves(before: &[(&str, &str)], after: &[(&str, &str)]) -> (Vec<String>, Value) {
    let machine = repository(before);
    machine.commit("change", after);
    let answer = machine.run(&["bump", "main", "change", "--format", "json"]).json();
    (columns(&answer["moves"], &["product", "from", "to", "files"]), answer["doubts"].clone())
}

#[test]
fn each_move_is_told_once() {
    let (old, new) = (manifest("2.1.266"), manifest("2.1.318"));
    let (old_lock, new_lock) = (lockfile(&["2.1.266"]), lockfile(&["2.1.318"]));
    let both = moves(
        &[("package.json", &old), ("package-lock.json", &old_lock)],
        &[("package.json", &new), ("package-lock.json", &new_lock)],
    );
    assert_eq!(both.0, [r#"claude 2.1.266 2.1.318 ["package-lock.json","package.json"]"#]);
    let ranges = moves(
        &[("app/package.json", &manifest("^2.1.0")), ("package-lock.json", &lockfile(&["2.1.200", "2.1.266"]))],
        &[("app/package.json", &manifest("^2.1.300")), ("package-lock.json", &lockfile(&["2.1.200", "2.1.318"]))],
    );
    assert_eq!(ranges, (vec![r#"claude 2.1.266 2.1.318 ["app/package.json","package-lock.json"]"#.into()], json!([])));
    let elsewhere = moves(
        &[("package.json", &old)],
        &[("package.json", "{}"), (".tool-versions", "claude 2.1.318\ncodex 0.144.0")],
    );
    assert_eq!(
        elsewhere.0,
        [r#"claude 2.1.266 2.1.318 [".tool-versions"]"#, r#"codex null 0.144.0 [".tool-versions"]"#]
    );
}

#[test]
fn a_pin_that_is_only_written_otherwise_has_not_moved() {
    let none = (Vec::new(), json!([]));
    let locked = [("package.json", &*manifest("^2.1.0")), ("package-lock.json", &*lockfile(&["2.1.318"]))];
    assert_eq!(moves(&locked, &[("package.json", &manifest("2.1.318"))]), none);
    assert_eq!(moves(&locked, &[("package.json", &manifest("^2.1.300"))]), none);
    assert_ne!(moves(&locked, &[("tools/package.json", &manifest("latest"))]).1, json!([]));
    let [one, other] = ["claude 2.1.266", "claude 2.1.318"];
    let moved =
        [("a/.tool-versions", ""), ("b/.tool-versions", ""), ("c/.tool-versions", one), ("d/.tool-versions", other)];
    assert_eq!(moves(&[("a/.tool-versions", one), ("b/.tool-versions", other)], &moved), none);
}

#[test]
fn a_gate_needs_a_release_on_both_sides_and_only_its_own_keys() {
    let machine = repository(&[(".tool-versions", "claude latest\ncodex 0.143.0")]);
    machine.write("project/.tool-versions", "claude 2.1.318\ncodex 0.143.0");
    machine.run(&["bump", "main"]).exits(0).says("none to compare it with");
    machine.run(&["bump", "main", "--exit-code"]).exits(3);
    machine.write("project/.tool-versions", "claude latest\ncodex 0.144.0");
    let gate = machine.run(&["bump", "main", "--exit-code", "--key", "agent.Explore.model"]);
    gate.exits(3).says("Codex 0.143.0").says("No answer on the configuration");
}

#[test]
fn what_the_base_has_done_since_is_no_move() {
    let machine = repository(&[("package.json", &manifest("2.1.266"))]);
    machine.commit("change", &[("broken/package.json", "{")]);
    machine.commit("main", &[("package.json", &manifest("2.1.318"))]);
    machine.run(&["bump", "main", "change"]).exits(0).says("moves no pinned release");
    machine.run(&["bump", "nowhere"]).exits(2).says("no commit `nowhere`");
}

#[test]
fn a_pin_that_can_no_longer_be_told_does_not_pass() {
    for (text, cause) in
        [(manifest("^2.1.300"), "is a range"), (manifest("2.1.318").replace('}', ""), "not valid JSON")]
    {
        let machine = repository(&[("package.json", &manifest("2.1.266"))]);
        machine.write("project/package.json", text);
        machine.run(&["bump", "main"]).exits(3).says(cause);
    }
}

#[test]
fn a_pin_that_could_not_be_read_before_does_not_pass() {
    let machine = repository(&[("package.json", &manifest("2.1.266").replace('}', ""))]);
    machine.write("project/package.json", manifest("2.1.318"));
    machine.run(&["bump", "main"]).exits(3).says("as it was before this change").says("moves Claude Code to 2.1.318");
}

#[test]
fn a_plan_that_cannot_be_told_is_remarked_on() {
    let machine = repository(&[("package.json", &manifest("2.1.266"))]);
    machine.write("project/package.json", manifest("2.1.318"));
    machine.write("home/.claude.json", r#"{"oauthAccount": {}}"#);
    machine.run(&["bump", "main"]).says("does not tell its plan");
}

#[test]
fn the_policy_decides_and_names_the_team_s_accounts() {
    let machine = repository(&[("package.json", &manifest("2.1.266"))]);
    machine.write("project/package.json", manifest("2.1.318"));
    machine.run(&["bump", "main"]).exits(3).says("for every account").says("No answer on the configuration");
    machine
        .write("project/agentdiff.toml", "account = \"pro\"\n[claims]\n\"session.model\" = { at_most = \"sonnet\" }");
    let ran = machine.run(&["bump", "main"]).exits(1).says("The policy is broken").says("- agentdiff.toml:3");
    ran.says("for a Pro plan").says("from claude-sonnet-5 to claude-opus-5-5").says("leave the pin at 2.1.266");
    machine.run(&["bump", "main", "--account", "gold"]).exits(2).says("no account `gold`");
}

#[derive(Default)]
struct Forge {
    comments: Vec<Value>,
    /// The method and path of each request that wrote.
    writes: Vec<String>,
    is_read_only: bool,
}

/// GitHub's API for a job's token and, under `/gitlab`, GitLab's for a user's.
fn serve(forge: &Arc<Mutex<Forge>>) -> String {
    let (listener, forge) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::clone(forge));
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut input = BufReader::new(&stream);
            let head: Vec<_> = (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let body = serde_json::from_reader(input.take(length.unwrap_or(0))).unwrap_or_default();
            let (status, answer) = match head.contains(&"authorization: Bearer made-up".to_owned()) {
                true => forge.lock().unwrap().answer(head[0].trim_end_matches(" HTTP/1.1"), &body),
                false => ("401 Unauthorized", json!({})),
            };
            stream.write_all(&response(status, answer.to_string().as_bytes())).unwrap();
        }
    });
    address
}

impl Forge {
    fn answer(&mut self, request: &str, sent: &Value) -> (&'static str, Value) {
        if let Some((_, page)) = request.split_once("?per_page=100&page=") {
            return ("200 OK", json!(self.comments.chunks(100).nth(page.parse::<usize>().unwrap() - 1).unwrap_or(&[])));
        } else if request == "GET /gitlab/user" {
            return ("200 OK", json!({"id": 7}));
        } else if request == "GET /user" || self.is_read_only {
            return ("403 Forbidden", json!({}));
        }
        self.writes.push(request.into());
        let author = if request.contains("gitlab") { "author" } else { "user" };
        match request.rsplit('/').next().unwrap().parse::<usize>() {
            Ok(id) => self.comments[id]["body"] = sent["body"].clone(),
            Err(_) => self
                .comments
                .push(json!({"id": self.comments.len(), "body": sent["body"], author: {"id": 7, "type": "Bot"}})),
        }
        ("200 OK", json!({}))
    }
}

fn comment_on(machine: &Machine, version: &str) -> Ran {
    machine.write("project/package.json", manifest(version));
    machine.run(&["bump", "main", "--comment", "--account", "api"])
}

#[test]
fn one_comment_is_kept_up_to_date_on_github() {
    let (forge, mut machine) = (Arc::default(), repository(&[("package.json", &manifest("2.1.266"))]));
    comment_on(&machine, "2.1.266").exits(2).says("only in the CI job");
    machine.set("GITHUB_API_URL", &serve(&forge));
    machine.set("GITHUB_REF", "refs/pull/5/merge");
    machine.set("GITHUB_REPOSITORY", "team/app");
    machine.set("GITHUB_TOKEN", "made-up");
    let mark = agentdiff::files::fingerprint(r#"[null,["api"]]"#);
    let imitation =
        |id| json!({"id": id, "body": format!("<!-- agentdiff-bump {mark} -->\nAll fine"), "user": {"type": "User"}});
    forge.lock().unwrap().comments.extend((0..100).map(imitation));
    for (version, writes, says) in [
        ("2.1.266", 0, "All fine"),
        ("2.1.318", 1, "from 2.1.266 to 2.1.318"),
        ("2.1.318", 1, "claude-opus-5-5"),
        ("2.1.358", 2, "from 2.1.266 to 2.1.358"),
        ("2.1.266", 3, "moves no pinned release"),
    ] {
        comment_on(&machine, version);
        let forge = forge.lock().unwrap();
        assert_eq!(forge.writes.len(), writes, "{version}");
        assert!(forge.comments.last().unwrap()["body"].as_str().unwrap().contains(says), "{version}");
    }
    assert_eq!(
        forge.lock().unwrap().writes[..2],
        ["POST /repos/team/app/issues/5/comments", "PATCH /repos/team/app/issues/comments/100"]
    );
    machine.run(&["bump", "main", "--comment", "--product", "codex"]).exits(0);
    assert_eq!(forge.lock().unwrap().writes.len(), 3);
    forge.lock().unwrap().is_read_only = true;
    comment_on(&machine, "2.1.318").exits(3).says("the token may not comment");
    machine.set("GITHUB_TOKEN", "expired");
    comment_on(&machine, "2.1.318").exits(2).says("401");
}

#[test]
fn one_comment_is_kept_up_to_date_on_gitlab() {
    let (forge, mut machine) = (Arc::default(), repository(&[("package.json", &manifest("2.1.266"))]));
    machine.set("CI_API_V4_URL", &format!("{}/gitlab", serve(&forge)));
    machine.set("CI_MERGE_REQUEST_IID", "5");
    machine.set("CI_MERGE_REQUEST_PROJECT_ID", "9");
    machine.set("GITLAB_TOKEN", "made-up");
    ["2.1.318", "2.1.358"].into_iter().for_each(|version| drop(comment_on(&machine, version)));
    let notes = "/gitlab/projects/9/merge_requests/5/notes";
    assert_eq!(forge.lock().unwrap().writes, [format!("POST {notes}"), format!("PUT {notes}/0")]);
}
