//! Fills a folder with the snapshots of a range of releases.

use super::{Releases, Resolved};
use crate::facts::{NewerSchema, Range, Snapshot, Track, Witness, key};
use crate::files;
use crate::progress::{Total, ensure_not_interrupted};
use crate::store::{self, Builds};
use anyhow::{Result, bail, ensure};
use semver::Version;
use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Releases in hand at once: one downloads while the others run.
const WORKERS: usize = 3;

pub enum Filling {
    /// The folder had it already.
    Kept,
    Written,
    /// Written with gaps that another try may fill.
    Incomplete(String),
    Failed(anyhow::Error),
}

pub struct Filled {
    pub version: Version,
    pub filling: Filling,
}

impl Releases<'_> {
    /// Where this product's snapshots go. Two products never share a folder, since their tables would mix.
    pub fn own_folder_in(&self, folder: &Path) -> Result<PathBuf> {
        let (product, files) = (self.product(), store::versioned_files(folder, "json").unwrap_or_default());
        let first = files.first().and_then(|(_, path)| store::read_snapshot(path).ok());
        let (is_taken, part) = (first.is_some_and(|snapshot| !product.owns(&snapshot)), product.folder_in(folder));
        ensure!(
            !is_taken || part != folder,
            "{} holds snapshots of another product; give another folder",
            folder.display()
        );
        Ok(if is_taken || part.is_dir() { part } else { folder.to_owned() })
    }

    /// Each file is written as soon as it is ready, so a second call carries on from there.
    pub fn fill(&self, range: &Range, folder: &Path) -> Result<Vec<Filled>> {
        let mut versions = if self.options.offline {
            self.history()?.versions().cloned().collect()
        } else {
            self.registry()?.versions()?
        };
        versions.retain(|version| range.contains(version));
        ensure!(!versions.is_empty(), "no release is published in that range");
        self.work_through("Snapshots", versions, |version| Filled {
            filling: self.fill_one(&version, folder).unwrap_or_else(Filling::Failed),
            version,
        })
    }

    /// Does `work` on a few items at a time, the last first. The results are in order of release.
    pub(super) fn work_through<T: Send>(
        &self,
        name: &str,
        items: Vec<T>,
        work: impl Fn(T) -> Filled + Sync,
    ) -> Result<Vec<Filled>> {
        let task = self.progress.task(name, Total::Steps(items.len() as u64));
        let queue = Mutex::new(items);
        let next = || queue.lock().ok()?.pop().filter(|_| ensure_not_interrupted().is_ok());
        let worker = |(): &()| std::iter::from_fn(next).map(&work).inspect(|_| task.advance(1)).collect::<Vec<_>>();
        let mut filled: Vec<_> = crate::parallel::side_by_side(&[(); WORKERS], worker).into_iter().flatten().collect();
        ensure_not_interrupted()?;
        filled.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(filled)
    }

    fn fill_one(&self, version: &Version, folder: &Path) -> Result<Filling> {
        let earlier = match store::read_snapshot(&store::snapshot_path(folder, version)) {
            Ok(earlier) if earlier.version == *version && earlier.package.is_some() && self.is_whole(&earlier) => {
                return Ok(Filling::Kept);
            }
            Err(newer) if newer.is::<NewerSchema>() => return Err(newer),
            earlier => earlier.ok().filter(|earlier| earlier.version == *version && earlier.package.is_some()),
        };
        let release = Resolved::Published(version.clone());
        let accounts = self.every_account();
        let stored = |account| match self.of(account).stored(&release) {
            Ok(stored) => stored.filter(|stored| self.is_final(stored)).map(Ok),
            Err(error) => error.downcast().ok().map(Err),
        };
        let parts = match accounts.iter().copied().map(stored).collect::<Option<Vec<_>>>() {
            Some(parts) => parts,
            None => {
                let opened = self.open(&release, false)?;
                let earlier = |account| Track { account, ..self.track() }.part_of(earlier.clone()?);
                let parts = self.examine(&opened, &accounts, earlier)?;
                Builds::record(folder, &super::published::hashed(&opened.bundle)?, &[])?;
                parts.into_iter().map(|(_, part)| part).collect()
            }
        };
        Self::write(&super::accounts::joined(parts)?, folder)
    }

    /// Whether no account's part could gain from hearing the witnesses again.
    fn is_whole(&self, snapshot: &Snapshot) -> bool {
        self.product().accounts.iter().all(|account| {
            let is_unsupported = snapshot.accounts.get(account.name).is_some_and(|own| own.unsupported.is_some());
            let part = || Track { account, ..self.track() }.part_of(snapshot.clone());
            is_unsupported || part().is_some_and(|part| self.is_final(&part))
        })
    }

    /// Renames a snapshot that has lost facts to `<version>.rejected`, and returns them. Left in place, it would
    /// count as done, and the next run would pass.
    pub fn set_aside_if_poorer(version: &Version, folder: &Path) -> Result<Vec<String>> {
        let lost = Self::facts_lost_by(version, folder)?;
        if !lost.is_empty() {
            let path = store::snapshot_path(folder, version);
            std::fs::rename(&path, path.with_extension("rejected"))?;
        }
        Ok(lost)
    }

    /// The facts that the snapshot before `version` in `folder` knows, and its own does not.
    /// A model that no alias names any more is not observed, which is no loss.
    fn facts_lost_by(version: &Version, folder: &Path) -> Result<Vec<String>> {
        let Some((_, before)) = store::versioned_files(folder, "json")?.into_iter().rfind(|(other, _)| other < version)
        else {
            return Ok(Vec::new());
        };
        let (old, new) =
            (store::read_snapshot(&before)?, store::read_snapshot(&store::snapshot_path(folder, version))?);
        let (mut lost, parts) = (Self::facts_lost(&old, &new), new.parts().collect::<BTreeMap<_, _>>());
        for (account, old) in old.parts() {
            let own = parts.get(account).map_or(vec!["*".into()], |new| Self::facts_lost(&old, new));
            let own: Vec<_> = own.into_iter().filter(|key| !lost.contains(key)).collect();
            lost.extend(own.into_iter().map(|key| format!("{key} for {account}")));
        }
        Ok(lost)
    }

    fn facts_lost(old: &Snapshot, new: &Snapshot) -> Vec<String> {
        let models = |snapshot: &Snapshot| snapshot.facts.keys().filter(|key| key.starts_with("model.")).count();
        let is_lost = |key: &&String| {
            let is_withdrawn = new.withholds(key::parts(key).name);
            let is_expected =
                key.starts_with("model.") && models(new) >= models(old) || key.starts_with("agent.") && is_withdrawn;
            // Names come and go inside other text; that their table was read is checked on writing.
            let is_only_named = old.facts[*key].by == [Witness::Named];
            !is_only_named && old.get(key).known().is_some() && new.get(key).known().is_none() && !is_expected
        };
        old.facts.keys().filter(is_lost).cloned().collect()
    }

    pub fn write(snapshot: &Snapshot, folder: &Path) -> Result<Filling> {
        let path = store::snapshot_path(folder, &snapshot.version);
        if let Some(why) = &snapshot.unverified {
            bail!("the file is not known to be the published {}: {why}", snapshot.version);
        }
        match store::read_snapshot(&path) {
            Err(newer) if newer.is::<NewerSchema>() => return Err(newer),
            Ok(earlier) if let Some(loss) = snapshot.loss_against(&earlier) => bail!(
                "{} has {loss}, which the new snapshot lacks, and is kept; to replace it, delete it first",
                path.display()
            ),
            _ => files::write_atomically(&path, snapshot.to_json())?,
        }
        let unread = snapshot.witnesses.values().find_map(|record| record.gaps.get("agent.*"));
        let is_empty = snapshot.facts.values().all(|fact| fact.by.iter().all(|witness| *witness == Witness::Named));
        let unrun = snapshot.unobserved().filter(|_| snapshot.could_not_run() || is_empty);
        let is_short = |(_, part): (_, Snapshot)| part.failure().is_some() || part.could_not_run() && unrun.is_none();
        let unnamed = snapshot.witnesses.get(&Witness::Named).and_then(|record| record.gaps.get("*"));
        Ok(snapshot
            .failure()
            .or_else(|| snapshot.parts().any(is_short).then_some("a further account could not be run in full"))
            .or(unread.map(String::as_str))
            .or(unrun)
            .or(unnamed.map(String::as_str))
            .map_or(Filling::Written, |why| Filling::Incomplete(why.into())))
    }
}
