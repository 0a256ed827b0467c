//! All that is known about Claude Code. The rest of agentdiff reaches it through the traits of [`Claude`].

mod channel;
pub mod configuration;
pub mod declared;
pub mod hooks;
mod inspection;
mod installs;
pub mod named;
pub mod observed;
mod package;
mod transcripts;
mod version;
mod vocabulary;

pub use package::program_in;
pub use vocabulary::PRODUCT;

use crate::bundle::Bundle;
use crate::facts::{Account, Product, Track, Witness};
use crate::host::Host;
use crate::lab::Lab;
use crate::registry::Distribution;
use crate::releases::{Inspection, Install, Observer, Vendor};
use crate::store::{History, Packed, Shipped};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use vocabulary::ACCOUNTS;

macro_rules! packed {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

static PACKED: Packed = Packed {
    releases: packed!("releases.tsv"),
    tracks: packed!("tracks.tsv"),
    records: packed!("records.jsonl"),
    verdicts: packed!("verdicts.tsv"),
    reviews: packed!("reviews.tsv"),
    builds: packed!("builds.tsv"),
};
static SHIPPED: [OnceLock<Shipped>; ACCOUNTS.len()] = [const { OnceLock::new() }; ACCOUNTS.len()];

pub struct Claude;

/// That of the first account.
pub fn shipped_history() -> History {
    History::shipped(Claude.shipped(PRODUCT.first_account()))
}

/// Opens an executable, a `cli.js` or a package folder.
pub fn open(path: &Path) -> Result<Bundle> {
    Bundle::open(&program_in(path)?, PRODUCT.name, version::find)
}

/// The folder of the user's settings, agents and transcripts.
fn user_folder(host: &Host) -> PathBuf {
    host.folder_from("CLAUDE_CONFIG_DIR", ".claude")
}

impl Vendor for Claude {
    fn product(&self) -> &'static Product {
        &PRODUCT
    }

    fn shipped(&self, account: &'static Account) -> &'static Shipped {
        let position = ACCOUNTS.iter().position(|own| own == account).expect("it is an account of this product");
        SHIPPED[position].get_or_init(|| Shipped::unpack(Track { product: &PRODUCT, account }, &PACKED))
    }

    fn distribution(&self) -> &'static Distribution {
        &channel::DISTRIBUTION
    }

    fn installs(&self, host: &Host) -> Result<Vec<Install>> {
        let installs = installs::installs(host);
        ensure!(!installs.is_empty(), installs::nothing_found(host));
        Ok(installs)
    }

    fn current(&self, host: &Host) -> Result<(PathBuf, Option<String>)> {
        installs::current(host)
    }

    fn program_in(&self, path: &Path) -> Result<PathBuf> {
        program_in(path)
    }

    fn open(&self, path: &Path) -> Result<Bundle> {
        open(path)
    }

    fn revision(&self, witness: Witness) -> u32 {
        match witness {
            Witness::Named => named::REVISION,
            Witness::Declared => declared::REVISION,
            Witness::Observed => observed::REVISION,
        }
    }

    fn inspect(&self, bundle: &Bundle, history: &History, wants_notes: bool) -> Result<Inspection> {
        inspection::inspect(bundle, history, wants_notes)
    }

    fn observer<'l>(&self, lab: Lab<'l>) -> Result<Box<dyn Observer + 'l>> {
        Ok(Box::new(observed::Experiments::new(observed::Rig::new(lab)?)))
    }
}
