//! Opens other platforms' builds of the releases in a folder, and records their hashes there.

use super::{Filled, Filling, Releases, published};
use crate::facts::{Testimony, Witness};
use crate::store::{self, Builds};
use anyhow::{Context, Result, bail, ensure};
use semver::Version;
use std::path::Path;

impl Releases<'_> {
    /// `platforms` narrows the builds; with none, all are opened. Those that the folder has are passed over.
    pub fn fill_builds(&self, versions: &[Version], platforms: &[String], folder: &Path) -> Result<Vec<Filled>> {
        let (recorded, mut wanted) = (Builds::in_folders([folder]), Vec::new());
        for version in versions {
            for platform in self.registry()?.platforms(version)? {
                if (platforms.is_empty() || platforms.contains(&platform))
                    && recorded.hash(version, &platform).is_none()
                {
                    wanted.push((version.clone(), platform));
                }
            }
        }
        self.work_through("Builds", wanted, |(version, platform)| {
            let opened = self.open_build(&version, &platform, folder).with_context(|| format!("its {platform} build"));
            Filled { version, filling: opened.map_or_else(Filling::Failed, |()| Filling::Written) }
        })
    }

    fn open_build(&self, version: &Version, platform: &str, folder: &Path) -> Result<()> {
        let opened = self.download(version, platform, false)?;
        let found = opened.bundle.runtime.platform();
        ensure!(found == platform, "it reads as a build for {found}");
        let read = (self.inspect(&opened)?.snapshot_with)(
            self.product().first_account(),
            Testimony::unheard("it was not run"),
        );
        if let Some(why) = read.witnesses.get(&Witness::Named).and_then(|record| record.gaps.get("*")) {
            bail!("{why}");
        }
        let snapshot = store::read_snapshot(&store::snapshot_path(folder, version))?;
        let differing: Vec<_> =
            crate::diff::diff(&snapshot, &read, &[]).changes.into_iter().map(|change| change.key).collect();
        Builds::record(folder, &published::hashed(&opened.bundle)?, &differing)
    }
}
