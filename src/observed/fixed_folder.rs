//! Some releases ignore `TMPDIR`, and keep their subagents' output in a folder under `/tmp/claude`.
//!
//! The user's own sessions use that place too. So where a sandbox cannot give a private `/tmp`, a run
//! is granted only the one folder in it that is named after its own project.

use super::Lab;
use crate::confine::{Launch, Sandbox};
use std::path::{Path, PathBuf};

/// How the source of such a release names the place.
pub const WORD: &str = "\"/tmp/claude/\"";

/// Removed when dropped.
pub struct FixedFolder(PathBuf);

impl FixedFolder {
    pub fn grant(lab: &Lab, sandbox: &Sandbox, launch: &mut Launch) -> Option<Self> {
        if sandbox.can_mount() || !lab.source_has(WORD) {
            return None;
        }
        let name = launch.folder.to_str()?.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let folder = Self(make_own(&Path::new(WORD.trim_matches('"')).components().collect::<PathBuf>(), &name)?);
        launch.writable.push(dunce::canonicalize(&folder.0).ok()?);
        Some(folder)
    }
}

/// Nothing if the place is a link or another user's, who could then choose what is granted.
#[cfg(unix)]
fn make_own(place: &Path, name: &str) -> Option<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let make = |folder: &Path| std::fs::DirBuilder::new().mode(0o700).create(folder);
    let _ = make(place);
    let found = place.symlink_metadata().ok()?;
    let is_own = found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
    Some(place.join(name)).filter(|folder| is_own && make(folder).is_ok())
}

#[cfg(not(unix))]
fn make_own(_: &Path, _: &str) -> Option<PathBuf> {
    None
}

impl Drop for FixedFolder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
