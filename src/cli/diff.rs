use super::{Session, Status};
use crate::facts::Snapshot;
use crate::releases::{Rel, Shifts};
use crate::render::facts;
use crate::render::report::Report;
use anyhow::Result;
use serde_json::{Value, json};

/// Show what changed between two releases; `agentdiff A B` for short
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff 2.1.266 2.1.318
  agentdiff current latest --mine
  agentdiff 2.1.266 latest --key 'limit.*' --key '*.request.model' --exit-code")]
pub struct Arguments {
    /// The release that you have
    #[arg(value_name = "A")]
    pub old: Rel,
    /// The release that you move to
    #[arg(value_name = "B")]
    pub new: Rel,
    /// Compare what my own configuration does on each, and find the way back
    #[arg(long, conflicts_with = "silent")]
    mine: bool,
    #[command(flatten)]
    pub filter: Filter,
}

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

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    if arguments.mine {
        return super::mine::compare(session, arguments);
    }
    let (old, new) = (session.releases.snapshot(&arguments.old)?, session.releases.snapshot(&arguments.new)?);
    let compared = Compared::new(session, &old, &new, &arguments.filter)?;
    session.output.emit(
        || compared.json(),
        || {
            let mut document = facts::opening(&[&old, &new]);
            document.title(compared.report().title());
            compared.report().write(&mut document);
            document
        },
    )?;
    Ok(compared.status())
}

pub struct Compared<'c> {
    old: &'c Snapshot,
    new: &'c Snapshot,
    filter: &'c Filter,
    shifts: Shifts,
}

impl<'c> Compared<'c> {
    pub fn new(session: &Session, old: &'c Snapshot, new: &'c Snapshot, filter: &'c Filter) -> Result<Self> {
        session.check_keys(&filter.keys, &[old, new])?;
        let mut shifts = session.releases.shifts(old, new, &filter.keys)?;
        if filter.silent {
            // A change that could not be checked may well be silent.
            let unchecked =
                shifts.diff.changes.iter().filter(|change| change.notes == crate::facts::Verdict::Unchecked);
            let why = "it changed, but no release notes were at hand to check it against";
            let unchecked: Vec<_> = unchecked
                .map(|change| crate::facts::NotCompared { key: change.key.clone(), why: why.into(), one_sided: true })
                .collect();
            shifts.diff.conclusive &= unchecked.is_empty();
            shifts.diff.not_compared.extend(unchecked);
            shifts.diff.changes.retain(|change| change.notes.is_unannounced());
            shifts.reverted.clear();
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

impl Status {
    /// Without `--exit-code`, a comparison fails only if it has nothing at all to report.
    pub fn of_comparison(changed: bool, conclusive: bool, has_facts: bool, is_gate: bool) -> Self {
        match is_gate {
            true if changed => Self::Changed,
            true if !conclusive => Self::NotEstablished,
            _ if !has_facts => Self::NotEstablished,
            _ => Self::Fine,
        }
    }
}
