//! What really ran, from Claude Code's transcripts. They are only read, and no message text leaves this module.

mod attribution;
mod findings;
mod ledger;
mod lines;
mod prices;
mod totals;
mod transcript;
mod usage;

pub use findings::{Findings, Shift, Unexpected};
pub use ledger::{HookEvent, record};
pub use prices::Prices;
pub use totals::{FanOut, Filter, OnVersion, Row, Totals};
pub use usage::{MAIN, Tokens, UNATTRIBUTED, Usage};

use anyhow::Result;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Reads every transcript under `folders`, and the ledger's records of them or, with `whole_ledger`, all of it.
pub fn read(folders: &[PathBuf], state: &Path, whole_ledger: bool) -> Result<Usage> {
    let mut unreadable = 0;
    let paths: Vec<_> = folders.iter().flat_map(|folder| transcripts_under(folder, &mut unreadable)).collect();
    let mut usage = attribution::join(paths.par_iter().map(|path| transcript::read(path)).collect());
    usage.unreadable_files += unreadable;
    ledger::add_to(&mut usage, state, (!whole_ledger).then_some(folders))?;
    usage.count_each_reply_once();
    Ok(usage)
}

fn transcripts_under(folder: &Path, unreadable: &mut u64) -> Vec<PathBuf> {
    let entries =
        walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_map(|entry| {
            entry.inspect_err(|error| *unreadable += u64::from(error.loop_ancestor().is_none() && folder.exists())).ok()
        });
    let is_transcript = |entry: &walkdir::DirEntry| {
        entry.file_type().is_file()
            && entry.path().extension().is_some_and(|own| own.eq_ignore_ascii_case("jsonl"))
            && entry.file_name() != "journal.jsonl"
    };
    entries.filter(is_transcript).map(walkdir::DirEntry::into_path).collect()
}
