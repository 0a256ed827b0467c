//! One release: its agents and limits at a glance, or fact by fact.

use super::document::Style;
use super::{Document, Line, words};
use crate::facts::{Account, Fact, Ranking, Reading, Snapshot, catalog, key, model};
use std::collections::{BTreeMap, BTreeSet};

const OF_SESSION: [&str; 4] =
    ["session.context_window", "session.compact_at", "session.cache_ttl", "session.permission_mode"];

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

/// Says which of the releases had to have subagents switched on.
pub fn switched_on(snapshots: &[&Snapshot], document: &mut Document) {
    let off = snapshots.iter().filter(|own| own.get(key::SPAWNS_BY_DEFAULT).known().is_some_and(|on| *on == false));
    let versions = words::list(off.map(|own| own.version.to_string()));
    if !versions.is_empty() {
        document
            .paragraph(format!("Subagents are off by default in {versions}, and were switched on to observe them."));
    }
}

/// Says under which main models a release has other limits than by default.
pub fn limits_by_model(snapshot: &Snapshot, document: &mut Document) {
    let (usual, mut by_limits) = ([key::SPAWN_DEPTH, key::CONCURRENT].map(|key| snapshot.get(key).known()), Vec::new());
    for parts in snapshot.facts.keys().filter(|key| key::matches("model.*.spawn_depth", key)).map(|key| key::parts(key))
    {
        let limits = ["spawn_depth", "concurrent_subagents"]
            .map(|field| snapshot.get(&format!("model.{}.{field}", parts.name)).known());
        if let [Some(depth), Some(at_once)] = limits
            && limits != usual
        {
            words::add_to_group(&mut by_limits, [depth, at_once].map(words::value), key::name_of(parts.name));
        }
    }
    for ([depth, at_once], mut models) in by_limits {
        models.reverse();
        document.paragraph(format!(
            "The limits of {} depend on the main model. Under {} the depth is {depth}, and {at_once} subagents may run at once.",
            snapshot.version,
            words::short_list(&models, 3)
        ));
    }
}

fn cell(snapshot: &Snapshot, key: &str) -> Line {
    let shown = |key: &str| snapshot.get(key).known().map(|value| words::value_of(key, value));
    let Some(value) = shown(key) else { return Line::default().faint("unknown") };
    // An agent that only a headless run offers has no facts in a terminal.
    let twin = key::in_terminal(key).filter(|twin| snapshot.facts.contains_key(twin)).and_then(|twin| shown(&twin));
    match twin.filter(|twin| *twin != value) {
        Some(twin) => Line::from(twin).faint(" in a terminal, ").plain(value).faint(" headless"),
        None => value.into(),
    }
}

