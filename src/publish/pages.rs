//! What each template of the site is given.

use super::chart::{self, Chart};
use super::paths::{badge_file, fact_page, release_page};
use super::shift::{Shift, ShiftItem};
use super::{Changelog, Edition, glossary};
use crate::facts::{Account, BlindSpot, Change, Product, Snapshot, Use, Weight, catalog, key};
use crate::render::{Document, Line, facts, report, words};
use crate::store::History;
use askama::Template;
use semver::Version;
use std::collections::BTreeSet;

const RECENT_RELEASES: usize = 4;

/// A name, its page, and whether that is this one.
type Link<'l> = (&'l str, String, bool);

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
    /// The products and the accounts.
    pub choices: [(&'p str, Vec<Link<'p>>); 2],
    pub body: &'p str,
    pub scripts: &'p [&'p str],
}

#[derive(Template)]
#[template(path = "about.html")]
pub struct About<'p> {
    pub product: &'p Product,
    pub top: &'p str,
}

/// Makes the list items of one account's folder, which is at `address` if that is known.
#[derive(Clone, Copy)]
pub struct Lister<'p> {
    pub product: &'p Product,
    pub address: &'p str,
}

impl<'p> Lister<'p> {
    pub fn shifts(self, edition: &'p Edition) -> impl Iterator<Item = Shift<'p>> {
        edition.entries.iter().map(move |entry| Shift { edition, entry, product: self.product })
    }

    fn items(self, edition: &'p Edition, root: &'p str) -> impl Iterator<Item = ShiftItem<'p>> {
        self.shifts(edition).map(move |shift| ShiftItem { shift, root, address: self.address })
    }

    pub fn editions(self, editions: &'p [Edition]) -> Editions<'p> {
        Editions { editions: editions.iter().map(|edition| (edition, self.items(edition, "").collect())).collect() }
    }
}

#[derive(Template)]
#[template(path = "editions.html")]
pub struct Editions<'p> {
    editions: Vec<(&'p Edition<'p>, Vec<ShiftItem<'p>>)>,
}

#[derive(Template)]
#[template(path = "releases.html")]
pub struct ReleaseIndex<'p> {
    /// Newest first, each with its date and its number of shifts.
    releases: Vec<(&'p Version, &'p str, usize)>,
    top: &'p str,
}

impl<'p> ReleaseIndex<'p> {
    pub fn new(history: &'p History, shifts: &Changelog, top: &'p str) -> Self {
        let row = |version| {
            (
                version,
                history.date(version).unwrap_or_default(),
                shifts.edition(version).map_or(0, |own| own.entries.len()),
            )
        };
        Self { releases: history.versions().rev().map(row).collect(), top }
    }
}

#[derive(Template)]
#[template(path = "facts.html")]
pub struct FactIndex<'p> {
    latest: &'p Version,
    topics: Vec<Topic<'p>>,
}

/// The facts of one kind, each with its present value.
struct Topic<'p> {
    title: &'static str,
    meaning: Line,
    facts: Vec<(&'p str, String)>,
}

impl<'p> FactIndex<'p> {
    pub fn new(keys: &BTreeSet<&'p str>, latest: &'p Snapshot) -> Self {
        let mut keys = Vec::from_iter(keys.iter().copied());
        keys.retain(|own| key::headless(own).is_none_or(|twin| latest.get(&twin).known() != latest.get(own).known()));
        keys.sort_by_cached_key(|key| {
            (glossary::place(key), latest.get(key).known().is_none_or(|value| value.is_null()))
        });
        let topic = |keys: &[&'p str]| Topic {
            title: glossary::title(keys[0]),
            meaning: glossary::meaning(keys[0]),
            facts: keys.iter().map(|key| (*key, present_value(key, latest))).collect(),
        };
        let topics = keys.chunk_by(|one, next| glossary::place(one) == glossary::place(next)).map(topic);
        Self { latest: &latest.version, topics: topics.collect() }
    }
}

pub fn present_value(key: &str, latest: &Snapshot) -> String {
    latest.get(key).known().map_or("unknown".into(), |value| words::value_of(key, value))
}

