//! The catalog of keys, and the verdicts that draw on it.

use agentdiff::check::{Scale, Test};
use agentdiff::claude::{self, PRODUCT};
use agentdiff::facts::catalog::{self, CATALOG};
use agentdiff::facts::{Change, Verdict};
use agentdiff::notes::{Notes, Reader};
use semver::Version;
use serde_json::{Value, json};

/// The verdict on a change in 9.0.`release`, and the place of the entry that tells of it.
fn judged(notes: &str, account: &str, step: (&str, Value, Value), release: u64) -> (Verdict, Option<usize>) {
    let reader = Reader { product: &PRODUCT, account: PRODUCT.account(account).unwrap(), model: None };
    judged_for(reader, notes, step, [release - 1, release])
}

fn judged_for(
    reader: Reader,
    notes: &str,
    (key, from, to): (&str, Value, Value),
    releases: [u64; 2],
) -> (Verdict, Option<usize>) {
    let (mut all, [before, release]) = (Notes::default(), releases.map(|patch| Version::new(9, 0, patch)));
    all.add(notes);
    let change = Change { key: key.into(), from, to, first_seen: Some(release), ..Change::default() };
    let finding = all.judge(&change, &before, reader);
    finding.map_or((Verdict::Unchecked, None), |finding| (finding.verdict, finding.note.map(|note| note.entry)))
}

fn verdict(key: &str, to: Value, release: u64) -> Verdict {
    let notes = "# Log\r\n## 9.0.5\r\n- New `CLAUDE_OWL` switch\r\n\r\n## 9.0.3\r\n- The Scout agent now uses Haiku\r\n## 9.0.1\r\n- Misc\r\n";
    judged(notes, "api", (key, Value::Null, to), release).0
}

#[test]
fn a_rule_counts_only_an_entry_that_tells_this_account_of_this_change() {
    let of = |entry: &str, account, from: &str| {
        judged(
            &format!("## 9.0.2\n- Misc\n- {entry}"),
            account,
            ("session.model", json!(from), json!("claude-opus-9-1")),
            2,
        )
    };
    let (announced, unsure) = ((Verdict::Announced, Some(2)), (Verdict::Unchecked, None));
    assert_eq!(of("Opus is at version 9.1", "api", "claude-opus-9"), announced);
    assert_eq!(of("Bedrock gets Opus 9.1 as its default model", "bedrock", "claude-sonnet-9"), announced);
    assert_eq!(of("Bedrock gets Opus 9.1 as its default model", "pro", "claude-sonnet-9"), unsure);
    assert_eq!(of("Fixed a crash with Opus 9.1", "api", "claude-opus-9"), unsure);
    assert_eq!(of("Opus 9.1 can be chosen", "api", "claude-sonnet-9"), (Verdict::Silent, None));
}

#[test]
fn a_later_fix_that_names_an_agent_does_not_make_it_late() {
    let notes = "## 9.0.3\n- Fixed the new night-owl agent hanging\n## 9.0.2\n- Misc";
    assert_eq!(judged(notes, "api", ("agent.night-owl.exists", Value::Null, json!(true)), 2).0, Verdict::Silent);
}

#[test]
fn an_entry_on_another_model_or_from_anywhere_in_a_long_gap_announces_nothing() {
    let quiet: String = (3..20).map(|patch| format!("## 9.0.{patch}\n- Misc\n")).collect();
    let notes = format!("## 9.0.2\n- Opus 9 gets low effort by default\n{quiet}");
    let of = |model, releases| {
        let reader = Reader { product: &PRODUCT, account: PRODUCT.first_account(), model: Some(model) };
        judged_for(reader, &notes, ("agent.Scout.request.effort", json!("high"), json!("low")), releases).0
    };
    assert_eq!(of("claude-opus-9", [1, 2]), Verdict::Announced);
    assert_eq!(of("claude-opus-9", [1, 4]), Verdict::Announced);
    assert_eq!(of("claude-opus-9", [1, 19]), Verdict::Unchecked);
    assert_eq!(of("claude-sonnet-9", [1, 2]), Verdict::Unchecked);
}

