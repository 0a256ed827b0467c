//! Finds published releases and downloads them: from an npm registry, or from Anthropic's channel.

mod channel;
mod http;
pub mod integrity;
mod npm;
mod npmrc;

pub use npmrc::Npmrc;

use crate::facts::Package;
use crate::host::Host;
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

enum Source {
    Npm(npm::Npm),
    Channel(channel::Channel),
}

pub struct Registry {
    http: Http,
    source: Source,
}

impl Registry {
    /// `address` overrides npm's configuration. Nothing is fetched yet.
    pub fn configure(host: &Host, address: Option<&str>, stall: Duration) -> Result<Self> {
        let npmrc = Npmrc::load(host)?;
        let configured = address.or(npmrc.get("@anthropic-ai:registry")).or(npmrc.get("registry")).map(str::to_owned);
        let source = match configured.map(Ok).or_else(|| ask_npm(host)).transpose()? {
            Some(address) => Source::Npm(npm::Npm::new(folder_url(&address, "the registry")?)),
            None => Source::Channel(channel::Channel(folder_url(
                host.variable("AGENTDIFF_DOWNLOADS").unwrap_or(channel::ADDRESS),
                "AGENTDIFF_DOWNLOADS",
            )?)),
        };
        Ok(Self { http: Http::new(host, npmrc, stall)?, source })
    }

    /// Every published version, oldest first.
    pub fn versions(&self) -> Result<Vec<Version>> {
        match &self.source {
            Source::Npm(npm) => npm.versions(&self.http),
            Source::Channel(_) => Err(anyhow!("only an npm registry lists releases; install npm, or give --registry")),
        }
    }

    pub fn resolve(&self, tag: &str) -> Result<Version> {
        match &self.source {
            Source::Npm(npm) => npm.resolve(&self.http, tag),
            Source::Channel(channel) => channel.resolve(&self.http, tag),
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
        match &self.source {
            Source::Npm(npm) => npm.fetch(&self.http, version, platform, folder, progress),
            Source::Channel(channel) => channel.fetch(&self.http, version, platform, folder, known, progress),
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

/// Nothing if npm is not installed.
fn ask_npm(host: &Host) -> Option<Result<String>> {
    let mut npm = std::process::Command::new(host.programs("npm").first()?);
    let answer = npm.args(["config", "get", "registry"]).stdin(std::process::Stdio::null()).output().ok();
    let address = answer
        .filter(|answer| answer.status.success())
        .map(|answer| String::from_utf8_lossy(&answer.stdout).trim().to_owned());
    Some(address.context("`npm config get registry` failed; give --registry"))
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
