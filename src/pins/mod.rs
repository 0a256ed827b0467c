//! Which release a project's files pin: manifests, lockfiles, Dockerfiles and version managers' files.

mod commands;
mod lockfiles;
mod manifest;
mod tools;

pub use tools::tool_versions;

use crate::files;
use crate::host::PLATFORMS;
use anyhow::{Context, Result, bail};
use semver::Version;
use serde_json::Value;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How much of a file with an unusual name is looked at to tell its format.
const HEAD_BYTES: u64 = 64 << 10;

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Manifest,
    NpmLock,
    PnpmLock,
    YarnLock,
    BunLock,
    BinaryBunLock,
    Dockerfile,
    /// Of a dev container, or of Compose.
    BuildArguments,
    ToolVersions,
    Mise,
}

impl Format {
    pub fn by_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_lowercase();
        let words: Vec<_> = name.split(['.', '-', '_']).collect();
        let is_named = |word: &str| words[0] == word || name.ends_with(word);
        let is_in_mise = || path.iter().rev().skip(1).take(2).any(|folder| folder == "mise" || folder == ".mise");
        Some(match name.as_str() {
            "package.json" => Self::Manifest,
            "package-lock.json" | "npm-shrinkwrap.json" => Self::NpmLock,
            "pnpm-lock.yaml" => Self::PnpmLock,
            "yarn.lock" => Self::YarnLock,
            "bun.lock" => Self::BunLock,
            "bun.lockb" => Self::BinaryBunLock,
            ".tool-versions" => Self::ToolVersions,
            "mise.lock" => Self::Mise,
            _ if name.ends_with(".toml") => (words.contains(&"mise") || is_in_mise()).then_some(Self::Mise)?,
            _ if name.ends_with(".md") || name.ends_with(".dockerignore") => return None,
            _ if is_named("dockerfile") || is_named("containerfile") => Self::Dockerfile,
            "devcontainer.json" | ".devcontainer.json" => Self::BuildArguments,
            _ if words.contains(&"compose") && (name.ends_with(".yaml") || name.ends_with(".yml")) => {
                Self::BuildArguments
            }
            _ => return None,
        })
    }

    /// For a copy that was saved under another name.
    fn by_content(head: &str) -> Option<Self> {
        let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '-']));
        let (first, has) = (lines.next()?, |text: &str| head.contains(text));
        let is_json = first.starts_with('{') && !has("\"facts\"");
        Some(match first {
            _ if is_json && has("\"lockfileVersion\"") && has("\"workspaces\": {") => Self::BunLock,
            _ if is_json && has("\"lockfileVersion\"") => Self::NpmLock,
            _ if is_json && has("ependencies\"") => Self::Manifest,
            _ if first.starts_with("lockfileVersion:") => Self::PnpmLock,
            _ if first == "__metadata:" || head.starts_with('#') && has("# yarn lockfile v1") => Self::YarnLock,
            _ if first.starts_with("FROM ") || first.starts_with("ARG ") => Self::Dockerfile,
            _ if first.starts_with('[') && has("[tools]") => Self::Mise,
            _ => return None,
        })
    }

    /// The names of the files that record what this one's ranges came to.
    pub fn lockfiles(self) -> &'static [&'static str] {
        match self {
            Self::Manifest => &["npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"],
            Self::Mise => &["mise.lock"],
            _ => &[],
        }
    }

    pub fn pins(self, text: &str, names: &Names) -> Result<BTreeSet<Pin>> {
        let pins = match self {
            Self::BuildArguments => commands::in_build_arguments(text, names),
            // A fault in a file that has nothing to do with the product is none of our business.
            _ if !self.may_name(text, names) => Vec::new(),
            Self::BinaryBunLock => bail!("it is binary; `bun install --save-text-lockfile` writes bun.lock"),
            _ if text.lines().any(|line| line.starts_with("<<<<<<< ")) => {
                bail!("it has a merge conflict; resolve that")
            }
            Self::Manifest => manifest::pins(&json(text)?, names),
            Self::NpmLock => lockfiles::of_npm(&json(text)?, names.package),
            Self::BunLock => lockfiles::of_bun(&json(text)?, names.package),
            Self::PnpmLock => lockfiles::of_pnpm(text, names.package),
            Self::YarnLock => lockfiles::of_yarn(text, names.package),
            Self::Dockerfile => commands::in_dockerfile(text, names),
            Self::ToolVersions | Self::Mise => tools::pins(self, text, names)?,
        };
        Ok(pins.into_iter().collect())
    }

    fn may_name(self, text: &str, names: &Names) -> bool {
        let takes_commands = matches!(self, Self::Manifest | Self::Dockerfile | Self::ToolVersions | Self::Mise);
        text.contains(names.package)
            || takes_commands && names.tools.iter().chain(names.installers).any(|name| text.contains(name))
    }
}

/// Bun allows trailing commas.
fn json(text: &str) -> Result<Value> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    Ok(parsed.context("it is not valid JSON")?.value.map(Value::from).unwrap_or_default())
}

pub struct PinFile {
    path: PathBuf,
    format: Format,
    text: String,
}

impl PinFile {
    /// Nothing if it is a folder or another kind of file.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        if !path.is_file() {
            return Ok(None);
        }
        let mut head = Vec::new();
        files::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let format = Format::by_name(path).or_else(|| Format::by_content(&encoding_rs::UTF_8.decode(&head).0));
        format.map(|format| Ok(Self { path: path.to_owned(), format, text: files::read_text(path)? })).transpose()
    }

    /// Also if it is too damaged to tell how.
    pub fn names(&self, names: &Names) -> bool {
        !self.format.pins(&self.text, names).is_ok_and(|pins| pins.is_empty())
    }

    /// The one release that it pins.
    pub fn release(&self, names: &Names) -> Result<Version> {
        let only = || {
            let pins = self.format.pins(&self.text, names)?;
            match pins.iter().map(Pin::version).collect::<Result<Vec<_>>>()?[..] {
                [] => bail!("it does not name that package"),
                [only] => Ok(only.clone()),
                [first, second, ..] => bail!("it pins both {first} and {second}; give the version that you mean"),
            }
        };
        only().with_context(|| format!("cannot tell which {} {} pins", names.package, self.path.display()))
    }
}
