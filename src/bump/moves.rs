//! From the files that differ to the releases that were left and taken.

use super::git::{Repository, Side};
use crate::pins::{Format, Names, Pin};
use crate::render::words;
use anyhow::{Result, bail};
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

type Pins = BTreeSet<Pin>;

/// How far after a package's name a lockfile says which range it was asked for.
const RANGE_REACH: usize = 120;

impl Bump {
    pub fn find(repository: &Repository, names: &Names) -> Result<Self> {
        let (mut bump, mut repinned) = (Self::default(), Vec::new());
        for path in &repository.differing_files {
            let is_installed = path.split('/').any(|folder| folder == "node_modules");
            let Some(format) = Format::by_name(Path::new(path)).filter(|_| !is_installed) else { continue };
            match [Side::Base, Side::Head].map(|side| pins(repository, side, path, format, names)) {
                [_, Err(why)] => bump.doubts.push(format!("{path}: {why:#}")),
                [Err(why), Ok(new)] => {
                    bump.doubts.push(format!("{path}, as it was before this change: {why:#}"));
                    // The new pin can still be held to the policy.
                    repinned.push((path, Pins::new(), new));
                }
                [Ok(old), Ok(new)] => repinned.extend((new != old).then_some((path, old, new))),
            }
        }
        // A pin that left one file and came to another has moved with it, unless it is the same.
        let dropped: Pins =
            repinned.iter().filter(|(.., new)| new.is_empty()).flat_map(|(_, old, _)| old.clone()).collect();
        let kept: Pins =
            repinned.iter().filter(|(_, old, _)| old.is_empty()).flat_map(|(.., new)| new.clone()).collect();
        let (given_up, mut files) = (&dropped - &kept, BTreeMap::<_, Vec<String>>::new());
        for (path, old, new) in repinned.iter().filter(|(.., new)| !new.is_empty()) {
            let (old, new) = if old.is_empty() { (&given_up, &(new - &dropped)) } else { (old, new) };
            match steps(old, new) {
                Ok(steps) => steps.into_iter().for_each(|step| files.entry(step).or_default().push(path.to_string())),
                Err(why) => bump.doubts.push(format!("{path}: {why:#}")),
            }
        }
        // A file that newly pins what another has moved to is part of that move.
        for ((from, to), files) in files.into_iter().rev() {
            match bump.moves.iter_mut().find(|moved| from.is_none() && moved.to == to) {
                Some(moved) => moved.files.extend(files),
                None => bump.moves.insert(0, Move { from, to, files }),
            }
        }
        Ok(bump)
    }
}

/// Those of one file, with its ranges as the nearest lockfile has settled them.
fn pins(repository: &Repository, side: Side, path: &str, format: Format, names: &Names) -> Result<Pins> {
    let own = repository.text(side, path)?.map_or(Ok(Pins::new()), |text| format.pins(&text, names))?;
    let ranges: Vec<_> =
        own.iter().filter_map(|pin| if let Pin::Loose(range) = pin { Some(range) } else { None }).collect();
    let folders = Path::new(path).ancestors().skip(1).filter(|_| !ranges.is_empty());
    for lockfile in folders.flat_map(|folder| format.lockfiles().iter().map(move |name| folder.join(name))) {
        let Some(text) = repository.text(side, &lockfile.to_string_lossy().replace('\\', "/"))? else { continue };
        let locked = Format::by_name(&lockfile).map_or(Ok(Pins::new()), |format| format.pins(&text, names))?;
        // A lockfile that is stale, or another project's, does not have the range.
        let has = |range: &&String| match format {
            Format::Mise => {
                *range == "latest" || locked.iter().all(|pin| pin.to_string().starts_with(&format!("{range}.")))
            }
            _ => text
                .split(names.package)
                .skip(1)
                .any(|rest| rest[..rest.floor_char_boundary(RANGE_REACH)].contains(*range)),
        };
        if !locked.is_empty() && ranges.iter().all(has) {
            return Ok(own.iter().filter(|pin| pin.version().is_ok()).cloned().chain(locked).collect());
        }
    }
    Ok(own)
}

/// A file may hold several pins, of which only some move.
fn steps(old: &Pins, new: &Pins) -> Result<Vec<(Option<Version>, Version)>> {
    let (left, taken) = (old - new, new - old);
    if new.is_empty() {
        return Ok(Vec::new());
    }
    let to = if taken.is_empty() { new } else { &taken };
    let to = to.iter().map(Pin::version).collect::<Result<Vec<_>>>()?;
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
