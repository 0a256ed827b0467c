//! What must be known about a vendor's tool to turn the name of a release into its snapshot.

use crate::bundle::Bundle;
use crate::facts::{Snapshot, Testimony, Track, Witness};
use crate::host::Host;
use crate::lab::Lab;
use crate::registry::Distribution;
use crate::store::{History, Shipped};
use anyhow::Result;
use semver::Version;
use serde::Serialize;
use std::path::{Path, PathBuf};

pub trait Vendor: Sync {
    fn track(&self) -> Track;
    /// The history that is built in.
    fn shipped(&self) -> &'static Shipped;
    fn distribution(&self) -> &'static Distribution;

    /// Every install on the machine or, if there is none, where they were looked for.
    fn installs(&self, host: &Host) -> Result<Vec<Install>>;
    /// The install in use, with a remark if that had to be guessed.
    fn current(&self, host: &Host) -> Result<(PathBuf, Option<String>)>;
    /// The file that a package folder starts. Any other path is returned as it is.
    fn program_in(&self, path: &Path) -> Result<PathBuf>;
    /// Opens a program or a package folder, and fails unless it is this vendor's.
    fn open(&self, path: &Path) -> Result<Bundle>;

    /// Raised whenever the witness gives other facts for the same release, so that snapshots are redone.
    fn revision(&self, witness: Witness) -> u32;
    /// Hears the witnesses that run nothing. `history` tells them what earlier releases had.
    fn inspect(&self, bundle: &Bundle, history: &History, wants_notes: bool) -> Result<Inspection>;
    fn observe(&self, lab: Lab) -> Result<Testimony>;
}

/// What a release shows without being run.
pub struct Inspection {
    /// The release notes that it embeds.
    pub notes: Option<String>,
    /// Joins it with the observed witness.
    pub into_snapshot: Box<dyn FnOnce(Testimony) -> Snapshot>,
}

#[derive(Serialize)]
pub struct Install {
    /// Nothing if the install is broken.
    pub version: Option<Version>,
    pub path: PathBuf,
    pub kind: &'static str,
    pub active: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}
