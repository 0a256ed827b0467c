//! One release's facts from all witnesses, and their form on disk.

use super::{Conditions, Evidence, Fact, Reading, Record, Section, Testimony, Witness, key};
use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub const SCHEMA: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error("it has schema {0}, and this agentdiff reads {SCHEMA}; upgrade agentdiff")]
pub struct NewerSchema(pub u32);

/// The published package that a snapshot was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Package {
    pub name: String,
    /// Subresource Integrity hash of the download.
    pub integrity: String,
}

/// The facts of one release, for one account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Snapshot")]
pub struct Snapshot<Facts = BTreeMap<String, Fact>> {
    pub schema: u32,
    /// Whose release it is; see [`super::Track`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub product: Option<String>,
    /// The account that it holds for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    pub version: Version,
    /// When the registry published it (RFC 3339, UTC).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<String>,
    /// The release that the registry lists before it; tells a gap in a history from a skipped number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<Package>,
    /// Set if these facts of the published release stand for a file that could be neither checked against
    /// it nor run. It says why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unverified: Option<String>,
    #[serde(default)]
    pub witnesses: BTreeMap<Witness, Record>,
    pub facts: Facts,
    /// The other accounts, in a snapshot that is published.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub accounts: BTreeMap<String, Section>,
}

impl<Facts> Snapshot<Facts> {
    /// Its facts, and the rest of it with none.
    pub fn split(self) -> (Facts, Snapshot) {
        let Self {
            schema,
            product,
            account,
            version,
            published,
            previous,
            package,
            unverified,
            witnesses,
            facts,
            accounts,
        } = self;
        (
            facts,
            Snapshot {
                schema,
                product,
                account,
                version,
                published,
                previous,
                package,
                unverified,
                witnesses,
                facts: BTreeMap::new(),
                accounts,
            },
        )
    }

    pub fn from_json<'t>(text: &'t str) -> Result<Self>
    where
        Facts: Deserialize<'t>,
    {
        #[derive(Deserialize)]
        struct Header {
            schema: u32,
        }
        let parsed = serde_json::from_str::<Self>(text);
        let schema = match &parsed {
            Ok(snapshot) => snapshot.schema,
            Err(_) => serde_json::from_str::<Header>(text).map_or(SCHEMA, |header| header.schema),
        };
        ensure!(schema <= SCHEMA, NewerSchema(schema));
        parsed.context("it is not an agentdiff snapshot")
    }
}

impl Snapshot {
    /// Joins the source and the run. Where they disagree the observed value counts and the other is kept.
    pub fn merge(version: Version, declared: Testimony, observed: Testimony) -> Self {
        let mut keys = BTreeSet::new();
        for testimony in [&declared, &observed] {
            keys.extend(testimony.facts.keys());
            keys.extend(testimony.record.gaps.keys().filter(|key| !key.contains('*')));
        }
        let merged = |key: &String| {
            let (read, seen) = (declared.says(key), observed.says(key));
            let Some(value) = seen.or(read) else {
                let exact = [&observed, &declared].into_iter().find_map(|t| t.record.gaps.get(key));
                return Fact::unknown(exact.cloned().unwrap_or_default());
            };
            let vouching = [(Witness::Declared, read), (Witness::Observed, seen)];
            let in_source = declared.facts.get(key);
            Fact {
                value: Some(value.clone()),
                by: vouching.iter().filter(|(_, said)| *said == Some(value)).map(|(by, _)| *by).collect(),
                declared: read.filter(|read| *read != value).cloned(),
                variable: in_source.and_then(|fact| fact.variable.clone()),
                flag: in_source.and_then(|fact| fact.flag.clone()),
                tried_up_to: observed.facts.get(key).and_then(|fact| fact.tried_up_to),
                ..Fact::default()
            }
        };
        let facts = keys.into_iter().map(|key| (key.clone(), merged(key))).collect();
        let witnesses = [(Witness::Declared, declared.record), (Witness::Observed, observed.record)].into();
        Self {
            schema: SCHEMA,
            product: None,
            account: None,
            version,
            published: None,
            previous: None,
            package: None,
            unverified: None,
            witnesses,
            facts,
            accounts: BTreeMap::new(),
        }
    }

    /// Adds what the release's names show. A name proves less than a read or a run, so it gives a value only
    /// where those are silent; and it keeps the source from proving an absence.
    pub fn add_names(&mut self, mut named: Testimony) {
        self.witnesses.insert(Witness::Named, Record::default());
        // A gap of one key is kept as its fact.
        let mentions: Vec<_> = named.record.gaps.extract_if(.., |key, _| !key.contains('*')).collect();
        for (key, why) in mentions {
            self.facts.entry(key).or_insert_with(|| Fact { named: true, ..Fact::unknown(why) });
        }
        for (key, said) in named.facts {
            let is_ruled_out = self.get(&key) == Reading::Known(&Value::Null);
            let is_there = said.value == Some(Value::Bool(true));
            match self.facts.get_mut(&key) {
                Some(fact) if fact.value == said.value => fact.by.push(Witness::Named),
                Some(_) => {}
                None if is_ruled_out && is_there => {
                    let why = "the release names it, but its source was not seen to use it";
                    self.facts.insert(key, Fact { named: true, ..Fact::unknown(why) });
                }
                None if is_ruled_out => {}
                None => drop(self.facts.insert(key, Fact { by: vec![Witness::Named], ..said })),
            }
        }
        self.witnesses.insert(Witness::Named, named.record);
    }

