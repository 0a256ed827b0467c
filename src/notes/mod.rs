//! The official release notes, and whether they mention a change.

mod rules;
mod terms;
mod verdicts;

pub use rules::Reader;
pub use verdicts::{FILE as VERDICTS_FILE, REVIEWS_FILE, Verdicts};

use crate::facts::{Change, Note, Verdict};
use semver::Version;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::{RangeBounds, RangeInclusive};

/// How many releases' notes after a change are searched for it.
const NEARBY: usize = 10;
/// And before it. A vendor may announce what a remote flag switches on, and make it the release's own default later.
const EARLIER: usize = 20;
/// How many on either side may tell of a feature in other words than its name.
const ADJACENT: usize = 2;

#[derive(Clone, Default)]
pub struct Finding {
    pub verdict: Verdict,
    pub note: Option<Note>,
}

impl Finding {
    pub fn put_on(self, change: &mut Change) {
        (change.notes, change.grounds.note, change.grounds.is_judged) = (self.verdict, self.note, true);
    }
}

#[derive(PartialEq)]
struct Entry {
    text: String,
    in_lower_case: String,
}

#[derive(Default)]
pub struct Notes {
    sections: BTreeMap<Version, Vec<Entry>>,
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
        let (mut section, mut sections) = (None, BTreeMap::<Version, Vec<Entry>>::new());
        for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
            match (heading(line), &section) {
                (Some(version), _) => {
                    sections.entry(version.clone()).or_default();
                    section = Some(version);
                }
                (None, Some(version)) => sections.entry(version.clone()).or_default().push(Entry {
                    text: line.trim_start_matches(['-', '*', ' ']).into(),
                    in_lower_case: line.to_lowercase(),
                }),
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

    fn entries(&self, releases: impl RangeBounds<Version>) -> impl Iterator<Item = (Note, &Entry)> {
        self.sections.range(releases).flat_map(|(release, entries)| {
            (1..).zip(entries).map(|(entry, own)| (Note { release: release.clone(), entry }, own))
        })
    }

    /// `before` is the last release known to have the old value. Nothing if the notes do not cover the change.
    pub fn judge(&self, change: &Change, before: &Version, reader: Reader) -> Option<Finding> {
        let release = change.first_seen.as_ref().filter(|release| *release > before)?;
        let rule = rules::Rule::for_change(change, reader);
        let first = |releases: (Bound<&Version>, Bound<&Version>), fits: &dyn Fn(&str) -> bool| {
            self.entries(releases).find(|(_, entry)| fits(&entry.in_lower_case)).map(|(note, _)| note)
        };
        let own = (Excluded(before), Included(release));
        let up_to = |last, count| {
            let first = self.sections.range::<Version, _>((Unbounded, Included(last))).rev().take(count).last();
            (first.map_or(Excluded(last), |(first, _)| Included(first)), Included(last))
        };
        let later = |count| self.sections.range((Excluded(release), Unbounded)).take(count).last();
        let later = |count| (Excluded(release), Included(later(count).map_or(release, |(last, _)| last)));
        let (tells, touches) = (|entry: &str| rule.is_told_by(entry), |entry: &str| rule.is_touched_by(entry));
        // Where a gap hides many releases, their notes hold something on any topic.
        let is_gap_long = !rule.is_distinctive && self.sections.range(own).nth(NEARBY).is_some();
        // Notes sometimes run a little ahead of the code, or behind it.
        let ahead = up_to(before, if rule.is_distinctive { 2 } else { 0 });
        let told = first(if is_gap_long { (Included(release), Included(release)) } else { own }, &tells);
        if let Some(note) = told.or_else(|| first(ahead, &tells)) {
            return Some(Finding { verdict: Verdict::Announced, note: Some(note) });
        }
        if !self.spans.iter().any(|span| span.contains(release)) {
            return None;
        }
        if first(own, &touches).is_some() {
            return Some(Finding::default());
        }
        let late = first(later(if rule.is_named_anywhere { usize::MAX } else { NEARBY }), &tells);
        if let Some(note) = late.filter(|_| rule.is_distinctive) {
            return Some(Finding { verdict: Verdict::Late(note.release.clone()), note: Some(note) });
        }
        let is_touched_nearby =
            || [up_to(before, ADJACENT), later(ADJACENT)].into_iter().any(|near| first(near, &touches).is_some());
        let is_in_doubt = first(later(NEARBY), &|entry| rule.may_be_told_late_by(entry)).is_some()
            || !change.to.is_null() && first(up_to(before, EARLIER), &tells).is_some()
            || rule.is_told_in_plain_words && is_touched_nearby();
        Some(if is_in_doubt { Finding::default() } else { Finding { verdict: Verdict::Silent, note: None } })
    }

    /// The entry that mentions a change or, if none does, the one of its release that comes nearest.
    pub fn quote(&self, change: &Change, reader: Reader) -> Option<(Note, String)> {
        if let Some(note) = &change.grounds.note {
            return Some((
                note.clone(),
                self.sections.get(&note.release)?.get(note.entry.checked_sub(1)?)?.text.clone(),
            ));
        }
        let (release, rule) = (change.first_seen.as_ref()?, rules::Rule::for_change(change, reader));
        let scored =
            self.entries(release..=release).map(|(note, entry)| (rule.nearness(&entry.in_lower_case), note, entry));
        let (_, note, entry) = scored.filter(|(score, ..)| *score > 0).min_by_key(|(score, ..)| Reverse(*score))?;
        Some((note, entry.text.clone()))
    }
}
