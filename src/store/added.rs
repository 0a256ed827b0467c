//! Snapshots that join the shipped history. A folder of them is mostly repetition, which is parsed and kept once.

use crate::facts::{Fact, Snapshot, Track};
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
type Unparsed<'t> = FxHashMap<String, &'t RawValue>;

/// How many neighbouring files share the facts of the first of them.
const NEIGHBOURS: usize = 64;

pub struct Added {
    /// The snapshot without its facts.
    pub header: Snapshot,
    pub shared: Arc<Facts>,
    /// Where it differs from those; nothing for a fact that it lacks.
    pub own: BTreeMap<String, Option<Fact>>,
}

impl Added {
    /// Nothing if the snapshot has no part for the track.
    pub fn of(snapshot: Snapshot, track: Track) -> Option<Self> {
        let (facts, header) = track.part_of(snapshot)?.split();
        Some(Self { header, shared: facts.into(), own: BTreeMap::new() })
    }

    /// A track's part of every snapshot in a folder. One that cannot be read is an error: leaving it out would
    /// misdate changes.
    pub fn read_folder(folder: &Path, track: Track) -> Result<Vec<Self>> {
        let files = super::versioned_files(folder, "json")?;
        let read: Result<Vec<_>> = files.par_chunks(NEIGHBOURS).map(|files| read_neighbours(files, track)).collect();
        Ok(read?.into_iter().flatten().collect())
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

fn read_neighbours(files: &[(Version, PathBuf)], track: Track) -> Result<Vec<Added>> {
    let unusable = |path: &Path| format!("cannot use {}", path.display());
    let (_, first) = &files[0];
    let first_text = files::read_text(first)?;
    let unparsed = Snapshot::<Unparsed>::from_json(&first_text).with_context(|| unusable(first))?.facts;
    let facts = unparsed.iter().map(|(key, text)| Ok((key.clone(), parse(key, text)?)));
    let shared = Arc::new(facts.collect::<Result<_>>().with_context(|| unusable(first))?);
    let mut added = Vec::from_iter(read(&first_text, &shared, &unparsed, track).with_context(|| unusable(first))?);
    for (_, path) in &files[1..] {
        added.extend(read(&files::read_text(path)?, &shared, &unparsed, track).with_context(|| unusable(path))?);
    }
    Ok(added)
}

/// `unparsed` is the text of the `shared` facts.
fn read(text: &str, shared: &Arc<Facts>, unparsed: &Unparsed, track: Track) -> Result<Option<Added>> {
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
    if let Some(section) = header.accounts.get_mut(track.account.name) {
        own.append(&mut section.facts);
    }
    Ok(track.part_of(header).map(|header| Added { header, shared: Arc::clone(shared), own }))
}

fn parse(key: &str, text: &RawValue) -> Result<Fact> {
    serde_json::from_str(text.get()).with_context(|| format!("{key} is no fact"))
}
