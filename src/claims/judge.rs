//! Whether a claim holds on a release.

use super::{Claim, Test};
use crate::facts::{Fact, Reading, Snapshot, key, model};
use serde::Serialize;
use serde_json::Value;
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Holds,
    Waived,
    Unknown,
    Broken,
}

/// A claim's standing on one key.
#[derive(Clone, Debug)]
pub struct Finding {
    pub key: String,
    pub standing: Standing,
    /// With "unchanged" replaced by the value that was to stay.
    pub test: Test,
    pub value: Option<Value>,
    pub why: Option<String>,
}

fn order(value: &Value, bound: &Value) -> Option<Ordering> {
    match (value, bound) {
        (Value::Number(value), Value::Number(bound)) => value.as_f64()?.partial_cmp(&bound.as_f64()?),
        (Value::String(value), Value::Number(_)) => (value == "unlimited").then_some(Ordering::Greater),
        (Value::String(value), Value::String(bound)) => {
            let rank = if model::effort_rank(bound).is_some() { model::effort_rank } else { model::family_rank };
            Some(rank(value)?.cmp(&rank(bound)?))
        }
        // No effort is less than any.
        (Value::Null, Value::String(bound)) => model::effort_rank(bound).map(|_| Ordering::Less),
        _ => None,
    }
}

impl Test {
    /// Nothing if the value cannot be ranked against the bound.
    pub fn accepts(&self, value: &Value) -> Option<bool> {
        match (self, value["one_of"].as_array()) {
            (Self::Equals(claimed), _) => Some(claimed == value),
            (Self::OneOf(options), _) if options.contains(value) => Some(true),
            // A conditional must pass on every branch.
            (_, Some(branches)) => {
                let answers: Vec<_> = branches.iter().map(|branch| self.accepts(branch)).collect();
                if answers.contains(&Some(false)) { Some(false) } else { answers.into_iter().min()? }
            }
            (Self::OneOf(_), _) => Some(false),
            // A cap or a limit that is gone is within no bound.
            (Self::AtMost(bound) | Self::AtLeast(bound), _) if value.is_null() && order(value, bound).is_none() => {
                Some(false)
            }
            (Self::AtMost(bound), _) => order(value, bound).map(Ordering::is_le),
            (Self::AtLeast(bound), _) => order(value, bound).map(Ordering::is_ge),
            (Self::Unchanged, _) => None,
        }
    }
}

/// How far an "unlimited" was tried, if a limit beyond that would decide the test otherwise.
fn tried_short_of(test: &Test, fact: Option<&Fact>) -> Option<u64> {
    let tried = fact?.tried_up_to?;
    let is_open = match test {
        Test::AtLeast(bound) => bound.as_f64()? > tried as f64,
        Test::AtMost(bound) => bound.as_f64()? >= tried as f64,
        _ => false,
    };
    is_open.then_some(tried)
}

/// One finding for each key that is broken or unknown, or a single one if all hold.
/// `stamped` is the block's own release, which "unchanged" needs.
pub fn judge(claim: &Claim, release: &Snapshot, stamped: Option<&Snapshot>) -> Vec<Finding> {
    let finding = |key: &str, standing, value: Option<&Value>, why: Option<&str>| Finding {
        key: key.into(),
        standing,
        test: claim.test.clone(),
        value: value.cloned(),
        why: why.map(str::to_owned),
    };
    let unknown = |key: &str, why: &str| finding(key, Standing::Unknown, None, Some(why));
    let mut findings = Vec::new();
    if let (Test::Unchanged, Some(stamped)) = (&claim.test, stamped) {
        let diff = crate::diff::diff(stamped, release, std::slice::from_ref(&claim.key));
        let broken = |change: &crate::facts::Change| Finding {
            test: Test::Equals(change.from.clone()),
            ..finding(&change.key, Standing::Broken, Some(&change.to), None)
        };
        findings.extend(diff.changes.iter().map(broken));
        findings.extend(
            diff.not_compared.iter().filter(|_| !diff.conclusive).map(|skipped| unknown(&skipped.key, &skipped.why)),
        );
        findings.extend(
            (findings.is_empty() && !diff.conclusive).then(|| unknown(&claim.key, "neither release has such a fact")),
        );
    } else {
        let is_wide = claim.key.contains('*');
        let keys: Vec<_> = if is_wide {
            // A bare name casts doubt only on a claim that there is nothing.
            let facts = release.facts.iter().filter(|(_, fact)| !fact.named || claim.test == Test::Equals(Value::Null));
            facts.map(|(key, _)| key).filter(|key| key::matches(&claim.key, key)).collect()
        } else {
            vec![&claim.key]
        };
        for key in &keys {
            findings.extend(match release.get(key) {
                Reading::Unknown(why) => Some(unknown(key, why)),
                Reading::Known(value) if let Some(tried) = tried_short_of(&claim.test, release.facts.get(*key)) => {
                    Some(finding(key, Standing::Unknown, Some(value), Some(&format!("it was tried only up to {tried}"))))
                }
                Reading::Known(value) => match claim.test.accepts(value) {
                    Some(true) => None,
                    Some(false) => Some(finding(key, Standing::Broken, Some(value), None)),
                    None => Some(finding(key, Standing::Unknown, Some(value), Some("that cannot be ranked; for what an agent runs on, claim its request.model or request.effort"))),
                },
            });
        }
        let gaps = crate::diff::wide_gaps(&[release], std::slice::from_ref(&claim.key));
        let hidden = gaps.first().filter(|_| is_wide).map(|gap| gap.why.as_str());
        let nothing_selected = keys.is_empty().then(|| match release.get(&claim.key.replace('*', "_")) {
            Reading::Known(_) if claim.test == Test::Equals(Value::Null) => None,
            Reading::Known(_) => Some("this release has no such fact"),
            Reading::Unknown(why) => Some(why),
        });
        findings.extend(hidden.or(nothing_selected.flatten()).map(|why| unknown(&claim.key, why)));
    }
    if findings.is_empty() {
        vec![finding(
            &claim.key,
            Standing::Holds,
            release.get(&claim.key).known().filter(|_| !claim.key.contains('*')),
            None,
        )]
    } else {
        findings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn bounds_rank_numbers_efforts_and_families() {
        let cases = [
            (json!(20), json!(20), Some(true)),
            (json!(20), json!(64), Some(false)),
            (json!(20), json!("unlimited"), Some(false)),
            (json!("high"), json!("xhigh"), Some(false)),
            (json!("high"), json!(null), Some(true)),
            (json!("sonnet"), json!("claude-3-5-haiku-20241022"), Some(true)),
            (json!("sonnet"), json!("claude-opus-5"), Some(false)),
            (json!("sonnet"), json!("inherit"), None),
            (json!("haiku"), json!({"one_of": ["haiku", "opus"]}), Some(false)),
            (json!("haiku"), json!({"one_of": ["haiku", "inherit"]}), None),
        ];
        for (bound, value, expected) in cases {
            assert_eq!(Test::AtMost(bound.clone()).accepts(&value), expected, "{value} at most {bound}");
        }
    }
}
