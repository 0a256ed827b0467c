//! What an entry of the notes must say to count as mentioning a change.
//!
//! The rules lean towards a match: calling an announced change silent is the worse error.

use super::terms::{expand, occurs};
use crate::facts::{Change, Product, catalog, key};

/// A new or removed agent brings or takes all its facts with it.
const WITH_ITS_AGENT: &str = "{agent} + add|new$|introduc|remov|deprecat";

/// Terms of which one must occur.
type AnyOf = Vec<String>;

pub struct Rule {
    /// An entry matches if it satisfies every part of one alternative.
    alternatives: Vec<Vec<AnyOf>>,
    /// The change brings in a name that means nothing else, so a mention anywhere is about it.
    pub is_distinctive: bool,
}

pub fn is_fix(entry: &str) -> bool {
    entry.trim_start_matches(['-', ' ']).starts_with("fix")
}

impl Rule {
    pub fn for_change(change: &Change, product: &Product) -> Self {
        let key::Parts { topic, field, .. } = key::parts(&change.key);
        let comes_or_goes = change.from.is_null() || change.to.is_null();
        let own = catalog::kind(&change.key).notes;
        let alternatives = match topic {
            "agent" if comes_or_goes => [own, &[WITH_ITS_AGENT]].concat(),
            "model" if comes_or_goes => catalog::kind(&key::existence(&change.key)).notes.to_vec(),
            _ => own.to_vec(),
        };
        let any_of = |part: &str| part.split('|').flat_map(|term| expand(term, change, product)).collect();
        Self {
            alternatives: alternatives.iter().map(|parts| parts.split(" + ").map(any_of).collect()).collect(),
            is_distinctive: change.from.is_null() && (topic == "model" || field == "exists" && topic != "skill"),
        }
    }

    /// `entry` is in lower case.
    pub fn matches(&self, entry: &str) -> bool {
        self.alternatives.iter().any(|parts| parts.iter().all(|terms| terms.iter().any(|term| occurs(term, entry))))
    }
}
