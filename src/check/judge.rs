//! Whether a claim holds on a release.

use super::{Claim, Test};
use crate::facts::{Fact, Product, Ranking, Reading, Snapshot, catalog, key};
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
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub key: String,
    pub standing: Standing,
    /// With "unchanged" replaced by the value that was to stay.
    pub test: Test,
    pub value: Option<Value>,
    pub why: Option<String>,
}

/// How the values of one key stand against a bound.
#[derive(Clone, Copy)]
pub struct Scale<'s> {
    product: &'s Product,
    ranking: Ranking,
}

impl<'s> Scale<'s> {
    pub fn of(key: &str, product: &'s Product) -> Self {
        Self { product, ranking: catalog::kind(key).ranking }
    }

    fn order(&self, value: &Value, bound: &Value) -> Option<Ordering> {
        let ranking = match bound.as_str() {
            None => Ranking::Numbers,
            Some(name) if self.product.effort_rank(name).is_some() => Ranking::Efforts,
            Some(_) => Ranking::Families,
        };
        let rank = |value: &Value| match (ranking, value) {
            (Ranking::Numbers, Value::String(text)) if text == "unlimited" => Some(f64::INFINITY),
            (Ranking::Numbers, _) => value.as_f64(),
            // No effort is less than any.
            (Ranking::Efforts, Value::Null) => Some(-1.0),
            (Ranking::Efforts, _) => self.product.effort_rank(value.as_str()?).map(|rank| rank as f64),
            _ => self.product.family_rank(value.as_str()?).map(|rank| rank as f64),
        };
        let applies = self.ranking == ranking || self.ranking == Ranking::ByBound;
        rank(value).filter(|_| applies)?.partial_cmp(&rank(bound)?)
    }
}

impl Test {
    /// Nothing if the value cannot be ranked against the bound.
    pub fn accepts(&self, value: &Value, scale: Scale) -> Option<bool> {
        match (self, value["one_of"].as_array()) {
            (Self::Equals(claimed), _) => Some(claimed == value),
            (Self::OneOf(options), _) if options.contains(value) => Some(true),
            // A conditional must pass on every branch.
            (_, Some(branches)) => {
                let answers: Vec<_> = branches.iter().map(|branch| self.accepts(branch, scale)).collect();
                if answers.contains(&Some(false)) { Some(false) } else { answers.into_iter().min()? }
            }
            (Self::OneOf(_), _) => Some(false),
            // A cap or a limit that is gone is within no bound.
            (Self::AtMost(bound) | Self::AtLeast(bound), _)
                if value.is_null() && scale.order(value, bound).is_none() =>
            {
                Some(false)
            }
            (Self::AtMost(bound), _) => scale.order(value, bound).map(Ordering::is_le),
            (Self::AtLeast(bound), _) => scale.order(value, bound).map(Ordering::is_ge),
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

impl Judgement {
    pub fn unknown(claim: &Claim, key: &str, why: &str) -> Self {
        Self {
            key: key.into(),
            standing: Standing::Unknown,
            test: claim.test.clone(),
            value: None,
            why: Some(why.into()),
        }
    }
}

/// One judgement for each key that is broken or unknown, or a single one if all hold.
/// `stamped` is the block's own release, which "unchanged" needs.
pub fn judge(claim: &Claim, release: &Snapshot, stamped: Option<&Snapshot>, product: &Product) -> Vec<Judgement> {
    let judgements = match (&claim.test, stamped) {
        (Test::Unchanged, Some(stamped)) => changes_since(stamped, claim, release),
        _ if claim.key.contains('*') => judge_pattern(claim, release, product),
        _ => judge_key(claim, &claim.key, release, product).into_iter().collect(),
    };
    if !judgements.is_empty() {
        return judgements;
    }
    let value = release.get(&claim.key).known().filter(|_| !claim.key.contains('*')).cloned();
    vec![Judgement { key: claim.key.clone(), standing: Standing::Holds, test: claim.test.clone(), value, why: None }]
}

fn changes_since(stamped: &Snapshot, claim: &Claim, release: &Snapshot) -> Vec<Judgement> {
    let diff = crate::diff::diff(stamped, release, std::slice::from_ref(&claim.key));
    let mut judgements = Vec::new();
    for change in diff.changes {
        let (test, value) = (Test::Equals(change.from), Some(change.to));
        judgements.push(Judgement { key: change.key, standing: Standing::Broken, test, value, why: None });
    }
    if !diff.conclusive {
        judgements
            .extend(diff.not_compared.iter().map(|skipped| Judgement::unknown(claim, &skipped.key, &skipped.why)));
        if judgements.is_empty() {
            judgements.push(Judgement::unknown(claim, &claim.key, "neither release has such a fact"));
        }
    }
    judgements
}

fn judge_pattern(claim: &Claim, release: &Snapshot, product: &Product) -> Vec<Judgement> {
    let claims_absence = claim.test == Test::Equals(Value::Null);
    // A bare name casts doubt only on a claim that there is nothing.
    let is_selected = |(key, fact): &(&String, &Fact)| key::matches(&claim.key, key) && (claims_absence || !fact.named);
    let keys: Vec<_> = release.facts.iter().filter(is_selected).map(|(key, _)| key).collect();
    let mut judgements: Vec<_> = keys.iter().filter_map(|key| judge_key(claim, key, release, product)).collect();
    let gaps = crate::diff::wide_gaps(&[release], std::slice::from_ref(&claim.key));
    let doubt = match (gaps.first(), release.get(&claim.key.replace('*', "_"))) {
        (Some(gap), _) => Some(gap.why.as_str()),
        _ if !keys.is_empty() => None,
        (_, Reading::Unknown(why)) => Some(why),
        _ if claims_absence => None,
        _ => Some("this release has no such fact"),
    };
    judgements.extend(doubt.map(|why| Judgement::unknown(claim, &claim.key, why)));
    judgements
}

/// Nothing if the claim holds.
fn judge_key(claim: &Claim, key: &str, release: &Snapshot, product: &Product) -> Option<Judgement> {
    const UNRANKED: &str =
        "that cannot be ranked; for what an agent runs on, claim its request.model or request.effort";
    let value = match release.get(key) {
        Reading::Known(value) => value,
        Reading::Unknown(why) => return Some(Judgement::unknown(claim, key, why)),
    };
    let tried = tried_short_of(&claim.test, release.facts.get(key));
    let (standing, why) = match (tried, claim.test.accepts(value, Scale::of(key, product))) {
        (Some(tried), _) => (Standing::Unknown, Some(format!("it was tried only up to {tried}"))),
        (_, Some(true)) => return None,
        (_, Some(false)) => (Standing::Broken, None),
        (_, None) => (Standing::Unknown, Some(UNRANKED.into())),
    };
    Some(Judgement { key: key.into(), standing, test: claim.test.clone(), value: Some(value.clone()), why })
}
