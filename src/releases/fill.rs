//! Fills a folder with the snapshots of a range of releases.

use super::{Range, Releases, Resolved};
use crate::facts::{NewerSchema, Snapshot, Witness, key};
use crate::progress::{Total, ensure_not_interrupted};
use crate::{files, store};
use anyhow::{Result, bail, ensure};
use semver::Version;
use std::ops::RangeBounds;
use std::path::Path;
use std::sync::Mutex;

/// Releases in hand at once: one downloads while the others run.
const WORKERS: usize = 3;

pub enum Outcome {
    /// The folder had it already.
    Kept,
    Written,
    /// Written with gaps that another try may fill.
    Incomplete(String),
    Failed(anyhow::Error),
}

pub struct Filled {
    pub version: Version,
    pub outcome: Outcome,
}

impl Releases<'_> {
    /// Each file is written as soon as it is ready, so a second call carries on from there.
    pub fn fill(&self, range: &Range, folder: &Path) -> Result<Vec<Filled>> {
        let mut versions = if self.options.offline {
            self.history()?.versions().cloned().collect()
        } else {
            self.registry()?.versions()?
        };
        versions.retain(|version| range.contains(version));
        ensure!(!versions.is_empty(), "no release is published in that range");
        let task = self.progress.task("Snapshots", Total::Steps(versions.len() as u64));
        let queue = Mutex::new(versions.into_iter().rev());
        let next = || queue.lock().ok()?.next().filter(|_| ensure_not_interrupted().is_ok());
        let fill = |version| {
            let outcome = self.fill_one(&version, folder).unwrap_or_else(Outcome::Failed);
            task.advance(1);
            Filled { version, outcome }
        };
        let by_worker =
            crate::observed::side_by_side(&[(); WORKERS], |()| std::iter::from_fn(next).map(fill).collect::<Vec<_>>());
        ensure_not_interrupted()?;
        let mut filled: Vec<_> = by_worker.into_iter().flatten().collect();
        filled.sort_by(|a, b| a.version.cmp(&b.version));
        Ok(filled)
    }

    fn fill_one(&self, version: &Version, folder: &Path) -> Result<Outcome> {
        let earlier = match store::read_snapshot(&store::snapshot_path(folder, version)) {
            Ok(earlier) if earlier.version == *version && earlier.package.is_some() && self.is_final(&earlier) => {
                return Ok(Outcome::Kept);
            }
            Err(newer) if newer.is::<NewerSchema>() => return Err(newer),
            earlier => earlier.ok().filter(|earlier| earlier.version == *version && earlier.package.is_some()),
        };
        let release = Resolved::Published(version.clone());
        let snapshot = match self.stored(&release)?.filter(|stored| self.is_final(stored)) {
            Some(stored) => stored,
            None => self.examine(&self.open(&release, false)?, earlier)?,
        };
        Self::write(&snapshot, folder)
    }

    /// The facts that the snapshot before `version` in `folder` knows, and its own does not.
    /// A model that no alias names any more is not observed, which is no loss.
    pub fn facts_lost_by(version: &Version, folder: &Path) -> Result<Vec<String>> {
        let Some((_, before)) = store::versioned_files(folder, "json")?.into_iter().rfind(|(other, _)| other < version)
        else {
            return Ok(Vec::new());
        };
        let (old, new) =
            (store::read_snapshot(&before)?, store::read_snapshot(&store::snapshot_path(folder, version))?);
        let models = |snapshot: &Snapshot| snapshot.facts.keys().filter(|key| key.starts_with("model.")).count();
        let is_lost = |key: &&String| {
            let is_withdrawn = new.withholds(key::parts(key).name);
            let is_expected =
                key.starts_with("model.") && models(&new) >= models(&old) || key.starts_with("agent.") && is_withdrawn;
            old.get(key).known().is_some() && new.get(key).known().is_none() && !is_expected
        };
        Ok(old.facts.keys().filter(is_lost).cloned().collect())
    }

    pub fn write(snapshot: &Snapshot, folder: &Path) -> Result<Outcome> {
        let path = store::snapshot_path(folder, &snapshot.version);
        let substance =
            |snapshot: &Snapshot| [snapshot.package.is_some(), snapshot.get("session.model").known().is_some()];
        match store::read_snapshot(&path) {
            Err(newer) if newer.is::<NewerSchema>() => return Err(newer),
            Ok(earlier) if substance(&earlier).into_iter().zip(substance(snapshot)).any(|(had, has)| had && !has) => {
                bail!(
                    "{} has the published package's hash or a run, which the new snapshot lacks; delete it or give another --out",
                    path.display()
                )
            }
            _ => files::write_atomically(&path, snapshot.to_json())?,
        }
        let unread = snapshot.witnesses.values().find_map(|record| record.gaps.get("agent.*"));
        let unrun = || {
            snapshot
                .witnesses
                .get(&Witness::Observed)?
                .gaps
                .get("*")
                .filter(|_| snapshot.could_not_run() || snapshot.known_facts() == 0)
        };
        Ok(snapshot
            .failure()
            .or(unread.or_else(unrun).map(String::as_str))
            .map_or(Outcome::Written, |why| Outcome::Incomplete(why.into())))
    }
}
