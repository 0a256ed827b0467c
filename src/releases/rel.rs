//! The ways of naming a release.

use crate::facts::version;
use crate::pins::Pin;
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
    /// A product's id or its npm package, an `@`, and one of the others.
    Of(String, Box<Rel>),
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
            None if let Some((product, rel)) = of_product(text) => Self::Of(product, rel.parse::<Self>()?.into()),
            None if let Some((package, wanted)) = of_package(text) => {
                Self::Of(package.into(), published(wanted)?.into())
            }
            None => bail!("it is not a version (2.1.318), a tag (latest, stable), `current` or an existing path"),
        })
    }
}

fn of_product(text: &str) -> Option<(String, &str)> {
    let (product, rel) = text.split_once('@')?;
    let is_id = !product.is_empty() && product.bytes().all(|byte| byte.is_ascii_alphabetic());
    (is_id && !rel.contains('@')).then(|| (product.to_lowercase(), rel))
}

/// An npm spec, such as `@scope/name@1.2.3`.
fn of_package(text: &str) -> Option<(&str, &str)> {
    let spec = Some(text.strip_prefix("npm:").unwrap_or(text)).filter(|spec| spec.starts_with('@'))?;
    Some(spec.rsplit_once('@').filter(|(package, _)| !package.is_empty()).unwrap_or((spec, TAGS[0])))
}

fn published(wanted: &str) -> Result<Rel> {
    Ok(if TAGS.contains(&wanted) {
        Rel::Tag(wanted.into())
    } else {
        Rel::Version(Pin::parse(wanted).version()?.clone())
    })
}
