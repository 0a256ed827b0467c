//! How facts moved from release to release, and where that cannot be seen.

use super::History;
use super::stretches::Piece;
use crate::diff::{Comparison, compare};
use crate::facts::{BlindSpot, Change, Evidence, Fact, Reading, Witness, key};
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
            let last_known = self.pieces(key, ..).into_iter().rfind(|piece| self.is_known(key, piece));
            unknown.entry(last_known.map(|piece| self.version_at(piece.releases.end - 1))).or_default().push(*key);
        }
        unknown
    }

    fn is_known(&self, key: &str, piece: &Piece) -> bool {
        self.evidence(key, piece).reading.known().is_some()
    }

    /// Each change of `key` between releases of `range`, oldest first.
    pub fn changes(&self, key: &str, range: impl RangeBounds<Version>) -> Vec<Change> {
        let (pieces, mut changes) = (self.pieces(key, range), Vec::new());
        // No search goes back past a change, which would find it again.
        let (mut since, mut last_present) = (0, None);
        for (index, piece) in pieces.iter().enumerate() {
            if piece.fact.is_some_and(Fact::is_present) {
                last_present = Some(index);
            }
            // What is absent or unknown on both sides has not changed.
            let may_differ = index > 0 && last_present >= Some(since) && !piece.shares_fact_with(&pieces[index - 1]);
            if may_differ && let Some(change) = self.change_into(key, &pieces[since..=index]) {
                changes.push(change);
                since = index;
            }
        }
        changes
    }

    /// How the last of `pieces` differs from the nearest one before it that it can be compared with.
    fn change_into(&self, key: &str, pieces: &[Piece]) -> Option<Change> {
        let (last, earlier) = pieces.split_last()?;
        let new = self.evidence(key, last);
        new.reading.known()?;
        let (mut first, mut needs_run) = (last.releases.start, false);
        for piece in earlier.iter().rev() {
            let old = self.evidence(key, piece);
            let is_known = old.reading.known().is_some();
            if needs_run && old.observed.is_none() {
                continue;
            }
            match compare(key, &old, &new) {
                Comparison::NotCompared(_) => {}
                // A name that was there before anything more was known of it came then.
                Comparison::Same if !is_known => first = piece.releases.start,
                // The source can stay the same while a run shows a change.
                Comparison::Same if new.observed.is_some() && old.observed.is_none() => needs_run = true,
                Comparison::Same => return None,
                Comparison::Changed(from, to) => {
                    let (before, release) = (self.version_at(piece.releases.end - 1), self.version_at(first));
                    return Some(Change {
                        first_seen: Some(release.clone()),
                        after: (!self.follows(first, before)).then(|| before.clone()),
                        date: self.date(release).map(str::to_owned),
                        ..crate::diff::change(key, from, to, &new)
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
        changes.sort_by_cached_key(|change| change.first_seen.clone());
        changes
    }

    /// Where `key` is unknown or cannot be compared with the release before, up to the last release that knows it.
    pub fn blind_spots(&self, key: &str) -> Vec<BlindSpot> {
        self.blind_spots_in(key, &self.pieces(key, ..))
    }

    /// The same, from the first release that has a fact for it.
    pub fn lapses(&self, key: &str) -> Vec<BlindSpot> {
        let pieces = self.pieces(key, ..);
        self.blind_spots_in(key, &pieces[pieces.iter().take_while(|piece| piece.fact.is_none()).count()..])
    }

    fn blind_spots_in(&self, key: &str, pieces: &[Piece]) -> Vec<BlindSpot> {
        let end = pieces.iter().rposition(|piece| self.is_known(key, piece)).map_or(0, |at| at + 1);
        let (mut spots, mut before) = (Vec::new(), None::<(&Piece, Evidence)>);
        for piece in &pieces[..end] {
            let (evidence, start) = (self.evidence(key, piece), piece.releases.start);
            let rival =
                before.filter(|(own, evidence)| evidence.reading.known().is_some() && !own.shares_fact_with(piece));
            match (evidence.reading, rival.map(|(_, before)| compare(key, &before, &evidence))) {
                (Reading::Unknown(why), _) => self.add_spot(key, piece.releases.clone(), why, &mut spots),
                (_, Some(Comparison::NotCompared(why))) => self.add_spot(key, start..start + 1, &why, &mut spots),
                _ => {}
            }
            before = Some((piece, evidence));
        }
        spots
    }

    /// The releases of `range` that could not be run, or not in full.
    pub fn unobserved(&self, range: impl RangeBounds<Version>) -> Vec<BlindSpot> {
        let mut spots = Vec::new();
        for position in self.positions(range) {
            let Some(record) = self.witnesses_at(position).get(&Witness::Observed) else { continue };
            if let Some((pattern, why)) = record.gaps.get_key_value("*").or(record.failure()) {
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
