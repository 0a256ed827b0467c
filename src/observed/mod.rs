//! The observed witness: what a release does when it runs, confined, against the stand-in.

mod defaults;
mod efforts;
mod fixed_folder;
mod lab;
pub mod limits;
mod models;
mod precedence;
mod prices;
mod run;
pub mod spawn;

pub use lab::{Bench, Failure, Lab, Setup, Surface};
pub use prices::withdraw_estimates;

use crate::facts::{Testimony, key};
use crate::progress::Total;

/// Raise this when an experiment gives other facts for the same release, so that snapshots are redone.
pub const REVISION: u32 = 1;

pub fn observe(lab: &Lab) -> Testimony {
    let mut out = Testimony::new(REVISION);
    out.record.conditions = Some(lab.bench.conditions.clone());
    let task = lab.progress.task(&format!("Observing {}", lab.version()), Total::Steps(5));
    let survey = |_: &_| {
        let mut part = Testimony::default();
        defaults::observe(lab, &mut part).map(|defaults| (defaults, part))
    };
    let defaults = match lab.in_any_sandbox(survey) {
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
        &|out| limits::testify_breadth(lab, &defaults.base, defaults.has_background, out),
        &|out| models::testify(lab, &defaults, out),
        &|out| efforts::testify(lab, &defaults, out),
        &|out| limits::testify_depth(lab, &defaults.base, defaults.agents.get(key::GENERAL_AGENT), out),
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

/// Does `work` for each item on a thread of its own. The lab limits how many releases run at once.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
