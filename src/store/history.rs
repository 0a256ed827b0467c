//! The snapshots of one track in order of release: the shipped ones, and any that the user adds.

use super::Shipped;
use crate::facts::{Evidence, Fact, Product, Record, Snapshot, Track, Witness, key};
use semver::Version;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

#[derive(Clone)]
enum Member {
    Shipped(&'static Shipped, usize),
    Added(Arc<Snapshot>),
}

impl Member {
    fn version(&self) -> &Version {
        match self {
            Self::Shipped(shipped, index) => &shipped.releases[*index].version,
            Self::Added(snapshot) => &snapshot.version,
        }
    }

    fn published(&self) -> Option<&str> {
        match self {
            Self::Shipped(shipped, index) => shipped.releases[*index].published,
            Self::Added(snapshot) => snapshot.published.as_deref(),
        }
    }

    fn witnesses(&self) -> &BTreeMap<Witness, Record> {
        match self {
            Self::Shipped(shipped, index) => shipped.witnesses(*index),
            Self::Added(snapshot) => &snapshot.witnesses,
        }
    }

    /// Whether no release lies between `earlier` and this one.
    fn follows(&self, earlier: &Version) -> bool {
        let previous = match self {
            Self::Shipped(shipped, index) => &shipped.releases[*index].previous,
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
    shipped: &'static Shipped,
    entries: Vec<Member>,
}

impl History {
    /// With none of the shipped snapshots, but of their track.
    pub fn empty(shipped: &'static Shipped) -> Self {
        Self { shipped, entries: Vec::new() }
    }

    pub fn shipped(shipped: &'static Shipped) -> Self {
        let with_facts = (0..shipped.releases.len()).filter(|index| shipped.releases[*index].witnesses.is_some());
        Self { shipped, entries: with_facts.map(|index| Member::Shipped(shipped, index)).collect() }
    }

    pub fn product(&self) -> &'static Product {
        self.shipped.track.product
    }

    pub fn track(&self) -> Track {
        self.shipped.track
    }

    fn position(&self, version: &Version) -> Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.version().cmp(version))
    }

    pub fn has(&self, version: &Version) -> bool {
        self.position(version).is_ok()
    }

