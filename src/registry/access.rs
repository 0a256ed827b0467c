//! Where downloads come from, and which secrets may go there.
//!
//! Anyone can write a project's `.npmrc`. It may choose a registry, but a variable, a token or a
//! certificate of the user's goes only to a host that the user names, and only by the user's route.

use super::npmrc::{Credentials, Layers, Npmrc, Setting};
use crate::files;
use crate::host::Host;
use anyhow::{Context, Result, bail};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// Who chose the registry. It is known without asking npm, so that a cached answer stays quick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Supplier {
    /// The user's own configuration.
    Own,
    /// `--registry`, by a fingerprint of its address.
    Given(String),
    /// The project's `.npmrc`, by a fingerprint of the registry's address.
    Project(String),
}

impl Supplier {
    /// Whether what came from `other` may answer for this supplier.
    pub fn accepts(&self, other: &Self) -> bool {
        self == other || *self == Self::Own && matches!(other, Self::Given(_))
    }
}

pub struct Access {
    host: Host,
    package: &'static str,
    layers: Layers,
    given: Option<String>,
    pub npmrc: Npmrc,
    /// Nothing if npm is not installed.
    npms_default: OnceLock<Option<Result<String, String>>>,
}

impl Access {
    /// `given` overrides npm's configuration.
    pub fn load(host: &Host, package: &'static str, given: Option<&str>) -> Result<Self> {
        Ok(Self::new(host, package, given.map(str::to_owned), Layers::load(host)?))
    }

    fn new(host: &Host, package: &'static str, given: Option<String>, layers: Layers) -> Self {
        Self { host: host.clone(), package, npmrc: layers.all(), layers, given, npms_default: OnceLock::new() }
    }

    /// For what is kept for every project.
    pub fn without_project(self) -> Self {
        Self::new(
            &self.host,
            self.package,
            self.given,
            Layers { project: Npmrc::default(), ignored: Vec::new(), ..self.layers },
        )
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The registry's setting, if it is in force only because of the project.
    fn projects_registry(&self) -> Option<&Setting> {
        let address = |setting: &Setting| setting.value.trim_end_matches('/').to_owned();
        let own = self.layers.own().registry(self.package).map(address);
        self.npmrc.registry(self.package).filter(|setting| self.given.is_none() && Some(address(setting)) != own)
    }

    pub fn supplier(&self) -> Supplier {
        match (self.projects_registry(), &self.given) {
            (Some(registry), _) => Supplier::Project(files::fingerprint(&registry.value)),
            (None, Some(address)) => Supplier::Given(files::fingerprint(address.trim_end_matches('/'))),
            (None, None) => Supplier::Own,
        }
    }

    /// What to add to a failure that the project's ignored settings might have prevented.
    pub fn ignored_route(&self) -> Option<String> {
        let (key, file) = (self.layers.ignored.first()?, self.layers.project_file.display());
        Some(format!("`{key}` in {file} is not used. If you trust it, copy that line to ~/.npmrc"))
    }

    /// The registry's address; nothing on a machine that has no npm.
    pub fn registry(&self) -> Result<Option<String>> {
        // An address shows in a server's log and in error messages, whoever's the host is.
        if let Some(Setting { key, variable: Some(variable), .. }) = self.projects_registry() {
            bail!(
                "{} puts your variable {variable} into its `{key}`, so nothing was sent. If you trust it, copy that line to ~/.npmrc",
                self.layers.project_file.display()
            );
        }
        match self.given.as_ref().or(self.npmrc.registry(self.package).map(|setting| &setting.value)) {
            Some(address) => Ok(Some(address.clone())),
            None => self.npms_default().clone().transpose().map_err(anyhow::Error::msg),
        }
    }

    fn npms_default(&self) -> &Option<Result<String, String>> {
        self.npms_default.get_or_init(|| {
            let mut npm = std::process::Command::new(self.host.programs("npm").first()?);
            // With --global, and out of its folder, npm does not read the project's file.
            npm.args(["config", "get", "registry", "--global"]).stdin(std::process::Stdio::null());
            for (name, _) in self.host.variables.iter().filter(|(name, _)| name.to_lowercase().ends_with("registry")) {
                npm.env_remove(name);
            }
            let answer = npm.current_dir(std::env::temp_dir()).output().ok().filter(|answer| answer.status.success());
            let address = answer.map(|answer| String::from_utf8_lossy(&answer.stdout).trim().to_owned());
            Some(address.context("`npm config get registry` failed; give --registry").map_err(|why| why.to_string()))
        })
    }

    fn user_names(&self, url: &Url) -> bool {
        let own = self.layers.own();
        let is_there = |address: &str| Url::parse(address).is_ok_and(|named| named.origin() == url.origin());
        let is_default = || matches!(self.npms_default(), Some(Ok(address)) if is_there(address));
        self.given.as_deref().is_some_and(is_there)
            || own.names_host(url)
            || own.registry(self.package).is_none() && is_default()
    }

    /// The credentials to send to `url`, and why any were held back.
    pub fn credentials(&self, url: &Url) -> (Credentials, Option<String>) {
        let wanted = self.npmrc.credentials(url);
        let is_public = |setting: &&Setting| setting.variable.is_none() && !setting.key.ends_with("file");
        let public = Npmrc(self.layers.project.0.iter().filter(is_public).cloned().collect()).credentials(url);
        if wanted == public || self.is_users_own(url, &wanted) || self.user_names(url) {
            return (wanted, None);
        }
        let why = format!(
            "your credentials were not sent, because only {} names {}. If you trust it, copy the lines that name it to ~/.npmrc",
            self.layers.project_file.display(),
            url.origin().ascii_serialization()
        );
        (public, Some(why))
    }

    /// Whether the project had no hand in the address or in the credentials.
    fn is_users_own(&self, url: &Url, credentials: &Credentials) -> bool {
        self.projects_registry().is_none() && self.layers.own().credentials(url) == *credentials
    }
}
