//! Verdicts as they are stored beside snapshots: release, key, verdict, and the release and number of the
//! entry that mentions the change.
//!
//! A line holds for every account that has a change of that key in that release. An account whose verdict
//! differs has a line of its own, with its name and a colon before the key.

use super::Finding;
use crate::facts::{Account, Change, Note, Verdict};
use semver::Version;
use std::borrow::Cow;
use std::collections::hash_map::{Entry, HashMap};

/// What the rules found, which is generated, and what was labelled by reading the notes.
pub const FILE: &str = "verdicts.tsv";
pub const REVIEWS_FILE: &str = "reviews.tsv";

/// The lines of a file, sorted as text so that they can be searched without being parsed.
pub struct Verdicts<'t>(pub Cow<'t, str>);

/// The fields after the key. Earlier files have no entry, and a release only if it is late.
fn parse(fields: &str) -> Option<Finding> {
    let mut fields = fields.trim_end().split('\t');
    let (name, release) = (fields.next()?, fields.next().and_then(|release| release.parse::<Version>().ok()));
    let verdict = match name {
        "announced" => Verdict::Announced,
        "silent" => Verdict::Silent,
        "unchecked" => Verdict::Unchecked,
        "late" => Verdict::Late(release.clone()?),
        _ => return None,
    };
    let entry = fields.next().and_then(|entry| entry.parse().ok());
    Some(Finding { verdict, note: release.zip(entry).map(|(release, entry)| Note { release, entry }) })
}

impl Verdicts<'_> {
    pub fn get(&self, change: &Change, account: &Account) -> Option<Finding> {
        self.find(change, &format!("{}:", account.name)).or_else(|| self.find(change, ""))
    }

    fn find(&self, change: &Change, prefix: &str) -> Option<Finding> {
        let start = format!("{}\t{prefix}{}\t", change.first_seen.as_ref()?, change.key.escape_debug());
        let (mut low, mut high) = (0, self.0.len());
        while low < high {
            let middle = self.0.floor_char_boundary(low.midpoint(high));
            let line_start = self.0[..middle].rfind('\n').map_or(0, |at| at + 1);
            let line = self.0[line_start..].split('\n').next()?;
            match line.strip_prefix(&start) {
                Some(fields) => return parse(fields),
                None if line < start.as_str() => low = line_start + line.len() + 1,
                None => high = line_start,
            }
        }
        None
    }

    /// Each account with its changes. The first to have a change gives its shared line.
    pub fn render(logs: &[(&Account, Vec<Change>)]) -> String {
        let (mut shared, mut lines) = (HashMap::new(), Vec::new());
        for (account, change) in logs.iter().flat_map(|(account, log)| log.iter().map(move |change| (account, change)))
        {
            let Some(release) = change.first_seen.as_ref().filter(|_| change.grounds.is_judged) else { continue };
            let verdict = match (&change.notes, &change.grounds.note) {
                (own, Some(Note { release, entry })) => format!("{}\t{release}\t{entry}", own.name()),
                (Verdict::Late(later), None) => format!("late\t{later}"),
                (own, None) => own.name().to_owned(),
            };
            let prefix = match shared.entry((release, &change.key)) {
                Entry::Occupied(first) if *first.get() == verdict => continue,
                Entry::Occupied(_) => format!("{}:", account.name),
                Entry::Vacant(line) => {
                    line.insert(verdict.clone());
                    String::new()
                }
            };
            lines.push(format!("{release}\t{prefix}{}\t{verdict}\n", change.key.escape_debug()));
        }
        lines.sort();
        lines.concat()
    }
}
