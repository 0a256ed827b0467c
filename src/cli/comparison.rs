//! Two snapshots compared, as `diff` and `current` both show them.

use super::{Session, Status};
use crate::facts::Snapshot;
use crate::releases::Shifts;
use crate::render::report::Report;
use anyhow::Result;
use serde_json::{Value, json};

#[derive(clap::Args, Default)]
pub struct Filter {
    /// List variables, prompts and other details instead of counting them
    #[arg(long)]
    all: bool,
    /// Compare only these facts; a key may hold *
    #[arg(long = "key", value_name = "KEY")]
    pub keys: Vec<String>,
    /// Keep only changes that the notes left out or mentioned late
    #[arg(long)]
    silent: bool,
    /// Exit 1 if anything changed, else 3 if something could not be compared
    #[arg(long)]
    pub exit_code: bool,
}

pub struct Compared<'c> {
    old: &'c Snapshot,
    new: &'c Snapshot,
    filter: &'c Filter,
    shifts: Shifts,
}

impl<'c> Compared<'c> {
    pub fn new(session: &Session, old: &'c Snapshot, new: &'c Snapshot, filter: &'c Filter) -> Result<Self> {
        session.releases.ensure_known(&filter.keys, &[old, new])?;
        let mut shifts = session.releases.shifts(old, new, &filter.keys)?;
        if filter.silent {
            shifts.keep_unannounced();
        }
        Ok(Self { old, new, filter, shifts })
    }

    pub fn report(&self) -> Report<'_> {
        let Shifts { diff, reverted } = &self.shifts;
        Report {
            old: self.old,
            new: self.new,
            changes: &diff.changes,
            not_compared: &diff.not_compared,
            reverted,
            conclusive: diff.conclusive,
            all: self.filter.all || !self.filter.keys.is_empty(),
            only_silent: self.filter.silent,
        }
    }

    pub fn json(&self) -> Value {
        let Shifts { diff, reverted } = &self.shifts;
        let reverted: Vec<_> = reverted.iter().map(|steps| json!({"key": steps[0].key, "changes": steps})).collect();
        json!({
            "from": self.old.version, "to": self.new.version, "changes": diff.changes, "not_compared": diff.not_compared,
            "reverted": reverted, "conditions": {"from": self.old.conditions(), "to": self.new.conditions()},
            "unverified": self.new.unverified.as_ref().or(self.old.unverified.as_ref()),
        })
    }

    pub fn status(&self) -> Status {
        if self.filter.exit_code && (self.old.unverified.is_some() || self.new.unverified.is_some()) {
            return Status::NotEstablished;
        }
        let has_facts = self.old.known_facts() > 0 && self.new.known_facts() > 0;
        Status::of_comparison(
            !self.shifts.diff.changes.is_empty(),
            self.shifts.diff.conclusive,
            has_facts,
            self.filter.exit_code,
        )
    }
}
