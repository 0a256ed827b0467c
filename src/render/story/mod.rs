//! Groups changes by cause, and says each group in one sentence.

mod causes;
mod sentences;

use super::Line;
use super::words::{self, list};
use crate::facts::{Account, Change, Follows, Product, Snapshot, Weight, Wording, catalog, key};
use serde_json::Value;
use std::collections::HashMap;

/// Gives a model's price before (false) and after (true) the changes.
pub type Prices<'p> = dyn Fn(&str, bool) -> Option<Value> + 'p;

#[derive(Clone, Copy)]
struct Telling<'t> {
    prices: &'t Prices<'t>,
    /// The sentences of several accounts will be joined.
    is_shared: bool,
    /// A terminal was looked at too, so that what shows only in a headless run must say so.
    has_surfaces: bool,
}

pub struct Entry<'c> {
    pub weight: Weight,
    pub sentence: Line,
    /// The change that the sentence is about, then those that follow from it.
    pub changes: Vec<&'c Change>,
    /// How many of those the sentence is about.
    pub leads: usize,
    /// The key of its first subject, whatever the verdicts.
    pub first_key: &'c str,
    /// Who it hits, where several accounts are reported at once.
    pub accounts: Vec<&'static Account>,
    /// The same in words.
    audience: Option<String>,
    place: causes::Place,
}

/// The changes that one account meets.
pub struct Strand<'c, 'p> {
    pub account: &'static Account,
    pub changes: &'c [Change],
    pub prices: Box<Prices<'p>>,
}

pub fn tell<'c>(changes: &'c [Change], prices: &Prices) -> Vec<Entry<'c>> {
    entries(changes, Telling { prices, is_shared: false, has_surfaces: true })
}

/// For changes of what a configuration does, which is observed on one surface only.
pub fn tell_outcome<'c>(changes: &'c [Change], prices: &Prices) -> Vec<Entry<'c>> {
    entries(changes, Telling { prices, is_shared: false, has_surfaces: false })
}

/// One story of several accounts. If it `is_shared`, each entry names who it hits.
pub fn tell_all<'c>(product: &Product, strands: &[Strand<'c, '_>], is_shared: bool) -> Vec<Entry<'c>> {
    let has_surfaces = product.has_surfaces;
    let all: Vec<_> = strands.iter().map(|strand| strand.account).collect();
    if let ([only], false) = (strands, is_shared) {
        return entries(only.changes, Telling { prices: &only.prices, is_shared, has_surfaces });
    }
    let (mut joined, mut places) = (Vec::<Entry>::new(), HashMap::new());
    for strand in strands {
        for entry in entries(strand.changes, Telling { prices: &strand.prices, is_shared: true, has_surfaces }) {
            let place = *places.entry(entry.line(true).unstyled()).or_insert(joined.len());
            if place == joined.len() {
                joined.push(entry);
            }
            joined[place].accounts.push(strand.account);
        }
    }
    joined.iter_mut().for_each(|entry| entry.audience = Some(words::accounts(&entry.accounts, &all)));
    joined.sort_by_key(|entry| entry.place);
    joined
}

