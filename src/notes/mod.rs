//! The official release notes, and whether they mention a change.

mod rules;
mod verdicts;

pub use verdicts::{FILE as VERDICTS_FILE, Verdicts};

use crate::facts::{Change, Verdict};
use semver::Version;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::RangeInclusive;

pub const OFFICIAL_ADDRESS: &str =
    "https://raw.githubusercontent.com/anthropics/claude-code/refs/heads/main/CHANGELOG.md";
/// How many releases' notes after a change are searched for it.
const NEARBY: usize = 5;

#[derive(Default)]
pub struct Notes {
    /// Each release's entries, in lower case.
    sections: BTreeMap<Version, Vec<String>>,
    /// What each document spans. A release in a span that has no section had no notes.
    spans: Vec<RangeInclusive<Version>>,
}

fn heading(line: &str) -> Option<Version> {
    let title = line.trim().strip_prefix('#')?.trim_start_matches(['#', ' ', '[', 'v']);
    title.split([' ', ']']).next()?.parse().ok()
}

/// The notes at the start of `text`, less the unrelated strings that follow them in a compiled release.
pub fn leading_notes(text: &str) -> String {
    let is_notes = |line: &&str| line.is_empty() || line.starts_with("- ") || heading(line).is_some();
    text.lines().take_while(is_notes).map(|line| format!("{}\n", &line[..line.floor_char_boundary(2_000)])).collect()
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
    pub fn verdict(&self, change: &Change, before: &Version) -> Verdict {
        let Some(release) = change.first_seen.as_ref().filter(|release| *release > before) else {
            return Verdict::Unchecked;
        };
        let rule = rules::Rule::for_change(change);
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

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn verdict(key: &str, to: Value, release: u64) -> Verdict {
        let mut notes = Notes::default();
        notes.add("# Log\r\n## 9.0.5\r\n- New `CLAUDE_OWL` switch\r\n\r\n## 9.0.3\r\n- Scout agent gets a cheaper model\r\n## 9.0.1\r\n- Misc\r\n");
        let change = Change { key: key.into(), to, first_seen: Some(Version::new(9, 0, release)), ..Change::default() };
        notes.verdict(&change, &Version::new(9, 0, release - 1))
    }

    #[test]
    fn each_verdict_has_its_case() {
        assert_eq!(verdict("agent.Scout.model", json!("haiku"), 3), Verdict::Announced);
        assert_eq!(verdict("env.CLAUDE_OWL.exists", json!(true), 2), Verdict::Late(Version::new(9, 0, 5)));
        assert_eq!(verdict("env.CLAUDE_OW.exists", json!(true), 5), Verdict::Silent);
        assert_eq!(verdict("limit.spawn_depth", json!(2), 4), Verdict::Silent);
        assert_eq!(verdict("limit.spawn_depth", json!(2), 6), Verdict::Unchecked);
    }
}
