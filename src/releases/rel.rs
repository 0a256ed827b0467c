//! The ways of naming a release.

use crate::facts::version;
use anyhow::{Result, bail};
use semver::Version;
use std::path::PathBuf;

const TAGS: [&str; 3] = ["latest", "stable", "next"];

#[derive(Clone, Debug, PartialEq)]
pub enum Rel {
    Version(Version),
    Tag(String),
    Current,
    Path(PathBuf),
}

impl std::str::FromStr for Rel {
    type Err = anyhow::Error;

    /// A file that is named like a version or a tag is given as `./name`.
    fn from_str(text: &str) -> Result<Self> {
        Ok(match version(text) {
            Some(version) => Self::Version(version),
            None if text == "current" => Self::Current,
            None if TAGS.contains(&text) => Self::Tag(text.into()),
            None if std::fs::symlink_metadata(text).is_ok() => Self::Path(text.into()),
            None => bail!("it is not a version (2.1.318), a tag (latest, stable), `current` or an existing path"),
        })
    }
}
