//! The slow work that a start-up leaves for the background, and the memory of its failing.

use crate::check::Policy;
use crate::explain::Explainer;
use crate::facts::Snapshot;
use crate::files;
use crate::host::Host;
use crate::releases::Resolved;
use anyhow::{Result, anyhow, bail};
use std::path::PathBuf;
use std::time::Duration;

/// Where no run can succeed, none is started again for this long, unless a file that bears on it changes.
const PATIENCE: Duration = Duration::from_secs(24 * 3600);

/// Whether preparing could add nothing to a snapshot.
pub fn is_whole(snapshot: &Snapshot) -> bool {
    snapshot.witnesses.values().all(|record| record.revision.is_some() && !record.failed)
}

/// One runs at a time.
pub fn prepare(explainer: Explainer, policy: &Policy) -> Result<()> {
    let (releases, host) = (explainer.releases, explainer.releases.host);
    std::fs::create_dir_all(&host.state)?;
    let lock = std::fs::File::create(host.state.join("prepare.lock"))?;
    lock.try_lock()?;
    let installed = super::installed(releases)?;
    let record = setback_file(host, &super::identity(explainer, &installed)?, policy);
    match examine(explainer, installed, policy) {
        Ok(()) => drop(std::fs::remove_file(record)),
        Err(why) => files::write_atomically(&record, format!("{why:#}"))?,
    }
    Ok(())
}

fn examine(explainer: Explainer, installed: Resolved, policy: &Policy) -> Result<()> {
    let snapshot = explainer.releases.snapshots(&installed)?.remove(0).1;
    if snapshot.unverified.is_some() {
        bail!(
            "this build cannot be run here, and the hook downloads nothing; run `agentdiff current` once to look up its hash"
        );
    }
    let shortfall = snapshot.failure().or(snapshot.unobserved());
    let shortfall = shortfall.filter(|_| !is_whole(&snapshot)).map(str::to_owned);
    let accounts = policy.accounts(explainer.releases);
    let snapshots = accounts.iter().map(|own| own.snapshot_of(&installed)).collect::<Result<_>>()?;
    if let Some(why) = policy.check(explainer, &accounts, &installed, snapshots, None)?.lacking {
        if why.contains(crate::releases::OFFLINE) {
            bail!(
                "it needs a release that is not on this machine, and the hook downloads nothing; run `agentdiff check` on it once"
            );
        }
        bail!(why);
    }
    shortfall.map_or(Ok(()), |why| Err(anyhow!(why)))?;
    let releases = &explainer.releases.of(explainer.flag_holder());
    let holder = Explainer { releases, ..explainer };
    let surroundings = holder.surroundings()?;
    surroundings.unreadable.as_ref().map_or(Ok(()), |why| Err(anyhow!("{why}")))?;
    holder.flag_effects(&installed, &releases.snapshot_of(&installed)?, &surroundings)?;
    super::mine::prepare(explainer, &installed, &snapshot)
}

/// Why preparing this release for this policy failed, if it did so lately.
pub fn recent_setback(host: &Host, identity: &str, policy: &Policy) -> Option<String> {
    let record = setback_file(host, identity, policy);
    let age = record.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
    files::read_text(&record).ok().filter(|_| age < PATIENCE)
}

fn setback_file(host: &Host, identity: &str, policy: &Policy) -> PathBuf {
    let files: String = policy.files.iter().map(|file| file.identity.as_str()).collect();
    let agentdiff = files::identity(&host.executable).unwrap_or_default();
    host.cache.join("setbacks").join(files::fingerprint(&format!("{identity} {files} {agentdiff}")))
}
