//! An audit, as a document and as JSON.

use super::findings::{Findings, Shift, Unexpected};
use super::groups::{self, Dimension, Group, SUM_HEAD};
use super::totals::{self, FanOut, OnVersion, Records, Row, Sum};
use super::trends::{self, Trend};
use super::why::Why;
use super::{Selection, Tally};
use crate::explain::FlagEffects;
use crate::facts::{Payment, Product, model};
use crate::releases::Releases;
use crate::render::{Document, Line, words};
use anyhow::{Context, Result};
use chrono::NaiveDate;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// How many findings of each kind are shown without `--all`.
const MOST_FINDINGS: usize = 6;

pub struct Question {
    pub by: Option<Dimension>,
    /// The first day of the later of two periods.
    pub split: Option<NaiveDate>,
}

pub struct Audit {
    tally: Tally,
    total: Sum,
    rows: Vec<Row>,
    by_version: Vec<OnVersion>,
    records: Records,
    findings: Findings,
    trends: Vec<Trend>,
    why: Option<Why>,
    groups: Option<(Dimension, Vec<Group>)>,
    is_of_one_agent: bool,
    product: &'static Product,
    /// Whose defaults the turns are held against.
    audience: String,
    is_on_plan: bool,
}

impl Audit {
    pub fn of(tally: Tally, selection: &Selection, question: &Question, releases: &Releases) -> Result<Self> {
        let rows = totals::rows(&tally);
        if rows.is_empty() && !tally.agents.is_empty() {
            releases
                .progress
                .warn(&format!("no turn passes the filters; the agents are {}", words::list(&tally.agents)));
        }
        let accounts = releases.of_each();
        let histories = accounts.iter().map(|own| own.history()).collect::<Result<Vec<_>>>()?;
        let flags: Vec<_> = accounts.iter().flat_map(|own| FlagEffects::recorded(own)).collect();
        let (mut findings, mut trends) = (Findings::of(&rows, &histories), trends::find(&tally, &histories, &flags));
        findings.shifts.retain(|shift| shift.explained_by.is_some() || shift.is_within_a_project(&tally.cells));
        let of_shifts = findings.shifts.iter_mut().map(|shift| &mut shift.explained_by);
        for change in of_shifts.chain(trends.iter_mut().map(|trend| &mut trend.explained_by)).flatten() {
            releases.check_notes(std::slice::from_mut(change), histories[0])?;
        }
        let across = |border| {
            Why::across(&tally, border)
                .with_context(|| format!("--split needs priced turns before {border} and from that day on, of an agent that has no unpriced ones"))
        };
        Ok(Self {
            total: Sum::of(&tally.cells),
            rows,
            by_version: totals::by_version(&tally),
            records: Records::of(&tally.spans),
            findings,
            trends,
            why: question.split.map(across).transpose()?.or_else(|| Why::lately(&tally)),
            groups: question.by.map(|dimension| (dimension, dimension.groups(&tally))),
            is_of_one_agent: selection.agent.is_some(),
            product: releases.product(),
            audience: words::audience(&releases.audience.accounts),
            is_on_plan: releases.audience.accounts.iter().any(|account| account.payment == Payment::Plan),
            tally,
        })
    }

    /// Whether there was something to read, and none of it could be.
    pub fn is_unreadable(&self) -> bool {
        self.tally.agents.is_empty() && self.tally.read.skipped_lines + self.tally.read.unreadable_files > 0
    }

    fn unpriced_models(&self) -> BTreeSet<&str> {
        self.rows.iter().filter(|row| row.sum.unpriced_turns > 0).map(|row| model::canonical(&row.model)).collect()
    }

