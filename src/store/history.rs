//! The snapshots of one track in order of release: the shipped ones, and any that the user adds.

use super::Shipped;
use super::added::Added;
use crate::facts::{Evidence, Fact, Product, Record, Snapshot, Track, Witness, key};
use semver::Version;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Range, RangeBounds};
use std::sync::{Arc, OnceLock};

#[derive(Clone)]
pub(super) enum Member {
    Shipped(&'static Shipped, usize),
    Added(Arc<Added>),
}

impl Member {
    fn version(&self) -> &Version {
        match self {
            Self::Shipped(shipped, index) => &shipped.releases[*index].version,
            Self::Added(added) => &added.header.version,
        }
    }

    fn published(&self) -> Option<&str> {
        match self {
            Self::Shipped(shipped, index) => shipped.releases[*index].published,
            Self::Added(added) => added.header.published.as_deref(),
        }
    }

    fn witnesses(&self) -> &BTreeMap<Witness, Record> {
        match self {
            Self::Shipped(shipped, index) => shipped.witnesses(*index),
            Self::Added(added) => &added.header.witnesses,
        }
    }

    fn fact(&self, key: &str) -> Option<&Fact> {
        match self {
            Self::Shipped(shipped, index) => shipped.timeline(key)?.fact(*index),
            Self::Added(added) => added.fact(key),
        }
    }

    /// Whether no release lies between `earlier` and this one.
    fn follows(&self, earlier: &Version) -> bool {
        let previous = match self {
            Self::Shipped(shipped, index) => &shipped.releases[*index].previous,
            Self::Added(added) => &added.header.previous,
        };
        previous.as_ref() == Some(earlier)
            || *self.version() == Version::new(earlier.major, earlier.minor, earlier.patch.saturating_add(1))
    }
}

#[derive(Clone)]
pub struct History {
    pub(super) shipped: &'static Shipped,
    pub(super) entries: Vec<Member>,
    /// See [`History::spans`].
    pub(super) spans: OnceLock<Vec<Range<usize>>>,
}

impl History {
    /// With none of the shipped snapshots, but of their track.
    pub fn empty(shipped: &'static Shipped) -> Self {
        Self { shipped, entries: Vec::new(), spans: OnceLock::new() }
    }

    pub fn shipped(shipped: &'static Shipped) -> Self {
        let with_facts = (0..shipped.releases.len()).filter(|index| shipped.releases[*index].witnesses.is_some());
        Self { entries: with_facts.map(|index| Member::Shipped(shipped, index)).collect(), ..Self::empty(shipped) }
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
        Added::of(snapshot, self.track()).into_iter().for_each(|added| self.add(added));
    }

    /// The same for each of a folder's.
    pub fn put_all(&mut self, snapshots: &[Added]) {
        let track = self.track();
        snapshots.iter().filter_map(|added| added.part(track)).for_each(|added| self.add(added));
    }

    fn add(&mut self, added: Added) {
        self.spans.take();
        match self.position(&added.header.version) {
            Ok(at) => self.entries[at] = Member::Added(added.into()),
            Err(at) => self.entries.insert(at, Member::Added(added.into())),
        }
    }

    /// The facts of the added snapshots at these positions, and maybe of their neighbours.
    fn added_facts(&self, positions: Range<usize>) -> impl Iterator<Item = (&String, &Fact)> {
        let mut last_shared = None;
        let added = self.entries[positions].iter().filter_map(|entry| match entry {
            Member::Added(added) => Some(added),
            Member::Shipped(..) => None,
        });
        added.flat_map(move |added| {
            let is_new = last_shared.replace(&added.shared).is_none_or(|last| !Arc::ptr_eq(last, &added.shared));
            let own = added.own.iter().filter_map(|(key, fact)| Some((key, fact.as_ref()?)));
            is_new.then(|| added.shared.iter()).into_iter().flatten().chain(own)
        })
    }

    /// The indices among the shipped releases of those at these positions.
    fn shipped_indices(&self, positions: Range<usize>) -> Vec<usize> {
        let index = |entry: &Member| if let Member::Shipped(_, index) = entry { Some(*index) } else { None };
        self.entries[positions].iter().filter_map(index).collect()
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
        self.shipped.timelines.iter().any(|timeline| key::matches(pattern, timeline.key))
            || self.added_facts(self.positions(..)).any(|(key, _)| key::matches(pattern, key))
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
            Member::Added(added) => added.snapshot(),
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
        let positions = self.positions(range);
        let shipped = self.shipped_indices(positions.clone());
        let added = positions.len() - shipped.len();
        let mut keys: Vec<_> = self.added_facts(positions).map(|(key, _)| key.as_str()).collect();
        if let (Some(first), Some(last)) = (shipped.first(), shipped.last()) {
            let changing = self.shipped.timelines.iter().filter(|timeline| {
                times <= 2 * added || timeline.changes_by(*last) - timeline.changes_by(*first) >= times
            });
            keys.extend(changing.map(|timeline| timeline.key));
        }
        keys.into_iter().collect()
    }

    pub(super) fn positions(&self, range: impl RangeBounds<Version>) -> Range<usize> {
        let start =
            self.entries.partition_point(|entry| !(range.start_bound(), Bound::Unbounded).contains(entry.version()));
        let end = self.entries.partition_point(|entry| (Bound::Unbounded, range.end_bound()).contains(entry.version()));
        start..end.max(start)
    }

    /// The value of `key` on one release, if the history knows it; null for absent.
    pub fn value(&self, key: &str, version: &Version) -> Option<&serde_json::Value> {
        let entry = &self.entries[self.position(version).ok()?];
        Evidence::gather(key, entry.witnesses(), |key| entry.fact(key)).reading.known()
    }

    /// The variables, models and agents that some release before `version` has, by their `exists` keys.
    pub fn subjects_before(&self, version: &Version) -> BTreeSet<String> {
        let is_there = |fact: &Fact| fact.named || fact.value == Some(true.into());
        let added = self.added_facts(self.positions(..version));
        let added = added.filter(|(key, fact)| key::is_named_subject(key) && is_there(fact));
        let mut subjects: BTreeSet<_> = added.map(|(key, _)| key.as_str()).collect();
        if let Some(last) = self.shipped_indices(self.positions(..version)).pop() {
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
