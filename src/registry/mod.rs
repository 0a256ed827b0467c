//! Finds published releases and downloads them: from an npm registry, or from the vendor's own channel.

mod access;
mod http;
pub mod integrity;
mod npm;
mod npmrc;

pub use access::{Access, Supplier};
pub use http::{Http, NotFound, plain_client};
pub use npmrc::Npmrc;

use crate::facts::Package;
use crate::progress::Progress;
use anyhow::bail;
use anyhow::{Context, Result, anyhow};
use reqwest::Url;
use semver::Version;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;

/// Where a download came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub package: Package,
    pub published: Option<String>,
    pub previous: Option<Version>,
}

/// How a product is published.
pub struct Distribution {
    /// On npm. Each platform's build is an optional dependency of this name, a hyphen and the platform.
    pub package: &'static str,
    /// The vendor's own server, with its address.
    pub channel: Option<(&'static str, Connect)>,
}

pub type Connect = fn(Url) -> Box<dyn Channel>;

/// A vendor's own download server, for a machine that has no npm. [`Registry`] describes each method.
pub trait Channel: Send + Sync {
    fn resolve(&self, http: &Http, tag: &str) -> Result<Version>;
    fn hash(&self, http: &Http, version: &Version, platform: &str) -> Result<String>;
    fn fetch(
        &self,
        http: &Http,
        version: &Version,
        platform: &str,
        folder: &Path,
        known: &[Version],
        progress: &dyn Progress,
    ) -> Result<Origin>;
}

enum Server {
    Npm(npm::Npm),
    Channel(Box<dyn Channel>),
}

pub struct Registry {
    http: Http,
    server: Server,
}

impl Registry {
    /// Nothing is fetched yet.
    pub fn configure(distribution: &Distribution, access: Access, stall: Duration) -> Result<Self> {
        let npm = |address: &str| anyhow::Ok(npm::Npm::new(distribution.package, folder_url(address, "the registry")?));
        let server = match (access.registry()?, distribution.channel) {
            (Some(address), _) => Server::Npm(npm(&address)?),
            (None, None) => bail!("{} is published on npm only; install npm, or give --registry", distribution.package),
            (None, Some((usual, connect))) => {
                let address = access.host().variable("AGENTDIFF_DOWNLOADS").unwrap_or(usual);
                Server::Channel(connect(folder_url(address, "AGENTDIFF_DOWNLOADS")?))
            }
        };
        Ok(Self { http: Http::new(access, stall)?, server })
    }

    /// The platforms for which a release has a build; none if it is a script.
    pub fn platforms(&self, version: &Version) -> Result<Vec<String>> {
        match &self.server {
            Server::Npm(npm) => npm.platforms(&self.http, version),
            Server::Channel(_) => Err(anyhow!("only an npm registry lists builds; install npm, or give --registry")),
        }
    }

    /// The hash of a build's executable, if the server states it. A registry hashes only whole packages.
    pub fn stated_hash(&self, version: &Version, platform: &str) -> Result<Option<String>> {
        match &self.server {
            Server::Npm(_) => Ok(None),
            Server::Channel(channel) => channel.hash(&self.http, version, platform).map(Some),
        }
    }

    /// Every published version, oldest first.
    pub fn versions(&self) -> Result<Vec<Version>> {
        match &self.server {
            Server::Npm(npm) => npm.versions(&self.http),
            Server::Channel(_) => Err(anyhow!("only an npm registry lists releases; install npm, or give --registry")),
        }
    }

    pub fn resolve(&self, tag: &str) -> Result<Version> {
        match &self.server {
            Server::Npm(npm) => npm.resolve(&self.http, tag),
            Server::Channel(channel) => channel.resolve(&self.http, tag),
        }
    }

    /// Downloads a release, checks it, and only then unpacks it into `folder`. Runs nothing from it.
    /// `known` are versions to suggest if this one does not exist and the source lists none.
    pub fn fetch(
        &self,
        version: &Version,
        platform: &str,
        folder: &Path,
        known: &[Version],
        progress: &dyn Progress,
    ) -> Result<Origin> {
        match &self.server {
            Server::Npm(npm) => npm.fetch(&self.http, version, platform, folder, progress),
            Server::Channel(channel) => channel.fetch(&self.http, version, platform, folder, known, progress),
        }
    }

    pub fn text_if_quick(&self, address: &str) -> Result<String> {
        self.http.text_if_quick(address)
    }

    pub fn text(&self, address: &str) -> Result<String> {
        self.http.text(&address.parse().context("not a valid address")?, None)
    }
}

fn folder_url(address: &str, what: &str) -> Result<Url> {
    let url = Url::parse(&format!("{}/", address.trim_end_matches('/'))).ok();
    url.filter(|url| url.scheme().starts_with("http"))
        .with_context(|| format!("{what} must be an http or https address"))
}

pub fn no_such_release(version: &Version, known: &[Version]) -> anyhow::Error {
    let neighbours = [known.iter().rfind(|other| *other < version), known.iter().find(|other| *other > version)];
    let nearest = match neighbours {
        [Some(before), Some(after)] => format!("; the nearest are {before} and {after}"),
        [Some(only), None] | [None, Some(only)] => format!("; the nearest is {only}"),
        [None, None] => String::new(),
    };
    anyhow!("there is no release {version}{nearest}")
}
