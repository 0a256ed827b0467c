//! What a pattern selects, and whether one that selects nothing is a typing error.

use super::History;
use crate::facts::{Fact, Snapshot, key};
use std::collections::BTreeMap;

/// How many letters a key may be off a known one to be taken for a slip.
const SLIP: usize = 2;

impl History {
    /// What to tell the user if `pattern` selects no key of any release, and cannot be one that is unknown.
    pub fn misspelling(&self, pattern: &str) -> Option<String> {
        if self.has_key(pattern) || self.may_be_unseen(pattern) {
            return None;
        }
        let (keys, widened) = (self.keys(), format!("{pattern}.*"));
        let close = match keys.iter().any(|key| key::matches(&widened, key)) {
            true => vec![widened.as_str()],
            false => key::suggestions(pattern, keys.into_iter()),
        };
        let advice = if close.is_empty() {
            "`agentdiff show latest '*'` lists the keys".into()
        } else {
            format!("did you mean {}?", close.join(" or "))
        };
        Some(format!("no release has a fact `{pattern}`; {advice}"))
    }

    /// Whether the newest release may have such a fact without any witness having seen it.
    fn may_be_unseen(&self, pattern: &str) -> bool {
        let key::Parts { topic, name, field } = key::parts(pattern);
        let is_unknown = self.versions().next_back().is_some_and(|newest| self.value(pattern, newest).is_none());
        let is_well_formed = ["agent", "env", "model"].contains(&topic) && self.has_key(&format!("{topic}.*.{field}"));
        let is_slip = |known: &&str| {
            let known = key::parts(known);
            known.topic == topic
                && strsim::damerau_levenshtein(&known.name.to_lowercase(), &name.to_lowercase()) <= SLIP
        };
        is_unknown && is_well_formed && (self.has_key(&key::existence(pattern)) || !self.keys().iter().any(is_slip))
    }

    /// The keys that `patterns` select. One that selects none stands for itself.
    pub fn selected<'h>(&'h self, patterns: &'h [String]) -> Vec<&'h str> {
        let unseen = patterns.iter().filter(|pattern| !self.has_key(pattern)).map(String::as_str);
        self.keys().into_iter().filter(|key| key::selected(patterns, key)).chain(unseen).collect()
    }

    /// The facts of `snapshot` that `patterns` select. Where one selects none, each key that other
    /// releases have for it is stated as absent or unknown.
    pub fn selection(&self, snapshot: &Snapshot, patterns: &[String]) -> BTreeMap<String, Fact> {
        let selected = snapshot.facts.iter().filter(|(key, _)| key::selected(patterns, key));
        let mut facts: BTreeMap<_, _> = selected.map(|(key, fact)| (key.clone(), fact.clone())).collect();
        for pattern in patterns.iter().filter(|pattern| !snapshot.facts.keys().any(|key| key::matches(pattern, key))) {
            for key in self.selected(std::slice::from_ref(pattern)) {
                facts.insert(key.to_owned(), snapshot.evidence(key).to_fact());
            }
        }
        facts
    }
}
