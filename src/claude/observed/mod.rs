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

use super::vocabulary::GENERAL_AGENT;
use crate::facts::{Account, Payment, Testimony};
use crate::lab::Lab;
use crate::parallel::{both, side_by_side};
use crate::progress::Total;
use crate::releases::{Observer, Thoroughness};
use crate::store::Rates;
use defaults::Defaults;
use std::sync::{Mutex, PoisonError};
use survey::{Extent, Survey};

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
        if matches!(thoroughness, Thoroughness::Full) {
            rig.fill_compile_cache(&setup);
        }
        let extent = match thoroughness {
            Thoroughness::Beside(first) => {
                Extent { aliases: true, likely_threshold: first.says("session.compact_at").and_then(|at| at.as_u64()) }
            }
            _ => Extent::default(),
        };
        match (rig.lab.in_any_sandbox(|_| survey::take(rig, &setup, extent)), thoroughness) {
            (Err(failure), _) => failure.blame(&["*"], &mut out),
            (Ok(headless), Thoroughness::Full) => self.observe_in_full(&setup, headless, &mut out),
            (Ok(headless), Thoroughness::Beside(first)) => self.observe_beside(first, &setup, headless, &mut out),
            (Ok(headless), Thoroughness::Requests) => drop(defaults::observe(rig, &setup, headless, &mut out)),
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

    fn observe_in_full(&self, setup: &Setup, headless: Survey, out: &mut Testimony) {
        let rig = &self.rig;
        let (base, has_background) = (headless.base.clone(), headless.conversation.has_background());
        // The longest experiment needs nothing of the terminal, so it starts first.
        let breadth = || run_all(&[&|out| limits::testify_breadth(rig, &base, has_background, out)]);
        let (breadth, ()) = both(breadth, || {
            let defaults = defaults::observe(rig, setup, headless, out);
            let experiments: [Experiment; 4] = [
                &|out| models::testify(rig, &defaults, out),
                &|out| efforts::testify(rig, &defaults, out),
                &|out| limits::testify_depth(rig, &defaults.base, defaults.agents.get(GENERAL_AGENT), out),
                &|out| self.testify_settings(&defaults, out),
            ];
            let of_hidden = || both(|| hidden::agents(rig, &defaults), || hidden::forked_skill(rig, &defaults));
            let ((agents, skill), found) = both(of_hidden, || run_all(&experiments));
            hidden::testify_agents(agents, &found, out);
            hidden::testify_skill(skill, &found, out);
            out.absorb(found);
        });
        out.absorb(breadth);
        efforts::name_model_defaults(out);
    }

    fn observe_beside(&self, first: &Testimony, setup: &Setup, headless: Survey, out: &mut Testimony) {
        let defaults = defaults::observe(&self.rig, setup, headless, out);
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
    match rig.lab.in_any_sandbox(|_| survey::take(rig, setup, Extent { aliases: true, likely_threshold: None })) {
        Ok(headless) => drop(defaults::observe(rig, setup, headless, out)),
        Err(failure) => failure.blame(&["*"], out),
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
