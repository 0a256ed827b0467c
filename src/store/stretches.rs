//! One key's course through a history, in runs of releases that all have the same evidence on it.

use super::History;
use super::history::Member;
use crate::facts::{Evidence, Fact, key};
use semver::Version;
use std::ops::{Range, RangeBounds};

pub struct Stretch<'h> {
    pub releases: Range<usize>,
    pub evidence: Evidence<'h>,
}

/// A stretch whose evidence is not weighed yet. That is slow where there is no fact, and seldom needed.
pub(super) struct Piece<'h> {
    pub releases: Range<usize>,
    pub fact: Option<&'h Fact>,
    /// The fact that says whether the key's subject exists.
    subject: Option<&'h Fact>,
}

impl Piece<'_> {
    /// If so, nothing changed between the two.
    pub fn shares_fact_with(&self, other: &Self) -> bool {
        self.fact.zip(other.fact).is_some_and(|(own, other)| std::ptr::eq(own, other) || own == other)
    }
}

impl History {
    pub fn stretches<'h>(&'h self, key: &str, range: impl RangeBounds<Version>) -> Vec<Stretch<'h>> {
        let stretch = |piece: Piece<'h>| Stretch { evidence: self.evidence(key, &piece), releases: piece.releases };
        self.pieces(key, range).into_iter().map(stretch).collect()
    }

    pub(super) fn evidence<'h>(&'h self, key: &str, piece: &Piece<'h>) -> Evidence<'h> {
        let fact_for = |wanted: &str| if wanted == key { piece.fact } else { piece.subject };
        Evidence::gather(key, self.witnesses_at(piece.releases.start), fact_for)
    }

    pub(super) fn pieces(&self, key: &str, range: impl RangeBounds<Version>) -> Vec<Piece<'_>> {
        let (wanted, exists, mut pieces) = (self.positions(range), key::existence(key), Vec::new());
        let timelines = [key, &exists].map(|key| self.shipped.timeline(key));
        // The shipped facts, and the index of the release in which one of them next changes.
        let (mut facts, mut next_change) = ([None; 2], 0);
        for span in self.spans() {
            let (mut start, end) = (span.start.max(wanted.start), span.end.min(wanted.end));
            while start < end {
                let ([fact, subject], length) = match &self.entries[start] {
                    Member::Added(added) => ([added.fact(key), added.fact(&exists)], 1),
                    Member::Shipped(_, index) => {
                        if *index >= next_change {
                            facts = timelines.map(|timeline| timeline?.fact(*index));
                            let changes = timelines.iter().filter_map(|timeline| (*timeline)?.next_change(*index));
                            next_change = changes.min().unwrap_or(usize::MAX);
                        }
                        (facts, (next_change - index).min(end - start))
                    }
                };
                pieces.push(Piece { releases: start..start + length, fact, subject });
                start += length;
            }
        }
        pieces
    }

    /// The positions, cut into runs of shipped releases that follow each other and have the same witnesses.
    fn spans(&self) -> &[Range<usize>] {
        self.spans.get_or_init(|| {
            let record = |index: usize| self.shipped.releases[index].witnesses;
            let is_alike = |one: &Member, next: &Member| match (one, next) {
                (Member::Shipped(_, one), Member::Shipped(_, next)) => {
                    one + 1 == *next && record(*one) == record(*next)
                }
                _ => false,
            };
            let (mut spans, mut start) = (Vec::new(), 0);
            for run in self.entries.chunk_by(is_alike) {
                spans.push(start..start + run.len());
                start += run.len();
            }
            spans
        })
    }
}
