//! Verdicts as they are stored beside snapshots: release, key, verdict and, if late, the later release.

use crate::facts::{Change, Verdict};
use std::borrow::Cow;

pub const FILE: &str = "verdicts.tsv";

/// The lines of a file, sorted as text so that they can be searched without being parsed.
pub struct Verdicts<'t>(pub Cow<'t, str>);

impl Verdicts<'_> {
    pub fn get(&self, change: &Change) -> Option<Verdict> {
        let start = format!("{}\t{}\t", change.first_seen.as_ref()?, change.key.escape_debug());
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

    pub fn render(changes: &[Change]) -> String {
        let line = |change: &Change| {
            let verdict = match &change.notes {
                Verdict::Unchecked => return None,
                Verdict::Late(release) => format!("late\t{release}"),
                other => other.name().to_owned(),
            };
            Some(format!("{}\t{}\t{verdict}\n", change.first_seen.as_ref()?, change.key.escape_debug()))
        };
        let mut lines: Vec<_> = changes.iter().filter_map(line).collect();
        lines.sort();
        lines.concat()
    }
}
