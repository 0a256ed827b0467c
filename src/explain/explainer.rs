//! Runs releases under the user's configuration.

use super::explanation::{Explanation, Ineffective};
use super::oracle::Oracle;
use super::remedy::Plan;
use super::report::Explained;
use super::{AgentFile, Config, Configuration, Field, Goal, Outcome, Prober, Want, as_text, causes, dropped, want};
use crate::facts::key::{self, MAIN};
use crate::facts::{Memory, Snapshot, Witness};
use crate::parallel::side_by_side;
use crate::progress::Total;
use crate::releases::{Releases, Resolved, shared};
use crate::render::words;
use anyhow::{Context, Result, ensure};
use std::sync::OnceLock;

/// Marks an error as "could not be established" rather than as a mistake in the command.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {0} under your configuration")]
pub struct NotObserved(pub semver::Version);

#[derive(Clone)]
pub struct Question {
    /// Main models under which to show each agent's model.
    pub parents: Vec<String>,
    /// Patterns of the agents to show, one a row. Without any, all are shown, in groups.
    pub agents: Vec<String>,
}

impl Question {
    pub(super) fn asks_about(&self, agent: &str) -> bool {
        let name = key::part(&agent.to_lowercase());
        self.agents.is_empty()
            || self.agents.iter().any(|own| key::matches(&own.to_lowercase().replace('.', "%2E"), &name))
    }

    /// Whether a setting or a file may concern an agent that is asked about.
    fn covers(&self, ineffective: &Ineffective, config: &Config) -> bool {
        let is_file_of_other =
            |file: &AgentFile| Some(&file.shown) == ineffective.file.as_ref() && !self.asks_about(&file.agent);
        let is_meant = |goal: &Goal| goal.cells.iter().any(|(agent, _)| self.asks_about(agent));
        self.agents.is_empty()
            || !config.agents.iter().any(is_file_of_other) && ineffective.goal.as_ref().is_none_or(is_meant)
    }
}

#[derive(Clone, Copy)]
pub struct Explainer<'e> {
    pub releases: &'e Releases<'e>,
    pub configuration: &'e dyn Configuration,
}

