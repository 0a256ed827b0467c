//! Asks a release what it does under a configuration, and remembers each answer.

use super::{
    Config, Configuration, CopiedFile, Encoding, Field, Item, Layout, LimitProbe, Original, Outcome, Prober, Role,
    Target,
};
use crate::facts::{Product, key};
use crate::files;
use crate::parallel::both;
use crate::store::Cache;
use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeSet;

pub struct Oracle<'o> {
    pub product: &'o Product,
    pub configuration: &'o dyn Configuration,
    /// Those that are tried in place of the user's.
    pub models: Vec<String>,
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

    /// The limits that a setting may move.
    pub fn limits_at_stake(&self, item: &Item) -> Vec<&'static str> {
        match self.configuration.role(item) {
            Role::Picks(_, Target::Limit(key)) => vec![key],
            Role::Picks(Field::Model, Target::Main(_)) | Role::Influences
                if self.configuration.has_limits_by_model() =>
            {
                vec![key::SPAWN_DEPTH, key::CONCURRENT]
            }
            _ => Vec::new(),
        }
    }

    /// Models and efforts, also while the user plans, and the limits that the configuration sets.
    pub fn observe(&self, config: &Config) -> Result<Outcome> {
        let limits: Vec<_> = config.items.iter().flat_map(|item| self.limits_at_stake(item)).collect();
        self.observe_planning(config, &limits)
    }

    pub fn observe_planning(&self, config: &Config, limits: &[&str]) -> Result<Outcome> {
        let is_plain = config.items.iter().all(|item| self.limit_of(item).is_some()) && config.parent.is_none();
        let planning = || (!is_plain).then(|| self.rows(&config.changed(|config| config.is_planning = true)));
        let (planning, outcome) = both(planning, || self.observe_with(config, limits));
        let (mut planning, outcome) = (planning.transpose()?.unwrap_or_default().rows, outcome?);
        if let Some(why) = &outcome.refusal {
            bail!("it refuses to start: {why}");
        }
        planning.retain(|name, row| outcome.rows.get(name).is_some_and(|usual| usual.model != row.model));
        Ok(Outcome { planning, ..outcome })
    }

    /// Limits and rows do not bear on each other, so each is asked, and cached, without the other's settings.
    pub fn rows(&self, config: &Config) -> Result<Outcome> {
        let config = config.changed(|config| config.items.retain(|item| self.limit_of(item).is_none()));
        self.remembered("rows", &config, |prober| prober.choices(&config))
    }

    pub fn observe_with(&self, config: &Config, limits: &[&str]) -> Result<Outcome> {
        let mut outcome = self.rows(config)?;
        if outcome.refusal.is_some() {
            return Ok(outcome);
        }
        let only_limits = self.only_limits(config, &outcome);
        for limit in limits.iter().collect::<BTreeSet<_>>() {
            // Only a limit on the session could pass for one on concurrency, and finding that takes hundreds of agents.
            let is_alone = config.items.iter().all(|item| self.limit_of(item) != Some(key::PER_SESSION));
            let (question, probe) = match *limit {
                key::SPAWN_DEPTH => ("depth", LimitProbe::Depth),
                key::CONCURRENT if is_alone => ("concurrency", LimitProbe::Concurrency),
                _ => ("breadth", LimitProbe::Breadth),
            };
            let mut found = self.remembered(question, &only_limits, |prober| prober.limits(&only_limits, probe))?;
            outcome.limits.extend(found.remove_entry(*limit));
        }
        Ok(outcome)
    }

    /// The limits that the release accepts, each in a file that holds nothing else.
    fn only_limits(&self, config: &Config, rows: &Outcome) -> Config {
        if self.configuration.has_limits_by_model() {
            return config.changed(|config| config.agents.clear());
        }
        let is_accepted = |item: &Item| item.file.as_ref().is_none_or(|file| !rows.skipped_files.contains_key(file));
        let items = config.items.iter().filter(|item| self.limit_of(item).is_some() && is_accepted(item));
        let items: Vec<_> = items.cloned().collect();
        let holders =
            config.files.iter().filter(|file| items.iter().any(|item| item.file.as_ref() == Some(&file.shown)));
        let emptied = |file: &CopiedFile| CopiedFile { original: Original::new("{}", Encoding::Utf8), ..file.clone() };
        let Layout { folder, markers, .. } = config.layout.clone();
        Config {
            files: holders.map(emptied).collect(),
            items,
            layout: Layout { folder, markers, ..Layout::default() },
            surroundings: config.surroundings.clone(),
            ..Config::default()
        }
    }

    pub(super) fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        question: &str,
        config: &Config,
        ask: impl Fn(&dyn Prober) -> Result<T>,
    ) -> Result<T> {
        let entry =
            self.cache.answer_entry(&format!("{question} {} {}", self.identity, serde_json::to_string(config)?));
        let kept = files::read(&entry).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(answer) = kept.filter(|_| !self.fresh) {
            return Ok(answer);
        }
        let answer = ask((self.prober)()?)?;
        let _ = files::write_atomically(&entry, serde_json::to_vec(&answer)?);
        Ok(answer)
    }
}
