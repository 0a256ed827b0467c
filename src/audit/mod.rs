//! What really ran and what it cost, from a vendor's transcripts and agentdiff's own ledger.

mod findings;
mod forecast;
mod groups;
mod ledger;
mod lines;
mod prices;
mod ran;
mod report;
mod tally;
mod totals;
mod trends;
mod usage;
mod why;

pub use forecast::Forecast;
pub use groups::Dimension;
pub use ledger::record;
pub use lines::{each_line, in_batches, json_lines_under};
pub use prices::Prices;
pub use ran::{Ran, Seen};
pub use report::{Audit, Question};
pub use tally::{Selection, Tally};
pub use usage::{Context, MODELS_EFFORT, Service, Thread, Tokens, Turn, UNATTRIBUTED, Usage, digest, number, seconds};

use crate::host::Host;
use anyhow::Result;
use std::path::PathBuf;

/// What must be known about a vendor's transcripts to audit them.
pub trait Transcripts {
    /// Where they are kept, the usual place first.
    fn folders(&self, host: &Host) -> Vec<PathBuf>;
    /// Hands over a few sessions at a time, so that any number can be read.
    fn read(&self, folders: &[PathBuf], take: &mut dyn FnMut(Usage) -> Result<()>) -> Result<()>;
}
