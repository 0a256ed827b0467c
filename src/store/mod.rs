//! What agentdiff keeps: the history, and its cache and state on disk.

mod added;
mod builds;
mod cache;
mod downloads;
mod history;
mod rates;
mod seen;
mod shipped;
mod spelling;
mod steps;
mod stretches;

pub use added::Added;
pub use builds::{Build, Builds};
pub use cache::Cache;
pub use downloads::{Download, Downloads, Label};
pub use history::History;
pub use rates::{Measured, Pair, Rates};
pub use seen::Seen;
pub(crate) use shipped::packed;
pub use shipped::{Packed, Shipped};
pub use stretches::Stretch;

use crate::facts::Snapshot;
use crate::files;
use anyhow::{Context, Result};
use semver::Version;
use std::path::{Path, PathBuf};

pub fn read_snapshot(path: &Path) -> Result<Snapshot> {
    Snapshot::from_json(&files::read_text(path)?).with_context(|| format!("cannot use {}", path.display()))
}

pub fn snapshot_path(folder: &Path, version: &Version) -> PathBuf {
    folder.join(format!("{version}.json"))
}

/// The files of a folder that are named `<version>.<extension>`, oldest first.
pub fn versioned_files(folder: &Path, extension: &str) -> Result<Vec<(Version, PathBuf)>> {
    let entries = folder.read_dir().with_context(|| format!("cannot read the folder {}", folder.display()))?;
    let versioned = |path: PathBuf| {
        Some((
            path.file_stem()
                .filter(|_| path.extension().is_some_and(|own| own == extension))?
                .to_str()?
                .parse()
                .ok()?,
            path,
        ))
    };
    let mut files: Vec<_> = entries.flatten().filter_map(|entry| versioned(entry.path())).collect();
    files.sort();
    Ok(files)
}
