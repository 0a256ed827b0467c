//! What the totals show when they are held against the history of releases.

use super::UNATTRIBUTED;
use super::tally::Cell;
use super::totals::Row;
use crate::explain::shows;
use crate::facts::key::MAIN;
use crate::facts::{Change, key, model::canonical};
use crate::store::History;
use semver::Version;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A version at which an agent's usual model or effort changed in the user's own history.
#[derive(Serialize)]
pub struct Shift {
    pub agent: String,
    pub what: &'static str,
    pub from: String,
    pub to: String,
    pub version: Version,
    /// The change of default that accounts for it.
    pub explained_by: Option<Change>,
}

/// Turns that did not run as their release's snapshot expects.
#[derive(Serialize)]
pub struct Unexpected {
    pub agent: String,
    pub what: &'static str,
    pub expected: String,
    pub actual: String,
    pub versions: Vec<Version>,
    pub turns: u64,
}

#[derive(Serialize)]
pub struct Findings {
    /// Of all tokens, and of the cost of the turns that have a price.
    pub subagent_token_share: Option<f64>,
    pub subagent_cost_share: Option<f64>,
    pub shifts: Vec<Shift>,
    pub unexpected: Vec<Unexpected>,
}

type ByAgent<'r> = BTreeMap<&'r str, BTreeMap<Version, Vec<&'r Row>>>;

const FIELDS: [&str; 2] = ["model", "effort"];

fn field<'r>(row: &'r Row, what: &str) -> Option<&'r str> {
    if what == "model" { Some(canonical(&row.model)) } else { row.effort.as_deref() }
}

/// The keys that give an agent's default, in a terminal and headless.
pub fn keys(agent: &str, what: &str) -> Vec<String> {
    let headless = key::in_use(agent, what);
    key::in_terminal(&headless).into_iter().chain([headless]).collect()
}

impl Findings {
    /// What any of `histories` expects is expected.
    pub fn of(rows: &[Row], histories: &[&History]) -> Self {
        let share = |measure: fn(&Row) -> Option<f64>| {
            let all: f64 = rows.iter().filter_map(measure).sum();
            (all > 0.0)
                .then(|| rows.iter().filter(|row| row.agent != MAIN).filter_map(measure).sum::<f64>().abs() / all)
        };
        let mut by_agent = ByAgent::new();
        for (row, version) in rows
            .iter()
            .filter(|row| row.agent != UNATTRIBUTED && !row.advisor)
            .filter_map(|row| Some((row, row.version.parse().ok()?)))
        {
            by_agent.entry(&row.agent).or_default().entry(version).or_default().push(row);
        }
        let mut shifts: Vec<_> = by_agent
            .keys()
            .flat_map(|agent| FIELDS.into_iter().flat_map(|what| shifts(agent, what, &by_agent, histories)))
            .collect();
        shifts.sort_by(|a, b| (&a.version, a.what, &a.to).cmp(&(&b.version, b.what, &b.to)));
        Self {
            subagent_token_share: share(|row| Some(row.sum.tokens.total() as f64)),
            subagent_cost_share: share(|row| row.sum.estimated_cost_usd),
            shifts,
            unexpected: unexpected(&by_agent, histories),
        }
    }
}

impl Shift {
    /// Whether any one project had the old value before and the new one since. If not, the work only moved between projects.
    pub fn is_within_a_project(&self, cells: &[Cell]) -> bool {
        let projects = |value: &str, is_since: bool| {
            let has_it = |Cell { agent, context, .. }: &&Cell| {
                let own =
                    if self.what == "model" { Some(canonical(&context.model)) } else { context.effort.as_deref() };
                **agent == *self.agent
                    && own == Some(value)
                    && context.version.parse().is_ok_and(|version: Version| (version >= self.version) == is_since)
            };
            cells.iter().filter(has_it).map(|cell| (&cell.source, &cell.context.project)).collect::<BTreeSet<_>>()
        };
        !projects(&self.from, false).is_disjoint(&projects(&self.to, true))
    }
}

