//! Answers that can be worked out again. A damaged or missing entry is simply a miss.

use crate::facts::{NewerSchema, Snapshot};
use crate::files;
use anyhow::Result;
use semver::Version;
use std::path::{Path, PathBuf};

pub struct Cache(PathBuf);

impl Cache {
    pub fn new(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    /// Where the snapshot of a local file is kept; see [`files::identity`].
    pub fn file_entry(&self, identity: &str) -> PathBuf {
        self.0.join("files").join(format!("{}.json", files::fingerprint(identity)))
    }

    /// Where the snapshot of a downloaded release is kept.
    pub fn release_entry(&self, platform: &str, version: &Version) -> PathBuf {
        super::snapshot_path(&self.history_folder(platform), version)
    }

    pub fn history_folder(&self, platform: &str) -> PathBuf {
        self.0.join("history").join(platform)
    }

    /// Where an observation of the user's configuration is kept.
    pub fn answer_entry(&self, question: &str) -> PathBuf {
        self.0.join("answers").join(format!("{}.json", files::fingerprint(question)))
    }

    /// Release notes found inside releases, a file for each.
    pub fn notes_folder(&self) -> PathBuf {
        self.0.join("notes")
    }

    pub fn snapshot(entry: &Path) -> Option<Snapshot> {
        super::read_snapshot(entry).ok()
    }

    /// Stores a snapshot, unless a newer agentdiff has put its own there.
    pub fn keep(entry: &Path, snapshot: &Snapshot) -> Result<()> {
        match super::read_snapshot(entry) {
            Err(error) if error.is::<NewerSchema>() => Ok(()),
            Ok(kept) if kept == *snapshot => Ok(()),
            _ => files::write_atomically(entry, snapshot.to_json()),
        }
    }
}