#[test]
fn a_feature_that_may_be_told_in_plain_words_is_not_called_silent() {
    let of = |key, name: &str, entry: &str| {
        judged(&format!("## 9.0.2\n- {entry}"), "api", (key, json!([]), json!([name])), 2).0
    };
    assert_eq!(of("session.tools", "OwlPost", "Added the OwlPost tool"), Verdict::Announced);
    assert_eq!(of("session.tools", "OwlPost", "Added a way to post letters"), Verdict::Unchecked);
    assert_eq!(of("session.tools", "OwlPost", "Added a theme"), Verdict::Silent);
    assert_eq!(of("session.betas", "owl-2030-01-01", "Changed how letters travel"), Verdict::Unchecked);
    assert_eq!(of("session.betas", "owl-2030-01-01", "Fixed a crash"), Verdict::Silent);
}

#[test]
fn a_common_word_is_no_setting() {
    let of = |entry: &str| {
        judged(&format!("## 9.0.2\n- {entry}"), "api", ("setting.model.reaches", json!([]), json!(["main"])), 2).0
    };
    assert_eq!(of("Added a `model` setting"), Verdict::Announced);
    assert_eq!(of("Added a model picker"), Verdict::Unchecked);
}

#[test]
fn each_verdict_has_its_case() {
    assert_eq!(verdict("agent.Scout.model", json!("haiku"), 3), Verdict::Announced);
    assert_eq!(verdict("env.CLAUDE_OWL.exists", json!(true), 2), Verdict::Late(Version::new(9, 0, 5)));
    assert_eq!(verdict("env.CLAUDE_OW.exists", json!(true), 5), Verdict::Silent);
    assert_eq!(verdict("limit.spawn_depth", json!(2), 4), Verdict::Silent);
    assert_eq!(verdict("limit.spawn_depth", json!(2), 6), Verdict::Unchecked);
}

#[test]
fn every_entry_can_be_reached_and_its_terms_mean_something() {
    for (index, kind) in CATALOG.iter().enumerate() {
        for key in kind.keys.iter().map(|pattern| pattern.replace('*', "x")) {
            assert!(std::ptr::eq(catalog::kind(&key), &CATALOG[index]), "an earlier entry takes {key}");
            assert_eq!(verdict(&key, json!("y"), 5), Verdict::Silent, "{key}");
        }
    }
}

#[test]
fn every_fact_of_the_history_has_an_entry_that_names_its_witnesses() {
    let history = claude::shipped_history();
    for key in history.keys() {
        let kind = catalog::kind(key);
        assert!(!kind.keys.is_empty(), "{key}");
        for fact in history.stretches(key, ..).iter().map(|stretch| stretch.evidence.to_fact()) {
            // Any witness may show that a subject is absent, and so all its facts.
            let is_stated = fact.value.is_some_and(|value| !value.is_null());
            assert!(!is_stated || fact.by.iter().all(|witness| kind.witnesses.contains(witness)), "{key}");
        }
    }
}

#[test]
fn the_manuals_table_of_keys_is_the_catalog() {
    let mut table = String::from("| Key | Value | Witnesses |\n|---|---|---|\n");
    for kind in CATALOG.iter().filter(|kind| !kind.meaning.is_empty()) {
        let witnesses: Vec<_> = kind.witnesses.iter().map(|witness| witness.name()).collect();
        table += &format!("| `{}` | {} | {} |\n", kind.keys.join("`, `"), kind.meaning, witnesses.join(", "));
    }
    assert!(include_str!("../../docs/facts.md").contains(&table), "put this into docs/facts.md:\n\n{table}");
}

#[test]
fn bounds_rank_numbers_efforts_and_families() {
    let cases = [
        (json!(20), json!(20), Some(true)),
        (json!(20), json!(64), Some(false)),
        (json!(20), json!("unlimited"), Some(false)),
        (json!("high"), json!("xhigh"), Some(false)),
        (json!("high"), json!(null), Some(true)),
        (json!("sonnet"), json!("claude-3-5-haiku-20241022"), Some(true)),
        (json!("sonnet"), json!("claude-opus-5"), Some(false)),
        (json!("sonnet"), json!("inherit"), None),
        (json!("haiku"), json!({"one_of": ["haiku", "opus"]}), Some(false)),
        (json!("haiku"), json!({"one_of": ["haiku", "inherit"]}), None),
    ];
    for (bound, value, expected) in cases {
        assert_eq!(
            Test::AtMost(bound.clone()).accepts(&value, Scale::of("env.ANY.default", &PRODUCT)),
            expected,
            "{value} at most {bound}"
        );
    }
}

#[test]
fn a_bound_of_another_ranking_than_the_keys_decides_nothing() {
    assert_eq!(
        Test::AtMost(json!(3)).accepts(&json!("unlimited"), Scale::of("agent.Plan.request.model", &PRODUCT)),
        None
    );
}
