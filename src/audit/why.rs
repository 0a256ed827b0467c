//! Splits the change of cost between two periods into causes that add up to it.
//!
//! Each later cell is priced as its agent's turns were before. Then its model, its cache and its tier are put in, one
//! after another, and each step is that cause's part. So a cause is priced with those before it already in place.

use super::prices::Cost;
use super::tally::{Cell, Tally};
use super::totals::dollars;
use super::usage::Tokens;
use crate::facts::model::canonical;
use crate::render::{Document, Line, words};
use chrono::{Days, NaiveDate};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const CAUSES: [(&str, &str); 5] = [
    ("volume", "more or fewer tokens"),
    ("model", "other models, or new list prices"),
    ("cache", "reads, writes and their lifetime"),
    ("tier", "long prompts, fast mode, a region"),
    ("other", "web searches"),
];
const MOST_NAMES: usize = 3;
/// The share of a cause from which an agent, a project or a version is named.
const NOTABLE: f64 = 0.1;

#[derive(Serialize)]
pub struct Why {
    /// The first and the last day of each.
    before: [NaiveDate; 2],
    after: [NaiveDate; 2],
    before_usd: f64,
    after_usd: f64,
    /// The largest first.
    causes: Vec<Cause>,
    /// Agents with unpriced turns in either period. With only their other turns, a new model would pass for less use.
    left_out: BTreeSet<String>,
}

#[derive(Serialize)]
struct Cause {
    cause: &'static str,
    #[serde(skip)]
    meaning: &'static str,
    usd: f64,
    agents: Vec<String>,
    projects: Vec<String>,
    versions: Vec<String>,
}

/// How some turns went in the earlier period.
#[derive(Default)]
struct Habit {
    tokens: Tokens<u64>,
    prompt: f64,
    output: f64,
    tier: f64,
}

impl Habit {
    fn tier_factor(&self) -> f64 {
        1.0 + ratio(self.tier, self.prompt + self.output).unwrap_or(0.0)
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// An agent, and perhaps a source's project, and perhaps a model.
type Likeness<'c> = (&'c str, bool, Option<(&'c str, &'c str)>, Option<&'c str>);

fn likeness(cell: &Cell, by_project: bool, by_model: bool) -> Likeness<'_> {
    let Cell { agent, context, source, .. } = cell;
    (
        agent,
        context.service.is_advice,
        by_project.then_some((source, &context.project)),
        by_model.then(|| canonical(&context.model)),
    )
}

/// What a later cell adds to each cause.
fn parts(cell: &Cell, cost: &Cost, habits: &HashMap<Likeness, Habit>) -> [f64; 5] {
    let by_project = habits.contains_key(&likeness(cell, true, false));
    let Some(usual) = habits.get(&likeness(cell, by_project, false)) else {
        return [cost.total() - cost.searches, 0.0, 0.0, 0.0, cost.searches];
    };
    let alike = habits.get(&likeness(cell, by_project, true)).unwrap_or(usual);
    let scaled = |earlier: Option<f64>, tokens: u64, of: u64| Some(earlier? * ratio(tokens as f64, of as f64)?);
    let prompt = scaled(Some(usual.prompt), cell.tokens.prompt(), usual.tokens.prompt()).unwrap_or(cost.prompt);
    let output =
        scaled(Some(usual.output), cell.tokens.output_tokens, usual.tokens.output_tokens).unwrap_or(cost.output);
    let as_before = (prompt + output) * usual.tier_factor();
    let prompt =
        scaled(cost.price.of_prompt(&alike.tokens), cell.tokens.prompt(), alike.tokens.prompt()).unwrap_or(cost.prompt);
    let with_model = (prompt + cost.output) * alike.tier_factor();
    let with_cache = (cost.prompt + cost.output) * alike.tier_factor();
    let with_tier = cost.prompt + cost.output + cost.tier;
    [as_before, with_model - as_before, with_cache - with_model, with_tier - with_cache, cost.searches]
}

fn within(tally: &Tally, [first, last]: [NaiveDate; 2]) -> impl Iterator<Item = &Cell> {
    tally.cells.iter().filter(move |cell| cell.day.is_some_and(|day| (first..=last).contains(&day)))
}

impl Why {
    /// All before `border` against the rest. Nothing unless both have a priced turn.
    pub fn across(tally: &Tally, border: NaiveDate) -> Option<Self> {
        let first = tally.cells.iter().filter_map(|cell| cell.day).min()?;
        Self::of(tally, [first, border.pred_opt()?], [border, tally.last_day()?])
    }

    /// The last week against the one before it or, where one of those is empty, months or halves.
    pub fn lately(tally: &Tally) -> Option<Self> {
        let (first, last) = (tally.cells.iter().filter_map(|cell| cell.day).min()?, tally.last_day()?);
        let half = (last - first).num_days().unsigned_abs().div_ceil(2);
        let period = |days: u64, back: u64| [last - Days::new(days * (back + 1) - 1), last - Days::new(days * back)];
        [7, 30, half]
            .into_iter()
            .filter(|days| (1..=half).contains(days))
            .find_map(|days| Self::of(tally, period(days, 1), period(days, 0)))
    }

