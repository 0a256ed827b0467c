//! Verdicts as they are stored beside snapshots: release, key, verdict, and the release and number of the
//! entry that mentions the change.
//!
//! A line holds for every account that has a change of that key in that release. An account whose verdict
//! differs has a line of its own, with its name and a colon before the key.

use super::Finding;
use crate::facts::{Account, Change, Note, Verdict};
use rustc_hash::FxHashMap;
use semver::Version;
use std::collections::hash_map::{Entry, HashMap};

/// What the rules found, which is generated, and what was labelled by reading the notes.
pub const FILE: &str = "verdicts.tsv";
pub const REVIEWS_FILE: &str = "reviews.tsv";

/// The lines of a file: what follows each release and key, which is parsed only if it is asked for.
pub struct Verdicts<'t>(FxHashMap<&'t str, &'t str>);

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

impl<'t> Verdicts<'t> {
    pub fn of(text: &'t str) -> Self {
        let line = |line: &'t str| {
            let end = memchr::memchr_iter(b'\t', line.as_bytes()).nth(1)?;
            Some((&line[..end], &line[end + 1..]))
        };
        Self(text.lines().filter_map(line).collect())
    }

    pub fn get(&self, change: &Change, account: &Account) -> Option<Finding> {
        let (release, key) = (change.first_seen.as_ref()?.to_string(), written(&change.key));
        let find = |name: &[&str]| self.0.get(name.concat().as_str());
        parse(find(&[&release, "\t", account.name, ":", &key]).or_else(|| find(&[&release, "\t", &key]))?)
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
            lines.push(format!("{release}\t{prefix}{}\t{verdict}\n", written(&change.key)));
        }
        lines.sort();
        lines.concat()
    }
}

/// A key with no tab or line break in it.
fn written(key: &str) -> String {
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain { key.into() } else { key.escape_debug().to_string() }
}
