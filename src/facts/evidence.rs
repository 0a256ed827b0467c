//! Everything that a snapshot has on one key, also when it holds no fact for it.

use super::{Conditions, Fact, Reading, Record, Witness, catalog, key};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub struct Evidence<'s> {
    pub reading: Reading<'s>,
    /// What each witness said, if it could say; null for absent.
    pub named: Option<&'s Value>,
    pub declared: Option<&'s Value>,
    pub observed: Option<&'s Value>,
    pub conditions: Option<&'s Conditions>,
    pub flag: Option<&'s str>,
}

impl<'s> Evidence<'s> {
    pub fn to_fact(self) -> Fact {
        let said =
            [(Witness::Declared, self.declared), (Witness::Observed, self.observed), (Witness::Named, self.named)];
        match self.reading {
            Reading::Known(value) => {
                let by = said.iter().filter(|(_, said)| *said == Some(value)).map(|(witness, _)| *witness).collect();
                Fact { by, ..Fact::new(value.clone()) }
            }
            Reading::Unknown(why) => Fact::unknown(why),
        }
    }

    pub fn gather(
        key: &str,
        witnesses: &'s BTreeMap<Witness, Record>,
        fact_for: impl Fn(&str) -> Option<&'s Fact>,
    ) -> Self {
        let fact = fact_for(key);
        let exists = if fact.is_some() { String::new() } else { key::existence(key) };
        let subject = if fact.is_some() { None } else { fact_for(&exists) };
        // The source can read a variable in ways that no reader follows, so the names must agree that it is absent.
        let is_unconfirmed = subject.is_none() && key.starts_with("env.") && !witnesses.contains_key(&Witness::Named);
        let said_by = |witness| match fact {
            Some(fact) => fact.said_by(witness),
            None if is_unconfirmed && witness == Witness::Declared => None,
            None => {
                let record = witnesses.get(&witness)?;
                // What does not exist has no other facts either.
                let subject_is_absent = || match subject {
                    Some(subject) => subject.said_by(witness) == Some(&Value::Null),
                    None => exists != key && record.rules_out(&exists),
                };
                (record.rules_out(key) && was_sought(key, witness, record.revision) || subject_is_absent())
                    .then_some(&Value::Null)
            }
        };
        let [named, declared, observed] = [Witness::Named, Witness::Declared, Witness::Observed].map(said_by);
        let value = match fact {
            Some(fact) => fact.value.as_ref(),
            None => observed.or(declared).or(named),
        };
        let reading = match value {
            Some(value) => Reading::Known(value),
            None => {
                let gap = || {
                    let asked = catalog::kind(key).witnesses;
                    asked.iter().rev().find_map(|witness| witnesses.get(witness)?.gap(key))
                };
                Reading::Unknown(
                    fact.and_then(|fact| fact.unknown.as_deref()).or_else(gap).unwrap_or("no witness established it"),
                )
            }
        };
        let conditions = witnesses.get(&Witness::Observed).and_then(|record| record.conditions.as_ref());
        Self { reading, named, declared, observed, conditions, flag: fact.and_then(|fact| fact.flag.as_deref()) }
    }
}

/// Whether a witness of this revision looked for `key`. The first observations called whole families complete
/// in which they did not know of these.
fn was_sought(key: &str, witness: Witness, revision: Option<u32>) -> bool {
    const LATER: [&str; 4] =
        ["agent.*.request.cache_ttl", "agent.*.request.thinking_display", "agent.*.request.field.*", "agent.fork.*"];
    witness != Witness::Observed || revision != Some(1) || !LATER.iter().any(|pattern| key::matches(pattern, key))
}
