//! Finds where the cache or compaction began to behave otherwise, and ties that to a release or a flag.

use super::findings::keys;
use super::tally::{Cell, Compaction, Tally};
use super::totals::{Sum, grouped, in_order};
use super::usage::Tokens;
use crate::explain::FlagEffects;
use crate::facts::key::{self, MAIN};
use crate::facts::model::canonical;
use crate::facts::{Change, Product};
use crate::render::{Line, words};
use crate::store::History;
use chrono::NaiveDate;
use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// So many turns, or compactions, must stand on each side of a shift.
const LEAST_TURNS: u64 = 5;
const LEAST_COMPACTIONS: u64 = 2;
/// And this share of all, so that one odd day is no shift.
const LEAST_SHARE: f64 = 0.05;
/// How often the sides of a shift are searched again.
const DEPTH: usize = 2;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    CacheHitRate,
    /// The share of writes that are kept for an hour.
    CacheLifetime,
    Compaction,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Tie {
    Release,
    Flag,
    Neither,
}

#[derive(Serialize)]
pub struct Trend {
    what: Measure,
    /// The main conversation, or all subagents.
    agent: &'static str,
    from: f64,
    to: f64,
    date: NaiveDate,
    version: String,
    cause: Tie,
    /// The change of default that accounts for it.
    pub explained_by: Option<Change>,
    flags: Vec<String>,
}

/// A measure on one day and version, as a part of a whole.
#[derive(Clone, Copy)]
struct Point<'p> {
    day: NaiveDate,
    version: &'p str,
    part: f64,
    whole: f64,
    count: u64,
}

/// Points in order, and the place at which they part.
struct Border<'p> {
    points: Vec<Point<'p>>,
    at: usize,
    means: [f64; 2],
    /// How much of their spread it accounts for.
    strength: f64,
}

impl Border<'_> {
    /// Whether nearly every point is nearer to its own side's mean. One model can run with two windows.
    fn is_clean(&self) -> bool {
        let is_astray = |(place, point): &(usize, &Point)| {
            let [before, after] = self.means.map(|mean| (point.part / point.whole - mean).abs());
            (before < after) != (*place < self.at)
        };
        self.points.iter().enumerate().filter(is_astray).count() * 10 <= self.points.len()
    }
}

impl Measure {
    fn is_shift(self, [from, to]: [f64; 2]) -> bool {
        match self {
            Self::CacheHitRate => (to - from).abs() >= 0.15,
            Self::CacheLifetime => (to - from).abs() >= 0.5,
            Self::Compaction => (to - from).abs() >= 0.15 * from.max(to),
        }
    }

    /// The defaults that bear on it.
    fn keys(self, agent: &str, history: &History) -> Vec<String> {
        match self {
            Self::CacheLifetime if agent == MAIN => keys(MAIN, "cache_ttl"),
            Self::CacheLifetime => history
                .keys()
                .into_iter()
                .filter(|own| key::matches("agent.*.request.cache_ttl", own))
                .map(String::from)
                .collect(),
            Self::Compaction => [keys(MAIN, "compact_at"), keys(MAIN, "context_window")].concat(),
            Self::CacheHitRate => Vec::new(),
        }
    }

    /// A default's value on the scale of the measure.
    fn of_default(self, value: &Value) -> Option<f64> {
        if self == Self::CacheLifetime { Some(f64::from(u8::from(value.as_str()? == "1h"))) } else { value.as_f64() }
    }
}

/// The strongest border between neighbours of which `may_part` says so.
fn border<'p>(points: Vec<Point<'p>>, least: (u64, f64), may_part: fn(&Point, &Point) -> bool) -> Option<Border<'p>> {
    let add =
        |(part, whole, count): (f64, f64, u64), own: &Point| (part + own.part, whole + own.whole, count + own.count);
    let (all, mut before, mut best) =
        (points.iter().fold((0.0, 0.0, 0), add), (0.0, 0.0, 0), None::<(f64, usize, [f64; 2])>);
    for at in 1..points.len() {
        before = add(before, &points[at - 1]);
        let after = (all.0 - before.0, all.1 - before.1, all.2 - before.2);
        let means = [before.0 / before.1, after.0 / after.1];
        let strength = before.1 * after.1 * (means[1] - means[0]).powi(2);
        let is_enough = [before, after].iter().all(|(_, whole, count)| *count >= least.0 && *whole >= least.1);
        if is_enough && may_part(&points[at - 1], &points[at]) && best.is_none_or(|(most, ..)| strength > most) {
            best = Some((strength, at, means));
        }
    }
    best.map(|(strength, at, means)| Border { points, at, means, strength })
}

/// Each with whether it lies between two versions. The users of a team upgrade on different days, so both orders are tried.
fn borders<'p>(
    mut points: Vec<Point<'p>>,
    measure: Measure,
    least: (u64, f64),
    depth: usize,
) -> Vec<(Border<'p>, bool)> {
    points.sort_by_cached_key(|point| (in_order(point.version), point.day));
    let by_version = border(points.clone(), least, |one, next| one.version != next.version);
    points.sort_by_key(|point| point.day);
    let by_day = border(points, least, |one, next| one.day != next.day);
    let found = match (by_version, by_day) {
        (Some(by_version), Some(by_day)) if by_day.strength > by_version.strength * 1.001 => Some((by_day, false)),
        (Some(by_version), _) => Some((by_version, true)),
        (None, by_day) => by_day.map(|border| (border, false)),
    };
    let Some((found, is_upgrade)) = found
        .filter(|(found, _)| measure.is_shift(found.means) && (measure != Measure::Compaction || found.is_clean()))
    else {
        return Vec::new();
    };
    let (before, after) = found.points.split_at(found.at);
    let sides = [before, after].into_iter().filter(|_| depth > 0);
    let mut all: Vec<_> = sides.flat_map(|side| borders(side.to_vec(), measure, least, depth - 1)).collect();
    all.push((found, is_upgrade));
    all
}

