//! Dates changes from the history.

use super::Releases;
use crate::diff::{self, Diff};
use crate::facts::{BlindSpot, Change, NotCompared, Snapshot, Verdict, Wording, catalog, key};
use crate::parallel::map_many;
use crate::render::words;
use anyhow::{Result, bail};
use std::ops::RangeBounds;

pub struct Shifts {
    pub diff: Diff,
    /// The steps of facts that changed and changed back between the two releases.
    pub reverted: Vec<Vec<Change>>,
}

impl Shifts {
    /// Keeps only what the notes left out or told late. What could not be checked may be such, so it is named.
    pub fn keep_unannounced(&mut self) {
        for change in self.diff.changes.iter().filter(|change| change.notes == Verdict::Unchecked) {
            let why = "it changed, and whether the release notes say so could not be told".into();
            self.diff.not_compared.push(NotCompared { key: change.key.clone(), why, one_sided: true });
            self.diff.conclusive = false;
        }
        self.diff.changes.retain(|change| change.notes.is_unannounced());
        self.reverted.clear();
    }
}

impl Releases<'_> {
    pub fn shifts(&self, old: &Snapshot, new: &Snapshot, patterns: &[String]) -> Result<Shifts> {
        let history = self.history()?.including(&[old, new]);
        let is_downgrade = new.version < old.version;
        let between = if is_downgrade { &new.version..=&old.version } else { &old.version..=&new.version };
        let mut diff = diff::diff(old, new, patterns);
        let courses = map_many(&diff.changes, |change| history.changes(&change.key, between.clone()));
        for (change, mut steps) in diff.changes.iter_mut().zip(courses) {
            let newer_value = if is_downgrade { &change.from } else { &change.to };
            // If the history ends on another value, the file is patched and no release made this change.
            if steps.last().is_some_and(|step| step.to == *newer_value) {
                let step = steps.remove(dating_step(&change.key, &steps));
                (change.first_seen, change.after, change.date) = (step.first_seen, step.after, step.date);
                let is_told = |step: &Change| !is_size(&step.key) || catalog::is_jump(&step.from, &step.to);
                change.via = steps.into_iter().filter(is_told).filter_map(|step| step.first_seen).collect();
            }
        }
        self.check_notes(&mut diff.changes, &history)?;
        let changed: std::collections::BTreeSet<_> = diff.changes.iter().map(|change| change.key.as_str()).collect();
        let unchanged =
            history.keys_that_may_change(between.clone(), 2).into_iter().filter(|key| key::selected(patterns, key));
        let unchanged: Vec<_> = unchanged.filter(|key| !changed.contains(key)).collect();
        let steps = map_many(&unchanged, |key| history.changes(key, between.clone())).into_iter();
        let reverted = steps.filter(|steps| matches!(&steps[..], [first, .., last] if first.from == last.to)).collect();
        Ok(Shifts { diff, reverted })
    }

    /// Fails on a pattern that selects no key of any release, since that is a typing error.
    pub fn ensure_known(&self, patterns: &[String], snapshots: &[&Snapshot]) -> Result<()> {
        let at_hand = || snapshots.iter().flat_map(|snapshot| snapshot.facts.keys()).map(String::as_str);
        let unseen = patterns.iter().filter(|pattern| !at_hand().any(|key| key::matches(pattern, key)));
        for pattern in unseen {
            // A further account's history may begin after a key has gone.
            let first = self.of(self.product().first_account());
            if let Some(why) = self.history()?.including(snapshots).misspelling(pattern)
                && !first.history()?.has_key(pattern)
            {
                bail!(why);
            }
        }
        Ok(())
    }

    /// Every change of the facts that `patterns` select, oldest first.
    pub fn log(&self, patterns: &[String]) -> Result<Vec<Change>> {
        let history = self.history()?;
        let mut changes = history.log(patterns);
        self.check_notes(&mut changes, history)?;
        Ok(changes)
    }

    /// The releases of `range` for which the history has the first account, but not one of the audience.
    pub fn untracked(&self, range: &impl RangeBounds<semver::Version>) -> Result<Vec<BlindSpot>> {
        let (first, mut spans) = (self.of(self.product().first_account()), Vec::new());
        let versions: Vec<_> = first.history()?.versions().filter(|version| range.contains(version)).collect();
        for own in self.of_each() {
            let history = own.history()?;
            let standing = |version: &semver::Version| {
                (!history.has(version)).then(|| own.shipped().obstacle(version).unwrap_or("it was not observed"))
            };
            for span in versions.chunk_by(|one, next| standing(one) == standing(next)) {
                if let Some(why) = standing(span[0]) {
                    words::add_to_group(&mut spans, (span[0], span[span.len() - 1], why), own.account);
                }
            }
        }
        let spot = |((first, last, why), accounts): ((&semver::Version, &semver::Version, &str), Vec<_>)| BlindSpot {
            key: format!("the facts for {}", words::accounts(&accounts, &self.every_account())),
            first: first.clone(),
            last: last.clone(),
            why: why.into(),
        };
        Ok(spans.into_iter().map(spot).collect())
    }
}

fn is_size(key: &str) -> bool {
    catalog::kind(key).wording == Wording::Size
}

/// The position of the step that a change is dated by: the last or, where a small step would take the
/// credit for a large one, the longest.
fn dating_step(key: &str, steps: &[Change]) -> usize {
    let size = |value: &serde_json::Value| value.as_u64().unwrap_or_default();
    let length = |step: &Change| match catalog::kind(key).wording {
        Wording::Size => size(&step.from).abs_diff(size(&step.to)),
        Wording::Reach => {
            words::gained_and_lost(&step.from, &step.to).map_or(0, |(gained, lost)| gained.len() + lost.len()) as u64
        }
        _ => 0,
    };
    (0..steps.len()).max_by_key(|index| length(&steps[*index])).unwrap_or_default()
}
