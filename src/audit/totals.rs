//! Adds turns up by agent, model, effort and version.

use super::Prices;
use super::usage::{Thread, Tokens, Usage};
use chrono::{DateTime, NaiveDate, NaiveTime};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

pub struct Selection<'f> {
    /// Inclusive, in UTC.
    pub since: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
    /// Part of the project's path.
    pub project: Option<&'f str>,
    pub agent: Option<&'f str>,
}

#[derive(Clone, Serialize)]
pub struct Row {
    pub agent: String,
    pub model: String,
    pub effort: Option<String>,
    pub version: String,
    pub turns: u64,
    #[serde(flatten)]
    pub tokens: Tokens<u64>,
    /// An estimate at list price; null if the model is unpriced.
    pub estimated_cost_usd: Option<f64>,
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
    pub turns: u64,
    pub estimated_cost_usd: Option<f64>,
}

#[derive(Serialize)]
pub struct Totals {
    pub rows: Vec<Row>,
    pub by_version: Vec<OnVersion>,
    /// The most subagents started by one reply, the most in one session, and the deepest nesting.
    pub widest: Option<FanOut>,
    pub busiest: Option<FanOut>,
    pub deepest: Option<FanOut>,
}

impl Totals {
    pub fn of(usage: &Usage, selection: &Selection, prices: &Prices) -> Self {
        let start = |day: NaiveDate| day.and_time(NaiveTime::MIN).and_utc().timestamp();
        let period = selection.since.map_or(0, start)..selection.until.map_or(i64::MAX, |day| start(day) + 86_400);
        let mut sums: FxHashMap<(u32, u32), (u64, Tokens<u64>, u32)> = FxHashMap::default();
        for turn in usage.turns.iter().filter(|turn| period.contains(&turn.time.into())) {
            let (turns, tokens, time) = sums.entry((turn.thread, turn.context)).or_default();
            (*turns, *time) = (*turns + 1, turn.time.max(*time));
            tokens.combine(&turn.tokens, u64::saturating_add);
        }
        let (mut rows, mut subagents) = (BTreeMap::<_, (u64, Tokens<u64>)>::new(), Vec::<(&Thread, u32)>::new());
        let mut threads_by_version = BTreeMap::<&str, BTreeSet<(&str, u64)>>::new();
        for ((thread, context), (turns, tokens, time)) in sums {
            let (thread, context) = (&usage.threads[thread as usize], &usage.contexts[context as usize]);
            if selection.agent.is_none_or(|agent| thread.agent.eq_ignore_ascii_case(agent))
                && selection.project.is_none_or(|part| context.project.contains(part))
            {
                let row = rows.entry((&thread.agent, &context.version, &context.model, &context.effort)).or_default();
                row.0 += turns;
                row.1.combine(&tokens, u64::saturating_add);
                threads_by_version.entry(&context.version).or_default().insert((&thread.session, thread.thread));
                if thread.thread != 0 {
                    subagents.push((thread, time));
                }
            }
        }
        let row =
            |((agent, version, model, effort), (turns, tokens)): ((&String, &String, &String, &Option<String>), _)| {
                Row {
                    agent: agent.clone(),
                    model: model.clone(),
                    effort: effort.clone(),
                    version: version.clone(),
                    turns,
                    tokens,
                    estimated_cost_usd: prices.cost(model, version, &tokens),
                }
            };
        let mut rows: Vec<_> = rows.into_iter().map(row).collect();
        rows.sort_by_cached_key(|row| {
            (row.agent != crate::facts::key::MAIN, row.agent.clone(), row.version.parse::<semver::Version>().ok())
        });
        let on_version = |(version, threads): (&str, BTreeSet<(&str, u64)>)| {
            let own = || rows.iter().filter(|row| row.version == version);
            OnVersion {
                version: version.into(),
                sessions: threads.iter().map(|(session, _)| session).collect::<BTreeSet<_>>().len(),
                subagents: threads.iter().filter(|(_, thread)| *thread != 0).count(),
                turns: own().map(|row| row.turns).sum(),
                estimated_cost_usd: own().map(|row| row.estimated_cost_usd).sum(),
            }
        };
        let mut by_version: Vec<_> = threads_by_version.into_iter().map(on_version).collect();
        by_version.sort_by_cached_key(|used| used.version.parse::<semver::Version>().ok());
        let mut per_session = FxHashMap::<&str, BTreeSet<u64>>::default();
        for (thread, _) in &subagents {
            per_session.entry(&thread.session).or_default().insert(thread.thread);
        }
        let record = |measure: &dyn Fn(&Thread) -> u32| {
            let (thread, time) = subagents
                .iter()
                .max_by_key(|(thread, time)| (measure(thread), *time, &thread.session))
                .filter(|(thread, _)| measure(thread) > 0)?;
            let date = DateTime::from_timestamp((*time).into(), 0)
                .filter(|_| *time > 0)
                .map(|time| time.date_naive().to_string());
            Some(FanOut { count: measure(thread), session: thread.session.clone(), date })
        };
        let busiest = record(&|thread| per_session[thread.session.as_str()].len() as u32);
        Self {
            rows,
            by_version,
            widest: record(&|thread| thread.siblings),
            deepest: record(&|thread| thread.depth),
            busiest,
        }
    }
}
