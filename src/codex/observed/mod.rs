//! The observed witness: what a release does when it runs headless, confined, against the stand-in.

mod choices;
pub mod defaults;
mod features;
pub mod limits;
mod requests;
mod rig;
pub mod talk;

pub use rig::{Rig, Setup};

use super::vocabulary::KNOWN_ROLES;
use crate::facts::{Account, Conditions, Login, RemoteFlags, Testimony, catalog, key};
use crate::lab::Lab;
use crate::parallel::both;
use crate::progress::Total;
use crate::releases::{Observer, Thoroughness};
use defaults::Defaults;
use serde_json::Value;
use talk::Talk;

/// Raise this when an experiment gives other facts for the same release, so that snapshots are redone.
pub const REVISION: u32 = 1;

impl Observer for Rig<'_> {
    fn obstacle(&self, _: &Account) -> Option<&'static str> {
        None
    }

    fn observe(&self, _: &'static Account, thoroughness: Thoroughness) -> Testimony {
        let mut out = Testimony::new(REVISION);
        let conditions = Lab::conditions(Login::KeyAtCustomAddress);
        out.record.conditions = Some(Conditions { remote_flags: RemoteFlags::BundledCatalog, ..conditions });
        let _task = self.lab.progress.task(&format!("Observing {}", self.lab.version()), Total::Open);
        let attempt = |_: &_| {
            let mut seen = Testimony::default();
            defaults::observe(self, &Setup::default(), &mut seen).map(|defaults| (defaults, seen))
        };
        match self.lab.in_any_sandbox(attempt) {
            Err(failure) => failure.blame(&["*"], &mut out),
            Ok((defaults, seen)) => {
                out.absorb(seen);
                if !matches!(thoroughness, Thoroughness::Requests) {
                    observe_in_full(self, defaults, &mut out);
                }
            }
        }
        out
    }
}

fn observe_in_full(rig: &Rig, mut defaults: Defaults, out: &mut Testimony) {
    let (setup, model, has_subagents) =
        (defaults.setup.clone(), defaults.main.model.clone(), !defaults.roles.is_empty());
    let besides = || {
        let mut found = Testimony::default();
        features::testify(rig, &mut found);
        if has_subagents {
            limits::testify(rig, &setup, &model, &mut found);
        }
        found
    };
    let (found, ()) =
        both(besides, || if has_subagents { observe_roles(rig, &mut defaults, out) } else { rule_out_subagents(out) });
    out.absorb(found);
}

fn observe_roles(rig: &Rig, defaults: &mut Defaults, out: &mut Testimony) {
    let listed = choices::testify(rig, defaults, out);
    let mut untried = listed.clone().unwrap_or_default();
    untried.retain(|name| !defaults.has_roster && !defaults.roles.contains_key(name));
    if !untried.is_empty() {
        match Talk::open(rig, &defaults.setup).and_then(|mut talk| defaults.try_roles(&mut talk, &untried, out)) {
            Ok(()) => drop(choices::testify(rig, defaults, out)),
            Err(failure) => failure.blame(&["agent.*.exists"], out),
        }
    }
    if defaults.has_roster || listed.is_some() {
        return out.complete("agent.*.exists");
    }
    // With no list, only the roles that were tried are known to be absent.
    for name in KNOWN_ROLES.into_iter().filter(|name| !defaults.roles.contains_key(*name)) {
        if out.record.gap(&key::agent(name, "exists")).is_none() {
            out.state(key::agent(name, "exists"), Value::Null);
        }
    }
}

fn rule_out_subagents(out: &mut Testimony) {
    ["agent.*.exists", "tool.spawn.*", "precedence.*"].into_iter().for_each(|pattern| out.complete(pattern));
    catalog::limits().for_each(|(key, _)| out.state(key, Value::Null));
    limits::rule_out_other_models(out);
}
