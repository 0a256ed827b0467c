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
        let said_by = |witness| match fact {
            Some(fact) => fact.said_by(witness),
            None => {
                let record = witnesses.get(&witness)?;
                // The source can read a variable in ways that no reader follows, so the names must agree.
                let is_unconfirmed = key.starts_with("env.") && !witnesses.contains_key(&Witness::Named);
                if witness == Witness::Declared && is_unconfirmed && fact_for(&key::existence(key)).is_none() {
                    return None;
                }
                // What does not exist has no other facts either.
                let subject_is_absent = || {
                    let exists = key::existence(key);
                    fact_for(&exists)
                        .map_or_else(|| record.rules_out(&exists), |fact| fact.said_by(witness) == Some(&Value::Null))
                };
                (record.rules_out(key) || subject_is_absent()).then_some(&Value::Null)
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
