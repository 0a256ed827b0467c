//! Sums by time, project, version or source: as a table, as a chart and as CSV.

use super::tally::{Cell, Tally};
use super::totals::{Row, Sum, grouped, in_order};
use crate::render::{Document, Line, words};
use anyhow::Result;
use chrono::{NaiveDate, Weekday};
use serde::Serialize;

const MOST_BARS: usize = 14;
const BAR_WIDTH: f64 = 24.0;
pub const SUM_HEAD: [&str; 6] = ["Turns", "In", "Out", "Read", "Write", "Cost"];

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Dimension {
    Day,
    Week,
    Month,
    Project,
    Version,
    Source,
}

#[derive(Serialize)]
pub struct Group {
    name: String,
    #[serde(flatten)]
    sum: Sum,
    /// The newest that ran in it.
    #[serde(skip)]
    version: Option<semver::Version>,
}

impl Dimension {
    fn title(self) -> &'static str {
        ["Day", "Week of", "Month", "Project", "Version", "Source"][self as usize]
    }

    fn name_of(self, cell: &Cell) -> String {
        let dated = |name: fn(NaiveDate) -> String| cell.day.map_or("(undated)".into(), name);
        match self {
            Self::Day => dated(|day| day.to_string()),
            Self::Week => dated(|day| day.week(Weekday::Mon).first_day().to_string()),
            Self::Month => dated(|day| day.format("%Y-%m").to_string()),
            Self::Project => cell.context.project.clone(),
            Self::Version => cell.context.version.clone(),
            Self::Source => cell.source.to_string(),
        }
    }

    /// In order of time or of version, and else the dearest first.
    pub fn groups(self, tally: &Tally) -> Vec<Group> {
        let group = |(name, cells): (String, Vec<&Cell>)| {
            let version = cells.iter().filter_map(|cell| in_order(&cell.context.version).0).max();
            Group { name, sum: Sum::of(cells), version }
        };
        let mut groups: Vec<_> = grouped(&tally.cells, |cell| self.name_of(cell)).into_iter().map(group).collect();
        match self {
            Self::Version => groups.sort_by(|one, other| one.version.cmp(&other.version)),
            Self::Project | Self::Source => groups.sort_by(|one, other| other.cost().total_cmp(&one.cost())),
            _ => {}
        }
        groups
    }

    pub fn write(self, groups: &[Group], document: &mut Document) {
        let row = |group: &Group| std::iter::once(group.name.as_str().into()).chain(group.sum.cells()).collect();
        document.table(&[&[self.title()], &SUM_HEAD[..]].concat(), groups.iter().map(row).collect());
    }
}

impl Group {
    fn cost(&self) -> f64 {
        self.sum.estimated_cost_usd.unwrap_or(0.0)
    }
}

impl Sum {
    /// Under [`SUM_HEAD`].
    pub fn cells(&self) -> impl Iterator<Item = Line> {
        self.counts().into_iter().take(5).map(words::amount).chain([self.dollars()]).map(Line::from)
    }

    fn counts(&self) -> [u64; 8] {
        let Self { turns, tokens, unpriced_turns, .. } = *self;
        [
            turns,
            tokens.input_tokens,
            tokens.output_tokens,
            tokens.cache_read_tokens,
            tokens.cache_write_tokens,
            tokens.cache_write_1h_tokens,
            tokens.web_searches,
            unpriced_turns,
        ]
    }
}

/// Cost over time, in the finest unit that gives few bars. Each upgrade is marked where it first ran.
pub fn write_chart(tally: &Tally, document: &mut Document) {
    let units = [Dimension::Day, Dimension::Week, Dimension::Month].into_iter().map(|unit| (unit, unit.groups(tally)));
    let mut fitting = units.filter(|(unit, groups)| groups.len() <= MOST_BARS || *unit == Dimension::Month);
    let Some((unit, groups)) = fitting.next() else { return };
    let dearest = groups.iter().map(Group::cost).fold(0.0, f64::max);
    if groups.len() < 2 || dearest == 0.0 {
        return;
    }
    let (mut newest, mut rows) = (&groups[0].version, Vec::new());
    for group in &groups {
        let bar = "█".repeat((group.cost() / dearest * BAR_WIDTH).ceil() as usize);
        let upgrade = group.version.as_ref().filter(|_| group.version > *newest).map(|version| format!("to {version}"));
        newest = newest.max(&group.version);
        rows.push([group.name.clone(), group.sum.dollars(), bar, upgrade.unwrap_or_default()].map(Line::from).into());
    }
    document.table(&[unit.title(), "Cost", "", "Upgrade"], rows.split_off(rows.len().saturating_sub(MOST_BARS)));
}

pub fn csv_of_groups(dimension: Dimension, groups: &[Group]) -> Result<String> {
    let name = serde_json::json!(dimension);
    csv(&[name.as_str().unwrap_or_default()], groups.iter().map(|group| (vec![group.name.clone()], &group.sum)))
}

pub fn csv_of_rows(rows: &[Row]) -> Result<String> {
    let names = |row: &Row| {
        vec![
            row.agent.clone(),
            row.model.clone(),
            row.effort.clone().unwrap_or_default(),
            row.version.clone(),
            row.advisor.to_string(),
        ]
    };
    csv(&["agent", "model", "effort", "version", "advisor"], rows.iter().map(|row| (names(row), &row.sum)))
}

fn csv<'s>(head: &[&str], records: impl Iterator<Item = (Vec<String>, &'s Sum)>) -> Result<String> {
    let counted = [
        "turns",
        "input_tokens",
        "output_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "cache_write_1h_tokens",
        "web_searches",
        "unpriced_turns",
        "estimated_cost_usd",
    ];
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record([head, &counted].concat())?;
    for (names, sum) in records {
        let cost = sum.estimated_cost_usd.map(|cost| format!("{cost:.6}")).unwrap_or_default();
        writer.write_record(
            names.iter().map(|name| as_text(name)).chain(sum.counts().map(|count| count.to_string())).chain([cost]),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet takes a cell that begins like a formula for one, and may begin a cell at any semicolon.
fn as_text(name: &str) -> String {
    let guarded = |part: &str| match part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
        true => format!("'{part}"),
        false => part.to_owned(),
    };
    crate::text::plain(name).split(';').map(guarded).collect::<Vec<_>>().join(";")
}
