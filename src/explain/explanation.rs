//! What was found out about a configuration.

use super::remedy::Remedy;
use super::{Cell, Field, FlagEffects, Outcome};
use crate::render::words::list;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A setting or a file that does not do all that it says.
#[derive(Serialize)]
pub struct Ineffective {
    pub setting: String,
    pub file: Option<String>,
    pub why: String,
    /// Confirmed by a run.
    pub remedy: Option<Remedy>,
    /// It is about the file itself, and no one setting in it.
    #[serde(skip)]
    pub is_whole_file: bool,
}

impl Ineffective {
    pub fn setting(name: &str, file: Option<&String>, why: String) -> Self {
        Self { setting: name.into(), file: file.cloned(), why, remedy: None, is_whole_file: false }
    }

    pub fn file(what: &str, file: &String, why: String) -> Self {
        Self { is_whole_file: true, ..Self::setting(what, Some(file), why) }
    }
}

pub struct Explanation {
    pub outcome: Outcome,
    /// The settings and files that decided a cell. A cell with none has the release's default.
    pub causes: BTreeMap<Cell, Vec<String>>,
    pub ineffective: Vec<Ineffective>,
    /// Settings that change nothing here, but may matter for other models or requests.
    pub idle: Vec<String>,
}

impl Explanation {
    pub fn credit(&mut self, cell: &Cell, cause: String) {
        let causes = self.causes.entry(cell.clone()).or_default();
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }

    /// Names the remote flags behind each model and effort that no setting decides.
    pub fn credit_flags(&mut self, flags: &FlagEffects) {
        for cell in self.outcome.cells().into_iter().filter(|cell| cell.1 != Field::Limit) {
            let names = flags.setting(&Outcome::key(&cell));
            if !names.is_empty() {
                self.causes.entry(cell).or_insert_with(|| vec![format!("the remote flag {}", list(names))]);
            }
        }
    }

    /// "X wins over it", if any setting decided one of the cells.
    pub fn overriders<'c>(&self, cells: impl IntoIterator<Item = &'c Cell>) -> Option<String> {
        let causes: BTreeSet<_> = cells.into_iter().filter_map(|cell| self.causes.get(cell)).flatten().collect();
        (!causes.is_empty()).then(|| format!("{} wins over it", list(causes)))
    }
}
