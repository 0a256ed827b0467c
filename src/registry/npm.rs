//! The npm registry's protocol.

use super::http::{Http, NotFound, shown};
use super::{Origin, no_such_release};
use crate::facts::Package;
use crate::progress::Progress;
use anyhow::{Context, Result, bail};
use reqwest::Url;
use semver::Version;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Deserialize)]
struct Listing {
    #[serde(default, rename = "dist-tags")]
    tags: BTreeMap<String, String>,
    versions: BTreeMap<String, Manifest>,
    #[serde(default)]
    time: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default, rename = "optionalDependencies")]
    optional: BTreeMap<String, String>,
    #[serde(default)]
    dist: Dist,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dist {
    tarball: String,
    integrity: String,
}

pub struct Npm {
    package: &'static str,
    address: Url,
    listings: Mutex<BTreeMap<String, Arc<Listing>>>,
}

impl Npm {
    pub fn new(package: &'static str, address: Url) -> Self {
        Self { package, address, listings: Mutex::default() }
    }

    fn listing(&self, http: &Http, package: &str) -> Result<Arc<Listing>> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if !listings.contains_key(package) {
            let url = self.address.join(&package.replace('/', "%2f"))?;
            let listing = serde_json::from_str(&http.text(&url, Some(&self.address))?);
            listings.insert(
                package.into(),
                listing.with_context(|| {
                    format!("{} is not an npm package listing; check the registry's address", shown(&url))
                })?,
            );
        }
        Ok(Arc::clone(&listings[package]))
    }

    pub fn versions(&self, http: &Http) -> Result<Vec<Version>> {
        let mut versions: Vec<_> =
            self.listing(http, self.package)?.versions.keys().filter_map(|version| version.parse().ok()).collect();
        // The others are previews, and the builds of a product that publishes those as versions.
        versions.retain(|version: &Version| version.pre.is_empty());
        versions.sort();
        Ok(versions)
    }

    pub fn resolve(&self, http: &Http, tag: &str) -> Result<Version> {
        let tags = &self.listing(http, self.package)?.tags;
        let names = || tags.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Ok(tags.get(tag).with_context(|| format!("this registry has no tag `{tag}`; it has: {}", names()))?.parse()?)
    }

    pub fn platforms(&self, http: &Http, version: &Version) -> Result<Vec<String>> {
        let (listing, versions) = (self.listing(http, self.package)?, self.versions(http)?);
        let wrapper = listing.versions.get(&version.to_string()).ok_or_else(|| no_such_release(version, &versions))?;
        // A package that depends on platform packages is only their installer.
        let builds = wrapper.optional.keys().filter_map(|name| name.strip_prefix(self.package)?.strip_prefix('-'));
        Ok(builds.map(str::to_owned).collect())
    }

    pub fn fetch(
        &self,
        http: &Http,
        version: &Version,
        platform: &str,
        folder: &Path,
        progress: &dyn Progress,
    ) -> Result<Origin> {
        let (listing, versions, number) =
            (self.listing(http, self.package)?, self.versions(http)?, version.to_string());
        let builds = self.platforms(http, version)?;
        let wrapper = &listing.versions[&number];
        let (name, wanted) = match wrapper.optional.get_key_value(&format!("{}-{platform}", self.package)) {
            Some((name, wanted)) => aliased(wanted).unwrap_or((name, wanted)),
            None if builds.is_empty() => (self.package, number.as_str()),
            None => bail!("{version} has no {platform} build; give --platform with one of: {}", builds.join(", ")),
        };
        let own = self.listing(http, name)?;
        let dist = &own
            .versions
            .get(wanted)
            .with_context(|| format!("the registry lists {version}, but not its package {name}@{wanted}"))?
            .dist;
        let listed: Url = dist.tarball.parse().context("the registry gives no valid address for the package")?;
        let mut tarball = tempfile::tempfile_in(folder)?;
        let mut download = |url: &Url| {
            http.download(
                url,
                Some(&self.address),
                &dist.integrity,
                &mut tarball,
                &format!("Downloading {version}"),
                progress,
            )
        };
        // A mirror often lists the addresses of the registry that it mirrors.
        let mirrored = listed.path().find(&format!("{name}/-/")).filter(|_| listed.origin() != self.address.origin());
        match mirrored.map(|at| download(&self.address.join(&listed.path()[at..])?)) {
            Some(Err(error)) if !error.is::<NotFound>() => return Err(error),
            Some(Ok(())) => {}
            _ => download(&listed)?,
        }
        crate::bundle::unpack(&tarball, tarball.metadata()?.len(), folder)
            .with_context(|| format!("cannot unpack {version}"))?;
        let published =
            listing.time.get(&number).and_then(|time| chrono::DateTime::parse_from_rfc3339(time.as_str()?).ok());
        Ok(Origin {
            package: Package { name: name.into(), integrity: dist.integrity.clone() },
            published: published.map(|time| time.to_utc().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)),
            previous: versions.into_iter().rfind(|other| other < version),
        })
    }
}

/// The package and the version that a dependency of the form `npm:NAME@VERSION` stands for.
fn aliased(wanted: &str) -> Option<(&str, &str)> {
    wanted.strip_prefix("npm:")?.rsplit_once('@')
}
