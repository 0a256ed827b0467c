//! What an upgrade changed under the user's own configuration.
//!
//! The upgrade deletes the old release, so what the configuration did there is kept from while it was installed.

use super::{Costing, notice};
use crate::explain::{Config, Explainer, Surroundings};
use crate::facts::Snapshot;
use crate::progress::Quiet;
use crate::releases::{Options, Releases, Resolved};
use crate::render::story;
use crate::{diff, files};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// How long a start-up may wait, once an upgrade, for one run under the configuration.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
struct Kept {
    /// Of the installed file.
    identity: String,
    outcome: Snapshot,
}

/// The configuration without the remote flags, of which the hook tells apart. Nothing if it is empty.
fn config(explainer: Explainer) -> Result<Option<Config>> {
    let mut config = explainer.config()?;
    config.surroundings = Surroundings { flags: Default::default(), ..config.surroundings };
    Ok(Some(config).filter(|config| !config.is_empty()))
}

fn entry(explainer: Explainer, config: &Config) -> PathBuf {
    explainer.releases.cache.answer_entry(&format!("last told {}", config.choices()))
}

fn outcome(explainer: Explainer, installed: &Resolved, defaults: &Snapshot, config: &Config) -> Result<Snapshot> {
    Ok(explainer.as_snapshot(&explainer.choices(installed, defaults, config)?, defaults))
}

/// Makes the run that [`tell`] needs. The first is kept at once, since the next start may come after an upgrade.
pub fn prepare(explainer: Explainer, installed: &Resolved, defaults: &Snapshot) -> Result<()> {
    let Some(config) = config(explainer)? else { return Ok(()) };
    let (outcome, entry) = (outcome(explainer, installed, defaults, &config)?, entry(explainer, &config));
    if files::exists(&entry)? {
        return Ok(());
    }
    files::write_atomically(
        &entry,
        serde_json::to_vec(&Kept { identity: explainer.releases.identity(installed)?, outcome })?,
    )
}

/// Nothing if that is not known yet.
pub fn tell(
    explainer: Explainer,
    installed: &Resolved,
    defaults: Option<&Snapshot>,
    may_run: bool,
    cost: Costing,
) -> Option<Vec<String>> {
    let Some(config) = config(explainer).ok()? else { return Some(Vec::new()) };
    let (releases, entry) = (explainer.releases, entry(explainer, &config));
    let identity = releases.identity(installed).ok()?;
    let kept = files::read(&entry).ok().and_then(|bytes| serde_json::from_slice::<Kept>(&bytes).ok());
    if kept.as_ref().is_some_and(|kept| kept.identity == identity) {
        return Some(Vec::new());
    }
    let options = Options { no_run: kept.is_none() || !may_run, timeout: PATIENCE, ..releases.options.clone() };
    let running = Releases::new(releases.vendor, releases.account.into(), releases.host, options, &Quiet);
    let outcome = outcome(Explainer { releases: &running, ..explainer }, installed, defaults?, &config).ok()?;
    let new = Kept { identity, outcome };
    files::write_atomically(&entry, serde_json::to_vec(&new).ok()?).ok()?;
    let Some(Kept { outcome: old, .. }) = kept.filter(|old| old.outcome.version != new.outcome.version) else {
        return Some(Vec::new());
    };
    let changes = diff::diff(&old, &new.outcome, &[]).changes;
    let entries = story::tell_outcome(&changes, &|_, _| None);
    let upgrade = format!(
        "agentdiff: under your configuration, {} {} → {}",
        releases.product().name,
        old.version,
        new.outcome.version
    );
    let mut lines = notice(format!("{upgrade} changed:"), entries.iter().map(|entry| entry.line(false)));
    lines.extend(cost([&old, &new.outcome]));
    Some(lines)
}
