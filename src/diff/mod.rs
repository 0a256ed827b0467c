//! Compares two snapshots. What is not known on both sides is listed, never reported as a change.

use crate::facts::{Change, Evidence, NotCompared, Reading, Snapshot, Witness, key};
use serde_json::Value;
use std::collections::BTreeSet;

pub enum Comparison<'s> {
    Same,
    Changed(&'s Value, &'s Value),
    NotCompared(String),
}

/// The one rule for whether a fact changed, used by every diff, log and changelog.
pub fn compare<'s>(key: &str, old: &Evidence<'s>, new: &Evidence<'s>) -> Comparison<'s> {
    let (from, to) = match (old.reading, new.reading) {
        (Reading::Known(from), Reading::Known(to)) => (from, to),
        (_, Reading::Unknown(why)) | (Reading::Unknown(why), _) => return Comparison::NotCompared(why.into()),
    };
    // Like is compared with like, so that losing or gaining a witness is no change.
    let (observed, declared) = (old.observed.zip(new.observed), old.declared.zip(new.declared));
    let (from, to) = observed.or(declared).unwrap_or((from, to));
    if from == to {
        return Comparison::Same;
    }
    let is_rule = |value: &Value| value.get("one_of").is_some();
    let witnesses_differ = observed.or(declared).is_none() && !from.is_null() && !to.is_null();
    if witnesses_differ && (key::differs_by_witness(key) || is_rule(from) || is_rule(to)) {
        return Comparison::NotCompared("one side was read and the other run, which measure it differently".into());
    }
    let conditions = old.conditions.zip(new.conditions).filter(|_| observed.is_some());
    match conditions.and_then(|(old, new)| old.difference(new, key)) {
        None => Comparison::Changed(from, to),
        Some(why) => match declared {
            Some((from, to)) if from == to => Comparison::Same,
            Some((from, to)) => Comparison::Changed(from, to),
            None => Comparison::NotCompared(why),
        },
    }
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
            Comparison::Same => compared += 1,
            Comparison::Changed(from, to) => diff.changes.push(change(key, from, to, &after)),
            Comparison::NotCompared(why) => {
                let one_sided = before.reading.known().or(after.reading.known()).is_some();
                diff.not_compared.push(NotCompared { key: key.clone(), why, one_sided });
            }
        }
    }
    let core = ["agent.*.model", "agent.*.exists"].map(String::from);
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
    let mut gaps = Vec::new();
    for (witness, record) in snapshots.iter().flat_map(|side| &side.witnesses) {
        for (pattern, why) in
            record.gaps.iter().filter(|(pattern, _)| pattern.contains('*') && *pattern != "env.*.default")
        {
            let families = match (pattern.as_str(), witness) {
                ("*", Witness::Declared) => vec!["agent.*.definition.*", "env.*.exists", "env.*.default"],
                ("*", Witness::Observed) => {
                    vec!["agent.*.request.*", "session.*", "session.interactive.*", "precedence.*", "env.*.reaches"]
                }
                _ => vec![pattern.as_str()],
            };
            let asked = families
                .into_iter()
                .filter(|family| patterns.is_empty() || patterns.iter().any(|asked| key::overlap(asked, family)));
            for family in asked {
                if !gaps.iter().any(|gap: &NotCompared| gap.key == family) {
                    gaps.push(NotCompared { key: family.into(), why: why.clone(), one_sided: false });
                }
            }
        }
    }
    gaps
}
