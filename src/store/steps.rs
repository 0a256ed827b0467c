//! How facts moved from release to release, and where that cannot be seen.

use super::{History, Stretch};
use crate::diff::{Comparison, compare};
use crate::facts::{BlindSpot, Change, Reading, Witness, key};
use crate::parallel::map_many;
use semver::Version;
use std::collections::BTreeMap;
use std::ops::{Range, RangeBounds};

impl History {
    /// Those of `keys` that the newest release leaves unknown, by the last release that knew them.
    pub fn unknown_at_the_end<'k>(&self, keys: &[&'k str]) -> BTreeMap<Option<&Version>, Vec<&'k str>> {
        let mut unknown = BTreeMap::<_, Vec<_>>::new();
        let Some(newest) = self.versions().next_back() else { return unknown };
        for key in keys.iter().filter(|key| self.value(key, newest).is_none()) {
            let last_known =
                self.stretches(key, ..).into_iter().rfind(|stretch| stretch.evidence.reading.known().is_some());
            unknown.entry(last_known.map(|stretch| self.version_at(stretch.releases.end - 1))).or_default().push(*key);
        }
        unknown
    }

    /// Each change of `key` between releases of `range`, oldest first.
    pub fn changes(&self, key: &str, range: impl RangeBounds<Version>) -> Vec<Change> {
        let (stretches, mut changes) = (self.stretches(key, range), Vec::new());
        // No search goes back past a change, which would find it again.
        let mut since = 0;
        for index in 1..stretches.len() {
            if let Some(change) = self.change_into(key, &stretches[since..=index]) {
                changes.push(change);
                since = index;
            }
        }
        changes
    }

    /// How the last of `stretches` differs from the nearest one before it that it can be compared with.
    fn change_into(&self, key: &str, stretches: &[Stretch]) -> Option<Change> {
        let (new, earlier) = stretches.split_last()?;
        new.evidence.reading.known()?;
        let (mut first, mut needs_run) = (new.releases.start, false);
        for old in earlier.iter().rev() {
            let is_known = old.evidence.reading.known().is_some();
            if needs_run && old.evidence.observed.is_none() {
                continue;
            }
            match compare(key, &old.evidence, &new.evidence) {
                Comparison::NotCompared(_) => {}
                // A name that was there before anything more was known of it came then.
                Comparison::Same if !is_known => first = old.releases.start,
                // The source can stay the same while a run shows a change.
                Comparison::Same if new.evidence.observed.is_some() && old.evidence.observed.is_none() => {
                    needs_run = true
                }
                Comparison::Same => return None,
                Comparison::Changed(from, to) => {
                    let (before, release) = (self.version_at(old.releases.end - 1), self.version_at(first));
                    return Some(Change {
                        first_seen: Some(release.clone()),
                        after: (!self.follows(first, before)).then(|| before.clone()),
                        date: self.date(release).map(str::to_owned),
                        ..crate::diff::change(key, from, to, &new.evidence)
                    });
                }
            }
        }
        None
    }

    /// The changes of all keys that `patterns` select, in order of release.
    pub fn log(&self, patterns: &[String]) -> Vec<Change> {
        let keys: Vec<_> = self.keys().into_iter().filter(|key| key::selected(patterns, key)).collect();
        let mut changes: Vec<_> = map_many(&keys, |key| self.changes(key, ..)).into_iter().flatten().collect();
        changes.sort_by(|a, b| a.first_seen.cmp(&b.first_seen));
        changes
    }

    /// Where `key` is unknown or cannot be compared with the release before, up to the last release that knows it.
    pub fn blind_spots(&self, key: &str) -> Vec<BlindSpot> {
        let mut stretches = self.stretches(key, ..);
        stretches
            .truncate(stretches.iter().rposition(|own| own.evidence.reading.known().is_some()).map_or(0, |at| at + 1));
        let mut spots = Vec::new();
        for (index, Stretch { releases, evidence }) in stretches.iter().enumerate() {
            let before = stretches[..index].last().filter(|before| before.evidence.reading.known().is_some());
            match (evidence.reading, before.map(|before| compare(key, &before.evidence, evidence))) {
                (Reading::Unknown(why), _) => self.add_spot(key, releases.clone(), why, &mut spots),
                (_, Some(Comparison::NotCompared(why))) => {
                    self.add_spot(key, releases.start..releases.start + 1, &why, &mut spots)
                }
                _ => {}
            }
        }
        spots
    }

    /// The releases of `range` that could not be run, or not in full.
    pub fn unobserved(&self, range: impl RangeBounds<Version>) -> Vec<BlindSpot> {
        let mut spots = Vec::new();
        for position in self.positions(range) {
            let Some(record) = self.witnesses_at(position).get(&Witness::Observed) else { continue };
            let failure = record.gaps.first_key_value().filter(|_| record.failed);
            if let Some((pattern, why)) = record.gaps.get_key_value("*").or(failure) {
                self.add_spot(pattern, position..position + 1, why, &mut spots);
            }
        }
        spots
    }

    /// Lengthens the last spot if this one goes on from it.
    fn add_spot(&self, key: &str, releases: Range<usize>, why: &str, spots: &mut Vec<BlindSpot>) {
        let (first, last) = (self.version_at(releases.start), self.version_at(releases.end - 1).clone());
        match spots.last_mut() {
            Some(spot) if spot.why == why && self.before(first) == Some(&spot.last) => spot.last = last,
            _ => spots.push(BlindSpot { key: key.into(), first: first.clone(), last, why: why.into() }),
        }
    }
}
