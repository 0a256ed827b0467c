//! Compares two snapshots. What is not known on both sides is listed, never reported as a change.

use crate::facts::{Change, Evidence, NotCompared, Reading, Snapshot, Use, Witness, catalog, key};
use serde_json::Value;
use std::collections::BTreeSet;

const NO_COMMON_WITNESS: &str =
    "the two sides were established in ways that cannot be compared, such as by reading and by a run";

pub enum Comparison<'s> {
    Same,
    Changed(&'s Value, &'s Value),
    NotCompared(String),
}

/// Which of a fact's values is looked at: a witness's or, given none, the one in force.
pub type Basis = Option<Witness>;

/// How two sides are compared, which depends on who spoke and under what conditions, and not on what they said.
pub enum Method {
    Same,
    Refused(String),
    /// Nothing changed if the values of `first` are equal. Otherwise `then` decides, or says why nothing can.
    By {
        first: Basis,
        then: Result<Basis, String>,
    },
}

pub fn value_by<'s>(basis: Basis, evidence: &Evidence<'s>) -> Option<&'s Value> {
    match basis {
        Some(Witness::Observed) => evidence.observed,
        Some(Witness::Declared) => evidence.declared,
        Some(Witness::Named) => evidence.named,
        None => evidence.reading.known(),
    }
}

pub fn method(key: &str, old: &Evidence, new: &Evidence) -> Method {
    match (old.reading, new.reading) {
        (Reading::Known(_), Reading::Known(_)) => {}
        _ if is_only_named(old) && is_only_named(new) => return Method::Same,
        (_, Reading::Unknown(why)) | (Reading::Unknown(why), _) => return Method::Refused(why.into()),
    }
    // A witness is compared with itself, so that losing or gaining one is no change.
    let is_common = |witness: &Witness| value_by(Some(*witness), old).and(value_by(Some(*witness), new)).is_some();
    let first = [Witness::Observed, Witness::Declared, Witness::Named].into_iter().find(is_common);
    let conditions =
        old.conditions.zip(new.conditions).filter(|(old, new)| first == Some(Witness::Observed) && old != new);
    let then = match conditions.and_then(|(old, new)| old.difference(new, catalog::kind(key).varies_with)) {
        None if first.is_none() => Err(NO_COMMON_WITNESS.into()),
        None => Ok(first),
        Some(_) if is_common(&Witness::Declared) => Ok(Some(Witness::Declared)),
        Some(why) => Err(why),
    };
    Method::By { first, then }
}

/// The one rule for whether a fact changed, used by every diff, log and changelog.
pub fn compare<'s>(key: &str, old: &Evidence<'s>, new: &Evidence<'s>) -> Comparison<'s> {
    let differing = |basis| value_by(basis, old).zip(value_by(basis, new)).filter(|(from, to)| from != to);
    match method(key, old, new) {
        Method::Refused(why) => Comparison::NotCompared(why),
        Method::By { first, then } if differing(first).is_some() => match then.map(differing) {
            Ok(Some((from, to))) => Comparison::Changed(from, to),
            Ok(None) => Comparison::Same,
            Err(why) => Comparison::NotCompared(why),
        },
        _ => Comparison::Same,
    }
}

pub fn is_only_named(evidence: &Evidence) -> bool {
    evidence.named == Some(&Value::Bool(true)) && evidence.declared.or(evidence.observed).is_none()
}

pub fn change(key: &str, from: &Value, to: &Value, new: &Evidence) -> Change {
    Change {
        key: key.into(),
        from: from.clone(),
        to: to.clone(),
        flag: new.flag.map(str::to_owned),
        ..Change::default()
    }
}

#[derive(Default)]
pub struct Diff {
    pub changes: Vec<Change>,
    pub not_compared: Vec<NotCompared>,
    /// Whether "no changes" can be relied on for all that was asked.
    pub conclusive: bool,
}

/// Compares the keys that `patterns` select, or all.
pub fn diff(old: &Snapshot, new: &Snapshot, patterns: &[String]) -> Diff {
    let named = patterns.iter().filter(|pattern| !pattern.contains('*'));
    let keys: BTreeSet<_> =
        old.facts.keys().chain(new.facts.keys()).filter(|key| key::selected(patterns, key)).chain(named).collect();
    let (mut diff, mut compared) = (Diff::default(), 0);
    for key in keys {
        let (before, after) = (old.evidence(key), new.evidence(key));
        match compare(key, &before, &after) {
            Comparison::Same => match after.reading {
                Reading::Known(_) => compared += 1,
                // A name that both releases hold is no news, and no answer for whoever asks about it.
                Reading::Unknown(why) if patterns.contains(key) => {
                    diff.not_compared.push(NotCompared { key: key.clone(), why: why.into(), one_sided: false });
                }
                Reading::Unknown(_) => {}
            },
            Comparison::Changed(from, to) => diff.changes.push(change(key, from, to, &after)),
            Comparison::NotCompared(why) => {
                let one_sided = before.reading.known().or(after.reading.known()).is_some();
                diff.not_compared.push(NotCompared { key: key.clone(), why, one_sided });
            }
        }
    }
    let core = catalog::patterns(Use::Gate);
    let asked = if patterns.is_empty() { &core[..] } else { patterns };
    let wide: Vec<_> = asked.iter().filter(|pattern| pattern.contains('*')).cloned().collect();
    let broke_down = [old, new].iter().any(|side| side.failure().is_some() || side.could_not_run());
    diff.conclusive = compared + diff.changes.len() > 0
        && !diff.not_compared.iter().any(|skipped| skipped.one_sided || key::selected(asked, &skipped.key))
        && (wide.is_empty() || wide_gaps(&[old, new], &wide).is_empty())
        && !(broke_down && patterns.is_empty());
    diff.not_compared.extend(wide_gaps(&[new, old], patterns));
    diff
}

/// Whole families of keys on which a witness was silent, so that not even their names are known.
pub fn wide_gaps(snapshots: &[&Snapshot], patterns: &[String]) -> Vec<NotCompared> {
    let mut gaps: Vec<NotCompared> = Vec::new();
    for snapshot in snapshots {
        let by_name = snapshot.witnesses.get(&Witness::Named).map(|record| &record.complete);
        let is_listed_by_name = |asked: &str| by_name.into_iter().flatten().any(|listed| key::matches(listed, asked));
        for (family, why) in silent_families(snapshot) {
            let is_asked = patterns.is_empty()
                || patterns.iter().any(|asked| key::overlap(asked, family) && !is_listed_by_name(asked));
            if is_asked && gaps.iter().all(|gap| gap.key != family) {
                gaps.push(NotCompared { key: family.into(), why: why.into(), one_sided: false });
            }
        }
    }
    gaps
}

/// Each family with the reason.
fn silent_families(snapshot: &Snapshot) -> Vec<(&str, &str)> {
    const UNPREFIXED: &str = "in a compiled release, a new variable shows only if it has one of the usual prefixes";
    let has_names = snapshot.witnesses.get(&Witness::Named).is_some_and(|record| !record.complete.is_empty());
    let mut families = Vec::new();
    for (witness, record) in &snapshot.witnesses {
        for (pattern, why) in &record.gaps {
            if pattern == "*" {
                let is_listed_in_part = |family| family == catalog::VARIABLES && has_names;
                let reason = |family| if is_listed_in_part(family) { UNPREFIXED } else { why.as_str() };
                families.extend(catalog::families_of(*witness).iter().map(|family| (*family, reason(*family))));
            } else if pattern.contains('*') && pattern != catalog::FALLBACKS {
                families.push((pattern.as_str(), why.as_str()));
            }
        }
    }
    families
}
