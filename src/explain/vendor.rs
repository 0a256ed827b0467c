//! What must be known about a vendor's configuration to explain it.

use super::{AgentFile, Config, Field, Goal, Item, Mend, Outcome, Scope, Surroundings};
use crate::facts::{Account, Fact, Snapshot, Testimony};
use crate::host::Host;
use crate::lab::Lab;
use crate::releases::Audience;
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeMap;

/// A setting's place in its file, and its value.
pub type Assignment = (Vec<String>, Value);

pub trait Configuration: Sync {
    /// Gathers the user's configuration. Files are only read.
    fn collect(&self, host: &Host) -> Result<Config>;
    /// The account that the machine is set up for or, if that cannot be told, those that it may be.
    fn audience(&self, host: &Host) -> Result<Audience>;
    fn surroundings(&self, host: &Host, account: &Account) -> Result<Surroundings>;
    /// Tries `NAME=value` in place of wherever that variable is set now. An empty value unsets it.
    fn try_variable(&self, config: &mut Config, assignment: &str) -> Result<()>;
    fn role(&self, item: &Item) -> Role;
    /// Whether the limits depend on the main model, and so on nearly every setting.
    fn has_limits_by_model(&self) -> bool;
    /// Whether a value leaves the choice to the release.
    fn defers(&self, value: &str) -> bool;
    /// Sets of settings that may reach a goal, the smallest first.
    fn settings_for(&self, goal: &Goal, present: &Outcome) -> Vec<Vec<Assignment>>;
    /// Settings as the user would write them into a file.
    fn settings_text(&self, items: &[Item]) -> String;
    /// A file that would define an agent: the user's or, in [`Scope::Project`], the project's.
    fn new_agent_file(&self, config: &Config, name: &str, scope: Scope) -> AgentFile;
    /// What to write into an agent's file so that it has its edits.
    fn agent_text(&self, file: &AgentFile, is_new: bool) -> String;
    /// The fault that a repair takes away, and the repair as the user would make it.
    fn tell_mend(&self, mend: Mend, file: &AgentFile) -> (&'static str, &'static str);
    fn prober<'l>(&self, lab: Lab<'l>, account: &'static Account, defaults: &Snapshot) -> Result<Box<dyn Prober + 'l>>;
}

/// Runs one release under copies of configurations.
pub trait Prober: Send + Sync {
    /// Models that can be tried in place of the user's, for a product that has no families.
    fn models(&self) -> Vec<String> {
        Vec::new()
    }
    /// Each agent's model and effort.
    fn choices(&self, config: &Config) -> Result<Outcome>;
    fn limits(&self, config: &Config, probe: LimitProbe) -> Result<BTreeMap<String, Fact>>;
    /// The defaults in these surroundings, with nothing configured.
    fn survey(&self, surroundings: &Surroundings, survey: Survey) -> Testimony;
}

/// A part of the defaults that can be had apart from the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Survey {
    Requests,
    Depth,
    Concurrency,
    /// Concurrency, and how many a session may start.
    Breadth,
}

#[derive(Clone, Copy)]
pub enum LimitProbe {
    Depth,
    Concurrency,
    /// How many at once, and how many in a session.
    Breadth,
}

/// What a setting is meant to do.
pub enum Role {
    /// It picks a value outright, so that it can be held to that value.
    Picks(Field, Target),
    /// It may bear on the outcome in some other way, and is worth a word if it does not.
    Influences,
    /// It is usual for it to change nothing, as with a rule of permission.
    Guards,
}

#[derive(PartialEq)]
pub enum Target {
    /// The main conversation; if a model is given, only while it runs on that.
    Main(Option<String>),
    BuiltInAgents,
    /// By its key.
    Limit(&'static str),
}

impl Role {
    /// Whether both pick the same value, so that only one can be in force.
    pub fn rivals(&self, other: &Self) -> bool {
        let (Self::Picks(field, target), Self::Picks(other_field, other_target)) = (self, other) else { return false };
        let is_of_any_model = matches!(
            (target, other_target),
            (Target::Main(None), Target::Main(_)) | (Target::Main(_), Target::Main(None))
        );
        field == other_field && (target == other_target || is_of_any_model)
    }

    pub fn limit(&self) -> Option<&'static str> {
        match self {
            Self::Picks(_, Target::Limit(key)) => Some(key),
            _ => None,
        }
    }
}
