//! Finds published releases and downloads them: from an npm registry, or from Anthropic's channel.

mod access;
mod channel;
mod http;
pub mod integrity;
mod npm;
mod npmrc;

pub use access::{Access, Source};
pub use npmrc::Npmrc;

use crate::facts::Package;
use crate::progress::Progress;
use anyhow::{Context, Result, anyhow};
use http::Http;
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

enum Server {
    Npm(npm::Npm),
    Channel(channel::Channel),
}

pub struct Registry {
    http: Http,
    server: Server,
}

impl Registry {
    /// Nothing is fetched yet.
    pub fn configure(access: Access, stall: Duration) -> Result<Self> {
        let server = match access.registry()? {
            Some(address) => Server::Npm(npm::Npm::new(folder_url(&address, "the registry")?)),
            None => {
                let address = access.host().variable("AGENTDIFF_DOWNLOADS").unwrap_or(channel::ADDRESS);
                Server::Channel(channel::Channel(folder_url(address, "AGENTDIFF_DOWNLOADS")?))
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
