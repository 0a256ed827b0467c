//! Sums by agent, model, effort and version, and the records of fan-out.

use super::tally::{Cell, Span, Tally, day_of};
use super::usage::Tokens;
use crate::facts::key::MAIN;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default, Serialize)]
pub struct Sum {
    pub turns: u64,
    #[serde(flatten)]
    pub tokens: Tokens<u64>,
    /// An estimate at list price, of the turns that have one; null if none has.
    pub estimated_cost_usd: Option<f64>,
    pub unpriced_turns: u64,
}

#[derive(Clone, Serialize)]
pub struct Row {
    pub agent: String,
    pub model: String,
    pub effort: Option<String>,
    pub version: String,
    /// The agent's own model consulted this one.
    pub advisor: bool,
    #[serde(flatten)]
    pub sum: Sum,
}

/// A record number of subagents, and where it was set.
#[derive(Clone, Serialize)]
pub struct FanOut {
    pub count: u32,
    pub session: String,
    pub date: Option<String>,
}

/// How much was used on one version, to set a bill beside the number of sessions behind it.
#[derive(Serialize)]
pub struct OnVersion {
    pub version: String,
    pub sessions: usize,
    pub subagents: usize,
    #[serde(flatten)]
    pub sum: Sum,
}

/// The most subagents started by one reply, running at once and in one session, and the deepest nesting.
#[derive(Serialize)]
pub struct Records {
    pub widest: Option<FanOut>,
    pub at_once: Option<FanOut>,
    pub busiest: Option<FanOut>,
    pub deepest: Option<FanOut>,
}

impl Sum {
    pub fn of<'c>(cells: impl IntoIterator<Item = &'c Cell>) -> Self {
        let mut sum = Self::default();
        for Cell { turns, tokens, cost, .. } in cells {
            let unpriced_turns = if cost.is_some() { 0 } else { *turns };
            sum.add(&Self {
                turns: *turns,
                tokens: *tokens,
                estimated_cost_usd: cost.map(|own| own.total()),
                unpriced_turns,
            });
        }
        sum
    }

    pub fn add(&mut self, more: &Self) {
        self.turns += more.turns;
        self.unpriced_turns += more.unpriced_turns;
        self.tokens.combine(&more.tokens, u64::saturating_add);
        self.estimated_cost_usd =
            self.estimated_cost_usd.into_iter().chain(more.estimated_cost_usd).reduce(|one, other| one + other);
    }

    /// Its cost divided by `count`, with a plus if some turns are unpriced.
    pub fn dollars_each(&self, count: usize) -> String {
        let more = if self.unpriced_turns > 0 { "+" } else { "" };
        self.estimated_cost_usd.map_or("unpriced".into(), |cost| dollars(cost / count as f64) + more)
    }

    pub fn dollars(&self) -> String {
        self.dollars_each(1)
    }
}

pub fn dollars(cost: f64) -> String {
    format!("${:.2}", cost.abs())
}

pub fn grouped<'c, K: Ord>(
    cells: impl IntoIterator<Item = &'c Cell>,
    key: impl Fn(&'c Cell) -> K,
) -> BTreeMap<K, Vec<&'c Cell>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    cells.into_iter().for_each(|cell| groups.entry(key(cell)).or_default().push(cell));
    groups
}

/// Sorts versions by their numbers, and what is no version first.
pub fn in_order(version: &str) -> (Option<semver::Version>, &str) {
    (version.parse().ok(), version)
}

pub fn rows(tally: &Tally) -> Vec<Row> {
    let groups = grouped(&tally.cells, |Cell { agent, context, .. }| {
        (
            **agent != *MAIN,
            agent,
            in_order(&context.version),
            context.service.is_advice,
            &context.model,
            &context.effort,
        )
    });
    let row = |cells: Vec<&Cell>| {
        let Cell { agent, context, .. } = cells[0];
        Row {
            agent: agent.to_string(),
            model: context.model.clone(),
            effort: context.effort.clone(),
            version: context.version.clone(),
            advisor: context.service.is_advice,
            sum: Sum::of(cells),
        }
    };
    groups.into_values().map(row).collect()
}

pub fn by_version(tally: &Tally) -> Vec<OnVersion> {
    let mut threads = BTreeMap::<&str, BTreeSet<_>>::new();
    for Span { thread, version, .. } in &tally.spans {
        threads.entry(version).or_default().insert((&thread.session, thread.thread));
    }
    let on_version = |((_, version), cells): ((_, &str), Vec<&Cell>)| OnVersion {
        version: version.into(),
        sessions: threads[version].iter().map(|(session, _)| session).collect::<BTreeSet<_>>().len(),
        subagents: threads[version].iter().filter(|(_, thread)| *thread != 0).count(),
        sum: Sum::of(cells),
    };
    grouped(&tally.cells, |cell| in_order(&cell.context.version)).into_iter().map(on_version).collect()
}

impl Records {
    pub fn of<'s>(spans: impl IntoIterator<Item = &'s Span>) -> Self {
        let mut sessions = BTreeMap::<&str, Vec<&Span>>::new();
        for span in spans.into_iter().filter(|span| span.thread.thread != 0) {
            sessions.entry(&span.thread.session).or_default().push(span);
        }
        let record = |measure: fn(&[&Span]) -> Option<u32>| {
            let last = |spans: &[&Span]| spans.iter().map(|span| span.last).max().unwrap_or(0);
            let measured = sessions.iter().filter_map(|(session, spans)| Some((measure(spans)?, last(spans), session)));
            let (count, time, session) = measured.max().filter(|(count, ..)| *count > 0)?;
            Some(FanOut { count, session: session.to_string(), date: day_of(time).map(|day| day.to_string()) })
        };
        Self {
            widest: record(|spans| spans.iter().map(|span| span.thread.siblings).max()),
            at_once: record(|spans| Some(most_at_once(spans))),
            busiest: record(|spans| {
                Some(spans.iter().map(|span| span.thread.thread).collect::<BTreeSet<_>>().len() as u32)
            }),
            deepest: record(|spans| spans.iter().map(|span| span.thread.depth).max()),
        }
    }
}

/// A subagent is known to have run only from its first reply to its last, so there may have been more.
fn most_at_once(spans: &[&Span]) -> u32 {
    let mut threads = BTreeMap::new();
    for span in spans.iter().filter(|span| span.first > 0) {
        let (first, last) = threads.entry(span.thread.thread).or_insert((span.first, span.last));
        (*first, *last) = (span.first.min(*first), span.last.max(*last));
    }
    let lasting = threads.into_values().filter(|(first, last)| first < last);
    let mut steps: Vec<_> = lasting.flat_map(|(first, last)| [(first, 1), (last, -1)]).collect();
    steps.sort_unstable();
    let (mut running, mut most) = (0_u32, 1);
    for (_, step) in steps {
        running = running.saturating_add_signed(step);
        most = most.max(running);
    }
    most
}
