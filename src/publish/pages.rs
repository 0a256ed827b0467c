//! What each template of the site is given.

use super::chart::{self, Chart};
use super::paths::{badge_file, fact_page};
use super::{Changelog, Edition};
use crate::facts::{Account, Change, Product, Snapshot, Use, catalog};
use crate::render::{Document, Line, facts, report};
use crate::store::History;
use askama::Template;
use semver::Version;
use std::collections::BTreeSet;

const RECENT_RELEASES: usize = 4;

/// The frame around every page.
#[derive(Template)]
#[template(path = "page.html")]
pub struct Page<'p> {
    pub product: &'p Product,
    pub path: &'p str,
    pub title: &'p str,
    /// From this page back to its account's folder, and to the site's.
    pub root: &'p str,
    pub top: &'p str,
    /// Each account's name and page, and whether it is this one.
    pub wings: Vec<(&'p str, String, bool)>,
    pub body: &'p str,
    pub scripts: &'p [&'p str],
}

#[derive(Template)]
#[template(path = "editions.html")]
pub struct Editions<'p> {
    pub editions: &'p [Edition<'p>],
}

#[derive(Template)]
#[template(path = "facts.html")]
pub struct FactIndex<'p> {
    pub keys: &'p BTreeSet<&'p str>,
}

#[derive(Template)]
#[template(path = "front.html")]
pub struct FrontPage<'p> {
    releases: usize,
    shifts: usize,
    unannounced: usize,
    latest: String,
    account: &'static str,
    today: String,
    caveats: String,
    legend: String,
    chart: Chart,
    recent: Editions<'p>,
}

impl<'p> FrontPage<'p> {
    pub fn new(history: &History, parts: &[(&Account, Snapshot)], shifts: &'p Changelog) -> Self {
        let (mut today, mut caveats) = (Document::default(), Document::default());
        let (latest, parts) = (&parts[0].1, parts.iter().map(|(account, part)| (*account, part)).collect::<Vec<_>>());
        facts::overview(latest, &mut today);
        facts::differences(&parts, &catalog::patterns(Use::Watched), &mut caveats);
        facts::caveats(latest, &mut caveats);
        let entries = || shifts.editions.iter().flat_map(|edition| &edition.entries);
        Self {
            releases: history.versions().len(),
            shifts: entries().count(),
            unannounced: entries().filter(|entry| entry.is_unannounced()).count(),
            latest: facts::dated(latest),
            account: parts[0].0.label,
            today: today.to_html(),
            caveats: caveats.to_html(),
            legend: chart::legend(history.product()),
            chart: Chart::new(history, latest),
            recent: Editions { editions: &shifts.editions[..shifts.editions.len().min(RECENT_RELEASES)] },
        }
    }
}

#[derive(Template)]
#[template(path = "release.html")]
pub struct ReleasePage<'p> {
    version: &'p Version,
    before: Option<&'p Version>,
    sections: Document,
    /// From the account's folder back to the site's.
    top: String,
}

impl<'p> ReleasePage<'p> {
    pub fn new(edition: &'p Edition, history: &'p History, top: String) -> Self {
        let mut sections = Document::default();
        for (heading, weights) in report::SECTIONS {
            let entries = edition.entries.iter().filter(|entry| weights.contains(&entry.weight));
            sections.section(heading, entries.map(|entry| entry.line(false)).collect());
        }
        Self { version: edition.version, before: history.before(edition.version), sections, top }
    }
}

#[derive(Template)]
#[template(path = "fact.html")]
pub struct FactPage<'p> {
    latest: &'p Version,
    value: Line,
    /// Newest first, each with its release.
    changes: Vec<(&'p Version, [Line; 4])>,
    badge: String,
}

impl<'p> FactPage<'p> {
    pub fn new(key: &str, log: &'p [Change], latest: &'p Snapshot) -> Self {
        let own = log.iter().rev().filter(|change| change.key == key);
        Self {
            latest: &latest.version,
            value: facts::described(latest.facts.get(key), latest.get(key)),
            changes: own.filter_map(|change| Some((change.first_seen.as_ref()?, report::log_row(change)))).collect(),
            badge: badge_file(key),
        }
    }
}
