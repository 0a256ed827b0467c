//! Tells whether a file is the published build of its version, so that the history can answer for it.

use super::{Form, Releases, Resolved, form};
use crate::bundle::Bundle;
use crate::facts::{Condition, Fact, Memory, Snapshot, Witness, catalog};
use crate::registry::integrity;
use crate::store::{Build, Builds};
use crate::{diff, files};
use anyhow::Result;
use semver::Version;
use std::path::Path;

pub(super) fn hashed(bundle: &Bundle) -> Result<Build> {
    let hash = integrity::of_file(&bundle.path)?;
    bundle.ensure_unchanged()?;
    Ok(Build { version: bundle.version.clone(), platform: bundle.runtime.platform().into(), hash })
}

impl Releases<'_> {
    pub(super) fn builds(&self) -> Builds {
        Builds::in_folders(self.options.history.iter().chain([&self.cache.builds_folder()])).and_shipped(self.shipped())
    }

    /// The file's version and whether it has the published hash; nothing if no hash is on record for it.
    fn compare_hash(&self, path: &Path) -> Result<Option<(Version, bool)>> {
        let (builds, entry) = (self.builds(), self.cache.build_entry(&files::identity(path)?));
        let build = match files::read(&entry).ok().and_then(|bytes| serde_json::from_slice::<Build>(&bytes).ok()) {
            Some(build) => build,
            None if form(path)? != Form::Program => return Ok(None),
            None => {
                let bundle = self.vendor.packaging().open(path)?;
                if builds.hash(&bundle.version, bundle.runtime.platform()).is_none() {
                    return Ok(None);
                }
                let build = hashed(&bundle)?;
                let _ = files::write_atomically(&entry, serde_json::to_vec(&build)?);
                build
            }
        };
        Ok(builds.hash(&build.version, &build.platform).map(|hash| (build.version, hash == build.hash)))
    }

    /// The history's snapshot, if the file has the hash on record for its version and platform.
    pub(super) fn recognised(&self, path: &Path) -> Result<Option<Snapshot>> {
        let Some((version, true)) = self.compare_hash(path)? else { return Ok(None) };
        Ok(self.history()?.snapshot(&version).map(for_this_host))
    }

    /// The history's snapshot of the version that a file names, unless the file is known to differ.
    pub fn presumed_published(&self, release: &Resolved) -> Result<Option<Snapshot>> {
        let version = match release {
            Resolved::File(path) if matches!(self.compare_hash(path)?, Some((_, false))) => return Ok(None),
            Resolved::File(_) => self.open(release, false)?.bundle.version,
            Resolved::Published(version) => version.clone(),
        };
        Ok(self.history()?.snapshot(&version))
    }

    /// For a file that could not be run: the published release's snapshot, unless the file is seen to differ.
    /// If that cannot be checked, the snapshot says so.
    pub(super) fn published_for(&self, release: &Resolved, read: &Snapshot) -> Result<Option<Snapshot>> {
        let (Resolved::File(path), Some(not_run), false) = (release, read.unobserved(), self.options.fresh) else {
            return Ok(None);
        };
        if form(path)? == Form::Snapshot || matches!(self.compare_hash(path)?, Some((_, false))) {
            return Ok(None);
        }
        let published = self.history()?.snapshot(&read.version);
        let Some(published) = published.filter(|published| published.unobserved().is_none()) else { return Ok(None) };
        let opened = self.open(release, false)?;
        let expected = match self.builds().hash(&read.version, opened.bundle.runtime.platform()) {
            Some(hash) => Ok(hash.to_owned()),
            None if !diff::diff(&published, read, &[]).changes.is_empty() => return Ok(None),
            None => self.look_up_hash(&opened.bundle),
        };
        Ok(match expected {
            Ok(hash) if hash == hashed(&opened.bundle)?.hash => Some(for_this_host(published)),
            Ok(_) => None,
            Err(why) => {
                let why = format!("its hash could not be looked up ({}), and {not_run}", why.root_cause());
                Some(Snapshot { unverified: Some(why), ..for_this_host(published) })
            }
        })
    }

    /// Asks the user's own registry. One that a project names could vouch for anything.
    fn look_up_hash(&self, bundle: &Bundle) -> Result<String> {
        let (registry, version, platform) = (self.own_registry()?, &bundle.version, bundle.runtime.platform());
        let hash = match registry.stated_hash(version, platform)? {
            Some(hash) => hash,
            None => {
                let scratch = crate::progress::Scratch::new(&std::env::temp_dir())?;
                registry.fetch(version, platform, scratch.path(), &[], self.progress)?;
                hashed(&self.vendor.packaging().open(scratch.path())?)?.hash
            }
        };
        let build = Build { version: version.clone(), platform: platform.into(), hash };
        let _ = Builds::record(&self.cache.builds_folder(), &build, &[]);
        Ok(build.hash)
    }

    /// The history is of Linux builds, so what differs between builds would show as a change against it.
    pub(super) fn withhold_what_varies(&self, bundle: &Bundle, snapshot: &mut Snapshot) {
        for key in self.builds().keys_that_vary(bundle.runtime.platform()) {
            if snapshot.evidence(key).observed.is_none() {
                snapshot.facts.insert(key.into(), Fact::unknown("it differs from one platform's build to another"));
            }
        }
    }
}

/// Some releases lower a limit on a host with little memory, which the history did not see.
fn for_this_host(mut snapshot: Snapshot) -> Snapshot {
    let is_smaller = Memory::here() == Memory::Little
        && snapshot.conditions().is_some_and(|conditions| conditions.memory != Memory::Little);
    if is_smaller {
        for (key, fact) in &mut snapshot.facts {
            if fact.by == [Witness::Observed] && catalog::kind(key).varies_with.contains(&Condition::Memory) {
                *fact = Fact::unknown(super::DEPENDS_ON_MEMORY);
            }
        }
    }
    snapshot
}
