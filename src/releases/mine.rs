//! Runs a release under the user's configuration.

use super::{Releases, Resolved, shared};
use crate::facts::{Fact, Reading, Snapshot, key};
use crate::mine::{Config, Oracle, Outcome};
use crate::progress::Total;
use anyhow::{Context, Result};
use std::sync::OnceLock;

/// Marks an error as "could not be established" rather than as a mistake in the command.
#[derive(Debug)]
pub struct NotObserved(pub(super) semver::Version);

impl std::fmt::Display for NotObserved {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "cannot run {} under your configuration", self.0)
    }
}

impl Releases<'_> {
    /// Lends `work` an oracle. The release is fetched and run only for answers that are not cached.
    pub fn with_oracle<T>(
        &self,
        release: &Resolved,
        defaults: &Snapshot,
        work: impl FnOnce(&Oracle) -> Result<T>,
    ) -> Result<T> {
        let (opened, task) = (OnceLock::new(), OnceLock::new());
        let lab = OnceLock::new();
        let get_lab = || {
            anyhow::ensure!(!self.options.no_run, "--no-run is given");
            let bundle = &shared(opened.get_or_init(|| self.open(release, true)))?.bundle;
            task.get_or_init(|| {
                self.progress.task(&format!("Running {} under your configuration", bundle.version), Total::Open)
            })
            .advance(1);
            shared(lab.get_or_init(|| self.lab(bundle)))
        };
        let oracle = Oracle {
            identity: format!("{} {}", self.identity(release)?, crate::host::memory_class()),
            cache: &self.cache,
            fresh: self.options.fresh,
            lab: &|| get_lab(),
            is_blocked_by_default: (defaults.get("session.permission_mode").text() == Some("auto")).into(),
        };
        work(&oracle).context(NotObserved(defaults.version.clone()))
    }

    /// What the configuration does on a release, with the default for each limit that it does not set.
    pub fn my_outcome(&self, release: &Resolved, defaults: &Snapshot, config: &Config) -> Result<Outcome> {
        let mut outcome = self.with_oracle(release, defaults, |oracle| oracle.observe(config))?;
        Self::add_default_limits(&mut outcome, defaults);
        Ok(outcome)
    }

    pub fn add_default_limits(outcome: &mut Outcome, defaults: &Snapshot) {
        let here = defaults.conditions().is_none_or(|conditions| conditions.memory == crate::host::memory_class());
        for key in key::LIMITS {
            outcome.limits.entry(key.into()).or_insert_with(|| match (defaults.facts.get(key), defaults.get(key)) {
                _ if key == key::CONCURRENT && !here => Fact::unknown(super::DEPENDS_ON_MEMORY),
                (Some(fact), Reading::Known(_)) => fact.clone(),
                (_, Reading::Unknown(why)) => Fact::unknown(why),
                (None, Reading::Known(value)) => Fact::new(value.clone()),
            });
        }
    }
}
