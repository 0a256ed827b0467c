//! Asks a release what it does under a configuration, and remembers each answer.

use super::{Config, Configuration, Item, LimitProbe, Outcome, Prober};
use crate::facts::{Product, key};
use crate::files;
use crate::store::Cache;
use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Oracle<'o> {
    pub product: &'o Product,
    pub configuration: &'o dyn Configuration,
    /// What answers are cached under: the release, the experiments and this host.
    pub identity: String,
    pub cache: &'o Cache,
    pub fresh: bool,
    /// Called only if the release has to be run.
    pub prober: &'o (dyn Fn() -> Result<&'o (dyn Prober + 'o)> + Sync),
}

impl Oracle<'_> {
    fn limit_of(&self, item: &Item) -> Option<&'static str> {
        self.configuration.role(item).limit()
    }

    /// Models and efforts, and the limits that the configuration sets.
    pub fn observe(&self, config: &Config) -> Result<Outcome> {
        let limits: Vec<_> = config.items.iter().filter_map(|item| self.limit_of(item)).collect();
        self.observe_with(config, &limits)
    }

    /// Limits and rows do not bear on each other, so each is asked, and cached, without the other's settings.
    pub fn observe_with(&self, config: &Config, limits: &[&str]) -> Result<Outcome> {
        let (of_limits, others) = config.items.iter().cloned().partition(|item| self.limit_of(item).is_some());
        let (rows, only_limits) = (
            Config { items: others, ..config.clone() },
            Config { items: of_limits, surroundings: config.surroundings.clone(), ..Config::default() },
        );
        let mut outcome = self.remembered("rows", &rows, |prober| prober.choices(&rows))?;
        for limit in limits {
            let (question, probe) = if *limit == key::SPAWN_DEPTH {
                ("depth", LimitProbe::Depth)
            } else {
                ("breadth", LimitProbe::Breadth)
            };
            let mut found = self.remembered(question, &only_limits, |prober| prober.limits(&only_limits, probe))?;
            outcome.limits.extend(found.remove_entry(*limit));
        }
        Ok(outcome)
    }

    pub(super) fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        question: &str,
        config: &Config,
        ask: impl Fn(&dyn Prober) -> Result<T>,
    ) -> Result<T> {
        let entry =
            self.cache.answer_entry(&format!("{question} {} {}", self.identity, self.configuration.as_copied(config)));
        let kept = files::read(&entry).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(answer) = kept.filter(|_| !self.fresh) {
            return Ok(answer);
        }
        let answer = ask((self.prober)()?)?;
        let _ = files::write_atomically(&entry, serde_json::to_vec(&answer)?);
        Ok(answer)
    }
}
