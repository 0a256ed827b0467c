//! Snapshots in order of release: the shipped ones, and any that the user adds.

use super::shipped::SHIPPED;
use crate::diff::{Comparison, compare};
use crate::facts::{Change, Evidence, Fact, Snapshot, key};
use semver::Version;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

#[derive(Clone)]
enum Entry {
    Shipped(usize),
    Added(Arc<Snapshot>),
}

impl Entry {
    fn version(&self) -> &Version {
        match self {
            Self::Shipped(index) => &SHIPPED.releases[*index].version,
            Self::Added(snapshot) => &snapshot.version,
        }
    }

    fn published(&self) -> Option<&str> {
        match self {
            Self::Shipped(index) => SHIPPED.releases[*index].published,
            Self::Added(snapshot) => snapshot.published.as_deref(),
        }
    }

    /// Whether no release lies between `earlier` and this one.
    fn follows(&self, earlier: &Version) -> bool {
        let previous = match self {
            Self::Shipped(index) => &SHIPPED.releases[*index].previous,
            Self::Added(snapshot) => &snapshot.previous,
        };
        previous.as_ref() == Some(earlier)
            || *self.version() == Version::new(earlier.major, earlier.minor, earlier.patch.saturating_add(1))
    }
}

/// A run of releases that all have the same evidence on a key.
pub struct Stretch<'h> {
    /// Positions in the history.
    pub releases: Range<usize>,
    pub evidence: Evidence<'h>,
}

#[derive(Clone)]
pub struct History {
    entries: Vec<Entry>,
}

impl History {
    pub fn empty() -> Self {
        Self { entries: Vec::new() }
    }

    pub fn shipped() -> Self {
        Self { entries: (0..SHIPPED.releases.len()).map(Entry::Shipped).collect() }
    }

