//! All that is known about Claude Code. The rest of agentdiff reaches it through the traits of [`Claude`].

mod channel;
pub mod configuration;
pub mod declared;
pub mod hooks;
mod inspection;
mod layouts;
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
use crate::installs::Packaging;
use crate::lab::Lab;
use crate::registry::Distribution;
use crate::releases::{Inspection, Observer, Vendor};
use crate::store::{History, Packed, Shipped, packed};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use vocabulary::ACCOUNTS;

static PACKED: Packed = packed!("claude");
static SHIPPED: [OnceLock<Shipped>; ACCOUNTS.len()] = [const { OnceLock::new() }; ACCOUNTS.len()];

pub struct Claude;

/// That of the first account.
pub fn shipped_history() -> History {
    History::shipped(Claude.shipped(PRODUCT.first_account()))
}

/// Opens an executable, a `cli.js` or a package folder.
pub fn open(path: &Path) -> Result<Bundle> {
    layouts::PACKAGING.open(path)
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

    fn packaging(&self) -> &'static Packaging {
        &layouts::PACKAGING
    }

    fn revision(&self, witness: Witness) -> Option<u32> {
        Some(match witness {
            Witness::Named => named::REVISION,
            Witness::Declared => declared::REVISION,
            Witness::Observed => observed::REVISION,
        })
    }

    fn inspect(&self, bundle: &Bundle, history: &History, wants_notes: bool) -> Result<Inspection> {
        inspection::inspect(bundle, history, wants_notes)
    }

    fn observer<'l>(&self, lab: Lab<'l>) -> Result<Box<dyn Observer + 'l>> {
        Ok(Box::new(observed::Experiments::new(observed::Rig::new(lab)?)))
    }
}
