//! Two snapshots compared, as `diff` and `current` both show them.

use super::{Session, Status};
use crate::facts::{Account, Change, Product, Snapshot};
use crate::releases::Shifts;
use crate::render::report::{Report, Side};
use crate::render::{Document, facts};
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::HashSet;

#[derive(clap::Args, Clone, Default)]
pub struct Filter {
    /// List variables, prompts and other details instead of counting them, and quote the release notes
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

/// Two snapshots of one account.
pub type Pair<'p> = (&'static Account, &'p Snapshot, &'p Snapshot);

pub struct Compared<'c> {
    /// At least one.
    sides: Vec<(Pair<'c>, Shifts)>,
    filter: &'c Filter,
    product: &'static Product,
}

impl<'c> Compared<'c> {
    pub fn new(session: &Session, pairs: Vec<Pair<'c>>, filter: &'c Filter) -> Result<Self> {
        let snapshots: Vec<_> = pairs.iter().flat_map(|(_, old, new)| [*old, *new]).collect();
        session.releases.ensure_known(&filter.keys, &snapshots)?;
        let side = |pair @ (account, old, new): Pair<'c>| {
            let mut shifts = session.releases.of(account).shifts(old, new, &filter.keys)?;
            if filter.silent {
                shifts.keep_unannounced();
            }
            if filter.all {
                session.releases.of(account).quote_notes(&mut shifts.diff.changes)?;
            }
            Ok((pair, shifts))
        };
        Ok(Self {
            sides: pairs.into_iter().map(side).collect::<Result<_>>()?,
            filter,
            product: session.releases.product(),
        })
    }

    pub fn snapshots(&self) -> [&Snapshot; 2] {
        let ((_, old, new), _) = self.sides[0];
        [old, new]
    }

    pub fn report(&self) -> Report<'_> {
        let sides = self.sides.iter().map(|((account, old, new), Shifts { diff, reverted })| Side {
            account,
            old,
            new,
            changes: &diff.changes,
            not_compared: &diff.not_compared,
            reverted,
        });
        Report {
            product: self.product,
            sides: sides.collect(),
            conclusive: self.sides.iter().all(|(_, shifts)| shifts.diff.conclusive),
            all: self.filter.all || !self.filter.keys.is_empty(),
            only_silent: self.filter.silent,
        }
    }

    pub fn document(&self) -> Document {
        let (mut document, report) = (facts::opening(&self.snapshots()), self.report());
        document.title(report.title());
        report.write(&mut document);
        document
    }

    pub fn json(&self) -> Value {
        let ([old, new], sides) = (self.snapshots(), self.report().sides);
        let changes = Change::merged(sides.iter().map(|side| (side.account, side.changes)));
        let mut listed = HashSet::new();
        let not_compared =
            sides.iter().flat_map(|side| side.not_compared).filter(|own| listed.insert((&own.key, &own.why)));
        let steps: Vec<_> = sides.iter().map(|side| side.reverted.concat()).collect();
        let mut steps = Change::merged(sides.iter().zip(&steps).map(|(side, steps)| (side.account, &steps[..])));
        steps.sort_by(|one, other| one.key.cmp(&other.key));
        let reverted =
            steps.chunk_by(|one, next| one.key == next.key).map(|steps| json!({"key": steps[0].key, "changes": steps}));
        json!({
            "from": old.version, "to": new.version, "changes": changes, "not_compared": not_compared.collect::<Vec<_>>(),
            "reverted": reverted.collect::<Value>(), "conditions": {"from": old.conditions(), "to": new.conditions()},
            "recorded_regions": sides.iter().filter_map(|side| Some((side.account.name, side.account.region?))).collect::<Value>(),
            "unverified": new.unverified.as_ref().or(old.unverified.as_ref()),
        })
    }

    pub fn status(&self) -> Status {
        let is_gate = self.filter.exit_code;
        Status::of_all(self.sides.iter().map(|((_, old, new), Shifts { diff, .. })| {
            if is_gate && (old.unverified.is_some() || new.unverified.is_some()) {
                return Status::NotEstablished;
            }
            let has_facts = old.known_facts() > 0 && new.known_facts() > 0;
            Status::of_comparison(!diff.changes.is_empty(), diff.conclusive, has_facts, is_gate)
        }))
    }
}