    fn position(&self, version: &Version) -> Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.version().cmp(version))
    }

    pub fn has(&self, version: &Version) -> bool {
        self.position(version).is_ok()
    }

    /// Adds a snapshot, in place of any of the same version.
    pub fn put(&mut self, snapshot: Snapshot) {
        match self.position(&snapshot.version) {
            Ok(at) => self.entries[at] = Entry::Added(Arc::new(snapshot)),
            Err(at) => self.entries.insert(at, Entry::Added(Arc::new(snapshot))),
        }
    }

    /// This history with those of `snapshots` whose versions it lacks.
    pub fn including(&self, snapshots: &[&Snapshot]) -> Self {
        let mut history = self.clone();
        snapshots
            .iter()
            .filter(|snapshot| !self.has(&snapshot.version))
            .for_each(|snapshot| history.put((*snapshot).clone()));
        history
    }

    pub fn versions(&self) -> impl DoubleEndedIterator<Item = &Version> + ExactSizeIterator {
        self.entries.iter().map(Entry::version)
    }

    pub fn version_at(&self, position: usize) -> &Version {
        self.entries[position].version()
    }

    pub fn published(&self, version: &Version) -> Option<&str> {
        self.entries[self.position(version).ok()?].published()
    }

    pub fn date(&self, version: &Version) -> Option<&str> {
        self.published(version)?.get(..10)
    }

    pub fn snapshot(&self, version: &Version) -> Option<Snapshot> {
        Some(match &self.entries[self.position(version).ok()?] {
            Entry::Shipped(index) => SHIPPED.snapshot(*index),
            Entry::Added(snapshot) => Snapshot::clone(snapshot),
        })
    }

    /// Every key that any release has.
    pub fn keys(&self) -> BTreeSet<&str> {
        self.keys_that_may_change(.., 0)
    }

    /// Keys that can have changed at least `times` within `range`; a superset that is cheap to find.
    pub fn keys_that_may_change(&self, range: impl RangeBounds<Version>, times: usize) -> BTreeSet<&str> {
        let (mut keys, mut shipped, mut added) = (BTreeSet::new(), Vec::new(), 0);
        for entry in &self.entries[self.positions(range)] {
            match entry {
                Entry::Shipped(index) => shipped.push(*index),
                Entry::Added(snapshot) => {
                    added += 1;
                    keys.extend(snapshot.facts.keys().map(String::as_str));
                }
            }
        }
        if let (Some(first), Some(last)) = (shipped.first(), shipped.last()) {
            let changing = SHIPPED.timelines.iter().filter(|timeline| {
                times <= 2 * added || timeline.changes_by(*last) - timeline.changes_by(*first) >= times
            });
            keys.extend(changing.map(|timeline| timeline.key));
        }
        keys
    }

    fn positions(&self, range: impl RangeBounds<Version>) -> Range<usize> {
        let start =
            self.entries.partition_point(|entry| !(range.start_bound(), Bound::Unbounded).contains(entry.version()));
        let end = self.entries.partition_point(|entry| (Bound::Unbounded, range.end_bound()).contains(entry.version()));
        start..end.max(start)
    }

    pub fn stretches(&self, key: &str, range: impl RangeBounds<Version>) -> Vec<Stretch<'_>> {
        let timelines = [SHIPPED.timeline(key), SHIPPED.timeline(&key::existence(key))];
        let (mut stretches, mut last_state): (Vec<Stretch>, _) = (Vec::new(), None);
        for position in self.positions(range) {
            let (state, entry) = match &self.entries[position] {
                entry @ Entry::Shipped(index) => {
                    let changes = timelines.map(|timeline| timeline.map(|timeline| timeline.changes_by(*index)));
                    (Some((SHIPPED.releases[*index].witnesses, changes)), entry)
                }
                entry => (None, entry),
            };
            match stretches.last_mut() {
                Some(stretch) if state.is_some() && state == last_state => stretch.releases.end += 1,
                _ => {
                    let evidence = match entry {
                        Entry::Shipped(index) => Evidence::gather(key, SHIPPED.witnesses(*index), |wanted| {
                            timelines[usize::from(wanted != key)]?.fact(*index)
                        }),
                        Entry::Added(snapshot) => snapshot.evidence(key),
                    };
                    stretches.push(Stretch { releases: position..position + 1, evidence });
                }
            }
            last_state = state;
        }
        stretches
    }

    /// The value of `key` on one release, if the history knows it; null for absent.
    pub fn value(&self, key: &str, version: &Version) -> Option<&serde_json::Value> {
        self.stretches(key, version..=version).first()?.evidence.reading.known()
    }

    /// Each change of `key` between releases of `range`, oldest first.
    pub fn changes(&self, key: &str, range: impl RangeBounds<Version>) -> Vec<Change> {
        let mut known = self.stretches(key, range);
        known.retain(|stretch| stretch.evidence.reading.known().is_some());
        let change = |pair: &[Stretch]| {
            let Comparison::Changed(from, to) = compare(key, &pair[0].evidence, &pair[1].evidence) else { return None };
            let (before, first) = (self.version_at(pair[0].releases.end - 1), &self.entries[pair[1].releases.start]);
            Some(Change {
                first_seen: Some(first.version().clone()),
                after: (!first.follows(before)).then(|| before.clone()),
                date: self.date(first.version()).map(str::to_owned),
                ..crate::diff::change(key, from, to, &pair[1].evidence)
            })
        };
        known.windows(2).filter_map(change).collect()
    }

    /// The changes of all keys that `patterns` select, in order of release.
    pub fn log(&self, patterns: &[String]) -> Vec<Change> {
        let keys = self.keys().into_iter().filter(|key| key::selected(patterns, key));
        let mut changes: Vec<_> = keys.flat_map(|key| self.changes(key, ..)).collect();
        changes.sort_by(|a, b| a.first_seen.cmp(&b.first_seen));
        changes
    }

    /// What to tell the user if `pattern` selects no key of any release.
    pub fn misspelling(&self, pattern: &str) -> Option<String> {
        let is_added = |entry: &Entry| matches!(entry, Entry::Added(snapshot) if snapshot.facts.keys().any(|key| key::matches(pattern, key)));
        if SHIPPED.timelines.iter().any(|timeline| key::matches(pattern, timeline.key))
            || self.entries.iter().any(is_added)
        {
            return None;
        }
        let (keys, widened) = (self.keys(), format!("{pattern}.*"));
        let close = match keys.iter().any(|key| key::matches(&widened, key)) {
            true => vec![widened.as_str()],
            false => key::suggestions(pattern, keys.into_iter()),
        };
        let advice = if close.is_empty() {
            "`agentdiff show latest '*'` lists the keys".into()
        } else {
            format!("did you mean {}?", close.join(" or "))
        };
        Some(format!("no release has a fact `{pattern}`; {advice}"))
    }

    /// The facts of `snapshot` that `patterns` select. Where one selects none, each key that other
    /// releases have for it is stated as absent or unknown.
    pub fn selection(&self, snapshot: &Snapshot, patterns: &[String]) -> BTreeMap<String, Fact> {
        let selected = snapshot.facts.iter().filter(|(key, _)| key::selected(patterns, key));
        let mut facts: BTreeMap<_, _> = selected.map(|(key, fact)| (key.clone(), fact.clone())).collect();
        for pattern in patterns.iter().filter(|pattern| !snapshot.facts.keys().any(|key| key::matches(pattern, key))) {
            let keys = self.keys().into_iter().filter(|key| key::matches(pattern, key));
            facts.extend(keys.map(|key| (key.to_owned(), snapshot.evidence(key).to_fact())));
        }
        facts
    }

    /// The release before `version`.
    pub fn before(&self, version: &Version) -> Option<&Version> {
        self.versions().rfind(|other| *other < version)
    }
}