#[derive(Template)]
#[template(path = "front.html")]
pub struct FrontPage<'p> {
    releases: usize,
    shifts: usize,
    /// Nothing for none, which may only mean that no notes were at hand.
    unannounced: Option<usize>,
    latest: String,
    account: &'static str,
    today: String,
    caveats: String,
    legend: String,
    chart: Chart,
    recent: Editions<'p>,
}

impl<'p> FrontPage<'p> {
    pub fn new(history: &History, parts: &[(&Account, Snapshot)], shifts: &'p Changelog, lister: Lister<'p>) -> Self {
        let (mut today, mut caveats) = (Document::default(), Document::default());
        let (latest, parts) = (&parts[0].1, parts.iter().map(|(account, part)| (*account, part)).collect::<Vec<_>>());
        facts::overview(latest, &mut today);
        facts::differences(&parts, &catalog::patterns(Use::Watched), &mut caveats);
        facts::caveats(latest, &mut caveats);
        let entries = || shifts.editions.iter().flat_map(|edition| &edition.entries);
        Self {
            releases: history.versions().len(),
            shifts: entries().count(),
            unannounced: Some(entries().filter(|entry| entry.is_unannounced()).count()).filter(|count| *count > 0),
            latest: facts::dated(latest),
            account: parts[0].0.label,
            today: today.to_html(),
            caveats: caveats.to_html(),
            legend: chart::legend(history.product()),
            chart: Chart::new(history, latest),
            recent: lister.editions(&shifts.editions[..shifts.editions.len().min(RECENT_RELEASES)]),
        }
    }
}

#[derive(Template)]
#[template(path = "release.html")]
pub struct ReleasePage<'p> {
    version: &'p Version,
    before: Option<&'p Version>,
    sections: Vec<(&'static str, Vec<ShiftItem<'p>>)>,
    doubts: Document,
    /// From the account's folder back to the site's.
    top: &'p str,
}

impl<'p> ReleasePage<'p> {
    pub fn new(
        version: &'p Version,
        history: &'p History,
        all: &'p Changelog,
        spots: &[BlindSpot],
        lister: Lister<'p>,
        top: &'p str,
    ) -> Self {
        let section = |(heading, weights): (&'static str, &[Weight])| {
            let items = all.edition(version).into_iter().flat_map(|edition| lister.items(edition, "../"));
            (heading, items.filter(|item| weights.contains(&item.shift.entry.weight)).collect::<Vec<_>>())
        };
        let sections = report::SECTIONS.into_iter().map(section).filter(|(_, items)| !items.is_empty()).collect();
        let own: Vec<_> = spots.iter().filter(|spot| (&spot.first..=&spot.last).contains(&version)).cloned().collect();
        let mut doubts = Document::default();
        doubts.section("Not compared", report::blind_spots(&own));
        Self { version, before: history.before(version), sections, doubts, top }
    }
}

#[derive(Template)]
#[template(path = "fact.html")]
pub struct FactPage<'p> {
    latest: &'p Version,
    meaning: Line,
    value: Line,
    /// Newest first, each with its release.
    changes: Vec<(&'p Version, [Line; 4])>,
    badge: String,
    /// The same fact on the other surface, and where that is.
    twin: Option<(String, &'static str)>,
}

impl<'p> FactPage<'p> {
    pub fn new(key: &str, log: &'p [Change], latest: &'p Snapshot, all: &BTreeSet<&str>) -> Self {
        let twins =
            [key::headless(key).zip(Some("in a headless run")), key::in_terminal(key).zip(Some("in a terminal"))];
        let own = log.iter().rev().filter(|change| change.key == key);
        Self {
            latest: &latest.version,
            meaning: glossary::meaning(key),
            value: facts::described(latest.facts.get(key), latest.get(key)),
            changes: own.filter_map(|change| Some((change.first_seen.as_ref()?, report::log_row(change)))).collect(),
            badge: badge_file(key),
            twin: twins.into_iter().flatten().find(|(twin, _)| all.contains(twin.as_str())),
        }
    }
}
