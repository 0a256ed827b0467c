//! The kinds of file that can pin a release, and how each is told and read.

use super::{Names, Pin, commands, lockfiles, manifest, tools};
use anyhow::{Context, Result, bail};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Manifest,
    /// The versions that a workspace of pnpm or Yarn gives its packages.
    Catalogs,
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
            "pnpm-workspace.yaml" | ".yarnrc.yml" => Self::Catalogs,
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
    pub(super) fn by_content(head: &str) -> Option<Self> {
        let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '-']));
        let (first, has) = (lines.next()?, |text: &str| head.contains(text));
        let is_json = first.starts_with('{') && !has("\"facts\"");
        Some(match first {
            _ if is_json && has("\"lockfileVersion\"") && has("\"workspaces\": {") => Self::BunLock,
            _ if is_json && has("\"lockfileVersion\"") => Self::NpmLock,
            _ if is_json && has("ependencies\"") => Self::Manifest,
            _ if first.starts_with("lockfileVersion:") => Self::PnpmLock,
            _ if ["packages:", "catalog:", "catalogs:"].contains(&first) => Self::Catalogs,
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
            Self::Catalogs => &["pnpm-lock.yaml", "yarn.lock"],
            Self::Mise => &["mise.lock"],
            _ => &[],
        }
    }

    pub fn pins(self, text: &str, names: &Names) -> Result<BTreeSet<Pin>> {
        let text = &text.replace("\r\n", "\n").replace('\r', "\n");
        let pins = match self {
            Self::BuildArguments => commands::in_build_arguments(text, names),
            // A fault in a file that has nothing to do with the product is none of our business.
            _ if !self.may_name(text, names) => Vec::new(),
            Self::BinaryBunLock => bail!("it is binary; `bun install --save-text-lockfile` writes bun.lock"),
            _ if text.lines().any(|line| line.starts_with("<<<<<<< ")) => {
                bail!("it has a merge conflict; resolve that")
            }
            Self::Manifest => manifest::pins(&json(text)?, names),
            Self::Catalogs => manifest::pins(&serde_saphyr::from_str(text).context("it is not valid YAML")?, names),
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
