//! The hash of each published build's program, by which an unmodified file is known.
//!
//! `builds.tsv` lies beside snapshots. A line has a release, a platform and a hash, then the keys of
//! any facts that read differently in this build than in the release's snapshot.

use crate::files;
use anyhow::Result;
use semver::Version;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

const FILE: &str = "builds.tsv";

#[derive(Clone, Serialize, Deserialize)]
pub struct Build {
    pub version: Version,
    pub platform: String,
    /// Subresource Integrity hash of the executable or script.
    pub hash: String,
}

/// The text of several such files, the one that counts first.
#[derive(Default)]
pub struct Builds(Vec<Cow<'static, str>>);

impl Builds {
    pub fn in_folders<P: AsRef<Path>>(folders: impl IntoIterator<Item = P>) -> Self {
        let read = |folder: P| files::read_text(&folder.as_ref().join(FILE)).ok().map(Cow::from);
        Self(folders.into_iter().filter_map(read).collect())
    }

    pub fn and_shipped(mut self, shipped: &super::Shipped) -> Self {
        self.0.push(shipped.builds.into());
        self
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|text| text.lines())
    }

    pub fn hash(&self, version: &Version, platform: &str) -> Option<&str> {
        let start = format!("{version}\t{platform}\t");
        self.lines().find_map(|line| line.strip_prefix(&start)?.split('\t').next())
    }

    /// The keys that have read differently in some build for this platform.
    pub fn keys_that_vary(&self, platform: &str) -> BTreeSet<&str> {
        self.lines()
            .filter(|line| line.split('\t').nth(1) == Some(platform))
            .flat_map(|line| line.split('\t').skip(3))
            .collect()
    }

    /// Adds a build to a folder's file, or replaces its line.
    pub fn record(folder: &Path, build: &Build, differing_keys: &[String]) -> Result<()> {
        static WRITING: Mutex<()> = Mutex::new(());
        let _turn = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
        let fields = [build.version.to_string(), build.platform.clone(), build.hash.clone()];
        let keys = differing_keys.iter().filter(|key| !key.contains(char::is_control)).cloned();
        let new = fields.into_iter().chain(keys).collect::<Vec<_>>().join("\t");
        let earlier = Self::in_folders([folder]);
        let mut lines = BTreeMap::new();
        for line in earlier.lines().chain([new.as_str()]).filter(|line| !line.trim().is_empty()) {
            let mut fields = line.split('\t');
            let release = fields.next().unwrap_or_default();
            lines.insert((release.parse::<Version>().ok(), release, fields.next()), format!("{line}\n"));
        }
        files::write_atomically(&folder.join(FILE), lines.into_values().collect::<String>())
    }
}
