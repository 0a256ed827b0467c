//! All that is known about Codex. The rest of agentdiff reaches it through the traits of [`Codex`].

mod catalog;
mod configuration;
mod observed;
mod package;
mod rollouts;
mod version;
mod vocabulary;

pub use vocabulary::PRODUCT;

use crate::bundle::Bundle;
use crate::facts::{Account, Product, Snapshot, Track, Witness};
use crate::host::Host;
use crate::installs::Packaging;
use crate::lab::Lab;
use crate::registry::Distribution;
use crate::releases::{Inspection, Observer, Vendor};
use crate::store::{History, Packed, Shipped, packed};
use anyhow::Result;
use catalog::Catalog;
use std::path::PathBuf;
use std::sync::OnceLock;

static PACKED: Packed = packed!("codex");
static SHIPPED: OnceLock<Shipped> = OnceLock::new();
static DISTRIBUTION: Distribution = Distribution { package: vocabulary::PACKAGE, channel: None };

#[derive(Default)]
pub struct Codex {
    /// The one that the user starts it with.
    pub profile: Option<String>,
}

/// The folder of the user's settings, roles and rollouts.
fn user_folder(host: &Host) -> PathBuf {
    host.folder_from("CODEX_HOME", ".codex")
}

impl Vendor for Codex {
    fn product(&self) -> &'static Product {
        &PRODUCT
    }

    fn shipped(&self, account: &'static Account) -> &'static Shipped {
        SHIPPED.get_or_init(|| Shipped::unpack(Track { product: &PRODUCT, account }, &PACKED))
    }

    fn distribution(&self) -> &'static Distribution {
        &DISTRIBUTION
    }

    fn packaging(&self) -> &'static Packaging {
        &package::PACKAGING
    }

    fn platform(&self) -> String {
        package::platform()
    }

    fn revision(&self, witness: Witness) -> Option<u32> {
        match witness {
            Witness::Named => None,
            Witness::Declared => Some(catalog::REVISION),
            Witness::Observed => Some(observed::REVISION),
        }
    }

    fn inspect(&self, bundle: &Bundle, _: &History, _: bool) -> Result<Inspection> {
        let (declared, version) = (catalog::testify(Catalog::read(bundle)?.as_ref()), bundle.version.clone());
        let snapshot_with = move |_: &Account, seen| Snapshot::merge(version.clone(), declared.clone(), seen);
        Ok(Inspection { notes: None, snapshot_with: Box::new(snapshot_with) })
    }

    fn observer<'l>(&self, lab: Lab<'l>) -> Result<Box<dyn Observer + 'l>> {
        Ok(Box::new(observed::Rig::new(lab)?))
    }
}
