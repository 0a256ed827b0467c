//! Answers that can be worked out again. A damaged or missing entry is simply a miss.

use crate::facts::{NewerSchema, Snapshot, Track};
use crate::files;
use crate::registry::Supplier;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub struct Cache {
    /// For what holds whatever the account.
    shared: PathBuf,
    own: PathBuf,
}

impl Cache {
    pub fn new(folder: &Path, track: Track) -> Self {
        Self { shared: track.product.folder_in(folder), own: track.folder_in(folder) }
    }

    /// Where the snapshot of a local file is kept; see [`files::identity`].
    pub fn file_entry(&self, identity: &str) -> PathBuf {
        self.own.join("files").join(format!("{}.json", files::fingerprint(identity)))
    }

    /// Where the version and hash of a local file are kept.
    pub fn build_entry(&self, identity: &str) -> PathBuf {
        self.shared.join("files").join(format!("{}.build", files::fingerprint(identity)))
    }

    /// The hashes of published builds that were looked up here.
    pub fn builds_folder(&self) -> PathBuf {
        self.shared.join("history")
    }

    /// Where the snapshots of releases from one supplier are kept.
    pub fn history_folder(&self, supplier: &Supplier, platform: &str) -> PathBuf {
        let folder = match supplier {
            Supplier::Own => self.own.join("history/own"),
            Supplier::Given(fingerprint) => self.own.join("history/given").join(fingerprint),
            Supplier::Project(fingerprint) => self.own.join("projects").join(fingerprint),
        };
        folder.join(platform)
    }

    /// The folders of every supplier that the user chose. Those that projects chose are not among them.
    pub fn shared_history_folders(&self, platform: &str) -> Vec<PathBuf> {
        let given = self.own.join("history/given").read_dir().into_iter().flatten().flatten();
        let mut folders: Vec<_> = given.map(|supplier| supplier.path().join(platform)).collect();
        folders.sort();
        folders.insert(0, self.history_folder(&Supplier::Own, platform));
        folders
    }

    /// Where an observation of the user's configuration is kept.
    pub fn answer_entry(&self, question: &str) -> PathBuf {
        self.own.join("answers").join(format!("{}.json", files::fingerprint(question)))
    }

    /// Release notes found inside releases, a file for each.
    pub fn notes_folder(&self) -> PathBuf {
        self.shared.join("notes")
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
