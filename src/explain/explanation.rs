//! What was found out about a configuration.

use super::remedy::Remedy;
use super::{Cell, Field, FlagEffects, Goal, Item, Outcome};
use crate::facts::Product;
use crate::render::words::list;
use serde::Serialize;
use std::collections::BTreeMap;

/// A setting or a file that does not do all that it says.
#[derive(Serialize)]
pub struct Ineffective {
    pub setting: String,
    pub file: Option<String>,
    pub why: String,
    /// Confirmed by a run.
    pub remedy: Option<Remedy>,
    /// The start of `why`, which other files can share.
    #[serde(skip)]
    pub cause: String,
    /// What it was meant to bring about, where another setting may do that.
    #[serde(skip)]
    pub goal: Option<Goal>,
    /// It is about the file itself, and no one setting in it.
    #[serde(skip)]
    pub is_whole_file: bool,
}

impl Ineffective {
    pub fn setting(name: &str, file: Option<&String>, why: String) -> Self {
        let (setting, file, cause) = (name.into(), file.cloned(), why.clone());
        Self { setting, file, why, cause, remedy: None, goal: None, is_whole_file: false }
    }

    pub fn file(what: &str, file: &String, why: String) -> Self {
        Self { is_whole_file: true, ..Self::setting(what, Some(file), why) }
    }

    pub fn with_detail(self, detail: Option<String>) -> Self {
        Self { why: self.why + &detail.unwrap_or_default(), ..self }
    }
}

pub struct Explanation {
    pub outcome: Outcome,
    /// The settings and files that decided a cell. A cell with none has the release's default.
    pub causes: BTreeMap<Cell, Vec<String>>,
    pub ineffective: Vec<Ineffective>,
    /// Settings that change nothing here, but may matter for other models or requests.
    pub idle: Vec<Item>,
}

impl Explanation {
    pub fn of(outcome: Outcome) -> Self {
        Self { outcome, causes: BTreeMap::new(), ineffective: Vec::new(), idle: Vec::new() }
    }

    pub fn credit(&mut self, cell: &Cell, cause: String) {
        let causes = self.causes.entry(cell.clone()).or_default();
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }

    /// Names the remote flags behind each model and effort that no setting decides.
    pub fn credit_flags(&mut self, flags: &FlagEffects, product: &Product) {
        for cell in self.outcome.cells().into_iter().filter(|cell| cell.1 != Field::Limit) {
            let names = flags.setting(&Outcome::key(&cell));
            if !names.is_empty() {
                self.causes.entry(cell).or_insert_with(|| vec![format!("the {} {}", product.served, list(names))]);
            }
        }
    }
}