/// Newest first. `flags` are the effects of the user's remote flags, as they were last found.
pub fn find(tally: &Tally, histories: &[&History], flags: &[FlagEffects]) -> Vec<Trend> {
    // Models compact at different sizes and developers work in different ways, so a mere change of the mix would pass for a shift.
    let mut compactions = BTreeMap::<_, Vec<_>>::new();
    for Compaction { day, source, context, tokens } in &tally.compactions {
        let point = Point { day: *day, version: &context.version, part: (*tokens).into(), whole: 1.0, count: 1 };
        compactions.entry((source, canonical(&context.model))).or_default().push(point);
    }
    let mut series: Vec<_> = compactions.into_values().map(|points| (Measure::Compaction, MAIN, points)).collect();
    let own_turns = tally.cells.iter().filter(|cell| !cell.context.service.is_advice);
    for ((_, agent), cells) in
        grouped(own_turns, |cell| (&cell.source, if *cell.agent == *MAIN { MAIN } else { "subagents" }))
    {
        let days = grouped(cells, |Cell { day, context, .. }| (*day, context.version.as_str()));
        let points = |share: fn(&Tokens<u64>) -> [u64; 2]| {
            let mut points = Vec::new();
            for ((day, version), cells) in &days {
                let sum = Sum::of(cells.iter().copied());
                let [part, whole] = share(&sum.tokens).map(|tokens| tokens as f64);
                points.extend(day.filter(|_| whole > 0.0).map(|day| Point {
                    day,
                    version,
                    part,
                    whole,
                    count: sum.turns,
                }));
            }
            points
        };
        series.push((Measure::CacheHitRate, agent, points(|own| [own.cache_read_tokens, own.prompt()])));
        series.push((Measure::CacheLifetime, agent, points(|own| [own.cache_write_1h_tokens, own.cache_write_tokens])));
    }
    let mut trends = Vec::new();
    for (measure, agent, points) in series {
        let least = if measure == Measure::Compaction { LEAST_COMPACTIONS } else { LEAST_TURNS };
        let least = (least, LEAST_SHARE * points.iter().map(|point| point.whole).sum::<f64>());
        let found = borders(points, measure, least, DEPTH);
        trends.extend(
            found.iter().map(|(border, is_upgrade)| Trend::tied(measure, agent, border, *is_upgrade, histories, flags)),
        );
    }
    trends.sort_by_key(|trend| std::cmp::Reverse(trend.date));
    // What hit several developers or models with one release is told once.
    let mut told = BTreeSet::new();
    trends.retain(|own| {
        own.cause != Tie::Release || told.insert((own.what as u8, own.agent, own.version.clone(), own.to > own.from))
    });
    trends
}

impl Trend {
    fn tied(
        what: Measure,
        agent: &'static str,
        border: &Border,
        is_upgrade: bool,
        histories: &[&History],
        flags: &[FlagEffects],
    ) -> Self {
        let ([from, to], [before, after]) = (border.means, [border.points[border.at - 1], border.points[border.at]]);
        let is_nearer = |value: &Value| what.of_default(value).is_some_and(|own| (own - to).abs() < (own - from).abs());
        let keys = what.keys(agent, histories[0]);
        let goes_along = |change: &Change| match [&change.from, &change.to].map(|value| what.of_default(value)) {
            [Some(old), Some(new)] => (new > old) == (to > from),
            _ => is_nearer(&change.to),
        };
        let versions =
            before.version.parse::<semver::Version>().ok().zip(after.version.parse().ok()).filter(|_| is_upgrade);
        let known = |history: &&History| {
            let (old, new) = versions.as_ref()?;
            keys.iter().filter_map(|key| history.changes(key, old..=new).pop()).find(goes_along)
        };
        let explained_by = histories.iter().find_map(known);
        let set_by = |effects: &FlagEffects| {
            keys.iter()
                .find_map(|key| effects.fact(key).filter(|own| own.value.as_ref().is_some_and(is_nearer)))
                .map(|own| own.set_by.clone())
        };
        let flags = flags.iter().find_map(set_by).filter(|_| explained_by.is_none()).unwrap_or_default();
        let cause = match flags.is_empty() {
            false => Tie::Flag,
            true if is_upgrade => Tie::Release,
            true => Tie::Neither,
        };
        Self { what, agent, from, to, date: after.day, version: after.version.into(), cause, explained_by, flags }
    }

    pub fn line(&self, product: &Product) -> Line {
        let Self { agent, date, version, .. } = self;
        let (subject, shown): (_, fn(f64) -> String) = match self.what {
            Measure::CacheHitRate => {
                (format!("the cache hit rate of {agent}"), |share| format!("{:.0}%", share * 100.0))
            }
            Measure::CacheLifetime => {
                (format!("the cache lifetime of {agent}"), |share| if share > 0.5 { "1h" } else { "5m" }.into())
            }
            Measure::Compaction => {
                ("the point of compaction".into(), |tokens| format!("{} tokens", words::amount(tokens as u64)))
            }
        };
        let line = Line::from(format!("{date}: {subject} went from {} to ", shown(self.from))).strong(shown(self.to));
        match (&self.explained_by, self.cause) {
            (Some(change), _) => line.plain("; the default moved").join(words::when(change, true)),
            (_, Tie::Flag) => line.plain(format!("; your {} {} sets that", product.served, words::list(&self.flags))),
            (_, Tie::Release) => line.plain(format!("; it came with {version}, though no known default explains it")),
            (_, Tie::Neither) => line.plain(format!("; neither an upgrade nor a known {} explains it", product.served)),
        }
    }
}
