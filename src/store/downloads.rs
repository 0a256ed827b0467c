//! Downloaded releases, kept up to a total size. The least recently used go first.

use crate::files;
use crate::progress::Scratch;
use crate::registry::{Origin, Supplier};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Holds the origin, and is locked while the release is in use.
const LABEL: &str = "origin.json";
const PACKAGE: &str = "package";
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 3600);

pub struct Downloads {
    folder: PathBuf,
    max_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Label {
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(rename = "source")]
    pub supplier: Supplier,
}

/// An unpacked release, which stays on disk as long as this lives.
pub struct Download {
    pub folder: PathBuf,
    pub label: Label,
    _lock: Option<File>,
    _scratch: Option<Scratch>,
}

impl Downloads {
    pub fn new(cache: &Path, max_bytes: u64) -> Self {
        Self { folder: cache.join("releases"), max_bytes }
    }

    pub fn get(&self, name: &str) -> Option<Download> {
        let label = self.folder.join(name).join(LABEL);
        let _turn = label.exists().then(|| self.take_turn());
        let lock = files::open(&label).ok()?;
        lock.lock_shared().ok()?;
        let _ = lock.set_modified(SystemTime::now());
        let label = serde_json::from_slice(&files::read(&label).ok()?).ok()?;
        Some(Download { folder: self.folder.join(name).join(PACKAGE), label, _lock: Some(lock), _scratch: None })
    }

    /// Has `fetch` fill a folder, which enters the cache whole or not at all, and only if `keep`.
    pub fn add(&self, name: &str, keep: bool, fetch: impl FnOnce(&Path) -> Result<Label>) -> Result<Download> {
        let scratch = Scratch::new(&self.folder).or_else(|_| Scratch::new(&std::env::temp_dir()))?;
        let folder = scratch.path().join(PACKAGE);
        fs::create_dir(&folder)?;
        let label = fetch(&folder)?;
        if keep && self.max_bytes > 0 {
            fs::write(scratch.path().join(LABEL), serde_json::to_string(&label)?)?;
            let lock = File::open(scratch.path().join(LABEL))?;
            lock.lock_shared()?;
            let _turn = self.take_turn();
            self.remove(name);
            if fs::rename(scratch.path(), self.folder.join(name)).is_ok() {
                self.trim();
                return Ok(Download {
                    folder: self.folder.join(name).join(PACKAGE),
                    label,
                    _lock: Some(lock),
                    _scratch: None,
                });
            }
        }
        Ok(Download { folder, label, _lock: None, _scratch: Some(scratch) })
    }

    /// Held while a release enters, leaves or is taken into use, so that no process removes another's.
    fn take_turn(&self) -> Option<File> {
        File::create(self.folder.join("lock")).ok().filter(|lock| lock.lock().is_ok())
    }

    /// Removes a release unless it is in use. Returns whether it is gone.
    fn remove(&self, name: impl AsRef<Path>) -> bool {
        let entry = self.folder.join(name);
        let lock = File::open(entry.join(LABEL));
        let is_free = lock.as_ref().map_or(true, |lock| lock.try_lock().is_ok());
        if is_free {
            // Without its label, a half-removed release is never taken for whole.
            let _ = fs::remove_file(entry.join(LABEL));
        }
        is_free && fs::remove_dir_all(entry).is_ok()
    }

    fn trim(&self) {
        let used = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let mut entries = Vec::new();
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let files = walkdir::WalkDir::new(entry.path()).into_iter().flatten();
            match used(&entry.path().join(LABEL)) {
                Some(time) => entries.push((
                    time,
                    entry.file_name(),
                    files.filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>(),
                )),
                // Left by a process that was killed.
                None if used(&entry.path())
                    .and_then(|time| time.elapsed().ok())
                    .is_some_and(|age| age > ABANDONED_AFTER) =>
                {
                    self.remove(entry.file_name());
                }
                None => {}
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, _, bytes)| bytes).sum();
        for (_, name, bytes) in entries {
            if total > self.max_bytes && self.remove(name) {
                total -= bytes;
            }
        }
    }
}
