//! What changed since the release that the user was last told of.

use super::{Costing, MOST_LINES, notice};
use crate::explain::{Explainer, FlagNews};
use crate::facts::{Account, Change, NewerSchema, Snapshot, Weight};
use crate::releases::{Releases, Resolved};
use crate::render::story::{self, Strand};
use crate::render::words;
use crate::store;
use anyhow::{Result, ensure};

const LAST_TOLD: &str = "told.json";

/// One account's step from the release that was last told of.
struct Step {
    account: &'static Account,
    old: Snapshot,
    new: Snapshot,
    changes: Vec<Change>,
    /// The published release of its version speaks for the installed file.
    is_presumed: bool,
}

/// Until the installed file has been run, the published release of its version speaks for it, unless the
/// file is known to differ. What the file adds is told later.
fn step(releases: &Releases, installed: &Resolved) -> Result<Option<Step>> {
    let own = releases.stored(installed)?;
    // A partial snapshot would hide changes, now and as the baseline for the next upgrade.
    let published = match &own {
        Some(own) if own.unobserved().is_none() && own.failure().is_none() => None,
        _ => releases.presumed_published(installed)?,
    };
    let is_presumed = published.is_some();
    let Some(new) = published.or(own) else { return Ok(None) };
    let (last_told, history) = (releases.state.join(LAST_TOLD), releases.history()?);
    // All was once told for the first account.
    let told_as_first = || history.snapshot(&store::read_snapshot(&releases.host.state.join(LAST_TOLD)).ok()?.version);
    let old = match store::read_snapshot(&last_told) {
        Err(newer) if newer.is::<NewerSchema>() => return Ok(None),
        told => told.ok().or_else(told_as_first).or_else(|| releases.seen().ok()?.map(|seen| seen.current)),
    };
    store::Cache::keep(&last_told, &new)?;
    let Some(old) = old.map(|old| history.superseding(&old).unwrap_or(old)) else { return Ok(None) };
    let changes = releases.shifts(&old, &new, &[])?.diff.changes;
    Ok(Some(Step { account: releases.account, old, new, changes, is_presumed }))
}

/// What the remote flags have moved since the user was last told. Fails if that is not known yet.
pub fn of_flags(explainer: Explainer, installed: &Resolved) -> Result<Vec<String>> {
    let releases = &explainer.releases.of(explainer.flag_holder());
    let explainer = Explainer { releases, ..explainer };
    let Some(defaults) = &releases.stored(installed)? else {
        ensure!(explainer.surroundings()?.flags.is_empty(), "the release has not been examined");
        return Ok(Vec::new());
    };
    let news = explainer.flag_news(installed, defaults, FlagNews::TOLD)?;
    let lines = if news.is_fresh { news.lines(defaults) } else { Vec::new() };
    let product = explainer.releases.product().name;
    let heading =
        format!("agentdiff: remote flags changed defaults of {product} {}, {}:", defaults.version, news.occasion());
    Ok(notice(heading, lines))
}

pub fn tell(releases: &Releases, installed: &Resolved, cost: Costing) -> Result<Vec<String>> {
    let steps =
        releases.of_each().iter().filter_map(|own| step(own, installed).transpose()).collect::<Result<Vec<_>>>()?;
    let Some(Step { old, new, is_presumed, .. }) = steps.first() else { return Ok(Vec::new()) };
    let strands = steps.iter().map(|step| Strand {
        account: step.account,
        changes: &step.changes,
        prices: Box::new(|_, _| None),
    });
    let mut entries = story::tell_all(releases.product(), &strands.collect::<Vec<_>>(), steps.len() > 1);
    entries.retain(|entry| entry.weight <= Weight::Agents);
    let source = if *is_presumed { " (as published)" } else { "" };
    let upgrade = format!("agentdiff: {} {} → {}{source}", releases.product().name, old.version, new.version);
    if entries.is_empty() {
        let unobserved = new.unobserved().or(old.unobserved()).filter(|_| old.version != new.version);
        return Ok(unobserved.map(|why| format!("{upgrade} may have changed defaults; {why}.")).into_iter().collect());
    }
    let heading = format!("{upgrade} changed defaults for {}:", words::audience(&releases.audience.accounts));
    let mut lines = notice(heading, entries.iter().map(|entry| entry.line(true)));
    lines.extend(cost([old, new]).into_iter().chain(releases.audience.remark.clone()));
    let more = match entries.len().saturating_sub(MOST_LINES) {
        0 => "Details".into(),
        more => format!("{more} more"),
    };
    lines.push(format!("{more}: agentdiff {} current (add --mine for your own setup)", old.version));
    Ok(lines)
}
