//! Measures releases' rates into a folder, and finds those that have been measured.

use super::{Releases, Resolved};
use crate::facts::key;
use crate::store::{self, Measured};
use anyhow::Result;
use semver::Version;
use std::path::Path;

impl Releases<'_> {
    /// In order of release. Those of the user's folders come last, and so count.
    pub fn rates(&self) -> Result<Vec<Measured>> {
        let mut all = Measured::parse(self.shipped().rates)?;
        for folder in &self.options.history {
            all.extend(Measured::in_folder(folder)?);
        }
        all.sort_by(|one, other| one.release.cmp(&other.release));
        Ok(all)
    }

    /// `folder` has the release's snapshot.
    pub fn fill_rates(&self, version: &Version, folder: &Path) -> Result<()> {
        if Measured::in_folder(folder)?.iter().any(|own| own.release == *version) {
            return Ok(());
        }
        let snapshot = store::read_snapshot(&store::snapshot_path(folder, version))?;
        let history = self.history()?.including(&[&snapshot]);
        let is_priced = |own: &&str| {
            key::matches("model.*.price", own)
                && snapshot.get(&key::existence(own)).known().is_some_and(|is| *is == true)
        };
        let models: Vec<_> =
            history.keys().into_iter().filter(is_priced).map(|own| key::name_of(key::parts(own).name)).collect();
        let opened = self.open(&Resolved::Published(version.clone()), false)?;
        let rates = self.vendor.observer(self.lab(&opened.bundle)?)?.rates(&models)?;
        Measured::record(folder, version, rates)
    }
}
