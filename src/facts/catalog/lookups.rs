//! The questions that are asked of the catalog.

use super::{CATALOG, FALLBACKS, VARIABLES};
use crate::facts::Witness::{self, Declared, Named, Observed};
use crate::facts::{Kind, Use, Weight, key};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::cell::RefCell;

/// A key that the catalog lacks, such as one from a newer snapshot, is a plain detail.
pub fn kind(key: &str) -> &'static Kind {
    thread_local! {
        /// A report asks for each of its keys many times.
        static FOUND: RefCell<FxHashMap<String, &'static Kind>> = RefCell::default();
    }
    FOUND.with_borrow_mut(|found| {
        found.get(key).copied().unwrap_or_else(|| *found.entry(key.into()).or_insert(search(key)))
    })
}

fn search(key: &str) -> &'static Kind {
    let headless = key::headless(key);
    let key = headless.as_deref().unwrap_or(key);
    CATALOG.iter().find(|kind| kind.keys.iter().any(|pattern| key::matches(pattern, key))).unwrap_or(&Kind::PLAIN)
}

/// A key's weight or, for a pattern that spans several kinds, the greatest of theirs.
pub fn weight(pattern: &str) -> Weight {
    let own = kind(pattern);
    let spanned = CATALOG.iter().filter(|kind| kind.keys.iter().any(|keys| key::overlap(keys, pattern)));
    if own.keys.is_empty() { spanned.map(|kind| kind.weight).min().unwrap_or(own.weight) } else { own.weight }
}

pub fn used_for(purpose: Use) -> impl Iterator<Item = &'static Kind> {
    CATALOG.iter().filter(move |kind| kind.uses.contains(&purpose))
}

pub fn patterns(purpose: Use) -> Vec<String> {
    used_for(purpose).flat_map(|kind| kind.keys).map(ToString::to_string).collect()
}

/// Selects every kind that is more than a detail, on either surface.
pub fn headline_patterns() -> Vec<String> {
    let keys = CATALOG.iter().filter(|kind| kind.weight != Weight::Detail).flat_map(|kind| kind.keys);
    keys.flat_map(|pattern| [Some(pattern.to_string()), key::in_terminal(pattern)]).flatten().collect()
}

/// The key and the label of each limit.
pub fn limits() -> impl Iterator<Item = (&'static str, &'static str)> {
    used_for(Use::Limits).map(|kind| (kind.keys[0], kind.label))
}

/// The families of keys whose very names are unknown when a witness is silent.
pub fn families_of(witness: Witness) -> &'static [&'static str] {
    match witness {
        Named => &[VARIABLES],
        Declared => &["agent.*.definition.*", VARIABLES, FALLBACKS],
        Observed => &[
            "agent.*.request.*",
            "session.*",
            "session.interactive.*",
            "precedence.*",
            "env.*.reaches",
            "setting.*",
            "helper.*",
            "tool.*",
            "skill.*",
        ],
    }
}

/// A size that moves by less than a tenth has only drifted.
pub fn is_jump(from: &Value, to: &Value) -> bool {
    from.as_f64().zip(to.as_f64()).is_some_and(|(from, to)| (to - from).abs() * 10.0 >= from)
}
