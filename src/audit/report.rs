//! An audit, as a document and as JSON.

use super::{FanOut, Findings, OnVersion, Prices, Row, Selection, Shift, Totals, Unexpected, Usage};
use crate::facts::Product;
use crate::releases::Releases;
use crate::render::{Document, Line, words};
use anyhow::Result;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// How many findings of each kind are shown without `--all`.
const MOST_FINDINGS: usize = 6;

pub struct Audit {
    usage: Usage,
    totals: Totals,
    findings: Findings,
    is_of_one_agent: bool,
    product: &'static Product,
    /// Whose defaults the turns are held against.
    audience: String,
}

impl Audit {
    pub fn of(usage: Usage, selection: &Selection, prices: &Prices, releases: &Releases) -> Result<Self> {
        let (history, totals) = (releases.history()?, Totals::of(&usage, selection, prices));
        if totals.rows.is_empty() && !usage.turns.is_empty() {
            let agents: BTreeSet<_> = usage.threads.iter().map(|thread| &thread.agent).collect();
            releases.progress.warn(&format!("no turn passes the filters; the agents are {}", words::list(agents)));
        }
        let accounts = releases.of_each();
        let histories = accounts.iter().map(|own| own.history()).collect::<Result<Vec<_>>>()?;
        let mut findings = Findings::of(&totals.rows, &histories);
        for change in findings.shifts.iter_mut().filter_map(|shift| shift.explained_by.as_mut()) {
            releases.check_notes(std::slice::from_mut(change), history)?;
        }
        Ok(Self {
            usage,
            totals,
            findings,
            is_of_one_agent: selection.agent.is_some(),
            product: releases.product(),
            audience: words::audience(&releases.audience.accounts),
        })
    }

    /// Whether there was something to read, and none of it could be.
    pub fn is_unreadable(&self) -> bool {
        self.usage.turns.is_empty() && self.usage.skipped_lines + self.usage.unreadable_files > 0
    }

    pub fn json(&self) -> Value {
        let Self { usage, totals, findings, .. } = self;
        json!({
            "rows": totals.rows,
            "by_version": totals.by_version,
            "findings": findings,
            "fan_out": {"widest": totals.widest, "busiest": totals.busiest, "deepest": totals.deepest},
            "files": usage.files,
            "skipped_lines": usage.skipped_lines,
            "unreadable_files": usage.unreadable_files,
        })
    }

    /// `all` gives a row for each version, and every finding.
    pub fn document(&self, all: bool) -> Document {
        let count = |number: u64, noun| words::count(number as usize, noun);
        let turns = count(self.totals.rows.iter().map(|row| row.turns).sum(), "turn");
        let mut document = Document::titled(format!("{turns} in {}", count(self.usage.files, "transcript")));
        write_findings(self, all, &mut document);
        write_rows(&self.totals.rows, self.product.model_prefix, all, &mut document);
        let (lines, files) = (count(self.usage.skipped_lines, "line"), count(self.usage.unreadable_files, "file"));
        document.remark(format!("Cost is an estimate at list price. Skipped as unreadable: {lines}, {files}."));
        document
    }
}

fn write_findings(audit: &Audit, all: bool, document: &mut Document) {
    let Audit { findings, totals, .. } = audit;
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
            (format!("{:.1}", each(used.subagents as f64)), format!("{:.0}", each(used.turns as f64)));
        let cells = [
            used.version.clone(),
            dollars(used.estimated_cost_usd),
            used.sessions.to_string(),
            dollars(used.estimated_cost_usd.map(each)),
            subagents,
            turns,
        ];
        cells.map(Line::from).into()
    };
    let latest = totals.by_version.iter().rev().take(if all { usize::MAX } else { MOST_FINDINGS });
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
        [(&totals.widest, "started by one reply"), (&totals.busiest, "in one session"), (&totals.deepest, "deep")];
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

fn dollars(cost: Option<f64>) -> String {
    cost.map_or("unpriced".into(), |cost| format!("${cost:.2}"))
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
            !all && (&group[0].agent, &group[0].model, &group[0].effort) == (&row.agent, &row.model, &row.effort)
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    for groups in groups.chunk_by(|a, b| a[0].agent == b[0].agent) {
        let cells = |group: &Vec<&Row>| {
            let sum = |count: fn(&Row) -> u64| Line::from(words::amount(group.iter().map(|row| count(row)).sum()));
            let cost = group.iter().map(|row| row.estimated_cost_usd).sum::<Option<f64>>();
            let model = crate::facts::model::canonical(&group[0].model).trim_start_matches(model_prefix);
            vec![
                format!("{model} {}", group[0].effort.as_deref().unwrap_or_default()).trim_end().into(),
                span(group.iter().map(|row| row.version.clone()), shortened).into(),
                sum(|row| row.turns),
                sum(|row| row.tokens.input_tokens),
                sum(|row| row.tokens.output_tokens),
                sum(|row| row.tokens.cache_read_tokens),
                sum(|row| row.tokens.cache_write_tokens),
                dollars(cost).into(),
            ]
        };
        document.heading(&groups[0][0].agent);
        document.table(
            &["Model, effort", "Version", "Turns", "In", "Out", "Read", "Write", "Cost"],
            groups.iter().map(cells).collect(),
        );
    }
}

/// 2.1.266 and 2.1.318 as 2.1.266-318.
fn shortened(first: &str, last: &str) -> String {
    let shared = first.rsplit_once('.').and_then(|(minor, _)| last.strip_prefix(minor)?.strip_prefix('.'));
    format!("{first}-{}", shared.unwrap_or(last))
}
