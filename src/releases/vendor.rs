//! What must be known about a vendor's tool to turn the name of a release into its snapshot.

use crate::bundle::Bundle;
use crate::facts::{Account, Product, Snapshot, Testimony, Witness};
use crate::installs::Packaging;
use crate::lab::Lab;
use crate::registry::Distribution;
use crate::store::{History, Rates, Shipped};
use anyhow::{Result, bail};

pub trait Vendor: Sync {
    fn product(&self) -> &'static Product;
    /// The history that is built in.
    fn shipped(&self, account: &'static Account) -> &'static Shipped;
    fn distribution(&self) -> &'static Distribution;

    fn packaging(&self) -> &'static Packaging;
    /// Whether this is its id or its npm package.
    fn is_called(&self, name: &str) -> bool {
        self.product().id.eq_ignore_ascii_case(name) || self.packaging().names.package == name
    }
    /// The name of the build that runs here.
    fn platform(&self) -> String {
        crate::host::platform()
    }

    /// Raised whenever the witness gives other facts for the same release, so that snapshots are redone.
    /// Nothing for a witness that this product does without.
    fn revision(&self, witness: Witness) -> Option<u32>;
    /// Hears the witnesses that run nothing. `history` tells them what earlier releases had.
    fn inspect(&self, bundle: &Bundle, history: &History, wants_notes: bool) -> Result<Inspection>;
    fn observer<'l>(&self, lab: Lab<'l>) -> Result<Box<dyn Observer + 'l>>;
}

/// The observed witness of one release.
pub trait Observer: Send + Sync {
    /// Why the release cannot be run with this account, if it cannot.
    fn obstacle(&self, account: &Account) -> Option<&'static str>;
    fn observe(&self, account: &'static Account, thoroughness: Thoroughness) -> Testimony;
    /// What its own cost code charges for these models.
    fn rates(&self, _models: &[String]) -> Result<Vec<Rates>> {
        bail!("its releases do not work out costs")
    }
}

#[derive(Clone, Copy)]
pub enum Thoroughness<'t> {
    /// Every experiment.
    Full,
    /// Only what can differ from the first account, whose testimony this is.
    Beside(&'t Awaited<'t>),
    /// Only what is asked for with nothing configured.
    Requests,
}

/// A testimony that may still be in the making. Its first use waits for it.
pub type Awaited<'t> = dyn std::ops::Deref<Target = Testimony> + Sync + 't;

/// What a release shows without being run.
pub struct Inspection {
    /// The release notes that it embeds.
    pub notes: Option<String>,
    pub snapshot_with: Box<Joining>,
}

/// Joins an inspection with what was observed for an account.
type Joining = dyn Fn(&Account, Testimony) -> Snapshot;