    pub fn json(&self) -> Value {
        let mut json = json!({
            "total": self.total,
            "unpriced_models": self.unpriced_models(),
            "rows": self.rows,
            "by_version": self.by_version,
            "findings": self.findings,
            "why": self.why,
            "fan_out": self.records,
            "files": self.tally.read.files,
            "skipped_lines": self.tally.read.skipped_lines,
            "unreadable_files": self.tally.read.unreadable_files,
        });
        json["findings"]["trends"] = json!(self.trends);
        if let Some((dimension, groups)) = &self.groups {
            (json["by"], json["groups"]) = (json!(dimension), json!(groups));
        }
        json
    }

    pub fn csv(&self) -> Result<String> {
        self.groups.as_ref().map_or_else(
            || groups::csv_of_rows(&self.rows),
            |(dimension, groups)| groups::csv_of_groups(*dimension, groups),
        )
    }

    /// `all` gives a row for each version, and every finding.
    pub fn document(&self, all: bool) -> Document {
        let (count, read) = (|number: u64, noun| words::count(number as usize, noun), self.tally.read);
        let title = format!(
            "{} in {}: {}",
            count(self.total.turns, "turn"),
            count(read.files, "transcript"),
            self.total.dollars()
        );
        let mut document = Document::titled(title);
        match &self.groups {
            Some((dimension, groups)) => dimension.write(groups, &mut document),
            None => groups::write_chart(&self.tally, &mut document),
        }
        self.why.iter().for_each(|why| why.write(&mut document));
        if self.groups.is_none() || all {
            write_findings(self, all, &mut document);
            write_rows(&self.rows, self.product.model_prefix, all, &mut document);
        }
        if self.total.unpriced_turns > 0 {
            let (turns, models) = (count(self.total.unpriced_turns, "turn"), Vec::from_iter(self.unpriced_models()));
            document.paragraph(format!(
                "The costs leave out {turns} on {}, for which --prices can give a price.",
                words::short_list(&models, 4)
            ));
        }
        let cost = match self.is_on_plan {
            true => "On a plan, dollars are the list-price equivalent, and not what you are billed.",
            false => "Cost is an estimate at list price.",
        };
        document.remark(format!(
            "{cost} Skipped as unreadable: {}, {}.",
            count(read.skipped_lines, "line"),
            count(read.unreadable_files, "file")
        ));
        document
    }
}

