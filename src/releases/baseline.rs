//! What the installed release is compared with.

use super::{Releases, Resolved};
use crate::facts::Snapshot;
use crate::store::Seen;
use anyhow::Result;

pub struct Baseline {
    pub snapshot: Snapshot,
    /// The user had it before. Otherwise it is the release before theirs.
    pub was_installed: bool,
}

impl Releases<'_> {
    /// Remembers the installed release, and gives the one to compare it with.
    pub fn baseline(&self, installed: &Resolved, snapshot: &Snapshot) -> Result<Option<Baseline>> {
        let earlier = Seen::read(&self.state)?;
        let seen = Seen::after(earlier.as_ref(), &self.identity(installed)?, snapshot);
        if let Err(why) = seen.write_if_new(earlier.as_ref(), &self.state) {
            self.progress.warn(&format!("this release will not be remembered: {why:#}"));
        }
        let history = self.history()?;
        if let Some(previous) = seen.previous {
            return Ok(Some(Baseline { snapshot: history.completing(previous), was_installed: true }));
        }
        let before = history.before(&snapshot.version).and_then(|version| history.snapshot(version));
        Ok(before.map(|snapshot| Baseline { snapshot, was_installed: false }))
    }
}
