//! Snapshots that join the shipped history. A folder of them is mostly repetition, which is parsed and kept once.

use crate::facts::{Fact, Section, Snapshot, Track};
use crate::files;
use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use semver::Version;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

type Facts = BTreeMap<String, Fact>;
/// Nothing for a fact that is lacking.
type Differences = BTreeMap<String, Option<Fact>>;
type Unparsed<'t> = FxHashMap<String, &'t RawValue>;

/// How many neighbouring files share the facts of the first of them.
const NEIGHBOURS: usize = 64;

pub struct Added {
    /// The snapshot without its facts.
    pub header: Snapshot,
    pub shared: Arc<Facts>,
    /// Where it differs from those.
    pub own: Differences,
    /// The further accounts, each with its facts set apart.
    sections: BTreeMap<String, (Section, Differences)>,
}

impl Added {
    /// Nothing if the snapshot has no part for the track.
    pub fn of(snapshot: Snapshot, track: Track) -> Option<Self> {
        let (facts, header) = track.part_of(snapshot)?.split();
        Some(Self { header, shared: facts.into(), own: BTreeMap::new(), sections: BTreeMap::new() })
    }

    /// Every snapshot in a folder, with all its accounts. One that cannot be read is an error: leaving it out
    /// would misdate changes.
    pub fn read_folder(folder: &Path) -> Result<Vec<Self>> {
        let files = super::versioned_files(folder, "json")?;
        let read: Result<Vec<_>> = files.par_chunks(NEIGHBOURS).map(read_neighbours).collect();
        Ok(read?.into_iter().flatten().collect())
    }

    /// Nothing if it has no part for the track.
    pub(super) fn part(&self, track: Track) -> Option<Self> {
        let mut header = self.header.clone();
        let section = self.sections.get(track.account.name);
        header.accounts.extend(section.map(|(section, _)| (track.account.name.into(), section.clone())));
        let (header, mut own) = (track.part_of(header)?, self.own.clone());
        own.extend(section.into_iter().flat_map(|(_, facts)| facts.clone()));
        Some(Self { header, shared: Arc::clone(&self.shared), own, sections: BTreeMap::new() })
    }

    pub fn fact(&self, key: &str) -> Option<&Fact> {
        self.own.get(key).map_or_else(|| self.shared.get(key), Option::as_ref)
    }

    pub fn snapshot(&self) -> Snapshot {
        let kept = self.shared.iter().filter(|(key, _)| !self.own.contains_key(*key));
        let own = self.own.iter().filter_map(|(key, fact)| Some((key, fact.as_ref()?)));
        let facts = kept.chain(own).map(|(key, fact)| (key.clone(), fact.clone())).collect();
        let mut snapshot = Snapshot { facts, ..self.header.clone() };
        snapshot.mark_what_is_taken_over();
        snapshot
    }
}

fn read_neighbours(files: &[(Version, PathBuf)]) -> Result<Vec<Added>> {
    let unusable = |path: &Path| format!("cannot use {}", path.display());
    let (_, first) = &files[0];
    let first_text = files::read_text(first)?;
    let unparsed = Snapshot::<Unparsed>::from_json(&first_text).with_context(|| unusable(first))?.facts;
    let facts = unparsed.iter().map(|(key, text)| Ok((key.clone(), parse(key, text)?)));
    let shared = Arc::new(facts.collect::<Result<_>>().with_context(|| unusable(first))?);
    let mut added = vec![read(&first_text, &shared, &unparsed).with_context(|| unusable(first))?];
    for (_, path) in &files[1..] {
        added.push(read(&files::read_text(path)?, &shared, &unparsed).with_context(|| unusable(path))?);
    }
    Ok(added)
}

/// `unparsed` is the text of the `shared` facts.
fn read(text: &str, shared: &Arc<Facts>, unparsed: &Unparsed) -> Result<Added> {
    let (facts, mut header) = Snapshot::<Unparsed>::from_json(text)?.split();
    let (mut own, mut in_common) = (BTreeMap::new(), 0);
    for (key, fact) in &facts {
        let usual = unparsed.get(key);
        in_common += usize::from(usual.is_some());
        if usual.is_none_or(|usual| usual.get() != fact.get()) {
            own.insert(key.clone(), Some(parse(key, fact)?));
        }
    }
    if in_common < unparsed.len() {
        own.extend(unparsed.keys().filter(|key| !facts.contains_key(*key)).map(|key| (key.clone(), None)));
    }
    let apart = |(account, mut section): (String, Section)| {
        let facts = std::mem::take(&mut section.facts);
        (account, (section, facts))
    };
    let sections = std::mem::take(&mut header.accounts).into_iter().map(apart).collect();
    Ok(Added { header, shared: Arc::clone(shared), own, sections })
}

fn parse(key: &str, text: &RawValue) -> Result<Fact> {
    serde_json::from_str(text.get()).with_context(|| format!("{key} is no fact"))
}
