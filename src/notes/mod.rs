//! The official release notes, and whether they mention a change.

mod rules;
mod terms;
mod verdicts;

pub use verdicts::{FILE as VERDICTS_FILE, Verdicts};

use crate::facts::{Change, Product, Verdict};
use semver::Version;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeInclusive;

/// How many releases' notes after a change are searched for it.
const NEARBY: usize = 5;

#[derive(Default)]
pub struct Notes {
    /// Each release's entries, in lower case.
    sections: BTreeMap<Version, Vec<String>>,
    /// What each document spans. A release in a span that has no section had no notes.
    spans: Vec<RangeInclusive<Version>>,
}

/// The release that a line opens the section of.
pub fn heading(line: &str) -> Option<Version> {
    let title = line.trim().strip_prefix('#')?.trim_start_matches(['#', ' ', '[', 'v']);
    title.split([' ', ']']).next()?.parse().ok()
}

impl Notes {
    /// Adds a changelog with `## version` headings. Returns whether it had any.
    pub fn add(&mut self, text: &str) -> bool {
        let (mut section, mut sections) = (None, BTreeMap::<Version, Vec<String>>::new());
        for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
            match (heading(line), &section) {
                (Some(version), _) => {
                    sections.entry(version.clone()).or_default();
                    section = Some(version);
                }
                (None, Some(version)) => sections.entry(version.clone()).or_default().push(line.to_lowercase()),
                (None, None) => {}
            }
        }
        let span = sections.keys().next().cloned().zip(sections.keys().next_back().cloned());
        for (version, entries) in sections {
            let known = self.sections.entry(version).or_default();
            let new: Vec<_> = entries.into_iter().filter(|entry| !known.contains(entry)).collect();
            known.extend(new);
        }
        span.map(|(first, last)| self.spans.push(first..=last)).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// `before` is the last release known to have the old value.
    pub fn verdict(&self, change: &Change, before: &Version, product: &Product) -> Verdict {
        let Some(release) = change.first_seen.as_ref().filter(|release| *release > before) else {
            return Verdict::Unchecked;
        };
        let rule = rules::Rule::for_change(change, product);
        let mut own = self.sections.range((Excluded(before), Included(release))).flat_map(|(_, entries)| entries);
        // Under another release, only an entry that presents something as new can be about this change.
        let tells = |entries: &Vec<String>| {
            entries.iter().any(|entry| rule.matches(entry) && (rule.is_distinctive || !rules::is_fix(entry)))
        };
        // Notes sometimes run a little ahead of the code.
        let mut earlier = self.sections.range(..=before).rev().take(if rule.is_distinctive { 2 } else { 0 });
        if own.any(|entry| rule.matches(entry)) || earlier.any(|(_, entries)| tells(entries)) {
            return Verdict::Announced;
        }
        if !self.spans.iter().any(|span| span.contains(release)) {
            return Verdict::Unchecked;
        }
        let mut later = self.sections.range((Excluded(release), Unbounded)).take(if rule.is_distinctive {
            usize::MAX
        } else {
            NEARBY
        });
        later.find(|(_, entries)| tells(entries)).map_or(Verdict::Silent, |(version, _)| Verdict::Late(version.clone()))
    }
}
