//! A provider's defaults in the user's own region, where it may offer other models.

use super::flags::is_watched;
use super::{Config, Explainer, Prober, Surroundings, Survey};
use crate::facts::{Payment, Snapshot};
use crate::releases::Resolved;
use anyhow::{Result, bail};
use std::collections::BTreeMap;

impl Explainer<'_> {
    /// `defaults` with what a run in that region shows. Nothing if they are on record for it.
    pub fn in_own_region(&self, release: &Resolved, defaults: &Snapshot) -> Result<Option<(String, Snapshot)>> {
        if self.releases.account.payment != Payment::Provider {
            return Ok(None);
        }
        let surroundings = Surroundings { flags: BTreeMap::new(), ..self.surroundings()? };
        let Some(region) = surroundings.other_region.clone() else { return Ok(None) };
        let config = Config { surroundings, ..Config::default() };
        let survey = |prober: &dyn Prober| {
            let seen = prober.survey(&config.surroundings, Survey::Requests);
            if let Some(why) = seen.breakdown() {
                bail!("{why}");
            }
            let keys = seen.facts.keys().chain(defaults.facts.keys()).filter(|key| is_watched(key));
            Ok(keys.filter_map(|key| Some((key.clone(), seen.observed(key)?))).collect::<BTreeMap<_, _>>())
        };
        let mut snapshot = defaults.clone();
        snapshot
            .facts
            .extend(self.with_oracle(release, defaults, |oracle| oracle.remembered("region", &config, survey))?);
        Ok(Some((region, snapshot)))
    }
}