    /// Adds this track's part of a snapshot, if it has one, in place of any of the same version.
    pub fn put(&mut self, snapshot: Snapshot) {
        let Some(snapshot) = self.shipped.track.part_of(snapshot) else { return };
        match self.position(&snapshot.version) {
            // A folder is often a copy of what is built in, which takes far less memory.
            Ok(at) if matches!(self.entries[at], Member::Shipped(shipped, index) if shipped.snapshot(index) == snapshot) =>
                {}
            Ok(at) => self.entries[at] = Member::Added(Arc::new(snapshot)),
            Err(at) => self.entries.insert(at, Member::Added(Arc::new(snapshot))),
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
        self.entries.iter().map(Member::version)
    }

    pub fn version_at(&self, position: usize) -> &Version {
        self.entries[position].version()
    }

    pub(super) fn witnesses_at(&self, position: usize) -> &BTreeMap<Witness, Record> {
        self.entries[position].witnesses()
    }

    /// Whether no release lies between `earlier` and the one at `position`.
    pub(super) fn follows(&self, position: usize, earlier: &Version) -> bool {
        self.entries[position].follows(earlier)
    }

    /// Whether `pattern` selects a key of any release.
    pub fn has_key(&self, pattern: &str) -> bool {
        let is_added = |entry: &Member| matches!(entry, Member::Added(snapshot) if snapshot.facts.keys().any(|key| key::matches(pattern, key)));
        self.shipped.timelines.iter().any(|timeline| key::matches(pattern, timeline.key))
            || self.entries.iter().any(is_added)
    }

    pub fn published(&self, version: &Version) -> Option<&str> {
        self.entries[self.position(version).ok()?].published()
    }

    pub fn date(&self, version: &Version) -> Option<&str> {
        self.published(version)?.get(..10)
    }

    pub fn snapshot(&self, version: &Version) -> Option<Snapshot> {
        Some(match &self.entries[self.position(version).ok()?] {
            Member::Shipped(_, index) => self.shipped.snapshot(*index),
            Member::Added(snapshot) => Snapshot::clone(snapshot),
        })
    }

    /// The history's snapshot of the very package that `stored` was made from, if it was observed more fully.
    pub fn superseding(&self, stored: &Snapshot) -> Option<Snapshot> {
        let revision = |witnesses: &BTreeMap<Witness, Record>| witnesses.get(&Witness::Observed)?.revision;
        let own = &self.entries[self.position(&stored.version).ok()?];
        let is_older = revision(&stored.witnesses).is_some_and(|made_by| Some(made_by) < revision(own.witnesses()));
        let own = is_older.then(|| self.snapshot(&stored.version))??;
        (stored.package.is_some() && stored.package == own.package).then_some(own)
    }

    /// The history's snapshot in place of one that lacks a witness, if the two agree on all that both know.
    pub fn completing(&self, stored: Snapshot) -> Snapshot {
        if let Some(own) = self.superseding(&stored) {
            return own;
        }
        match self.snapshot(&stored.version) {
            Some(own)
                if own.witnesses.len() > stored.witnesses.len()
                    && crate::diff::diff(&stored, &own, &[]).changes.is_empty() =>
            {
                own
            }
            _ => stored,
        }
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
                Member::Shipped(_, index) => shipped.push(*index),
                Member::Added(snapshot) => {
                    added += 1;
                    keys.extend(snapshot.facts.keys().map(String::as_str));
                }
            }
        }
        if let (Some(first), Some(last)) = (shipped.first(), shipped.last()) {
            let changing = self.shipped.timelines.iter().filter(|timeline| {
                times <= 2 * added || timeline.changes_by(*last) - timeline.changes_by(*first) >= times
            });
            keys.extend(changing.map(|timeline| timeline.key));
        }
        keys
    }

    pub(super) fn positions(&self, range: impl RangeBounds<Version>) -> Range<usize> {
        let start =
            self.entries.partition_point(|entry| !(range.start_bound(), Bound::Unbounded).contains(entry.version()));
        let end = self.entries.partition_point(|entry| (Bound::Unbounded, range.end_bound()).contains(entry.version()));
        start..end.max(start)
    }

    pub fn stretches(&self, key: &str, range: impl RangeBounds<Version>) -> Vec<Stretch<'_>> {
        let timelines = [self.shipped.timeline(key), self.shipped.timeline(&key::existence(key))];
        let (mut stretches, mut last_state): (Vec<Stretch>, _) = (Vec::new(), None);
        for position in self.positions(range) {
            let (state, entry) = match &self.entries[position] {
                entry @ Member::Shipped(_, index) => {
                    let changes = timelines.map(|timeline| timeline.map(|timeline| timeline.changes_by(*index)));
                    (Some((self.shipped.releases[*index].witnesses, changes)), entry)
                }
                entry => (None, entry),
            };
            match stretches.last_mut() {
                Some(stretch) if state.is_some() && state == last_state => stretch.releases.end += 1,
                _ => {
                    let evidence = match entry {
                        Member::Shipped(_, index) => Evidence::gather(key, self.shipped.witnesses(*index), |wanted| {
                            timelines[usize::from(wanted != key)]?.fact(*index)
                        }),
                        Member::Added(snapshot) => snapshot.evidence(key),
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

    /// The variables, models and agents that some release before `version` has, by their `exists` keys.
    pub fn subjects_before(&self, version: &Version) -> BTreeSet<String> {
        let is_there = |fact: &Fact| fact.named || fact.value == Some(true.into());
        let (mut subjects, mut last_shipped) = (BTreeSet::new(), None);
        for entry in &self.entries[self.positions(..version)] {
            match entry {
                Member::Shipped(_, index) => last_shipped = Some(*index),
                Member::Added(snapshot) => subjects.extend(
                    snapshot
                        .facts
                        .iter()
                        .filter(|(key, fact)| key::is_named_subject(key) && is_there(fact))
                        .map(|(key, _)| key.as_str()),
                ),
            }
        }
        if let Some(last) = last_shipped {
            let timelines = self.shipped.timelines.iter().filter(|timeline| key::is_named_subject(timeline.key));
            subjects.extend(
                timelines.filter(|timeline| timeline.facts_by(last).any(is_there)).map(|timeline| timeline.key),
            );
        }
        subjects.into_iter().map(str::to_owned).collect()
    }

    /// The newest release before `version` whose source was read.
    pub fn source_before(&self, version: &Version) -> Option<Snapshot> {
        let has_source = |entry: &&Member| {
            entry.witnesses().get(&Witness::Declared).is_some_and(|record| !record.gaps.contains_key("*"))
        };
        self.snapshot(self.entries[self.positions(..version)].iter().rfind(has_source)?.version())
    }

    /// The release before `version`.
    pub fn before(&self, version: &Version) -> Option<&Version> {
        Some(self.version_at(self.position(version).unwrap_or_else(|at| at).checked_sub(1)?))
    }
}
