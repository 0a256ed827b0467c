//! The report on two releases.

use super::story::{self, Entry, Strand};
use super::words::{self, count};
use super::{Document, Line};
use crate::facts::Product;
use crate::facts::{Account, BlindSpot, Change, NotCompared, Snapshot, Weight, Wording, catalog, key};
use std::collections::{BTreeMap, BTreeSet};

/// These keep a report on one screen. What changes the cost of the main conversation or of the busiest agent,
/// and a change of a limit, is never cut.
const MOST_COST_ENTRIES: usize = 6;
const MOST_AGENT_ENTRIES: usize = 3;
const MOST_SPANS: usize = 3;
/// How many keys are named for one reason when everything is asked for. JSON has the rest.
const MOST_UNCOMPARED: usize = 8;

/// The sections of a report, in order, each with the weights that it takes.
pub const SECTIONS: [(&str, &[Weight]); 3] = [
    ("Cost and fan-out", &[Weight::Cost]),
    ("Agents and tools", &[Weight::Agents, Weight::Tools]),
    ("Variables, prompts and other details", &[Weight::Detail]),
];

pub const REVERTED: &str = "Changed and changed back";

/// What two releases come to for one account.
pub struct Side<'r> {
    pub account: &'static Account,
    pub old: &'r Snapshot,
    pub new: &'r Snapshot,
    pub changes: &'r [Change],
    pub not_compared: &'r [NotCompared],
    pub reverted: &'r [Vec<Change>],
}

pub struct Report<'r> {
    pub product: &'r Product,
    /// At least one.
    pub sides: Vec<Side<'r>>,
    /// Whether finding no change means that there is none.
    pub conclusive: bool,
    /// List everything instead of counting the long tail.
    pub all: bool,
    /// Changes that the notes announced were left out.
    pub only_silent: bool,
}

impl Report<'_> {
    pub fn title(&self) -> String {
        let (Side { old, new, .. }, product) = (&self.sides[0], self.product.name);
        let audience = words::audience(&self.sides.iter().map(|side| side.account).collect::<Vec<_>>());
        format!("{product} {} → {}, for {audience}", super::facts::dated(old), super::facts::dated(new))
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let strands = self.sides.iter().map(|side| Strand {
            account: side.account,
            changes: side.changes,
            prices: Box::new(story::prices_in(side.old, side.new)),
        });
        story::tell_all(self.product, &strands.collect::<Vec<_>>(), self.sides.len() > 1)
    }

    pub fn write(&self, document: &mut Document) {
        let entries = self.entries();
        let section = |(heading, weights): (&'static str, &[Weight])| {
            let own = entries.iter().filter(|entry| weights.contains(&entry.weight));
            (heading, own.map(|entry| entry.line(true).join(words::quote(entry.changes[0]))).collect::<Vec<_>>())
        };
        let kind = if self.only_silent { "silent or late changes" } else { "changes" };
        match (entries.first(), self.conclusive) {
            (None, true) => document.paragraph(format!("No {kind}.")),
            (None, false) => document
                .paragraph(format!("No {kind} were found, but there may be some among what could not be compared.")),
            (Some(first), _) if first.weight != Weight::Cost => {
                document.paragraph(format!("No {kind} to models, effort or limits were found."))
            }
            _ => {}
        }
        let [(heading, mut cost), (agents_heading, mut agents)] = [SECTIONS[0], SECTIONS[1]].map(section);
        let foremost = entries.iter().filter(|entry| entry.weight == Weight::Cost && entry.is_foremost()).count();
        let mut more = Vec::new();
        for (lines, most, subject) in [
            (&mut cost, foremost.max(MOST_COST_ENTRIES), "what other agents and calls cost"),
            (&mut agents, MOST_AGENT_ENTRIES, "agents and tools"),
        ] {
            if !self.all && lines.len() > most + 1 {
                more.push(format!("{} more changes to {subject}", lines.split_off(most).len()));
            }
        }
        document.section(heading, cost);
        document.section(agents_heading, agents);
        if self.all {
            let (heading, details) = section(SECTIONS[2]);
            document.section(heading, details);
        } else {
            more.extend(story::count_details(&entries));
        }
        if !more.is_empty() {
            document.paragraph(Line::from(format!("Also {}. ", more.join("; "))).code("--all").plain(" lists them."));
        }
        if self.sides[0].changes.iter().any(|change| change.key.starts_with("limit.")) {
            super::facts::limits_by_model(self.sides[0].new, document);
        }
        super::facts::switched_on(&[self.sides[0].old, self.sides[0].new], document);
        document.section(REVERTED, self.reverted_lines());
        document.section("Not compared", not_compared(self.sides.iter().flat_map(|side| side.not_compared), self.all));
        if let Some(address) = entries.iter().find_map(|entry| entry.changes[0].notes_address()).filter(|_| self.all) {
            let page = address.split('#').next().unwrap_or_default();
            document.remark(format!("Verdicts are reviewed, unless they are called likely. The notes are at {page}"));
        }
        if let Some(conditions) = self.sides[0].new.conditions().or(self.sides[0].old.conditions()) {
            let region = |side: &Side| Some(format!(" {} was run in {}.", side.account.label, side.account.region?));
            document.remark(conditions.to_string() + &self.sides.iter().filter_map(region).collect::<String>());
        }
    }

    fn reverted_lines(&self) -> Vec<Line> {
        let reverted = || self.sides.iter().flat_map(|side| side.reverted.iter().map(|steps| (side.account, steps)));
        let matters = |steps: &[Change]| {
            let kind = catalog::kind(&steps[0].key);
            self.all || kind.weight <= Weight::Agents && kind.wording != Wording::Size
        };
        let mut by_course: BTreeMap<String, (BTreeSet<&str>, Vec<&Account>)> = BTreeMap::new();
        for (account, steps) in reverted().filter(|(_, steps)| matters(steps)) {
            let course = steps
                .iter()
                .map(|step| format!("{} in {}", words::step(step), words::release(step).unwrap_or_default()));
            let (keys, accounts) = by_course.entry(course.collect::<Vec<_>>().join(", ")).or_default();
            keys.insert(&steps[0].key);
            accounts.extend((!accounts.contains(&account)).then_some(account));
        }
        let all: Vec<_> = self.sides.iter().map(|side| side.account).collect();
        let most = if self.all { usize::MAX - 1 } else { 1 };
        let line = |(course, (keys, accounts)): (String, (BTreeSet<_>, Vec<_>))| {
            let audience =
                if all.len() > 1 { format!(", for {}", words::accounts(&accounts, &all)) } else { String::new() };
            format!("{}: {course}{audience}", words::short_list(&Vec::from_iter(keys), most)).into()
        };
        let mut lines: Vec<_> = by_course.into_iter().map(line).collect();
        let minor = reverted().filter(|(_, steps)| !matters(steps)).map(|(_, steps)| &steps[0].key);
        let unlisted = minor.collect::<BTreeSet<_>>().len();
        if unlisted > 0 {
            lines.push(count(unlisted, "minor fact").into());
        }
        lines
    }
}

