//! The report on two releases.

use super::story::{self, Entry};
use super::words::{self, count};
use super::{Document, Line};
use crate::facts::{BlindSpot, Change, NotCompared, Snapshot, Weight, catalog};
use std::collections::BTreeMap;

/// Keeps a report on one screen. What changes cost is never cut.
const MOST_AGENT_ENTRIES: usize = 5;

/// The sections of a report, in order, each with the weights that it takes.
pub const SECTIONS: [(&str, &[Weight]); 3] = [
    ("Cost and fan-out", &[Weight::Cost]),
    ("Agents and tools", &[Weight::Agents, Weight::Tools]),
    ("Variables, prompts and other details", &[Weight::Detail]),
];

pub struct Report<'r> {
    pub old: &'r Snapshot,
    pub new: &'r Snapshot,
    pub changes: &'r [Change],
    pub not_compared: &'r [NotCompared],
    pub reverted: &'r [Vec<Change>],
    /// Whether finding no change means that there is none.
    pub conclusive: bool,
    /// List everything instead of counting the long tail.
    pub all: bool,
    /// Changes that the notes announced were left out.
    pub only_silent: bool,
}

impl Report<'_> {
    pub fn title(&self, product: &str) -> String {
        format!("{product} {} → {}", super::facts::dated(self.old), super::facts::dated(self.new))
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        story::tell(self.changes, &story::prices_in(self.old, self.new))
    }

    pub fn write(&self, document: &mut Document) {
        let entries = self.entries();
        let section = |(heading, weights): (&'static str, &[Weight])| {
            let own = entries.iter().filter(|entry| weights.contains(&entry.weight));
            (heading, own.map(|entry| entry.line(true)).collect::<Vec<_>>())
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
        let [(heading, cost), (agents_heading, mut agents)] = [SECTIONS[0], SECTIONS[1]].map(section);
        document.section(heading, cost);
        let mut more = Vec::new();
        if !self.all && agents.len() > MOST_AGENT_ENTRIES + 1 {
            more.push(format!("{} more changes to agents and tools", agents.split_off(MOST_AGENT_ENTRIES).len()));
        }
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
        document.section("Changed and changed back", self.reverted_lines());
        document.section("Not compared", not_compared(self.not_compared, self.all));
        if let Some(conditions) = self.new.conditions().or(self.old.conditions()) {
            document.remark(conditions.to_string());
        }
    }

    fn reverted_lines(&self) -> Vec<Line> {
        let matters = |steps: &&Vec<Change>| self.all || catalog::kind(&steps[0].key).weight <= Weight::Agents;
        let mut by_course: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for steps in self.reverted.iter().filter(matters) {
            let course = steps
                .iter()
                .map(|step| format!("{} in {}", words::step(step), words::release(step).unwrap_or_default()));
            by_course.entry(course.collect::<Vec<_>>().join(", ")).or_default().push(&steps[0].key);
        }
        let most = if self.all { usize::MAX - 1 } else { 1 };
        let mut lines: Vec<_> = by_course
            .iter()
            .map(|(course, keys)| format!("{}: {course}", words::short_list(keys, most)).into())
            .collect();
        let unlisted = self.reverted.len() - self.reverted.iter().filter(matters).count();
        if unlisted > 0 {
            lines.push(count(unlisted, "minor fact").into());
        }
        lines
    }
}

/// A line for each reason, with the keys that matter most named.
pub fn not_compared(skipped: &[NotCompared], all: bool) -> Vec<Line> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    skipped.iter().for_each(|skipped| by_reason.entry(&skipped.why).or_default().push(&skipped.key));
    let line = |(why, mut keys): (&str, Vec<&str>)| {
        keys.sort_by_cached_key(|key| (!key.contains('*'), catalog::weight(key)));
        format!("{}: {why}", words::short_list(&keys, if all { keys.len() } else { 2 })).into()
    };
    by_reason.into_iter().map(line).collect()
}

/// A line for each span of releases and reason.
pub fn blind_spots(spots: &[BlindSpot]) -> Vec<Line> {
    let mut by_span: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for BlindSpot { key, first, last, why } in spots {
        by_span.entry((first, last, why)).or_default().push(if key == "*" { "all that a run shows" } else { key });
    }
    let line = |((first, last, why), keys): ((_, _, _), Vec<_>)| {
        let span = if first == last { format!("In {first}") } else { format!("From {first} to {last}") };
        format!("{span}, {}: {why}", words::short_list(&keys, 2)).into()
    };
    by_span.into_iter().map(line).collect()
}

/// The changes of some facts over all releases.
pub fn log(changes: &[Change], document: &mut Document) {
    let mut by_key: BTreeMap<&str, Vec<Vec<Line>>> = BTreeMap::new();
    for change in changes {
        by_key.entry(&change.key).or_default().push(log_row(change).into());
    }
    for (key, rows) in by_key {
        document.heading(key);
        document.table(&["Release", "Date", "Notes", "Change"], rows);
    }
}

/// A change's release, date, verdict and step.
pub fn log_row(change: &Change) -> [Line; 4] {
    let (release, date) = (words::release(change).unwrap_or_default(), change.date.clone().unwrap_or_default());
    [release.into(), date.into(), words::verdict(&change.notes), words::step(change).into()]
}
