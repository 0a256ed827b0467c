//! Whether a claim holds for what ran.

use super::{Block, Claim, Judgement, Malformed, Scale, Standing, Test};
use crate::audit::{Ran, Seen, UNATTRIBUTED};
use crate::explain::shows;
use crate::facts::{Product, catalog, key};
use crate::render::words;
use crate::store::History;
use serde_json::Value;
use std::collections::BTreeSet;

pub fn key_fault(claim: &Claim) -> Option<Malformed> {
    let is_limit = catalog::limits().any(|(limit, _)| key::matches(&claim.key, limit));
    let why = match claim.test {
        Test::AtMost(_) if is_limit => return None,
        _ if is_limit => "what ran shows only how far a limit was used, so claim `at_most`".into(),
        _ if Ran::PATTERNS.iter().any(|own| key::overlap(own, &claim.key)) => return None,
        _ => format!("what ran has no fact `{}`; its keys are {} and limit.*", claim.key, Ran::PATTERNS.join(", ")),
    };
    Some(Malformed { line: claim.line, why })
}

/// A family's name stands for each of its models.
fn accepts(test: &Test, key: &str, value: &Value, product: &Product) -> Option<bool> {
    let is =
        |claimed: &Value| claimed == value || claimed.as_str().is_some_and(|claimed| shows(product, claimed, value));
    match test {
        Test::Equals(claimed) => Some(is(claimed)),
        Test::OneOf(options) => Some(options.iter().any(is)),
        bound => bound.accepts(value, Scale::of(key, product)),
    }
}

/// One judgement for each value that does not pass, or a single one if all do.
pub fn judge(block: &Block, claim: &Claim, ran: &Ran, history: &History) -> Vec<Judgement> {
    let selected: Vec<_> = ran.seen.iter().filter(|seen| key::matches(&claim.key, &seen.key)).collect();
    if selected.is_empty() && !history.has_key(&claim.key) {
        return vec![Judgement::unknown(claim, &claim.key, "no such agent ran, and no release has one")];
    }
    let mut failing = Vec::new();
    for seen in selected {
        let waiver =
            block.waivers.iter().find(|waiver| seen.version.as_ref().is_some_and(|own| waiver.covers(&seen.key, own)));
        let standing =
            match seen.value.as_ref().and_then(|value| accepts(&claim.test, &seen.key, value, history.product())) {
                Some(true) => continue,
                _ if waiver.is_some() => Standing::Waived,
                Some(false) => Standing::Broken,
                None => Standing::Unknown,
            };
        words::add_to_group(&mut failing, (&seen.key, &seen.value, standing, waiver.map(|own| &own.reason)), seen);
    }
    let judgement = |key: &String, standing, value, why| Judgement {
        key: key.clone(),
        standing,
        test: claim.test.clone(),
        value,
        why,
    };
    if failing.is_empty() {
        let doubt = ran.doubt.clone().or_else(|| unattributed(claim, ran, history.product()));
        return vec![judgement(
            &claim.key,
            if doubt.is_some() { Standing::Unknown } else { Standing::Holds },
            None,
            doubt,
        )];
    }
    let told = |((key, value, standing, reason), all): ((_, &Option<Value>, _, Option<&String>), Vec<&Seen>)| {
        let why = match (standing, value) {
            (Standing::Unknown, None) => format!("it is not logged for {}", occasions(&all)),
            (Standing::Unknown, _) => format!("that cannot be ranked, in {}", occasions(&all)),
            _ => reason.cloned().unwrap_or_else(|| format!("so it ran in {}", occasions(&all))),
        };
        judgement(key, standing, value.clone(), Some(why))
    };
    failing.into_iter().map(told).collect()
}

/// A subagent whose type cannot be told may be the one that the claim is about.
fn unattributed(claim: &Claim, ran: &Ran, product: &Product) -> Option<String> {
    let key::Parts { topic: "agent", field, .. } = key::parts(&claim.key) else { return None };
    let pattern = key::agent(UNATTRIBUTED, field);
    let fails = |seen: &&Seen| {
        seen.value.as_ref().and_then(|value| accepts(&claim.test, &seen.key, value, product)) != Some(true)
    };
    let failing: Vec<_> = ran.seen.iter().filter(|seen| key::matches(&pattern, &seen.key)).filter(fails).collect();
    (!failing.is_empty())
        .then(|| format!("a subagent whose type is not logged ran otherwise, in {}", occasions(&failing)))
}

fn occasions(all: &[&Seen]) -> String {
    let versions: BTreeSet<_> = all.iter().filter_map(|seen| seen.version.as_ref()).collect();
    let versions: Vec<_> = versions.iter().rev().map(ToString::to_string).collect();
    let what = match all.iter().rev().find_map(|seen| seen.session.as_ref()) {
        Some(session) => format!("session {session:.8}"),
        None => words::count(all.iter().map(|seen| seen.turns as usize).sum(), "turn"),
    };
    if versions.is_empty() { what } else { format!("{what} on {}", words::short_list(&versions, 3)) }
}
