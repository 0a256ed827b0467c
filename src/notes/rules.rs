//! What an entry of the notes must say to count as telling of a change.
//!
//! An entry that only touches on its topic leaves the change unchecked: the rules accuse nobody on a guess.

use super::terms::{expand, occurs};
use crate::facts::{Account, Change, Product, catalog, key};

/// A new or removed agent brings or takes all its facts with it.
const WITH_ITS_AGENT: &str = "{agent} + add|new$|introduc|remov|deprecat";

/// An entry fits if it has a term of every part of one alternative.
struct Pattern(Vec<Vec<Vec<String>>>);

impl Pattern {
    fn new(alternatives: &[&str], change: &Change, product: &Product) -> Self {
        let any_of = |part: &str| part.split('|').flat_map(|term| expand(term, change, product)).collect();
        Self(alternatives.iter().map(|parts| parts.split(" + ").map(any_of).collect()).collect())
    }

    fn fits(&self, entry: &str) -> bool {
        self.0.iter().any(|parts| parts.iter().all(|terms| has_any(terms, entry)))
    }
}

fn has_any(terms: &[impl AsRef<str>], entry: &str) -> bool {
    terms.iter().any(|term| occurs(term.as_ref(), entry))
}

/// Each method takes an entry in lower case.
pub struct Rule<'r> {
    telling: Pattern,
    topic: Pattern,
    product: &'r Product,
    account: &'r Account,
    /// The change brings in a name, so an entry of a neighbouring release that has it is about it too.
    pub is_distinctive: bool,
    /// That name is a variable's, which means nothing else, however much later and in whatever entry it comes.
    pub is_named_anywhere: bool,
}

impl<'r> Rule<'r> {
    pub fn for_change(change: &Change, product: &'r Product, account: &'r Account) -> Self {
        let key::Parts { topic, field, .. } = key::parts(&change.key);
        let (kind, comes_or_goes) = (catalog::kind(&change.key), change.from.is_null() || change.to.is_null());
        let telling = match topic {
            "agent" if comes_or_goes => [kind.notes, &[WITH_ITS_AGENT]].concat(),
            "model" if comes_or_goes => catalog::kind(&key::existence(&change.key)).notes.to_vec(),
            _ => kind.notes.to_vec(),
        };
        let is_new = change.from.is_null() || change.from.as_array().is_some_and(Vec::is_empty);
        let is_named = topic == "model" || ["exists", "offered", "reaches"].contains(&field) && topic != "skill";
        Self {
            telling: Pattern::new(&telling, change, product),
            topic: Pattern::new(kind.topic, change, product),
            product,
            account,
            is_distinctive: is_new && is_named || topic == "alias",
            is_named_anywhere: is_new && topic == "env" && field == "exists",
        }
    }

    /// An entry that names no account is about all.
    fn is_about_the_account(&self, entry: &str) -> bool {
        has_any(self.account.in_notes, entry)
            || !self.product.accounts.iter().any(|other| has_any(other.in_notes, entry))
    }

    /// A fix names many things, and is seldom the news of one.
    pub fn is_told_by(&self, entry: &str) -> bool {
        let is_fix = entry.trim_start_matches(['-', ' ']).starts_with("fix");
        self.telling.fits(entry) && (self.is_named_anywhere || !is_fix && self.is_about_the_account(entry))
    }

    pub fn is_touched_by(&self, entry: &str) -> bool {
        self.telling.fits(entry) || self.topic.fits(entry)
    }

    /// How much of what a telling entry would say it has.
    pub fn nearness(&self, entry: &str) -> usize {
        let parts = self.telling.0.iter().chain(&self.topic.0).flatten();
        parts.filter(|terms| has_any(terms, entry)).count() + if self.is_touched_by(entry) { 100 } else { 0 }
    }
}
