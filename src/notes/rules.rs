//! What an entry of the notes must say to count as telling of a change.
//!
//! An entry that only touches on its topic leaves the change unchecked: the rules accuse nobody on a guess.

use super::terms::{expand, occurs};
use crate::facts::{Account, Change, Product, Weight, catalog, key};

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

/// Whom a change hits, and so whom an entry must be for.
#[derive(Clone, Copy)]
pub struct Reader<'r> {
    pub product: &'r Product,
    pub account: &'r Account,
    /// The model of the change's subject, if the fact goes with the model.
    pub model: Option<&'r str>,
}

/// Each method takes an entry in lower case.
pub struct Rule<'r> {
    telling: Pattern,
    topic: Pattern,
    reader: Reader<'r>,
    is_of_an_arrival: bool,
    /// The change brings in a name, so an entry of a neighbouring release that has it is about it too.
    pub is_distinctive: bool,
    /// That name is a variable's, which means nothing else, however much later and in whatever entry it comes.
    pub is_named_anywhere: bool,
    /// It is a feature to users, which notes describe and seldom name.
    pub is_told_in_plain_words: bool,
}

impl<'r> Rule<'r> {
    pub fn for_change(change: &Change, reader: Reader<'r>) -> Self {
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
            telling: Pattern::new(&telling, change, reader.product),
            topic: Pattern::new(kind.topic, change, reader.product),
            reader,
            is_of_an_arrival: topic == "agent" && comes_or_goes,
            is_distinctive: is_new && is_named || topic == "alias",
            is_named_anywhere: is_new && topic == "env" && field == "exists",
            is_told_in_plain_words: kind.weight == Weight::Tools || change.from.is_null() && topic == "session",
        }
    }

    /// An entry that names no account is about all, and likewise one that names no family of models.
    fn is_for_the_reader(&self, entry: &str) -> bool {
        let Reader { product, account, model } = self.reader;
        let is_for_account =
            has_any(account.in_notes, entry) || !product.accounts.iter().any(|other| has_any(other.in_notes, entry));
        let family = model.and_then(|model| product.family(model));
        is_for_account && family.is_none_or(|family| occurs(family, entry) || !has_any(product.families, entry))
    }

    /// A fix names many things, and is seldom the news of one.
    pub fn is_told_by(&self, entry: &str) -> bool {
        let is_fix = entry.trim_start_matches(['-', ' ']).starts_with("fix");
        self.telling.fits(entry) && (self.is_named_anywhere || !is_fix && self.is_for_the_reader(entry))
    }

    /// A later fix may be the very change, but not the coming of an agent that it only names.
    pub fn may_be_told_late_by(&self, entry: &str) -> bool {
        if self.is_of_an_arrival { self.is_told_by(entry) } else { self.telling.fits(entry) }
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
