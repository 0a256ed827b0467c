//! A folder for one run at a fixed place outside its scratch folder, for a release that insists on that place.

use std::path::{Path, PathBuf};

/// Removed when dropped.
pub struct FixedFolder(PathBuf);

impl FixedFolder {
    pub fn make(place: &Path, name: &str) -> Option<Self> {
        make_own(place, name).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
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
