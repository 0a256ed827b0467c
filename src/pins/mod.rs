//! Which release a project's files pin: manifests, lockfiles, Dockerfiles and version managers' files.

mod commands;
mod file;
mod format;
mod lockfiles;
mod manifest;
mod tools;

pub use file::PinFile;
pub use format::Format;
pub use tools::tool_versions;

use crate::host::PLATFORMS;
use anyhow::{Result, bail};
use semver::Version;

/// What such files call a product.
pub struct Names {
    /// On npm.
    pub package: &'static str,
    /// In version managers.
    pub tools: &'static [&'static str],
    /// The end of the address of each install script that takes a version.
    pub installers: &'static [&'static str],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pin {
    Exact(Version),
    /// A range, a tag or a reference, as it is written.
    Loose(String),
}

impl Pin {
    pub fn parse(text: &str) -> Self {
        let bare = text.trim().trim_start_matches('=').trim_start();
        // A product may publish each platform's build as a version of its own.
        let of_build = PLATFORMS.iter().find_map(|platform| bare.strip_suffix(platform)?.strip_suffix('-'));
        crate::facts::version(of_build.unwrap_or(bare)).map_or_else(|| Self::Loose(text.trim().into()), Self::Exact)
    }

    /// Of `package@version`, with or without `npm:` before either. A bare name follows `latest`.
    fn of_spec(spec: &str, package: &str) -> Option<Self> {
        match spec.strip_prefix("npm:").unwrap_or(spec).strip_prefix(package)? {
            "" => Some(Self::Loose("latest".into())),
            rest => rest.strip_prefix('@').map(|wanted| Self::parse(wanted.strip_prefix("npm:").unwrap_or(wanted))),
        }
    }

    pub fn version(&self) -> Result<&Version> {
        let (what, advice) = match self {
            Self::Exact(version) => return Ok(version),
            Self::Loose(text) if text.contains(['$', '{']) => ("a variable with no value in the file", "give it one"),
            Self::Loose(text) if text.contains([':', '/']) => ("a reference to another place", "give the lockfile"),
            Self::Loose(text) if text.starts_with(char::is_alphabetic) && text != "x" => {
                ("a tag that moves", "pin one version")
            }
            Self::Loose(_) => ("a range", "give the lockfile, or pin one version"),
        };
        bail!("`{self}` is {what}, and no single release; {advice}")
    }
}

impl std::fmt::Display for Pin {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exact(version) => version.fmt(out),
            // An address may hold a password.
            Self::Loose(text) if let Some((scheme, _)) = text.split_once("://") => write!(out, "{scheme}://…"),
            Self::Loose(text) => text.fmt(out),
        }
    }
}
