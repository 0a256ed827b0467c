//! Hears the declared and the named witness together, and finds the release notes that a release embeds.

use super::named::{self, Leads, Names};
use super::vocabulary::FAMILIES;
use super::{declared, observed};
use crate::bundle::Bundle;
use crate::facts::{Account, Payment, Snapshot, Testimony};
use crate::notes::heading;
use crate::releases::Inspection;
use crate::store::History;
use anyhow::Result;
use serde_json::Value;

/// More than a compiled release's notes take, as UTF-16.
const NOTES_BYTES: u64 = 512 << 10;
const MAX_ENTRY_BYTES: usize = 2_000;

pub fn inspect(bundle: &Bundle, history: &History, wants_notes: bool) -> Result<Inspection> {
    let scan = || -> Result<_> {
        let source = if bundle.is_compiled() { history.source_before(&bundle.version) } else { None };
        let leads = Leads { subjects: history.subjects_before(&bundle.version), source };
        Ok((Names::scan(bundle, leads.words())?, leads))
    };
    let (declared, scanned) = rayon::join(|| declared::read(bundle), scan);
    let (declared, (names, leads)) = (declared?, scanned?);
    let notes = if wants_notes && bundle.is_compiled() { pooled_notes(bundle) } else { declared.notes };
    let version = bundle.version.clone();
    let snapshot_with = move |account: &Account, mut seen: Testimony| {
        observed::withdraw_estimates(&mut seen);
        let mut snapshot = Snapshot::merge(version.clone(), declared_for(account, &declared.testimony), seen);
        named::testify(names.as_ref(), &leads, &mut snapshot);
        snapshot
    };
    Ok(Inspection { notes, snapshot_with: Box::new(snapshot_with) })
}

/// The source's plain aliases are those of Anthropic's own API.
fn declared_for(account: &Account, declared: &Testimony) -> Testimony {
    let mut own = declared.clone();
    for alias in FAMILIES.map(|family| format!("alias.{family}")) {
        if account.payment == Payment::Provider && own.says(&alias) != Some(&Value::Null) {
            own.facts.remove(&alias);
            own.gap(alias, "only a run shows what it stands for at this provider");
        }
    }
    own
}

/// In a compiled release, unrelated strings follow the notes with nothing between.
fn pooled_notes(bundle: &Bundle) -> Option<String> {
    let first_heading = format!("## {}.{}.", bundle.version.major, bundle.version.minor);
    let text = bundle.wide_text_from(&first_heading, NOTES_BYTES).ok()??;
    let lines = text.lines().take_while(|line| line.is_empty() || line.starts_with("- ") || heading(line).is_some());
    Some(lines.map(|line| format!("{}\n", &line[..line.floor_char_boundary(MAX_ENTRY_BYTES)])).collect())
}