fn entries<'c>(changes: &'c [Change], telling: Telling) -> Vec<Entry<'c>> {
    let mut entries = Vec::new();
    for mut group in causes::group(changes, telling.has_surfaces) {
        let (sentence, place) = (sentences::about(&group, telling), group.leads[0].place());
        let first_key = &group.leads[0].change.key;
        // One announcement covers the whole cause.
        group.leads.sort_by_key(|lead| (!lead.change.grounds.reviewed, lead.change.notes.clone()));
        let weight = group.leads[0].weight;
        let changes = group.leads.iter().chain(&group.followers).map(|own| own.change).collect();
        entries.push(Entry {
            weight,
            sentence,
            changes,
            leads: group.leads.len(),
            first_key,
            accounts: Vec::new(),
            audience: None,
            place,
        });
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
        let audience = self.audience.as_ref().map(|audience| Line::default().faint(format!("For {audience}: ")));
        let mut line = audience.unwrap_or_default().join(self.sentence.clone());
        if let Some(flag) = lead.flag.as_ref().filter(|_| self.weight == Weight::Cost) {
            line = line.plain(format!(", unless the remote flag {flag} overrides it"));
        }
        line = line.join(words::when(lead, with_release));
        line.join(self.with_the_model())
    }

    /// What came with a new model, in the catalog's order.
    pub fn consequences(&self) -> Vec<&Change> {
        if !matches!(catalog::kind(&self.changes[0].key).wording, Wording::ModelRule | Wording::ModelInUse) {
            return Vec::new();
        }
        let position = |label| catalog::CATALOG.iter().position(|kind| kind.label == label);
        let mut consequences = Vec::new();
        for change in &self.changes {
            let kind = catalog::kind(&change.key);
            if kind.follows == Follows::Model {
                consequences.push((kind.label, words::step(change), *change));
            }
        }
        consequences.sort_by_key(|(label, step, change)| {
            (position(*label), step.clone(), !change.grounds.reviewed, change.notes.clone())
        });
        consequences.dedup_by_key(|(label, step, _)| (*label, step.clone()));
        consequences.into_iter().map(|(_, _, change)| change).collect()
    }

    fn with_the_model(&self) -> Line {
        let mut line = Line::default();
        for change in self.consequences() {
            let label = catalog::kind(&change.key).label;
            let lead = if line.0.is_empty() { ". With it:" } else { "," };
            let [from, to] = [&change.from, &change.to].map(|own| words::value_of(&change.key, own));
            line = line.plain(format!("{lead} {label} {from} → ")).strong(to);
            if change.notes != self.changes[0].notes {
                line = line.join(words::when(change, false));
            }
        }
        line
    }

    pub fn is_foremost(&self) -> bool {
        !self.place.is_secondary
    }

    /// Whether anything that its line tells was silent or late.
    pub fn is_unannounced(&self) -> bool {
        self.changes[0].notes.is_unannounced() || self.consequences().iter().any(|change| change.notes.is_unannounced())
    }
}

/// "31 new variables, 2 variables no longer read, 4 changed prompts and 3 other facts".
pub fn count_details(entries: &[Entry]) -> Option<String> {
    let [mut added, mut removed, mut fallbacks, mut prompts, mut tools, mut features, mut others] = [0; 7];
    let details = entries.iter().filter(|entry| entry.weight == Weight::Detail).map(|entry| entry.changes[0]);
    // Several accounts, and both surfaces, may each have a change of one fact.
    let facts: HashMap<_, _> = details.map(|own| (key::headless(&own.key).unwrap_or(own.key.clone()), own)).collect();
    for change in facts.into_values() {
        let kind = catalog::kind(&change.key);
        match (kind.keys.first().copied(), change.from.is_null(), change.to.is_null()) {
            (Some(catalog::VARIABLES), true, _) => added += 1,
            (Some(catalog::VARIABLES), _, true) => removed += 1,
            (Some(catalog::FALLBACKS), false, false) => fallbacks += 1,
            // A fallback that comes or goes does so with its variable.
            (Some(catalog::VARIABLES | catalog::FALLBACKS), ..) => {}
            (Some(catalog::FEATURES), ..) => features += 1,
            _ if kind.label == "prompt" => prompts += 1,
            _ if kind.label == "tool text" => tools += 1,
            _ => others += 1,
        }
    }
    let kinds = [
        (added, "new variable", ""),
        (removed, "variable", " no longer read"),
        (fallbacks, "changed fallback", ""),
        (prompts, "changed prompt", ""),
        (tools, "changed tool text", ""),
        (features, "feature", " switched on or off"),
        (others, "other fact", ""),
    ];
    let counted = kinds.into_iter().filter(|(number, ..)| *number > 0);
    Some(list(counted.map(|(number, noun, rest)| words::count(number, noun) + rest))).filter(|text| !text.is_empty())
}