    /// One witness's part, as it went into [`Snapshot::merge`].
    pub fn testimony(&self, witness: Witness) -> Testimony {
        let record = self.witnesses.get(&witness).cloned().unwrap_or_default();
        let facts = self.facts.iter().filter_map(|(key, fact)| {
            // A run states an absence outright; the source only rules things out.
            let is_implied = |value: &Value| witness == Witness::Declared && value.is_null() && record.rules_out(key);
            let value = fact.said_by(witness).filter(|value| !is_implied(value))?;
            Some((key.clone(), Fact { value: Some(value.clone()), unknown: None, from: None, ..fact.clone() }))
        });
        Testimony { facts: facts.collect(), record, ..Testimony::default() }
    }

    pub fn get(&self, key: &str) -> Reading<'_> {
        self.evidence(key).reading
    }

    pub fn evidence(&self, key: &str) -> Evidence<'_> {
        Evidence::gather(key, &self.witnesses, |key| self.facts.get(key))
    }

    pub fn conditions(&self) -> Option<&Conditions> {
        self.witnesses.get(&Witness::Observed)?.conditions.as_ref()
    }

    pub fn is_current(&self, witness: Witness, revision: u32) -> bool {
        self.witnesses.get(&witness).is_some_and(|record| record.is_current(revision))
    }

    /// Why a witness fell short, if another try may do better.
    pub fn failure(&self) -> Option<&str> {
        let record = self.witnesses.values().find(|record| record.failed)?;
        Some(record.failure().map_or("a witness failed", |(_, why)| why))
    }

    /// What `earlier`, a snapshot of the same release, has that this one failed to get.
    pub fn loss_against(&self, earlier: &Self) -> Option<String> {
        if earlier.package.is_some() && self.package.is_none() {
            return Some("the published package's hash".into());
        }
        // A reader that has learnt better may know less, so only a witness that fell short counts.
        let fell_short = |witness: &Witness| {
            self.witnesses.get(witness).is_none_or(|record| record.failed || record.gaps.contains_key("*"))
        };
        let is_lost = |key: &str, fact: &Fact| {
            let now = self.facts.get(key);
            fact.by.iter().any(|witness| fell_short(witness) && now.and_then(|now| now.said_by(*witness)).is_none())
        };
        let lost = earlier.facts.iter().filter(|(key, fact)| is_lost(key, fact)).count();
        if lost > 0 {
            return Some(format!("a run or a read of {lost} facts"));
        }
        let parts: BTreeMap<_, _> = self.parts().collect();
        earlier.parts().find_map(|(account, earlier)| match parts.get(account) {
            Some(part) => part.loss_against(&earlier).map(|loss| format!("{loss} for `{account}`")),
            None => (!self.accounts.contains_key(account)).then(|| format!("the account `{account}`")),
        })
    }

    /// Whether the release was started and showed nothing at all.
    pub fn could_not_run(&self) -> bool {
        self.witnesses
            .get(&Witness::Observed)
            .is_some_and(|record| record.revision.is_some() && record.gaps.contains_key("*"))
    }

    /// Why nothing was observed, if that is so.
    pub fn unobserved(&self) -> Option<&str> {
        self.witnesses.get(&Witness::Observed)?.gaps.get("*").map(String::as_str)
    }

    pub fn known_facts(&self) -> usize {
        self.facts.values().filter(|fact| fact.value.is_some()).count()
    }

    /// The agents known to exist, as key parts.
    pub fn agents(&self) -> Vec<&str> {
        let exists = self
            .facts
            .iter()
            .filter(|(key, fact)| key::matches("agent.*.exists", key) && fact.value == Some(Value::Bool(true)));
        let mut names: Vec<_> = exists.map(|(key, _)| key::parts(key).name).collect();
        names.sort_unstable();
        names
    }

    /// Whether the agent with this key part is known not to be on offer.
    pub fn withholds(&self, agent: &str) -> bool {
        self.get(&format!("agent.{agent}.offered")).known().is_some_and(Value::is_null)
    }

    /// The day of publication.
    pub fn date(&self) -> Option<&str> {
        self.published.as_deref()?.get(..10)
    }

    /// One fact a line, so that a git diff of two snapshots reads well.
    pub fn to_json(&self) -> String {
        let header = Self { facts: BTreeMap::new(), accounts: BTreeMap::new(), ..self.clone() };
        let mut text = with_facts(&header, &self.facts);
        if !self.accounts.is_empty() {
            let section = |(name, section): (&String, &Section)| {
                let header = Section { facts: BTreeMap::new(), ..section.clone() };
                format!("\n{}: {}\n}}", Value::from(name.as_str()), with_facts(&header, &section.facts))
            };
            let sections = self.accounts.iter().map(section).collect::<Vec<_>>().join(",");
            text += &format!(",\n  \"accounts\": {{{}\n  }}", sections.replace('\n', "\n    "));
        }
        crate::text::escaped_data(text + "\n}\n")
    }
}

/// `header`, whose last member is an empty `facts`, with these in its place and without its closing brace.
fn with_facts(header: &impl Serialize, facts: &BTreeMap<String, impl Serialize>) -> String {
    let header = serde_json::to_string_pretty(header).expect("snapshots have string keys");
    let opening = header.strip_suffix("}\n}").expect("the facts come last");
    let line = |(key, fact): (&String, _)| format!("\n    {}: {}", Value::from(key.as_str()), serde_json::json!(fact));
    format!("{opening}{}\n  }}", facts.iter().map(line).collect::<Vec<_>>().join(","))
}