/// A line for each reason, with the keys that matter most named.
pub fn not_compared<'n>(skipped: impl IntoIterator<Item = &'n NotCompared>, all: bool) -> Vec<Line> {
    let (mut by_reason, mut minor) = (BTreeMap::<&str, BTreeSet<&str>>::new(), BTreeSet::new());
    for NotCompared { key, why, .. } in skipped {
        match all || key.contains('*') || catalog::kind(key).weight != Weight::Detail {
            true => by_reason.entry(why).or_default().insert(key),
            false => minor.insert(key),
        };
    }
    let line = |(why, keys): (&str, BTreeSet<&str>)| {
        let mut keys = Vec::from_iter(keys);
        keys.sort_by_cached_key(|key| (!key.contains('*'), catalog::weight(key)));
        format!("{}: {why}", words::short_list(&keys, if all { MOST_UNCOMPARED } else { 2 })).into()
    };
    let minor = (!minor.is_empty()).then(|| format!("{}, such as variables", count(minor.len(), "minor fact")).into());
    by_reason.into_iter().map(line).chain(minor).collect()
}

/// A line for each reason and the keys that it hides.
pub fn blind_spots(spots: &[BlindSpot]) -> Vec<Line> {
    let mut by_span: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for BlindSpot { key, first, last, why } in spots {
        by_span.entry((first, last, why)).or_default().push(if key == "*" { "all that a run shows" } else { key });
    }
    let mut by_matter = Vec::new();
    for ((first, last, why), keys) in by_span {
        let span = if first == last { format!("in {first}") } else { format!("from {first} to {last}") };
        words::add_to_group(&mut by_matter, (keys, why), span);
    }
    let line = |((keys, why), spans): ((Vec<_>, _), Vec<_>)| {
        format!("{}, {}: {why}", words::short_list(&keys, 2), words::short_list(&spans, MOST_SPANS)).into()
    };
    by_matter.into_iter().map(line).collect()
}

/// The changes of some facts over all releases. `all` are the accounts that they were looked for in.
pub fn log(product: &Product, changes: &[Change], all: &[&Account], document: &mut Document) {
    let mut by_key: BTreeMap<String, Vec<Change>> = BTreeMap::new();
    for change in changes {
        let own = by_key.entry(key::headless(&change.key).unwrap_or(change.key.clone())).or_default();
        // Accounts that take the same step from different lists share a row.
        let is_alike = |other: &&mut Change| {
            (&other.key, &other.after, &other.notes) == (&change.key, &change.after, &change.notes)
                && words::step(other) == words::step(change)
        };
        match own.iter_mut().rev().take_while(|other| other.first_seen == change.first_seen).find(is_alike) {
            Some(other) => other.accounts.extend(&change.accounts),
            None => own.push(change.clone()),
        }
    }
    for (key, changes) in by_key {
        let is_twin = |one: &Change, other: &Change| {
            one.key != other.key
                && (&one.first_seen, &one.accounts) == (&other.first_seen, &other.accounts)
                && words::step(one) == words::step(other)
        };
        let row = |change: &Change| {
            let has_twin = changes.iter().any(|other| is_twin(change, other));
            let surface = match change.key == key {
                true if has_twin || !product.has_surfaces || !catalog::kind(&key).differs_by_surface => "",
                true => " (headless)",
                false if has_twin => return None,
                false => " (in a terminal)",
            };
            let [release, date, notes, step] = log_row(change);
            let audience =
                if all.len() > 1 { format!(", for {}", words::accounts(&change.accounts, all)) } else { String::new() };
            Some(vec![release, date, notes, step.faint(format!("{surface}{audience}"))])
        };
        document.heading(&key);
        document.table(&["Release", "Date", "Notes", "Change"], changes.iter().filter_map(row).collect());
    }
}

/// A change's release, date, verdict and step.
pub fn log_row(change: &Change) -> [Line; 4] {
    let (release, date) = (words::release(change).unwrap_or_default(), change.date.clone().unwrap_or_default());
    [release.into(), date.into(), words::verdict(change), words::step(change).into()]
}
