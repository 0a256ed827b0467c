//! Groups changes by cause, and says each group in one sentence.

mod causes;
mod sentences;

use super::Line;
use super::words::{self, list, value};
use crate::facts::{Change, Follows, Snapshot, Weight, Wording, catalog};
use serde_json::Value;

/// Gives a model's price before (false) and after (true) the changes.
pub type PriceLookup<'p> = &'p dyn Fn(&str, bool) -> Option<Value>;

pub struct Entry<'c> {
    pub weight: Weight,
    pub sentence: Line,
    /// The change that the sentence is about, then those that follow from it.
    pub changes: Vec<&'c Change>,
}

pub fn tell<'c>(changes: &'c [Change], prices: PriceLookup) -> Vec<Entry<'c>> {
    let mut entries = Vec::new();
    for mut group in causes::group(changes) {
        let sentence = sentences::about(&group, prices);
        // One announcement covers the whole cause.
        group.leads.sort_by_key(|lead| lead.change.notes.clone());
        let weight = group.leads[0].weight;
        let changes = group.leads.iter().chain(&group.followers).map(|own| own.change).collect();
        entries.push(Entry { weight, sentence, changes });
    }
    entries
}

/// The prices for [`tell`], from the two snapshots that were compared.
pub fn prices_in<'s>(old: &'s Snapshot, new: &'s Snapshot) -> impl Fn(&str, bool) -> Option<Value> + 's {
    move |key, after| (if after { new } else { old }).get(key).known().filter(|price| !price.is_null()).cloned()
}

impl Entry<'_> {
    pub fn line(&self, with_release: bool) -> Line {
        let lead = self.changes[0];
        let mut line = self.sentence.clone();
        if let Some(flag) = lead.flag.as_ref().filter(|_| self.weight == Weight::Cost) {
            line = line.plain(format!(", unless the remote flag {flag} overrides it"));
        }
        line = line.join(words::when(lead, with_release));
        match catalog::kind(&lead.key).wording {
            Wording::ModelRule | Wording::ModelInUse => line.join(self.with_the_model()),
            _ => line,
        }
    }

    /// What came with a new model, in the catalog's order.
    fn with_the_model(&self) -> Line {
        let position = |label| catalog::CATALOG.iter().position(|kind| kind.label == label);
        let mut consequences = Vec::new();
        for change in &self.changes {
            let kind = catalog::kind(&change.key);
            if kind.follows == Follows::Model {
                consequences.push((kind.label, words::step(change), *change));
            }
        }
        consequences.sort_by_key(|(label, step, change)| (position(*label), step.clone(), change.notes.clone()));
        consequences.dedup_by_key(|(label, step, _)| (*label, step.clone()));
        let mut line = Line::default();
        for (label, _, change) in consequences {
            let lead = if line.0.is_empty() { ". With it:" } else { "," };
            line = line.plain(format!("{lead} {label} {} → ", value(&change.from))).strong(value(&change.to));
            if change.notes != self.changes[0].notes {
                line = line.join(words::when(change, false));
            }
        }
        line
    }

    pub fn is_unannounced(&self) -> bool {
        self.changes[0].notes.is_unannounced()
    }
}

/// "31 new variables, 2 variables no longer read, 4 changed prompts and 3 other facts".
pub fn count_details(entries: &[Entry]) -> Option<String> {
    let [mut added, mut removed, mut fallbacks, mut prompts, mut others] = [0; 5];
    for change in entries.iter().filter(|entry| entry.weight == Weight::Detail).map(|entry| entry.changes[0]) {
        let kind = catalog::kind(&change.key);
        match (kind.keys.first().copied(), change.from.is_null(), change.to.is_null()) {
            (Some(catalog::VARIABLES), true, _) => added += 1,
            (Some(catalog::VARIABLES), _, true) => removed += 1,
            (Some(catalog::FALLBACKS), false, false) => fallbacks += 1,
            // A fallback that comes or goes does so with its variable.
            (Some(catalog::VARIABLES | catalog::FALLBACKS), ..) => {}
            _ if kind.label == "prompt" => prompts += 1,
            _ => others += 1,
        }
    }
    let kinds = [
        (added, "new variable", ""),
        (removed, "variable", " no longer read"),
        (fallbacks, "changed fallback", ""),
        (prompts, "changed prompt", ""),
        (others, "other fact", ""),
    ];
    let counted = kinds.into_iter().filter(|(number, ..)| *number > 0);
    Some(list(counted.map(|(number, noun, rest)| words::count(number, noun) + rest))).filter(|text| !text.is_empty())
}
