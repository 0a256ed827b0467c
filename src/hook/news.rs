//! What changed since the release that the user was last told of.

use super::MOST_LINES;
use crate::facts::{NewerSchema, Snapshot, Weight};
use crate::releases::{Releases, Resolved};
use crate::render::story;
use crate::store;
use anyhow::Result;

/// Until the installed file has been run, the published release of its version speaks for it, unless the
/// file is known to differ. What the file adds is told later.
pub fn tell(releases: &Releases, installed: &Resolved, own: Option<&Snapshot>) -> Result<Vec<String>> {
    // A partial snapshot would hide changes, now and as the baseline for the next upgrade.
    let published = match own {
        Some(own) if own.unobserved().is_none() && own.failure().is_none() => None,
        _ => releases.presumed_published(installed)?,
    };
    let Some(new) = published.as_ref().or(own) else { return Ok(Vec::new()) };
    let last_told = releases.state.join("told.json");
    let old = match store::read_snapshot(&last_told) {
        Err(newer) if newer.is::<NewerSchema>() => return Ok(Vec::new()),
        told => told.ok().or_else(|| store::Seen::read(&releases.state).ok()?.map(|seen| seen.current)),
    };
    store::Cache::keep(&last_told, new)?;
    let Some(old) = old else { return Ok(Vec::new()) };
    let diff = releases.shifts(&old, new, &[])?.diff;
    let mut entries = story::tell(&diff.changes, &|_, _| None);
    entries.retain(|entry| entry.weight <= Weight::Agents);
    let source = if published.is_some() { " (as published)" } else { "" };
    let upgrade = format!("agentdiff: {} {} → {}{source}", releases.product().name, old.version, new.version);
    if entries.is_empty() {
        let unobserved = new.unobserved().or(old.unobserved()).filter(|_| old.version != new.version);
        return Ok(unobserved.map(|why| format!("{upgrade} may have changed defaults; {why}.")).into_iter().collect());
    }
    let mut lines = vec![format!("{upgrade} changed defaults:")];
    lines.extend(entries.iter().take(MOST_LINES).map(|entry| format!("- {}", entry.line(true).unstyled())));
    let more = match entries.len().saturating_sub(MOST_LINES) {
        0 => "Details".into(),
        more => format!("{more} more"),
    };
    lines.push(format!("{more}: agentdiff {} current (add --mine for your own setup)", old.version));
    Ok(lines)
}