impl Explainer<'_> {
    pub fn config(&self) -> Result<Config> {
        Ok(Config { surroundings: self.surroundings()?, ..self.configuration.collect(self.releases.host)? })
    }

    /// What decides each agent's model and effort, and the answers to the rest of the question.
    pub fn explain(&self, release: &Resolved, config: Config, question: &Question) -> Result<Explained> {
        let defaults = self.releases.snapshot_of(release)?;
        let (mut explanation, remedy, by_parent) = self.with_oracle(release, &defaults, |oracle| {
            let under = |parent: &String| {
                Ok((parent.clone(), oracle.rows(&config.changed(|config| config.parent = Some(parent.clone())))?))
            };
            let mut explanation = self.examine(oracle, &config, &defaults)?;
            explanation.ineffective.retain(|own| question.covers(own, &config));
            let mut plan = Plan::new(oracle, &config, &explanation.outcome, None);
            for ineffective in &mut explanation.ineffective {
                if let Some(goal) = &ineffective.goal {
                    ineffective.remedy = plan.reach(goal)?;
                }
            }
            Ok((explanation, plan.whole(), side_by_side(&question.parents, under).into_iter().collect::<Result<_>>()?))
        })?;
        let flags = self.flag_effects(release, &defaults, &config.surroundings)?;
        explanation.outcome.add_default_limits(&flags.applied_to(&defaults));
        explanation.credit_flags(&flags, self.releases.product());
        let (product, account, question) = (self.releases.product(), self.releases.account, question.clone());
        Explained { product, account, config, defaults, flags, explanation, remedy, by_parent, question }.checked()
    }

    pub(super) fn examine(&self, oracle: &Oracle, config: &Config, defaults: &Snapshot) -> Result<Explanation> {
        let mut explanation = causes::explain(oracle, config)?;
        if !config.remarks.variables.is_empty() {
            dropped::add(&mut explanation, config, defaults, &self.releases.history()?.including(&[defaults]));
        }
        Ok(explanation)
    }

    /// The narrowest way to have all of `wants`.
    pub fn grant(&self, release: &Resolved, config: &Config, wants: &[Want]) -> Result<want::Answer> {
        let defaults = self.releases.snapshot_of(release)?;
        let present = self.with_oracle(release, &defaults, |oracle| oracle.observe_planning(config, &[]))?;
        let goals = wants.iter().map(|want| want.goal(self.releases.product(), &present));
        let mut goals = goals.collect::<Result<Vec<_>>>()?;
        for goal in
            goals.iter().filter(|goal| goal.cells[0].1 == Field::Model && self.releases.product().families.is_empty())
        {
            let id = as_text(&goal.value);
            let known = || self.with_oracle(release, &defaults, |oracle| Ok(words::short_list(&oracle.models, 6)));
            ensure!(
                !config.surroundings.lack(&id, &defaults),
                "{} has no model `{id}`; it has {}",
                defaults.version,
                known()?
            );
        }
        // A model may bring an effort of its own, and agents follow the main conversation.
        goals.sort_by_key(|goal| (goal.cells[0].1, goal.cells[0].0 != MAIN));
        self.with_oracle(release, &defaults, |oracle| want::answer(oracle, &defaults.version, config, &present, &goals))
    }

    /// What the configuration does on a release, with the default for each limit that it does not set.
    pub fn outcome(&self, release: &Resolved, defaults: &Snapshot, config: &Config) -> Result<Outcome> {
        let mut outcome = self.with_oracle(release, defaults, |oracle| oracle.observe(config))?;
        outcome.add_default_limits(&self.flag_effects(release, defaults, &config.surroundings)?.applied_to(defaults));
        Ok(outcome)
    }

    /// What each agent runs on for this user: the defaults or, if anything is configured, what that makes of them.
    pub fn in_force(&self, release: &Resolved, defaults: &Snapshot) -> Result<Snapshot> {
        let config = self.config()?;
        if config.is_empty() {
            return Ok(defaults.clone());
        }
        let mut own = self.as_snapshot(
            &self.with_oracle(release, defaults, |oracle| oracle.observe_planning(&config, &[]))?,
            defaults,
        );
        own.facts.extend(
            defaults
                .facts
                .iter()
                .filter(|(key, _)| key.starts_with("model."))
                .map(|(key, fact)| (key.clone(), fact.clone())),
        );
        Ok(own)
    }

    /// Only the models and efforts, which take one run.
    pub fn choices(&self, release: &Resolved, defaults: &Snapshot, config: &Config) -> Result<Outcome> {
        self.with_oracle(release, defaults, |oracle| oracle.rows(config))
    }

    pub fn as_snapshot(&self, outcome: &Outcome, defaults: &Snapshot) -> Snapshot {
        outcome.snapshot(defaults, self.releases.vendor.revision(Witness::Observed).unwrap_or_default())
    }

    /// Lends `work` an oracle. The release is fetched and run only for answers that are not cached.
    pub(super) fn with_oracle<T>(
        &self,
        release: &Resolved,
        defaults: &Snapshot,
        work: impl FnOnce(&Oracle) -> Result<T>,
    ) -> Result<T> {
        let Self { releases, configuration } = *self;
        let (opened, task) = (OnceLock::new(), OnceLock::new());
        let prober = OnceLock::new();
        let get_prober = || -> Result<&dyn Prober> {
            ensure!(!releases.options.no_run, "--no-run is given");
            let bundle = &shared(opened.get_or_init(|| releases.open(release, true)))?.bundle;
            let name = format!("Running {} under your configuration", bundle.version);
            task.get_or_init(|| releases.progress.task(&name, Total::Open)).advance(1);
            Ok(shared(prober.get_or_init(|| configuration.prober(releases.lab(bundle)?, releases.account, defaults)))?
                .as_ref())
        };
        let revision = releases.vendor.revision(Witness::Observed).unwrap_or_default();
        let mut oracle = Oracle {
            product: releases.product(),
            configuration,
            models: releases.product().families.iter().map(ToString::to_string).collect(),
            identity: serde_json::json!([
                releases.identity(release)?,
                revision,
                Memory::here(),
                releases.options.sandbox
            ])
            .to_string(),
            cache: &releases.cache,
            fresh: releases.options.fresh,
            prober: &|| get_prober(),
        };
        let failed = || NotObserved(defaults.version.clone());
        if oracle.models.is_empty() {
            oracle.models =
                oracle.remembered("models", &Config::default(), |prober| Ok(prober.models())).with_context(failed)?;
        }
        work(&oracle).with_context(failed)
    }
}
