//! The history that is built into the executable. Only what a question touches is parsed.
//!
//! `releases.tsv` has a line a release: version, previous version, date, its line in
//! `witnesses.jsonl`, package. `facts.tsv` has a line a key, sorted: the key, then pairs of a
//! release's index and the fact from there on, which is empty where there is none.

use crate::facts::{Fact, Record, SCHEMA, Snapshot, Track, Witness};
use semver::Version;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// The files that `build.rs` makes of a folder of snapshots.
pub struct Packed {
    pub releases: &'static str,
    pub facts: &'static str,
    pub witnesses: &'static str,
    pub verdicts: &'static str,
    pub builds: &'static str,
}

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
    pub witnesses: usize,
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
    pub verdicts: &'static str,
    pub builds: &'static str,
    pub releases: Vec<Release>,
    pub timelines: Vec<Timeline>,
    witnesses: Vec<Lazy<BTreeMap<Witness, Record>>>,
}

impl Shipped {
    pub fn unpack(track: Track, packed: &Packed) -> Self {
        let release = |line: &'static str| {
            let mut fields = line.split('\t');
            let mut next = || fields.next().unwrap_or_default();
            Some(Release {
                version: next().parse().ok()?,
                previous: next().parse().ok(),
                published: Some(next()).filter(|date| !date.is_empty()),
                witnesses: next().parse().ok()?,
                package: next(),
            })
        };
        let timeline =
            |line: &'static str| line.split_once('\t').map(|(key, line)| Timeline { key, line, runs: OnceLock::new() });
        Self {
            track,
            verdicts: packed.verdicts,
            builds: packed.builds,
            releases: packed.releases.lines().filter_map(release).collect(),
            timelines: split(packed.facts, b'\n').filter_map(timeline).collect(),
            witnesses: split(packed.witnesses, b'\n').map(|line| Lazy(line, OnceLock::new())).collect(),
        }
    }

    pub fn timeline(&self, key: &str) -> Option<&Timeline> {
        self.timelines.binary_search_by(|timeline| timeline.key.cmp(key)).ok().map(|index| &self.timelines[index])
    }

    pub fn witnesses(&self, release: usize) -> &BTreeMap<Witness, Record> {
        self.witnesses[self.releases[release].witnesses].get()
    }

    pub fn snapshot(&self, index: usize) -> Snapshot {
        let release = &self.releases[index];
        let timelines = self.timelines.iter();
        Snapshot {
            schema: SCHEMA,
            product: self.track.stated(self.track.product.id),
            account: self.track.stated(self.track.account),
            version: release.version.clone(),
            published: release.published.map(str::to_owned),
            previous: release.previous.clone(),
            package: serde_json::from_str(release.package).unwrap_or_default(),
            unverified: None,
            witnesses: self.witnesses(index).clone(),
            facts: timelines
                .filter_map(|timeline| Some((timeline.key.to_owned(), timeline.fact(index)?.clone())))
                .collect(),
        }
    }
}
