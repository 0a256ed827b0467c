//! Verdicts as they are stored beside snapshots: release, key, verdict and, if late, the later release.
//!
//! A line holds for every account that has a change of that key in that release. An account whose verdict
//! differs has a line of its own, with its name and a colon before the key.

use crate::facts::{Account, Change, Verdict};
use std::borrow::Cow;
use std::collections::hash_map::{Entry, HashMap};

pub const FILE: &str = "verdicts.tsv";

/// The lines of a file, sorted as text so that they can be searched without being parsed.
pub struct Verdicts<'t>(pub Cow<'t, str>);

impl Verdicts<'_> {
    pub fn get(&self, change: &Change, account: &Account) -> Option<Verdict> {
        self.find(change, &format!("{}:", account.name)).or_else(|| self.find(change, ""))
    }

    fn find(&self, change: &Change, prefix: &str) -> Option<Verdict> {
        let start = format!("{}\t{prefix}{}\t", change.first_seen.as_ref()?, change.key.escape_debug());
        let (mut low, mut high) = (0, self.0.len());
        while low < high {
            let middle = self.0.floor_char_boundary(low.midpoint(high));
            let line_start = self.0[..middle].rfind('\n').map_or(0, |at| at + 1);
            let line = self.0[line_start..].split('\n').next()?;
            match line.strip_prefix(&start).map(str::trim_end) {
                Some("announced") => return Some(Verdict::Announced),
                Some("silent") => return Some(Verdict::Silent),
                Some(other) => return other.strip_prefix("late\t")?.parse().ok().map(Verdict::Late),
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
            let (release, verdict) = match (&change.first_seen, &change.notes) {
                (None, _) | (_, Verdict::Unchecked) => continue,
                (Some(release), Verdict::Late(later)) => (release, format!("late\t{later}")),
                (Some(release), other) => (release, other.name().to_owned()),
            };
            let prefix = match shared.entry((release, &change.key)) {
                Entry::Occupied(first) if *first.get() == &change.notes => continue,
                Entry::Occupied(_) => format!("{}:", account.name),
                Entry::Vacant(line) => {
                    line.insert(&change.notes);
                    String::new()
                }
            };
            lines.push(format!("{release}\t{prefix}{}\t{verdict}\n", change.key.escape_debug()));
        }
        lines.sort();
        lines.concat()
    }
}
