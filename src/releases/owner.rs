//! Tells by its content which product a file is a release of.

use super::{Form, Vendor, form};
use crate::facts::Track;
use crate::host::Host;
use crate::store::{self, Cache};
use crate::{bundle, files};
use std::path::Path;

/// The position of its vendor. Nothing if none knows the file.
pub fn owner_of(path: &Path, vendors: &[&dyn Vendor], host: &Host) -> Option<usize> {
    let program = |vendor: &dyn Vendor| (vendor.packaging().program_in)(path).ok();
    let has_met = |vendor: &&dyn Vendor| {
        let cache =
            Cache::new(&host.cache, Track { product: vendor.product(), account: vendor.product().first_account() });
        let identity = program(*vendor).and_then(|program| files::identity(&program).ok());
        identity.is_some_and(|own| cache.file_entry(&own).exists() || cache.build_entry(&own).exists())
    };
    vendors.iter().position(has_met).or_else(|| match form(path) {
        Ok(Form::Snapshot) => {
            let snapshot = store::read_snapshot(path).ok()?;
            vendors.iter().position(|vendor| vendor.product().owns(&snapshot))
        }
        Ok(Form::Tarball) => bundle::find_in_tarball(files::open(path).ok()?, |name| {
            vendors.iter().position(|vendor| has_name(name, *vendor))
        }),
        _ => {
            // A damaged file goes by its name, so that the right product says what is wrong with it.
            let is_named = |vendor: &&dyn Vendor| program(*vendor).is_some_and(|own| has_name(&own, *vendor));
            let opened = vendors.iter().position(|vendor| vendor.packaging().open(path).is_ok());
            opened.or_else(|| vendors.iter().position(is_named))
        }
    })
}

fn has_name(file: &Path, vendor: &dyn Vendor) -> bool {
    file.file_stem().is_some_and(|stem| stem == vendor.product().command)
}
