//! The history that is built into the executable. Only what a question touches is parsed.
//!
//! `releases.tsv` has a line a release: version, previous version, date, package. `tracks.tsv` has a page an
//! account, the first account's first. A page begins with the account's name and, for each release, the line of
//! its witnesses in `records.jsonl`, why it cannot be run, or nothing. Then comes a line a key, sorted: the key,
//! then pairs of a release's index and the fact from there on, which is empty where there is none. A further
//! account has only the lines that differ from the first's.

use crate::facts::{Fact, Record, SCHEMA, Snapshot, Track, Witness};
use crate::notes::Verdicts;
use semver::Version;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// The files that `build.rs` makes of a folder of snapshots.
pub struct Packed {
    pub releases: &'static str,
    pub tracks: &'static str,
    pub records: &'static str,
    pub verdicts: &'static str,
    pub reviews: &'static str,
    pub rates: &'static str,
    pub builds: &'static str,
    pub shared: OnceLock<Shared>,
}

/// What all accounts have in common, so that it is parsed once.
pub struct Shared {
    /// Each page's heading and lines.
    pages: Vec<(&'static str, &'static str)>,
    /// The first account's.
    timelines: Vec<Arc<Timeline>>,
    witnesses: Vec<Lazy<BTreeMap<Witness, Record>>>,
    verdicts: OnceLock<Verdicts<'static>>,
    reviews: OnceLock<Verdicts<'static>>,
}

/// Includes those of one product.
macro_rules! packed {
    ($product:literal) => {
        Packed {
            releases: include_str!(concat!(env!("OUT_DIR"), "/", $product, "/releases.tsv")),
            tracks: include_str!(concat!(env!("OUT_DIR"), "/", $product, "/tracks.tsv")),
            records: include_str!(concat!(env!("OUT_DIR"), "/", $product, "/records.jsonl")),
            verdicts: include_str!(concat!(env!("OUT_DIR"), "/", $product, "/verdicts.tsv")),
            reviews: include_str!(concat!(env!("OUT_DIR"), "/", $product, "/reviews.tsv")),
            rates: include_str!(concat!(env!("OUT_DIR"), "/", $product, "/rates.jsonl")),
            builds: include_str!(concat!(env!("OUT_DIR"), "/", $product, "/builds.tsv")),
            shared: std::sync::OnceLock::new(),
        }
    };
}
pub(crate) use packed;