/// A table of agents with model and effort, and the limits.
pub fn overview(snapshot: &Snapshot, document: &mut Document) {
    let fact = |name: &str, field: &str| snapshot.get(&format!("agent.{name}.{field}"));
    let of_agent = |name: &str, field: &str| cell(snapshot, &format!("agent.{name}.{field}"));
    let rule = |name: &str| {
        let cap = fact(name, "model_cap").text().map(|cap| format!(", up to {cap}"));
        of_agent(name, "model").plain(cap.unwrap_or_default())
    };

    let (offered, others): (Vec<_>, Vec<_>) = snapshot.agents().into_iter().partition(|name| !snapshot.withholds(name));
    if snapshot.get("session.model").known().is_some() {
        let main = vec![
            "(main conversation)".into(),
            Line::default(),
            cell(snapshot, "session.model"),
            cell(snapshot, "session.effort"),
        ];
        let row = |name: &&str| {
            vec![
                key::name_of(name).into(),
                rule(name),
                of_agent(name, "request.model"),
                of_agent(name, "request.effort"),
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
        let row = |name: &&str| vec![key::name_of(name).into(), rule(name), of_agent(name, "effort")];
        document.table(&["Agent", "Model rule", "Effort rule"], offered.iter().map(row).collect());
    }
    if !others.is_empty() {
        let with_rule = others.iter().map(|name| format!("{} (model: {})", key::name_of(name), rule(name).unstyled()));
        document.paragraph(format!("Defined, but not offered by default: {}.", words::list(with_rule)));
    }
    let limit = |(key, name): (&str, &str)| vec![name.into(), described(snapshot.facts.get(key), snapshot.get(key))];
    document.table(&["Limit", "Value"], catalog::limits().map(limit).collect());
    limits_by_model(snapshot, document);
    switched_on(&[snapshot], document);
    let known = OF_SESSION.into_iter().filter(|key| snapshot.get(key).known().is_some());
    let row = |key: &str| vec![catalog::kind(key).label.into(), cell(snapshot, key)];
    document.table(&["Main conversation", "Value"], known.map(row).collect());
}

/// Where the accounts differ in the facts that `patterns` select.
pub fn differences(parts: &[(&Account, &Snapshot)], patterns: &[String], document: &mut Document) {
    let all: Vec<_> = parts.iter().map(|(account, _)| *account).collect();
    let keys = parts.iter().flat_map(|(_, snapshot)| snapshot.facts.keys());
    let keys: BTreeSet<_> = keys.filter(|key| key::selected(patterns, key)).collect();
    let mut by_spread: Vec<(String, Vec<&str>)> = Vec::new();
    for key in keys.iter().filter(|key| key::headless(key).is_none_or(|headless| !keys.contains(&headless))) {
        let mut by_value: Vec<(String, Vec<&Account>)> = Vec::new();
        for (account, snapshot) in parts {
            let shown = cell(snapshot, key).unstyled();
            let is_model = catalog::kind(key).ranking == Ranking::Families && !shown.contains(' ');
            words::add_to_group(
                &mut by_value,
                if is_model { model::canonical(&shown).into() } else { shown },
                *account,
            );
        }
        if by_value.len() > 1 {
            let spread = by_value.iter().map(|(value, own)| format!("{value} for {}", words::accounts(own, &all)));
            words::add_to_group(&mut by_spread, spread.collect::<Vec<_>>().join("; "), key.as_str());
        }
    }
    by_spread.iter_mut().for_each(|(_, keys)| keys.sort_by_key(|key| !key.starts_with("session.")));
    by_spread.sort_by_key(|(_, keys)| (!keys[0].starts_with("session."), catalog::kind(keys[0]).order));
    let line = |(spread, keys): (String, Vec<&str>)| Line::from(format!("{}: {spread}", words::short_list(&keys, 2)));
    match by_spread.is_empty() {
        _ if parts.len() == 1 => {}
        true => document.paragraph(format!("These facts are the same for {}.", words::audience(&all))),
        false => {
            let heading = format!("Where the accounts differ; the above is for {}", all[0].label);
            document.section(&heading, by_spread.into_iter().map(line).collect());
        }
    }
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
        (!fact.set_by.is_empty()).then(|| format!("set remotely, by {}", words::list(&fact.set_by))),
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
        let lender = fact.from.as_ref().map(|account| format!(" with {account}")).unwrap_or_default();
        line.faint(if by.is_empty() { String::new() } else { format!(" [{}{lender}{variable}]", by.join(", ")) })
    };
    let is_repeated = |key: &str, fact: &Fact| {
        key::headless(key).and_then(|key| facts.get(&key)).is_some_and(|own| own.value == fact.value)
    };
    let (repeated, own): (Vec<_>, Vec<_>) = facts.iter().partition(|(key, fact)| is_repeated(key, fact));
    document.bullets(own.into_iter().map(line).collect());
    if !repeated.is_empty() {
        document.remark(format!(
            "Left out: {} in a terminal that a headless run has too.",
            words::count(repeated.len(), "fact")
        ));
    }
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
