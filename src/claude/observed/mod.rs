//! The observed witness: what a release does when it runs, confined, against the stand-in.

mod accounts;
mod classifier;
mod defaults;
mod efforts;
mod errands;
mod hidden;
pub mod limits;
mod login;
mod models;
mod precedence;
mod prices;
pub mod rates;
mod requests;
mod rig;
pub mod script;
mod service;
mod settings;
mod setup;
pub mod skills;
pub mod spawn;
mod survey;
mod tools;
mod wording;

pub use prices::withdraw_estimates;
pub use rig::{ASKS_SETTINGS, NO_HOOKS, Rig, SYNCS_PLUGINS};
pub use setup::{Setup, Surface};

use super::vocabulary::{CONCURRENCY_VARIABLE, GENERAL_AGENT};
use crate::facts::{Account, Payment, Testimony};
use crate::lab::{Failure, Lab};
use crate::parallel::{both, side_by_side};
use crate::progress::Total;
use crate::releases::{Awaited, Observer, Thoroughness};
use crate::store::Rates;
use defaults::Defaults;
use std::sync::{LazyLock, Mutex, PoisonError};
use survey::Extent;

/// Raise this when an experiment gives other facts for the same release, so that snapshots are redone.
pub const REVISION: u32 = 2;

type Experiment<'e> = &'e (dyn Fn(&mut Testimony) + Sync);

/// What some experiments found for one account.
struct Finding {
    account: &'static Account,
    circumstances: String,
    found: Testimony,
}

pub struct Experiments<'l> {
    rig: Rig<'l>,
    findings: Mutex<Vec<Finding>>,
}

impl Observer for Experiments<'_> {
    fn obstacle(&self, account: &Account) -> Option<&'static str> {
        login::obstacle(&self.rig, account)
    }

    fn observe(&self, account: &'static Account, thoroughness: Thoroughness) -> Testimony {
        let (rig, setup) = (&self.rig, Setup::of(account));
        let mut out = Testimony::new(REVISION);
        out.record.conditions = Some(Lab::conditions(login::of(rig, account)));
        let _task =
            rig.lab.progress.task(&format!("Observing {} for {}", rig.lab.version(), account.label), Total::Open);
        let observed = match thoroughness {
            Thoroughness::Full => self.observe_in_full(&setup, &mut out),
            Thoroughness::Beside(first) => self.observe_beside(first, &setup, &mut out),
            Thoroughness::Requests => defaults::observe(rig, &setup, Extent::PLAIN, &mut out).map(drop),
        };
        if let Err(failure) = observed {
            failure.blame(&["*"], &mut out);
        }
        efforts::withdraw_unseen(&mut out);
        out
    }

    fn rates(&self, models: &[String]) -> anyhow::Result<Vec<Rates>> {
        self.rig
            .lab
            .in_any_sandbox(|_| rates::measure(&self.rig, models))
            .map_err(|failure| anyhow::anyhow!(failure.why))
    }
}

impl<'l> Experiments<'l> {
    pub fn new(rig: Rig<'l>) -> Self {
        Self { rig, findings: Mutex::default() }
    }

    fn observe_in_full(&self, setup: &Setup, out: &mut Testimony) -> Result<(), Failure> {
        let rig = &self.rig;
        rig.fill_compile_cache(setup);
        let count = || rig.lab.in_any_sandbox(|_| limits::in_session(rig, &setup.accepting_edits()));
        // The longest run starts first. It may not be needed at all where nothing limits concurrency.
        let counting = rig.mentions(CONCURRENCY_VARIABLE).then(|| LazyLock::new(count));
        let counted = || counting.as_deref().cloned();
        let (_, observed) = both(counted, || {
            let defaults = defaults::observe(rig, setup, Extent::PLAIN, out)?;
            let (base, has_background) = (&defaults.base, defaults.has_background);
            let in_session = || counted().unwrap_or_else(|| limits::in_session(rig, base));
            let breadth = || run_all(&[&|out| limits::testify_breadth(rig, base, has_background, in_session, out)]);
            let (breadth, ()) = both(breadth, || self.experiment(&defaults, out));
            out.absorb(breadth);
            efforts::name_model_defaults(out);
            Ok(())
        });
        observed
    }

    fn experiment(&self, defaults: &Defaults, out: &mut Testimony) {
        let rig = &self.rig;
        let experiments: [Experiment; 4] = [
            &|out| self.testify_settings(defaults, out),
            &|out| models::testify(rig, defaults, out),
            &|out| efforts::testify(rig, defaults, out),
            &|out| limits::testify_depth(rig, &defaults.base, defaults.agents.get(GENERAL_AGENT), out),
        ];
        let of_hidden = || both(|| hidden::agents(rig, defaults), || hidden::forked_skill(rig, defaults));
        let ((agents, skill), found) = both(of_hidden, || run_all(&experiments));
        hidden::testify_agents(agents, &found, out);
        hidden::testify_skill(skill, &found, out);
        out.absorb(found);
    }

    fn observe_beside(&self, first: &Awaited, setup: &Setup, out: &mut Testimony) -> Result<(), Failure> {
        self.rig.fill_compile_cache(setup);
        let defaults = defaults::observe(&self.rig, setup, Extent::WITH_ALIASES, out)?;
        let fits_rules = accounts::fits_rules(first, &defaults);
        if !fits_rules {
            models::testify(&self.rig, &defaults, out);
        }
        if setup.account.payment == Payment::Provider {
            let find = || accounts::at_provider(&self.rig, first, &defaults, out);
            let found = self.shared(setup.account, accounts::circumstances(&defaults, out), find);
            out.absorb(found);
        }
        accounts::take_over(first, &defaults, fits_rules, out);
        self.testify_settings(&defaults, out);
        Ok(())
    }

    fn testify_settings(&self, defaults: &Defaults, out: &mut Testimony) {
        let find = || run_all(&[&|out| settings::testify(&self.rig, defaults, out)]);
        out.absorb(match &defaults.terminal {
            Ok(terminal) => self.shared(defaults.base.account, settings::circumstances(terminal), find),
            Err(_) => find(),
        });
    }

    /// What `find` gives, unless it was found for an earlier account in the same circumstances.
    fn shared(&self, account: &'static Account, circumstances: String, find: impl FnOnce() -> Testimony) -> Testimony {
        let findings = || self.findings.lock().unwrap_or_else(PoisonError::into_inner);
        // Plans and providers are observed side by side, so who lent to whom would depend on timing.
        let can_lend = |lender: &Account| [Payment::Key, account.payment].contains(&lender.payment);
        if let Some(known) = findings().iter().find(|own| own.circumstances == circumstances && can_lend(own.account)) {
            let mut found = known.found.clone();
            found.record.taken_over.insert(known.account.name.into(), found.facts.keys().cloned().collect());
            return found;
        }
        let found = find();
        findings().push(Finding { account, circumstances, found: found.clone() });
        found
    }
}

/// What a release asks for under `setup`, headless and in a terminal, and what its aliases stand for.
pub fn survey_requests(rig: &Rig, setup: &Setup, out: &mut Testimony) {
    if let Err(failure) = defaults::observe(rig, setup, Extent::WITH_ALIASES, out) {
        failure.blame(&["*"], out);
    }
}

fn run_all(experiments: &[Experiment]) -> Testimony {
    let parts = side_by_side(experiments, |experiment| {
        let mut part = Testimony::default();
        experiment(&mut part);
        part
    });
    let mut all = Testimony::default();
    parts.into_iter().for_each(|part| all.absorb(part));
    all
}
