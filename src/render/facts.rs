//! One release: its agents and limits at a glance, or fact by fact.

use super::document::Style;
use super::{Document, Line, words};
use crate::facts::{Fact, Reading, Snapshot, catalog, key};
use std::collections::BTreeMap;

pub fn dated(snapshot: &Snapshot) -> String {
    snapshot.date().map_or(snapshot.version.to_string(), |date| format!("{} ({date})", snapshot.version))
}

/// What must be said first of a snapshot that only stands in for a file.
pub fn unverified(snapshot: &Snapshot) -> Option<String> {
    let why = snapshot.unverified.as_ref()?;
    Some(format!("These are the facts of the published {}, which your file may not be: {why}.", snapshot.version))
}

/// A document that opens with that warning, for each snapshot that needs it.
pub fn opening(snapshots: &[&Snapshot]) -> Document {
    let mut document = Document::default();
    for warning in snapshots.iter().filter_map(|snapshot| unverified(snapshot)) {
        document.paragraph(Line::default().and(Style::Alert, warning));
    }
    document
}

fn cell(reading: Reading) -> Line {
    match reading {
        Reading::Known(value) => words::value(value).into(),
        Reading::Unknown(_) => Line::default().faint("unknown"),
    }
}

/// A table of agents with model and effort, and the limits.
pub fn overview(snapshot: &Snapshot, document: &mut Document) {
    let fact = |name: &str, field: &str| snapshot.get(&format!("agent.{name}.{field}"));
    let rule = |name: &str| {
        let cap = fact(name, "model_cap").text().map(|cap| format!(", up to {cap}"));
        cell(fact(name, "model")).plain(cap.unwrap_or_default())
    };

    let (offered, others): (Vec<_>, Vec<_>) = snapshot.agents().into_iter().partition(|name| !snapshot.withholds(name));
    if snapshot.get("session.model").known().is_some() {
        let main = vec![
            "(main conversation)".into(),
            Line::default(),
            cell(snapshot.get("session.model")),
            cell(snapshot.get("session.effort")),
        ];
        let row = |name: &&str| {
            vec![
                key::name_of(name).into(),
                rule(name),
                cell(fact(name, "request.model")),
                cell(fact(name, "request.effort")),
            ]
        };
        document.table(
            &["Agent", "Model rule", "Runs on", "Effort"],
            std::iter::once(main).chain(offered.iter().map(row)).collect(),
        );
    } else if offered.is_empty() {
        document.paragraph(match snapshot.get("agent.any.exists") {
            Reading::Known(_) => "This release defines no agents.".into(),
            Reading::Unknown(_) => Line::from("Its agents are unknown."),
        });
    } else {
        let row = |name: &&str| vec![key::name_of(name).into(), rule(name), cell(fact(name, "effort"))];
        document.table(&["Agent", "Model rule", "Effort rule"], offered.iter().map(row).collect());
    }
    if !others.is_empty() {
        let with_rule = others.iter().map(|name| format!("{} ({})", key::name_of(name), rule(name).unstyled()));
        document.paragraph(format!("Defined, but not offered by default: {}.", words::list(with_rule)));
    }
    let limit = |(key, name): (&str, &str)| vec![name.into(), described(snapshot.facts.get(key), snapshot.get(key))];
    document.table(&["Limit", "Value"], catalog::limits().map(limit).collect());
}

/// A value with all that qualifies it.
pub fn described(fact: Option<&Fact>, reading: Reading) -> Line {
    let value = match reading {
        Reading::Known(value) if value.is_null() => "absent".into(),
        Reading::Known(value) => words::value(value),
        Reading::Unknown(why) => return Line::default().faint(format!("unknown: {why}")),
    };
    let Some(fact) = fact else { return value.into() };
    let remarks = [
        fact.tried_up_to.map(|bound| format!("tried up to {bound}")),
        fact.flag.as_ref().map(|flag| format!("fallback of the remote flag {flag}")),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    Line::from(value).faint(if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) })
}

/// Fact by fact, with the witnesses and any disagreement between them.
pub fn listing(facts: &BTreeMap<String, Fact>, document: &mut Document) {
    let line = |(key, fact): (&String, &Fact)| {
        let mut line = Line::default().code(key).plain(" = ").join(described(Some(fact), fact.reading()));
        if let Some(declared) = fact.declared.as_ref().filter(|_| !catalog::kind(key).differs_by_witness) {
            line = line.plain(" ").and(Style::Alert, format!("(the source says {})", words::value(declared)));
        }
        let by: Vec<_> = fact.by.iter().map(|witness| witness.name()).collect();
        let variable = fact.variable.as_ref().map(|name| format!("; override: {name}")).unwrap_or_default();
        line.faint(if by.is_empty() { String::new() } else { format!(" [{}{variable}]", by.join(", ")) })
    };
    document.bullets(facts.iter().map(line).collect());
}

/// Why whole parts of a snapshot are unknown, and what its observation holds under.
pub fn caveats(snapshot: &Snapshot, document: &mut Document) {
    let silent = snapshot
        .witnesses
        .iter()
        .filter_map(|(witness, record)| Some(format!("Nothing is {}: {}.", witness.name(), record.gaps.get("*")?)));
    let remarks: Vec<_> = snapshot.conditions().map(ToString::to_string).into_iter().chain(silent).collect();
    if !remarks.is_empty() {
        document.remark(remarks.join(" "));
    }
}