    fn of(tally: &Tally, before: [NaiveDate; 2], after: [NaiveDate; 2]) -> Option<Self> {
        let unpriced = within(tally, before).chain(within(tally, after)).filter(|cell| cell.cost.is_none());
        let left_out: BTreeSet<_> = unpriced.map(|cell| cell.agent.to_string()).collect();
        let priced = |period| {
            let whole = within(tally, period).filter(|cell| !left_out.contains(&*cell.agent));
            whole.filter_map(|cell| Some((cell, cell.cost.as_ref()?)))
        };
        let (mut habits, mut shares) = (HashMap::<_, Habit>::new(), Vec::new());
        for (cell, cost) in priced(before) {
            for (by_project, by_model) in [(false, false), (false, true), (true, false), (true, true)] {
                let habit = habits.entry(likeness(cell, by_project, by_model)).or_default();
                habit.tokens.combine(&cell.tokens, u64::saturating_add);
                (habit.prompt, habit.output, habit.tier) =
                    (habit.prompt + cost.prompt, habit.output + cost.output, habit.tier + cost.tier);
            }
            shares.push((cell, [cost.searches - cost.total(), 0.0, 0.0, 0.0, -cost.searches]));
        }
        shares.extend(priced(after).map(|(cell, cost)| (cell, parts(cell, cost, &habits))));
        let cause = |(place, (cause, meaning)): (usize, (&'static str, &'static str))| {
            let usd: f64 = shares.iter().map(|(_, parts)| parts[place]).sum();
            let behind =
                |name: fn(&Cell) -> &str| leaders(shares.iter().map(|(cell, parts)| (name(cell), parts[place])), usd);
            let (projects, versions) = (behind(|cell| &cell.context.project), behind(|cell| &cell.context.version));
            Cause { cause, meaning, usd, agents: behind(|cell| &cell.agent), projects, versions }
        };
        let mut causes: Vec<_> = CAUSES.into_iter().enumerate().map(cause).collect();
        causes.sort_by(|one, other| other.usd.abs().total_cmp(&one.usd.abs()));
        let total = |period| priced(period).map(|(_, cost)| cost.total()).reduce(|one, other| one + other);
        Some(Self { before, after, before_usd: total(before)?, after_usd: total(after)?, causes, left_out })
    }

    pub fn write(&self, document: &mut Document) {
        let period = |[first, last]: [NaiveDate; 2]| {
            if first == last { first.to_string() } else { format!("{first} to {last}") }
        };
        let (before, after) = (dollars(self.before_usd), dollars(self.after_usd));
        document.heading("Why the cost moved");
        let line = Line::from(format!("It went from {before} ({}) to ", period(self.before)));
        document.paragraph(line.strong(after).plain(format!(" ({}).", period(self.after))));
        let days = [self.before, self.after].map(|[first, last]| (last - first).num_days() + 1);
        if days[0] != days[1] {
            let [before, after] =
                [(self.before_usd, days[0]), (self.after_usd, days[1])].map(|(usd, days)| dollars(usd / days as f64));
            document.paragraph(format!(
                "The periods differ in length, which counts as volume. A day went from {before} to {after}."
            ));
        }
        if !self.left_out.is_empty() {
            let agents = words::short_list(&Vec::from_iter(&self.left_out), 4);
            document.paragraph(format!("That is without {agents}, some of whose turns are unpriced."));
        }
        let shown: Vec<_> = self.causes.iter().filter(|cause| cause.usd.abs() >= 0.005).collect();
        let row = |cause: &&Cause| [cause.cause.into(), signed(cause.usd), cause.meaning.into()].map(Line::from).into();
        document.table(&["Cause", "Change", "Which is"], shown.iter().map(row).collect());
        if let Some(Cause { cause, agents, projects, versions, .. }) = shown.first() {
            let named =
                [("", agents), ("in ", projects), ("on ", versions)].into_iter().filter(|(_, names)| !names.is_empty());
            let named: Vec<_> = named.map(|(lead, names)| format!("{lead}{}", words::list(names))).collect();
            if !named.is_empty() {
                document.paragraph(format!("Behind the {cause}: {}.", named.join("; ")));
            }
        }
    }
}

pub fn signed(usd: f64) -> String {
    format!("{}{}", if usd <= -0.005 { "-" } else { "+" }, dollars(usd))
}

/// The names that have a notable share in `total`, the largest first.
fn leaders<'n>(shares: impl Iterator<Item = (&'n str, f64)>, total: f64) -> Vec<String> {
    let mut sums = BTreeMap::<_, f64>::new();
    shares.filter(|(name, _)| !name.is_empty()).for_each(|(name, usd)| *sums.entry(name).or_default() += usd / total);
    let mut sums: Vec<_> = sums.into_iter().filter(|(_, share)| *share >= NOTABLE && total.abs() > 1e-9).collect();
    sums.sort_by(|one, other| other.1.total_cmp(&one.1));
    sums.into_iter().take(MOST_NAMES).map(|(name, _)| name.into()).collect()
}