/// Like `str::split`, which is slower on lines as long as these.
fn split(text: &'static str, separator: u8) -> impl Iterator<Item = &'static str> {
    let ends = memchr::memchr_iter(separator, text.as_bytes()).chain([text.len()]);
    ends.scan(0, move |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}

/// JSON that is parsed when it is first needed.
struct Lazy<T>(&'static str, OnceLock<T>);

impl<T: serde::de::DeserializeOwned> Lazy<T> {
    fn get(&self) -> &T {
        self.1.get_or_init(|| serde_json::from_str(self.0).expect("the build packs valid snapshots"))
    }
}

pub struct Release {
    pub version: Version,
    pub previous: Option<Version>,
    pub published: Option<&'static str>,
    standing: &'static str,
    /// Its line among the records, if it has facts for this account.
    pub witnesses: Option<usize>,
    package: &'static str,
}

pub struct Timeline {
    pub key: &'static str,
    line: &'static str,
    runs: OnceLock<Vec<(usize, Lazy<Fact>)>>,
}

impl Timeline {
    fn runs(&self) -> &[(usize, Lazy<Fact>)] {
        self.runs.get_or_init(|| {
            let mut fields = split(self.line, b'\t');
            std::iter::from_fn(|| Some((fields.next()?.parse().ok()?, Lazy(fields.next()?, OnceLock::new())))).collect()
        })
    }

    /// How many times the fact has changed by this release. Equal counts mean the same fact.
    pub fn changes_by(&self, release: usize) -> usize {
        self.runs().partition_point(|(start, _)| *start <= release)
    }

    /// The first release after this one in which the fact changes.
    pub fn next_change(&self, release: usize) -> Option<usize> {
        Some(self.runs().get(self.changes_by(release))?.0)
    }

    /// Every fact that the key has had by this release.
    pub fn facts_by(&self, release: usize) -> impl Iterator<Item = &Fact> {
        let runs = self.runs().iter().take_while(move |(start, _)| *start <= release);
        runs.filter(|(_, fact)| !fact.0.is_empty()).map(|(_, fact)| fact.get())
    }

    pub fn fact(&self, release: usize) -> Option<&Fact> {
        let (_, fact) = &self.runs()[self.changes_by(release).checked_sub(1)?];
        (!fact.0.is_empty()).then(|| fact.get())
    }
}

pub struct Shipped {
    pub track: Track,
    pub rates: &'static str,
    pub builds: &'static str,
    pub releases: Vec<Release>,
    pub timelines: Vec<Arc<Timeline>>,
    packed: &'static Packed,
    shared: &'static Shared,
}

fn timelines(lines: &'static str) -> Vec<Arc<Timeline>> {
    let lines = split(lines, b'\n').filter_map(|line| line.split_once('\t'));
    lines.map(|(key, line)| Arc::new(Timeline { key, line, runs: OnceLock::new() })).collect()
}

impl Shared {
    fn unpack(packed: &Packed) -> Self {
        let pages: Vec<_> =
            split(packed.tracks, b'\x0c').map(|page| page.split_once('\n').unwrap_or_default()).collect();
        let witnesses = split(packed.records, b'\n').map(|line| Lazy(line, OnceLock::new())).collect();
        Self { timelines: timelines(pages[0].1), pages, witnesses, verdicts: OnceLock::new(), reviews: OnceLock::new() }
    }
}

impl Shipped {
    pub fn unpack(track: Track, packed: &'static Packed) -> Self {
        let shared = packed.shared.get_or_init(|| Shared::unpack(packed));
        let is_own = |(heading, _): &(&str, &str)| heading.split('\t').next() == Some(track.account.name);
        let further = || shared.pages.iter().copied().find(is_own).unwrap_or_default();
        let own = if track.is_first() { (shared.pages[0].0, "") } else { further() };
        let release = |(line, standing): (&'static str, &'static str)| {
            let mut fields = line.split('\t');
            let mut next = || fields.next().unwrap_or_default();
            Some(Release {
                version: next().parse().ok()?,
                previous: next().parse().ok(),
                published: Some(next()).filter(|date| !date.is_empty()),
                package: next(),
                witnesses: standing.parse().ok(),
                standing,
            })
        };
        let mut timelines = timelines(own.1);
        timelines.extend(shared.timelines.iter().cloned());
        timelines.sort_by_key(|timeline| timeline.key);
        timelines.dedup_by_key(|timeline| timeline.key);
        Self {
            track,
            rates: packed.rates,
            builds: packed.builds,
            releases: packed.releases.lines().zip(own.0.split('\t').skip(1)).filter_map(release).collect(),
            timelines,
            packed,
            shared,
        }
    }

    pub fn verdicts(&self) -> &'static Verdicts<'static> {
        self.shared.verdicts.get_or_init(|| Verdicts::of(self.packed.verdicts))
    }

    pub fn reviews(&self) -> &'static Verdicts<'static> {
        self.shared.reviews.get_or_init(|| Verdicts::of(self.packed.reviews))
    }

    /// Why the release cannot be run with this account, if that is known.
    pub fn obstacle(&self, version: &Version) -> Option<&'static str> {
        let release = &self.releases[self.releases.binary_search_by(|release| release.version.cmp(version)).ok()?];
        Some(release.standing).filter(|why| release.witnesses.is_none() && !why.is_empty())
    }

    pub fn timeline(&self, key: &str) -> Option<&Timeline> {
        self.timelines.binary_search_by(|timeline| timeline.key.cmp(key)).ok().map(|index| &*self.timelines[index])
    }

    pub fn witnesses(&self, release: usize) -> &BTreeMap<Witness, Record> {
        self.shared.witnesses[self.releases[release].witnesses.expect("a history holds only releases with facts")].get()
    }

    pub fn snapshot(&self, index: usize) -> Snapshot {
        let release = &self.releases[index];
        let timelines = self.timelines.iter();
        let mut snapshot = Snapshot {
            schema: SCHEMA,
            product: self.track.product.stated(),
            account: self.track.stated(),
            version: release.version.clone(),
            published: release.published.map(str::to_owned),
            previous: release.previous.clone(),
            package: serde_json::from_str(release.package).unwrap_or_default(),
            unverified: None,
            witnesses: self.witnesses(index).clone(),
            facts: timelines
                .filter_map(|timeline| Some((timeline.key.to_owned(), timeline.fact(index)?.clone())))
                .collect(),
            accounts: BTreeMap::new(),
        };
        snapshot.mark_what_is_taken_over();
        snapshot
    }
}
