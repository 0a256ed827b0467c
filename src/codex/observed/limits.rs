//! Limits on fan-out, found by spawning until the release refuses. They depend on the main model.

use super::talk::{Call, MAIN, Refusal, Talk};
use super::{Rig, Setup};
use crate::codex::vocabulary::MODEL;
use crate::facts::{Fact, Testimony, key, model};
use crate::lab::Failure;
use crate::lab::findings::unlimited;
use crate::parallel::{both, side_by_side};
use crate::render::words::add_to_group;

/// How far each limit is tried before it is called unlimited.
pub const MAX_DEPTH: usize = 12;
pub const MAX_AGENTS: usize = 24;
const OF_MODEL: [&str; 2] = ["spawn_depth", "concurrent_subagents"];

type Found = Result<Fact, Failure>;

pub const NOT_A_LIMIT: &str = "a call to start a subagent failed, and not for a limit";

fn not_a_limit() -> Failure {
    Failure::passing(NOT_A_LIMIT)
}

/// Has each subagent spawn the next. Those above it end where the limit on concurrency would pass for one on depth.
pub fn depth(rig: &Rig, setup: &Setup, most: usize) -> Found {
    let (mut talk, mut parent) = (Talk::open(rig, setup)?, MAIN);
    for level in 0..most {
        match talk.spawn_in_turn(parent, &Call::default())? {
            Ok(child) => parent = child,
            Err(Refusal::NoTool) => return Ok(Fact::new(level)),
            Err(_) => return Err(not_a_limit()),
        }
    }
    Ok(unlimited(most))
}

/// How many may run at once and, if `in_all`, how many a session may start.
pub fn breadth(rig: &Rig, setup: &Setup, most: usize, in_all: bool) -> Result<(Fact, Option<Found>), Failure> {
    let (mut talk, mut started) = (Talk::open(rig, setup)?, 0);
    while started < most {
        match talk.spawn(MAIN, &Call::default())? {
            Ok(_) => started += 1,
            Err(Refusal::Full | Refusal::NoTool) => break,
            Err(_) => return Err(not_a_limit()),
        }
    }
    let in_turn = || {
        for _ in started..most {
            talk.spawn_in_turn(MAIN, &Call::default())?.map_err(|_| not_a_limit())?;
        }
        Ok(unlimited(most))
    };
    Ok((if started == most { unlimited(started) } else { Fact::new(started) }, in_all.then(in_turn)))
}

/// The limits under the default model, and under one model of each other kind.
pub fn testify(rig: &Rig, setup: &Setup, default_model: &str, out: &mut Testimony) {
    let mut kinds = Vec::new();
    for own in rig.catalog.iter().flat_map(|catalog| &catalog.models) {
        add_to_group(&mut kinds, &own.multi_agent_version, own.slug.as_str());
    }
    let mut kinds: Vec<_> = kinds.into_iter().map(|(_, models)| models).collect();
    if kinds.iter().all(|models| !models.contains(&default_model)) {
        kinds.push(vec![default_model]);
    }
    let observe = |models: &Vec<&str>| {
        let is_default = models.contains(&default_model);
        let setup = if is_default { setup.clone() } else { setup.with(MODEL, models[0]) };
        both(|| depth(rig, &setup, MAX_DEPTH), || breadth(rig, &setup, MAX_AGENTS, is_default))
    };
    for (models, (depth, breadth)) in kinds.iter().zip(side_by_side(&kinds, observe)) {
        let found = [depth, breadth.clone().map(|(at_once, _)| at_once)];
        for (own, (field, found)) in
            models.iter().flat_map(|own| OF_MODEL.iter().zip(&found).map(move |pair| (own, pair)))
        {
            add(&model::key(own, field), found, out);
            if *own == default_model {
                add(&format!("limit.{field}"), found, out);
            }
        }
        if let Some(in_all) =
            breadth.map_or_else(|failure| models.contains(&default_model).then_some(Err(failure)), |own| own.1)
        {
            add(key::PER_SESSION, &in_all, out);
        }
    }
    if rig.catalog.is_some() {
        rule_out_other_models(out);
    }
}

pub fn rule_out_other_models(out: &mut Testimony) {
    OF_MODEL.iter().for_each(|field| out.complete(format!("model.*.{field}")));
}

pub fn add(key: &str, found: &Found, out: &mut Testimony) {
    match found {
        Ok(fact) => out.add(key, fact.clone()),
        Err(failure) => failure.blame(&[key], out),
    }
}