fn write_findings(audit: &Audit, all: bool, document: &mut Document) {
    let Audit { findings, records, .. } = audit;
    document.heading("By version");
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    if let Some(share) = findings.subagent_token_share.filter(|_| !audit.is_of_one_agent) {
        let cost = findings.subagent_cost_share.map(|share| format!(" and {} of the cost", percent(share)));
        document.paragraph(
            Line::from("Subagents account for ")
                .strong(format!("{} of the tokens{}", percent(share), cost.unwrap_or_default()))
                .plain("."),
        );
    }
    let per_session = |used: &OnVersion| {
        let each = |total: f64| total / used.sessions as f64;
        let (subagents, turns) =
            (format!("{:.1}", each(used.subagents as f64)), format!("{:.0}", each(used.sum.turns as f64)));
        let cells = [
            used.version.clone(),
            used.sum.dollars(),
            used.sessions.to_string(),
            used.sum.dollars_each(used.sessions),
            subagents,
            turns,
        ];
        cells.map(Line::from).into()
    };
    let latest = audit.by_version.iter().rev().take(if all { usize::MAX } else { MOST_FINDINGS });
    document.table(
        &["Version", "Cost", "Sessions", "Cost each", "Subagents each", "Turns each"],
        latest.map(per_session).collect(),
    );
    let some = |mut lines: Vec<Line>| {
        let cut = lines.split_off(if all { lines.len() } else { lines.len().min(MOST_FINDINGS) }).len();
        if cut > 0 {
            lines.push(Line::from(format!("{cut} more; ")).code("--all").plain(" lists them"));
        }
        lines
    };
    let has_one_cause = |a: &Shift, b: &Shift| {
        (&a.version, a.what, &a.from, &a.to, a.explained_by.is_some())
            == (&b.version, b.what, &b.from, &b.to, b.explained_by.is_some())
    };
    let shift = |group: &[Shift]| {
        let Shift { what, from, to, version, explained_by, .. } = &group[0];
        let line = Line::from(format!(
            "{version}: the {what} of {} went from {from} to ",
            words::list(group.iter().map(|shift| &shift.agent))
        ))
        .strong(to);
        match explained_by {
            Some(change) => line.plain("; the default moved").join(words::when(change, true)),
            None => line.plain("; no known shift explains it"),
        }
    };
    document.section(
        "Changes in your history, newest first",
        some(findings.shifts.chunk_by(has_one_cause).rev().map(shift).collect()),
    );
    document.section(
        "Changes in caching and compaction",
        some(audit.trends.iter().map(|trend| trend.line(audit.product)).collect()),
    );
    let unexpected = |Unexpected { agent, what, expected, actual, versions, turns }: &Unexpected| {
        format!(
            "{agent}: {} on {what} {actual}, not {expected} ({})",
            words::count(*turns as usize, "turn"),
            span(versions.iter().map(ToString::to_string), |first, last| format!("{first} to {last}"))
        )
        .into()
    };
    document.section(
        &format!(
            "Not the default for {}: a setting, another account or a {} decided",
            audit.audience, audit.product.served
        ),
        some(findings.unexpected.iter().map(unexpected).collect()),
    );
    let records =
        [(&records.widest, "started by one reply"), (&records.busiest, "in one session"), (&records.deepest, "deep")];
    let record = |(record, what): (&Option<FanOut>, &str)| {
        let FanOut { count, session, date } = record.as_ref()?;
        let counted = words::count(*count as usize, if what == "deep" { "level" } else { "subagent" });
        Some(
            Line::from(format!("{counted} {what}"))
                .faint(format!(" (session {session:.8}, {})", date.as_deref().unwrap_or("undated"))),
        )
    };
    document.section("Widest and deepest fan-out", records.into_iter().filter_map(record).collect());
}

fn span(mut versions: impl DoubleEndedIterator<Item = String>, join: fn(&str, &str) -> String) -> String {
    let first = versions.next().unwrap_or_default();
    versions.next_back().filter(|last| *last != first).map_or(first.clone(), |last| join(&first, &last))
}

/// Without `all`, the versions on which an agent ran alike share a row.
fn write_rows(rows: &[Row], model_prefix: &str, all: bool, document: &mut Document) {
    let mut groups: Vec<Vec<&Row>> = Vec::new();
    for row in rows {
        let is_alike = |group: &&mut Vec<&Row>| {
            !all && (&group[0].agent, &group[0].model, &group[0].effort, group[0].advisor)
                == (&row.agent, &row.model, &row.effort, row.advisor)
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    for groups in groups.chunk_by(|a, b| a[0].agent == b[0].agent) {
        let cells = |group: &Vec<&Row>| {
            let (mut sum, Row { model, effort, advisor, .. }) = (Sum::default(), group[0]);
            group.iter().for_each(|row| sum.add(&row.sum));
            let how = if *advisor { "as advisor" } else { effort.as_deref().unwrap_or_default() };
            let name = format!("{} {how}", model::canonical(model).trim_start_matches(model_prefix));
            let versions = span(group.iter().map(|row| row.version.clone()), shortened);
            [name.trim_end().into(), versions.into()].into_iter().chain(sum.cells()).collect()
        };
        document.heading(&groups[0][0].agent);
        document.table(&[&["Model, effort", "Version"], &SUM_HEAD[..]].concat(), groups.iter().map(cells).collect());
    }
}

/// 2.1.266 and 2.1.318 as 2.1.266-318.
fn shortened(first: &str, last: &str) -> String {
    let shared = first.rsplit_once('.').and_then(|(minor, _)| last.strip_prefix(minor)?.strip_prefix('.'));
    format!("{first}-{}", shared.unwrap_or(last))
}
