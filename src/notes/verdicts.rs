//! Verdicts as they are stored beside snapshots: release, key, verdict, and the release and number of the
//! entry that mentions the change.
//!
//! A line holds for every account that has a change of that key in that release. An account whose verdict
//! differs has a line of its own, with its name and a colon before the key.

use super::Finding;
use crate::facts::{Account, Change, Note, Verdict};
use rustc_hash::FxHashMap;
use semver::Version;
use std::borrow::Cow;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::OnceLock;

/// What the rules found, which is generated, and what was labelled by reading the notes.
pub const FILE: &str = "verdicts.tsv";
pub const REVIEWS_FILE: &str = "reviews.tsv";

/// The lines of a file by their release. Only those of a release that is asked for are parsed.
pub struct Verdicts<'t>(FxHashMap<Version, (Vec<&'t str>, OnceLock<ByKey<'t>>)>);

/// What follows each key.
type ByKey<'t> = FxHashMap<&'t str, &'t str>;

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
        let lines: Vec<_> = text.lines().filter_map(|line| line.split_once('\t')).collect();
        let mut releases = FxHashMap::<_, (Vec<_>, _)>::default();
        for run in lines.chunk_by(|one, next| one.0 == next.0) {
            if let Ok(release) = run[0].0.parse() {
                releases.entry(release).or_default().0.extend(run.iter().map(|(_, rest)| rest));
            }
        }
        Self(releases)
    }

    pub fn get(&self, change: &Change, account: &Account) -> Option<Finding> {
        let (lines, by_key) = self.0.get(change.first_seen.as_ref()?)?;
        let by_key = by_key.get_or_init(|| lines.iter().filter_map(|line| line.split_once('\t')).collect());
        let key = written(&change.key);
        parse(by_key.get([account.name, ":", &key].concat().as_str()).or_else(|| by_key.get(&*key))?)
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
fn written(key: &str) -> Cow<'_, str> {
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-'));
    if is_plain { key.into() } else { key.escape_debug().to_string().into() }
}
