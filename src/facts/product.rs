//! The vocabulary of one vendor's tool, as far as reports and claims need it, and what a history is of.

use super::Snapshot;
use std::path::{Path, PathBuf};

pub struct Product {
    /// As snapshots spell it.
    pub id: &'static str,
    pub name: &'static str,
    pub vendor: &'static str,
    /// What the user types to start it.
    pub command: &'static str,
    /// Feed readers know entries by this, so it must never change.
    pub feed_id: &'static str,
    /// Model families, cheapest first. Each is also an alias.
    pub families: &'static [&'static str],
    /// Effort levels, lowest first.
    pub efforts: &'static [&'static str],
    /// What every model id begins with, which tables and release notes leave out.
    pub model_prefix: &'static str,
    /// A model's id, for the examples in a message or a legend.
    pub example_model: &'static str,
    pub notes_address: &'static str,
    /// In lower case, how its notes speak of providers in general, and what its subagents' variables begin with.
    pub provider_terms: &'static [&'static str],
    pub subagent_variable: &'static str,
}

impl Product {
    /// The position among the families of an alias or a model id.
    pub fn family_rank(&self, model: &str) -> Option<usize> {
        let mut words = model.split(|c: char| !c.is_ascii_alphabetic());
        words.find_map(|word| self.families.iter().position(|family| *family == word))
    }

    pub fn family(&self, model: &str) -> Option<&'static str> {
        self.family_rank(model).map(|rank| self.families[rank])
    }

    pub fn effort_rank(&self, effort: &str) -> Option<usize> {
        self.efforts.iter().position(|level| *level == effort)
    }
}

/// What a history is of: one product and one account. Only snapshots of one track are ever compared.
#[derive(Clone, Copy)]
pub struct Track {
    pub product: &'static Product,
    pub account: &'static str,
    /// Whether this is the track of files that name none, as all did while there was only one.
    pub is_implied: bool,
}

impl Track {
    /// The part of the cache or of the state that is this track's.
    pub fn folder_in(&self, folder: &Path) -> PathBuf {
        if self.is_implied { folder.to_owned() } else { folder.join("tracks").join(self.product.id).join(self.account) }
    }

    /// The product's or the account's name as a snapshot of this track holds it.
    pub fn stated(&self, name: &str) -> Option<String> {
        (!self.is_implied).then(|| name.to_owned())
    }

    pub fn holds(&self, snapshot: &Snapshot) -> bool {
        let fits = |stated: &Option<String>, own| stated.as_deref().map_or(self.is_implied, |stated| stated == own);
        fits(&snapshot.product, self.product.id) && fits(&snapshot.account, self.account)
    }
}
