//! The observed witness: what a release does when it runs, confined, against the stand-in.

mod defaults;
mod efforts;
pub mod limits;
mod models;
mod precedence;
mod prices;
mod rig;
mod setup;
pub mod spawn;

pub use prices::withdraw_estimates;
pub use rig::Rig;
pub use setup::{Setup, Surface};

use super::vocabulary::GENERAL_AGENT;
use crate::facts::{Login, Testimony};
use crate::lab::Lab;
use crate::parallel::side_by_side;
use crate::progress::Total;

/// Raise this when an experiment gives other facts for the same release, so that snapshots are redone.
pub const REVISION: u32 = 1;

pub fn observe(rig: &Rig) -> Testimony {
    let mut out = Testimony::new(REVISION);
    out.record.conditions = Some(Lab::conditions(Login::KeyAtCustomAddress));
    let task = rig.lab.progress.task(&format!("Observing {}", rig.lab.version()), Total::Steps(5));
    let survey = |_: &_| {
        let mut part = Testimony::default();
        defaults::observe(rig, &mut part).map(|defaults| (defaults, part))
    };
    let defaults = match rig.lab.in_any_sandbox(survey) {
        Ok((defaults, part)) => {
            out.absorb(part);
            defaults
        }
        Err(failure) => {
            failure.blame(&["*"], &mut out);
            return out;
        }
    };
    task.advance(1);
    let experiments: [&(dyn Fn(&mut Testimony) + Sync); 4] = [
        &|out| limits::testify_breadth(rig, &defaults.base, defaults.has_background, out),
        &|out| models::testify(rig, &defaults, out),
        &|out| efforts::testify(rig, &defaults, out),
        &|out| limits::testify_depth(rig, &defaults.base, defaults.agents.get(GENERAL_AGENT), out),
    ];
    let parts = side_by_side(&experiments, |experiment| {
        let mut part = Testimony::default();
        experiment(&mut part);
        task.advance(1);
        part
    });
    parts.into_iter().for_each(|part| out.absorb(part));
    efforts::withdraw_unseen(&mut out);
    efforts::name_model_defaults(&mut out);
    out
}
