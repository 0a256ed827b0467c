//! How one file holds a release's facts for every account: each further account only by where it differs.

use super::{Fact, Record, Snapshot, Witness, key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    /// Why the release cannot be run with this account, which then has no facts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsupported: Option<String>,
    /// The records that differ.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub witnesses: BTreeMap<Witness, Record>,
    /// The facts that differ; null where this account has none.
    #[serde(default)]
    pub facts: BTreeMap<String, Option<Fact>>,
}

impl Section {
    pub fn between(first: &Snapshot, own: &Snapshot) -> Self {
        let witnesses = own.witnesses.iter().filter(|(witness, record)| first.witnesses.get(witness) != Some(record));
        let unmarked = own.facts.iter().map(|(key, fact)| (key.clone(), Fact { from: None, ..fact.clone() }));
        let differing = unmarked.filter(|(key, fact)| first.facts.get(key) != Some(fact));
        let missing = first.facts.keys().filter(|key| !own.facts.contains_key(*key)).map(|key| (key.clone(), None));
        Self {
            unsupported: None,
            witnesses: witnesses.map(|(witness, record)| (*witness, record.clone())).collect(),
            facts: differing.map(|(key, fact)| (key, Some(fact))).chain(missing).collect(),
        }
    }

    pub fn applied_to(self, mut snapshot: Snapshot, account: &str) -> Option<Snapshot> {
        if self.unsupported.is_some() {
            return None;
        }
        snapshot.account = Some(account.to_owned());
        snapshot.witnesses.extend(self.witnesses);
        for (key, fact) in self.facts {
            match fact {
                Some(fact) => snapshot.facts.insert(key, fact),
                None => snapshot.facts.remove(&key),
            };
        }
        snapshot.mark_what_is_taken_over();
        Some(snapshot)
    }
}

impl Snapshot {
    /// The snapshot of each further account that it holds.
    pub fn parts(&self) -> impl Iterator<Item = (&str, Self)> {
        let first = Self { accounts: BTreeMap::new(), ..self.clone() };
        let part = move |(name, section): (&'_ String, &Section)| section.clone().applied_to(first.clone(), name);
        self.accounts.iter().filter_map(move |entry| Some((entry.0.as_str(), part(entry)?)))
    }

    /// Has each fact that was observed with another account say so.
    pub fn mark_what_is_taken_over(&mut self) {
        let Some(record) = self.witnesses.get(&Witness::Observed) else { return };
        for (account, patterns) in &record.taken_over {
            for (key, fact) in self.facts.iter_mut().filter(|(_, fact)| fact.by.contains(&Witness::Observed)) {
                if patterns.iter().any(|pattern| key::matches(pattern, key)) {
                    fact.from = Some(account.clone());
                }
            }
        }
    }
}
