//! The named witness: which variables, models, agents and remote flags a release holds by name.
//!
//! It is all that can be read from a compiled release. The same rule is applied to source, so that
//! the two can be compared. A name that stands alone is there; one that is nowhere in the file is
//! gone; one that stands only inside other text is unknown.

mod scan;

pub use scan::{LANDMARK, Names};

use crate::claude::vocabulary;
use crate::facts::{Fact, Snapshot, Testimony, Witness, catalog, key, model};
use serde_json::Value;
use std::collections::BTreeSet;

/// Raise this when the same release gives other facts, so that snapshots are redone.
pub const REVISION: u32 = 1;

/// What earlier releases had. The look of a name does not tell an agent from any other word, nor
/// `MAX_THINKING_TOKENS` from a constant, so such names are only looked up.
#[derive(Default)]
pub struct Leads {
    /// The `exists` key of each variable, model and agent.
    pub subjects: BTreeSet<String>,
    /// The newest of them that has source, which shows what can override each fact.
    pub source: Option<Snapshot>,
}

impl Leads {
    /// The names that have no look to find them by: agents, and whatever overrides a fact that a run shows.
    pub fn words(&self) -> Vec<String> {
        let agents = self.subjects.iter().map(|key| key::parts(key)).filter(|parts| parts.topic == "agent");
        let overrides = self.overridable().flat_map(|(_, fact)| fact.flag.iter().chain(&fact.variable).cloned());
        agents.map(|parts| key::name_of(parts.name)).chain(overrides).collect()
    }

    fn overridable(&self) -> impl Iterator<Item = (&String, &Fact)> {
        let facts = self.source.iter().flat_map(|source| &source.facts);
        facts.filter(|(key, fact)| {
            fact.flag.as_ref().or(fact.variable.as_ref()).is_some()
                && catalog::kind(key).witnesses.contains(&Witness::Observed)
        })
    }
}

/// Adds the witness to a snapshot that has the other two.
pub fn testify(names: Option<&Names>, leads: &Leads, snapshot: &mut Snapshot) {
    let mut out = Testimony::new(REVISION);
    let Some(names) = names else {
        out.gap("*", "no table of strings was recognised in this compiled release");
        return snapshot.add_names(out);
    };
    list_by_look(names, &mut out);
    let own = subjects_of(snapshot);
    // Bare ids are also named for other ends, so a model must have been in the last catalog.
    let is_confirmed = |key: &str| {
        key.starts_with("env.")
            || leads.source.as_ref().is_some_and(|source| source.get(key).known() == Some(&true.into()))
    };
    let by_id = names.alone().filter(|name| is_model_id(name)).map(|id| model::key(id, "exists"));
    for key in &own.iter().chain(&leads.subjects).cloned().chain(by_id).collect::<BTreeSet<_>>() {
        let key::Parts { topic, name, .. } = key::parts(key);
        let name = key::name_of(name);
        if topic == "agent" {
            // That a word such as `fork` occurs does not make it an agent.
            if names.lacks(&name) && !own.contains(key) {
                out.state(key, Value::Null);
            }
        } else if own.contains(key) || out.facts.contains_key(key) || is_confirmed(key) && names.has_alone(&name) {
            out.state(key, true);
        } else if names.mentions(&name) {
            out.gap(key, "the release holds the name, but not in a way that shows its use");
        } else if !out.record.rules_out(key) {
            out.state(key, Value::Null);
        }
    }
    snapshot.add_names(out);
    if names.is_compiled {
        keep_overrides(names, leads, snapshot);
    }
}

/// The `exists` key of each variable, model and agent that the source or a run shows to be there.
fn subjects_of(snapshot: &Snapshot) -> BTreeSet<String> {
    let shows_subject = |key: &str, fact: &Fact| match key::parts(key) {
        key::Parts { field: "exists", .. } if key::is_named_subject(key) => fact.value == Some(true.into()),
        key::Parts { topic, .. } => topic == "model" && fact.by.contains(&Witness::Observed),
    };
    snapshot.facts.iter().filter(|(key, fact)| shows_subject(key, fact)).map(|(key, _)| key::existence(key)).collect()
}

/// Names that show what they are by their look, and so can be listed in full.
fn list_by_look(names: &Names, out: &mut Testimony) {
    for name in names.alone() {
        // One that ends in an underscore is the start of a family of names.
        if vocabulary::has_variable_prefix(name) && !name.ends_with('_') {
            out.state(format!("env.{name}.exists"), true);
        }
    }
    // A bare id may be only the start of others, or a common slip that the release corrects.
    for id in names.alone().filter(|id| is_model_id(id) && names.has_at_provider(model::canonical(id))) {
        out.state(model::key(id, "exists"), true);
    }
    for prefix in vocabulary::VARIABLE_PREFIXES {
        out.complete(format!("env.{prefix}*.exists"));
    }
    for family in vocabulary::FAMILIES {
        out.complete(format!("model.claude-{family}-*.exists"));
    }
}

/// `claude-`, a family and one or two numbers, with or without a date. A family may be new.
fn is_model_id(name: &str) -> bool {
    let is_number = |part: &&str| part.len() <= 2 && part.parse::<u8>().is_ok();
    match model::canonical(name).split('-').collect::<Vec<_>>()[..] {
        ["claude", family, ref numbers @ ..] => {
            family.bytes().all(|byte| byte.is_ascii_lowercase())
                && matches!(numbers.len(), 1 | 2)
                && numbers.iter().all(is_number)
        }
        _ => false,
    }
}

/// A run cannot show what may override a value. What could in the last source still may, if it is still named.
fn keep_overrides(names: &Names, leads: &Leads, snapshot: &mut Snapshot) {
    let still_named = |name: &Option<String>| name.clone().filter(|name| !names.lacks(name));
    for (key, earlier) in leads.overridable() {
        if let Some(fact) = snapshot.facts.get_mut(key).filter(|fact| fact.value.is_some()) {
            (fact.flag, fact.variable) = (still_named(&earlier.flag), still_named(&earlier.variable));
        }
    }
}
