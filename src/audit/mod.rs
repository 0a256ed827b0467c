//! What really ran, from a vendor's transcripts and agentdiff's own ledger.

mod findings;
mod ledger;
mod lines;
mod prices;
mod report;
mod totals;
mod usage;

pub use findings::{Findings, Shift, Unexpected};
pub use ledger::record;
pub use lines::{each_line, json_lines_under};
pub use prices::Prices;
pub use report::Audit;
pub use totals::{FanOut, OnVersion, Row, Selection, Totals};
pub use usage::{Context, Thread, Tokens, Turn, UNATTRIBUTED, Usage, digest, number};

use crate::host::Host;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

/// What must be known about a vendor's transcripts to audit them.
pub trait Transcripts {
    /// Where they are kept, the usual place first.
    fn folders(&self, host: &Host) -> Vec<PathBuf>;
    fn read(&self, folders: &[PathBuf]) -> Usage;
}

/// Reads the transcripts under `folder` and the ledger's records of them or, given none, all of both.
pub fn read(transcripts: &dyn Transcripts, host: &Host, state: &Path, folder: Option<&Path>) -> Result<Usage> {
    let folders = folder.map_or_else(|| transcripts.folders(host), |folder| vec![folder.to_owned()]);
    let mut usage = transcripts.read(&folders);
    ledger::add_to(&mut usage, state, folder.map(|_| &folders[..]))?;
    usage.count_each_reply_once();
    ensure!(
        usage.files > 0 || !usage.turns.is_empty(),
        "there are no transcripts in {}; give the folder that holds them",
        host.shorten(&folders[0])
    );
    Ok(usage)
}