fn shifts(agent: &str, what: &'static str, by_agent: &ByAgent, histories: &[&History]) -> Vec<Shift> {
    let usual = |rows: &[&'_ Row]| {
        let mut turns = BTreeMap::<_, u64>::new();
        rows.iter().for_each(|row| *turns.entry(field(row, what).map(str::to_owned)).or_default() += row.sum.turns);
        turns.into_iter().max_by_key(|(_, turns)| *turns)?.0
    };
    let usual: Vec<_> = by_agent[agent].iter().filter_map(|(version, rows)| Some((version, usual(rows)?))).collect();
    let shift = |pair: &[(&Version, String)]| {
        let [(before, from), (version, to)] = pair else { return None };
        let main = by_agent.get(MAIN).and_then(|versions| versions.get(*version));
        let is_mains = main.is_some_and(|rows| rows.iter().any(|row| field(row, what) == Some(to)));
        let explains = |history: &&History| {
            // A new rule explains only what follows from it.
            let leads_there = |rule: &Change| match rule.to.as_str() {
                Some("inherit") => is_mains,
                Some(rule) => shows(history.product(), rule, &to.as_str().into()),
                None => false,
            };
            let rule = history.changes(&key::agent(agent, what), *before..=*version).pop().filter(leads_there);
            let defaults =
                keys(agent, what).into_iter().filter_map(|key| history.changes(&key, *before..=*version).pop());
            rule.into_iter().chain(defaults.filter(|change| change.to.as_str().map(canonical) == Some(to))).next()
        };
        let explained_by = histories.iter().find_map(explains);
        (from != to).then(|| Shift {
            agent: agent.into(),
            what,
            from: from.clone(),
            to: to.clone(),
            version: (*version).clone(),
            explained_by,
        })
    };
    let mut shifts: Vec<_> = usual.windows(2).filter_map(shift).collect();
    // Where projects differ, the usual one goes to and fro with the day's work.
    let pair = |shift: &Shift| BTreeSet::from([shift.from.clone(), shift.to.clone()]);
    let pairs: Vec<_> = shifts.iter().map(pair).collect();
    shifts.retain(|shift| shift.explained_by.is_some() || pairs.iter().filter(|own| **own == pair(shift)).count() <= 2);
    shifts
}

fn unexpected(by_agent: &ByAgent, histories: &[&History]) -> Vec<Unexpected> {
    let mut found = BTreeMap::<_, (Vec<Version>, u64)>::new();
    for (agent, version, row) in by_agent.iter().flat_map(|(agent, versions)| {
        versions.iter().flat_map(move |(version, rows)| rows.iter().map(move |row| (*agent, version, *row)))
    }) {
        let on_release = |key: &str| {
            histories.iter().filter_map(|history| history.value(key, version)?.as_str()).collect::<Vec<_>>()
        };
        // Another model brings its own effort, so only the first difference counts.
        let difference = FIELDS.into_iter().find_map(|what| {
            let actual = field(row, what)?;
            let expected: Vec<_> = keys(agent, what).iter().flat_map(|key| on_release(key)).map(canonical).collect();
            let main = by_agent.get(MAIN).and_then(|versions| versions.get(version));
            let is_inherited = on_release(&key::agent(agent, what)).contains(&"inherit")
                && main.is_none_or(|main| main.iter().any(|main| field(main, what) == Some(actual)));
            (!expected.contains(&actual) && !is_inherited).then_some((what, *expected.first()?, actual))
        });
        if let Some((what, expected, actual)) = difference {
            let (versions, turns) = found.entry((agent, what, expected, actual)).or_default();
            if versions.last() != Some(version) {
                versions.push(version.clone());
            }
            *turns += row.sum.turns;
        }
    }
    let entry = |((agent, what, expected, actual), (versions, turns)): ((&str, _, &str, &str), _)| Unexpected {
        agent: agent.into(),
        what,
        expected: expected.into(),
        actual: actual.into(),
        versions,
        turns,
    };
    let mut unexpected: Vec<_> = found.into_iter().map(entry).collect();
    unexpected.sort_by_key(|entry| std::cmp::Reverse(entry.turns));
    unexpected
}
