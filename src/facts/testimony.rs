//! What one witness says about a release, and how far its word reaches.

use super::{Conditions, Fact, Witness, key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// How a witness fared, as stored with a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    /// The revision of the witness's code; missing if it was not heard.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// Something went wrong that another try may not meet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The one of the `gaps` that it left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Conditions>,
    /// The patterns of the facts that were observed with another account, by that account.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub taken_over: BTreeMap<String, BTreeSet<String>>,
    /// Patterns listed in full: a key that fits one, has no fact and is in no gap is absent.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub complete: BTreeSet<String>,
    /// Keys and patterns that the witness could not establish, with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub gaps: BTreeMap<String, String>,
}

impl Record {
    pub fn gap(&self, key: &str) -> Option<&str> {
        let wide = || self.gaps.iter().rev().find(|(pattern, _)| key::matches(pattern, key));
        self.gaps.get(key).or_else(|| Some(wide()?.1)).map(String::as_str)
    }

    /// The gap, with its reason, that another try may fill.
    pub fn failure(&self) -> Option<(&String, &String)> {
        let named = self.failed_at.as_ref().and_then(|pattern| self.gaps.get_key_value(pattern));
        named.or(self.gaps.first_key_value()).filter(|_| self.failed)
    }

    /// Whether having no fact for `key` means that it is absent.
    pub fn rules_out(&self, key: &str) -> bool {
        self.complete.iter().any(|pattern| key::matches(pattern, key)) && self.gap(key).is_none()
    }

    pub fn is_current(&self, revision: u32) -> bool {
        self.revision.is_some_and(|made_by| made_by >= revision) && !self.failed
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Testimony {
    pub record: Record,
    pub facts: BTreeMap<String, Fact>,
    /// The vendor's words behind the facts that are digests. No snapshot takes them in.
    pub texts: BTreeMap<String, String>,
}

impl Testimony {
    pub fn new(revision: u32) -> Self {
        let record = Record { revision: Some(revision), ..Record::default() };
        Self { record, ..Self::default() }
    }

    /// A witness that was not heard.
    pub fn unheard(why: impl Into<String>) -> Self {
        let mut testimony = Self::default();
        testimony.gap("*", why);
        testimony
    }

    pub fn state(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.add(key, Fact::new(value));
    }

    /// States the digest of a text, in which only the words count, not the space between them.
    pub fn state_text(&mut self, key: String, text: String) {
        self.state(&key, super::text_digest(&text.split_whitespace().collect::<Vec<_>>().join(" ")));
        self.texts.insert(key, text);
    }

    pub fn add(&mut self, key: impl Into<String>, mut fact: Fact) {
        match fact.unknown.take() {
            Some(why) => self.gap(key, why),
            None => drop(self.facts.insert(key.into(), fact)),
        }
    }

    pub fn gap(&mut self, pattern: impl Into<String>, why: impl Into<String>) {
        self.record.gaps.entry(pattern.into()).or_insert_with(|| why.into());
    }

    /// Turns the facts that `pattern` selects into a gap.
    pub fn withdraw(&mut self, pattern: &str, why: impl Into<String>) {
        self.facts.retain(|key, _| !key::matches(pattern, key));
        self.texts.retain(|key, _| !key::matches(pattern, key));
        self.gap(pattern, why);
    }

    pub fn complete(&mut self, pattern: impl Into<String>) {
        self.record.complete.insert(pattern.into());
    }

    /// Takes in another part of the same witness's work.
    pub fn absorb(&mut self, part: Self) {
        self.facts.extend(part.facts);
        self.texts.extend(part.texts);
        self.record.gaps.extend(part.record.gaps);
        self.record.complete.extend(part.record.complete);
        self.record.failed |= part.record.failed;
        self.record.failed_at = self.record.failed_at.take().or(part.record.failed_at.filter(|_| part.record.failed));
        for (account, patterns) in part.record.taken_over {
            self.record.taken_over.entry(account).or_default().extend(patterns);
        }
    }

    /// Takes what `lender`, which was observed with `account`, says of the keys that `patterns` select and
    /// that have no fact here.
    pub fn take_over(&mut self, lender: &Self, account: &str, patterns: &[&str]) {
        let is_lent = |key: &str| patterns.iter().any(|pattern| key::matches(pattern, key));
        let mut part = Self { record: lender.record.clone(), facts: lender.facts.clone(), ..Self::default() };
        part.facts.retain(|key, _| is_lent(key) && !self.facts.contains_key(key));
        part.record.gaps.retain(|key, _| is_lent(key) && !self.facts.contains_key(key));
        part.record.complete.retain(|key| is_lent(key));
        part.record.failed &= !part.record.gaps.is_empty();
        let mut lent = BTreeSet::new();
        for pattern in patterns {
            // A pattern is shorter than its keys, but must select no fact that is this account's own.
            match self.facts.keys().any(|key| key::matches(pattern, key)) {
                true => lent.extend(part.facts.keys().filter(|key| key::matches(pattern, key)).cloned()),
                false => drop(lent.insert(pattern.to_string())),
            }
        }
        part.record.taken_over = [(account.into(), lent)].into();
        self.absorb(part);
    }

    /// Why the witness said nothing, or less than another try may give.
    pub fn breakdown(&self) -> Option<&String> {
        self.record.gaps.get("*").or(self.record.failure().map(|(_, why)| why))
    }

    /// What a run showed of `key`, or why it could not. Nothing if the run was not about it.
    pub fn observed(&self, key: &str) -> Option<Fact> {
        let shown = |value: &Value| Fact { by: vec![Witness::Observed], ..Fact::new(value.clone()) };
        self.says(key).map(shown).or_else(|| self.record.gap(key).map(Fact::unknown))
    }

    /// The value for `key`, null if it is absent, or nothing if this witness cannot say.
    pub fn says(&self, key: &str) -> Option<&Value> {
        match self.facts.get(key) {
            Some(fact) => fact.value.as_ref(),
            None => self.record.rules_out(key).then_some(&Value::Null),
        }
    }
}
