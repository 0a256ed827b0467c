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
    /// What was last seen with this account or, failing that, with the first, as all once were.
    pub fn seen(&self) -> Result<Option<Seen>> {
        match Seen::read(&self.state)? {
            None if !self.track().is_first() => {
                let history = self.history()?;
                Ok(Seen::read(&self.product().folder_in(&self.host.state))?
                    .and_then(|seen| seen.with(|own| history.snapshot(&own.version))))
            }
            seen => Ok(seen),
        }
    }

    /// Remembers the installed release, and gives the one to compare it with.
    pub fn baseline(&self, installed: &Resolved, snapshot: &Snapshot) -> Result<Option<Baseline>> {
        let earlier = self.seen()?;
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
