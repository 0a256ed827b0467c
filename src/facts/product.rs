//! The vocabulary of one vendor's tool, as far as reports and claims need it, and what a history is of.

use super::Snapshot;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub struct Product {
    /// As snapshots spell it.
    pub id: &'static str,
    /// Files, claims and commands that name no product are about the first.
    pub is_first: bool,
    pub name: &'static str,
    pub vendor: &'static str,
    /// What the user types to start it.
    pub command: &'static str,
    /// Feed readers know entries by this, so it must never change.
    pub feed_id: &'static str,
    /// The ways of paying for it. The first is that of files that name none, and lends the others what they share.
    pub accounts: &'static [Account],
    /// It is observed in a terminal as well as headless.
    pub has_surfaces: bool,
    /// Model families, cheapest first. Each is also an alias. None if its models have no such order.
    pub families: &'static [&'static str],
    /// Effort levels, lowest first.
    pub efforts: &'static [&'static str],
    /// What every model id begins with, which tables and release notes leave out.
    pub model_prefix: &'static str,
    /// A model's id, for the examples in a message or a legend.
    pub example_model: &'static str,
    /// The official notes as text, and as a page whose anchors are versions without their dots. Empty if none.
    pub notes_address: &'static str,
    pub notes_page: &'static str,
    /// In lower case, how its notes speak of providers in general, and what its subagents' variables begin with.
    pub provider_terms: &'static [&'static str],
    pub subagent_variable: &'static str,
    /// What its vendor serves to a login, and so moves defaults with no upgrade. One of them, as a noun.
    pub served: &'static str,
}

/// A way of paying for a product: a key, a plan or a cloud provider.
#[derive(Debug, PartialEq)]
pub struct Account {
    /// As options, snapshots and claims spell it.
    pub name: &'static str,
    /// As it stands after "for" in a sentence.
    pub label: &'static str,
    pub payment: Payment,
    /// Where it is observed, if a provider's models depend on that.
    pub region: Option<&'static str>,
    /// The terms by which release notes limit an entry to it.
    pub in_notes: &'static [&'static str],
}

impl serde::Serialize for Account {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Payment {
    Key,
    Plan,
    Provider,
}

impl Product {
    /// Its id as a snapshot or a stamp holds it.
    pub fn stated(&self) -> Option<String> {
        (!self.is_first).then(|| self.id.to_owned())
    }

    /// How a command names one of its releases.
    pub fn release(&self, name: impl std::fmt::Display) -> String {
        if self.is_first { name.to_string() } else { format!("{}@{name}", self.id) }
    }

    /// The part of the cache, the state or a history that is this product's.
    pub fn folder_in(&self, folder: &Path) -> PathBuf {
        if self.is_first { folder.to_owned() } else { folder.join(self.id) }
    }

    /// Whether a snapshot is of one of its releases.
    pub fn owns(&self, snapshot: &Snapshot) -> bool {
        snapshot.product.as_ref().map_or(self.is_first, |id| id == self.id)
    }

    pub fn first_account(&self) -> &'static Account {
        &self.accounts[0]
    }

    /// In any letter case.
    pub fn account(&self, name: &str) -> Result<&'static Account> {
        self.accounts.iter().find(|account| account.name.eq_ignore_ascii_case(name)).with_context(|| {
            let names: Vec<_> = self.accounts.iter().map(|account| account.name).collect();
            format!("{} has no account `{name}`; choose from {} or all", self.name, names.join(", "))
        })
    }

    /// The accounts with these names, in the product's order. `all` stands for every one.
    pub fn accounts_named(&self, names: &[impl AsRef<str>]) -> Result<Vec<&'static Account>> {
        let names = names.iter().map(|name| name.as_ref().trim());
        let (all, names): (Vec<_>, Vec<_>) = names.partition(|name| name.eq_ignore_ascii_case("all"));
        let named = names.into_iter().map(|name| self.account(name)).collect::<Result<Vec<_>>>()?;
        Ok(self.accounts.iter().filter(|account| !all.is_empty() || named.contains(account)).collect())
    }

    /// The position among the families of an alias or a model id.
    pub fn family_rank(&self, model: &str) -> Option<usize> {
        let mut words = model.split(|c: char| !c.is_ascii_alphabetic());
        words.find_map(|word| self.families.iter().position(|family| *family == word))
    }

    pub fn family(&self, model: &str) -> Option<&'static str> {
        self.family_rank(model).map(|rank| self.families[rank])
    }

    /// Whether a word names one of its models, or a family of them.
    pub fn is_model(&self, word: &str) -> bool {
        if self.families.is_empty() { word.starts_with(self.model_prefix) } else { self.family(word).is_some() }
    }

    pub fn effort_rank(&self, effort: &str) -> Option<usize> {
        self.efforts.iter().position(|level| *level == effort)
    }
}

/// What a history is of: one product and one account. Only snapshots of one track are ever compared.
#[derive(Clone, Copy)]
pub struct Track {
    pub product: &'static Product,
    pub account: &'static Account,
}

impl Track {
    /// Whether this is the track of files that name no account.
    pub fn is_first(&self) -> bool {
        self.account == self.product.first_account()
    }

    /// The part of the cache or of the state that is this track's.
    pub fn folder_in(&self, folder: &Path) -> PathBuf {
        let folder = self.product.folder_in(folder);
        if self.is_first() { folder } else { folder.join("accounts").join(self.account.name) }
    }

    /// The account's name as a snapshot of this track holds it.
    pub fn stated(&self) -> Option<String> {
        (!self.is_first()).then(|| self.account.name.to_owned())
    }

    /// This track's part of a snapshot, if it has one.
    pub fn part_of(&self, mut snapshot: Snapshot) -> Option<Snapshot> {
        if !self.product.owns(&snapshot) {
            return None;
        }
        let mut others = std::mem::take(&mut snapshot.accounts);
        if snapshot.account.as_deref().unwrap_or(self.product.first_account().name) == self.account.name {
            return Some(snapshot);
        }
        others.remove(self.account.name)?.applied_to(snapshot, self.account.name)
    }
}
