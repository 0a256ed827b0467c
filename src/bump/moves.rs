//! From the files that differ to the releases that were left and taken.

use super::git::{Difference, Repository};
use crate::pins::{Format, Names, Pin};
use crate::render::words;
use anyhow::{Context, Result, bail};
use semver::Version;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

#[derive(Serialize)]
pub struct Move {
    /// Nothing if no single release was pinned before.
    pub from: Option<Version>,
    pub to: Version,
    pub files: Vec<String>,
}

/// What a change does to the pins of one product.
#[derive(Default)]
pub struct Bump {
    pub moves: Vec<Move>,
    /// Why a file may have moved a pin unseen.
    pub doubts: Vec<String>,
}

struct Repinned {
    file: Difference,
    format: Format,
    old: BTreeSet<Pin>,
    new: BTreeSet<Pin>,
}

impl Bump {
    pub fn find(repository: &Repository, names: &Names) -> Result<Self> {
        let (mut bump, mut repinned) = (Self::default(), Vec::new());
        for file in repository.differences()? {
            let path = Path::new(&file.path);
            let is_installed = path.iter().any(|folder| folder == "node_modules");
            let Some(format) = Format::by_name(path).filter(|_| !is_installed) else { continue };
            let texts = repository.texts(&file)?;
            let pins =
                |text: &Option<String>| text.as_ref().map_or(Ok(BTreeSet::new()), |text| format.pins(text, names));
            match (pins(&texts[0]), pins(&texts[1])) {
                // What could not be read before is taken as not pinned, so the new pin is still checked.
                (old, Ok(new)) => repinned.push(Repinned { file, format, old: old.unwrap_or_default(), new }),
                (_, Err(_)) if !texts.iter().flatten().any(|text| names.are_in(text)) => {}
                (_, Err(why)) => bump.doubts.push(format!("{}: {why:#}", file.path)),
            }
        }
        // A pin that left one file and came to another has moved with it.
        let dropped: BTreeSet<_> = repinned.iter().filter(|own| own.new.is_empty()).flat_map(|own| &own.old).collect();
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for own in repinned.iter().filter(|own| own.old != own.new && !own.new.is_empty()) {
            let old = if own.old.is_empty() { dropped.clone() } else { own.old.iter().collect() };
            match steps(&old, &own.new.iter().collect()).with_context(|| own.file.path.clone()) {
                Ok(steps) => {
                    steps.into_iter().for_each(|step| files.entry(step).or_default().push(own.file.path.clone()))
                }
                Err(_) if repinned.iter().any(|lockfile| lockfile.settles(own)) => {}
                Err(why) => bump.doubts.push(format!("{why:#}")),
            }
        }
        let has_origin = |to: &Version| files.keys().any(|(from, own)| from.is_some() && own == to);
        let told = files.iter().filter(|((from, to), _)| from.is_some() || !has_origin(to));
        bump.moves =
            told.map(|((from, to), files)| Move { from: from.clone(), to: to.clone(), files: files.clone() }).collect();
        Ok(bump)
    }
}

impl Repinned {
    /// Whether this is the lockfile that says what the other's ranges came to.
    fn settles(&self, other: &Self) -> bool {
        let is_above = other.file.folder().starts_with(self.file.folder());
        self.format.is_lockfile() && other.format == Format::Manifest && is_above && !self.new.is_empty()
    }
}

/// A file may hold several pins, of which only some move.
fn steps(old: &BTreeSet<&Pin>, new: &BTreeSet<&Pin>) -> Result<Vec<(Option<Version>, Version)>> {
    let (left, taken) = (old - new, new - old);
    if left.is_empty() && taken.is_empty() {
        return Ok(Vec::new());
    }
    let to = if taken.is_empty() { new } else { &taken };
    let to = to.iter().map(|pin| pin.version()).collect::<Result<Vec<_>>>()?;
    let from: Vec<_> = if left.is_empty() { old } else { &left }.iter().filter_map(|pin| pin.version().ok()).collect();
    Ok(match (&from[..], &to[..]) {
        ([], _) => to.iter().map(|to| (None, (*to).clone())).collect(),
        ([from], _) => to.iter().map(|to| (Some((*from).clone()), (*to).clone())).collect(),
        (_, [to]) => from.iter().map(|from| (Some((*from).clone()), (*to).clone())).collect(),
        _ => bail!(
            "it now pins {}, and which took the place of which cannot be told; compare them with `agentdiff A B`",
            words::list(to.iter().map(ToString::to_string))
        ),
    })
}
