use crate::common::{Machine, Ran, columns};

fn check(claims: &str, release: &str) -> Ran {
    let machine = Machine::new();
    machine.write("project/policy.toml", claims);
    machine.run(&["check", "policy.toml", "--release", release])
}

#[test]
fn a_stamped_post_names_the_release_that_broke_it() {
    let machine = Machine::new();
    let stamp = machine
        .run(&["stamp", "2.1.197", "agent.Explore.model"])
        .exits(0)
        .says("released 2026-")
        .says("integrity = \"sha512-")
        .out;
    let post = format!("# Post\n{stamp}");
    let wide: Vec<u8> = format!("\u{feff}{post}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [post.clone().into_bytes(), format!("\u{feff}{}", post.replace('\n', "\r\n")).into_bytes(), wide] {
        machine.write("project/posts/a.MD", contents);
        machine.run(&["check", "posts", "--release", "2.1.196"]).exits(0);
        machine
            .run(&["check", "posts", "--release", "2.1.358"])
            .exits(1)
            .says("a.MD:11: agent.Explore.model is claimed to be haiku, and is inherit for api; broken in 2.1.198 (announced)");
    }
    machine.write("project/a,b.md", post);
    machine
        .run(&["check", "a,b.md", "--release", "2.1.358", "--format", "github"])
        .exits(1)
        .says("::error file=a%2Cb.md,line=11,");
}

#[test]
fn every_form_of_a_full_stamp_holds_on_its_own_release() {
    let machine = Machine::new();
    for (format, file) in [("markdown", "a.mdx"), ("comment", "a.html"), ("toml", "a.toml")] {
        for arguments in [&["2.1.318"][..], &["2.1.318", "agent.web-fetch.*", "model.*"], &["2.1.358"]] {
            machine.write(
                &format!("project/{format}/{file}"),
                machine.run(&[&["stamp", "--format", format], arguments].concat()).exits(0).out,
            );
            machine.run(&["check", format, "--release", arguments[0]]).exits(0);
        }
    }
    machine.run(&["stamp", "2.1.358", "--format", "svg"]).exits(0).says("<svg");
    assert_eq!(
        machine.run(&["stamp", "2.1.358", "agent.Explore.model", "agent.fork.definition.maxTurns"]).exits(3).out,
        ""
    );
}

#[test]
fn a_gate_never_passes_by_accident() {
    let cases = [
        ("[claims]\n\"limit.concurrent_subagents\" = { at_most = 20 }", 1, "broken in 2.1.349"),
        ("[claims]\nlimit.concurrent_subagents = { at_least = 20, at_most = 64 }", 0, "2 claims hold"),
        ("[claims]\n\"agent.*.request.model\" = { at_most = \"opus\" }", 0, "1 claim holds"),
        ("[claims]\n\"agent.*.request.effort\" = { one_of = [\"low\"] }", 1, "agent.Plan.request.effort"),
        ("release = \"2.1.337\"\n[claims]\n\"limit.*\" = { unchanged = true }", 1, "claimed to be 20"),
        ("[claims]\n\"agent.fork.definition.maxTurns\" = 200", 3, "compiled"),
        ("[claims]\n\"env.*_MODEL.exists\" = true", 3, "compiled"),
        ("[claims]\n\"agent.workflow-subagent.exists\" = { absent = true }", 3, "compiled"),
        ("[claims]\n\"agent.Explore.model\" = { at_most = \"sonnet\" }", 3, "cannot be ranked"),
        ("[claims]\n\"limit.spawn_dept\" = 3", 2, "did you mean limit.spawn_depth"),
        ("[claims]\n\"limit.spawn_depth\" = { at_mots = 3 }", 2, "policy.toml:2"),
        ("[claims]\n\"limit.spawn_depth\" = { at_most = \"3\" }", 2, "takes a number"),
        ("[claims]\n\"limit.*\" = { unchanged = true }", 2, "needs a `release`"),
        ("\"limit.spawn_depth\" = 3", 2, "go under `[claims]`"),
        ("[claims]\n\na = = 1", 2, "policy.toml:3: not valid TOML"),
        ("[claims]\n\"agent.Plan.model_cap\" = { at_most = \"haiku\" }", 1, "is absent"),
        ("release = \"2.1.357\"\n[claims]\n\"env.*\" = { unchanged = true }", 3, "compiled"),
        ("[claims]", 2, "no claims"),
        (&format!("[claims]\na = {}", "[".repeat(100_000)), 2, "not valid TOML"),
    ];
    for (claims, status, message) in cases {
        check(claims, "2.1.358").exits(status).says(message);
    }
    check("[claims]\n\"agent.*.request.effort\" = { at_least = \"low\" }", "2.1.197").exits(1).says("agent.Explore");
    let machine = Machine::new();
    let gate = ["2.1.357", "2.1.358", "--exit-code", "--key", "limit.*", "--key", "*.request.model"];
    machine.run(&gate).exits(0);
    machine.run(&[&gate[..], &["--key", "env.*.exists"]].concat()).exits(3);
    machine.write("project/a.md", "Nothing here");
    machine.run(&["check", ".", "--release", "2.1.358"]).exits(2).says("no claims were found");
    machine.run(&["check", "missing.md", "--release", "2.1.358"]).exits(2);
}

#[test]
fn a_waiver_holds_for_its_releases_only() {
    let policy = "[claims]\n\"limit.*_subagents\" = { at_most = 20 }\n[[waivers]]\nkey = \"limit.concurrent_subagents\"\nreason = \"On trial\"\nreleases = \"2.1.340..2.1.355\"";
    check(policy, "2.1.355").exits(0).says("On trial");
    check(policy, "2.1.356").exits(1);
    check(&policy.replace("reason = \"On trial\"\n", ""), "2.1.355").exits(2);
}

#[test]
fn update_moves_only_the_stamps_that_hold() {
    let machine = Machine::new();
    let stamp = |release, key| machine.run(&["stamp", release, key]).out.replace('\n', "\r\n");
    let post = |release| {
        [
            b"\xef\xbb\xbfOn 2.1.197, caf\xe9:\r\n",
            stamp(release, "agent.Plan.model").as_bytes(),
            stamp("2.1.197", "agent.Explore.model").as_bytes(),
            b"end",
        ]
        .concat()
    };
    machine.write("project/a.md", post("2.1.197"));
    let report =
        machine.run(&["check", "a.md", "--release", "2.1.358", "--update", "--format", "json"]).exits(1).json();
    assert_eq!(columns(&report["claims"], &["status"]), ["holds", "broken"]);
    assert_eq!(std::fs::read(machine.path("project/a.md")).unwrap(), post("2.1.358"));
}

#[test]
fn a_claim_counts_once_however_many_values_break_it() {
    let claims = "account = [\"api\", \"pro\", \"bedrock\"]\n[claims]\n\"agent.*.request.model\" = { at_most = \"haiku\" }\n\"limit.spawn_depth\" = 3";
    check(claims, "2.1.358").exits(1).says("1 claim holds, 1 broken.");
}
