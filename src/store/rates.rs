//! What a release's own cost code charges besides the list price, as measured by running it.
//!
//! `rates.jsonl` lies beside snapshots, with a line for each model of each release that was measured.

use crate::files;
use anyhow::{Context, Result};
use semver::Version;
use serde::{Deserialize, Serialize};
use std::path::Path;

const FILE: &str = "rates.jsonl";

/// For the tokens of the prompt, cached or not, and for those of the output.
pub type Pair = [f64; 2];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub model: String,
    /// Dollars a million tokens. The factors hold only if this is the list price, and not the release's estimate.
    pub price: Pair,
    /// A prompt of more than so many tokens costs so many times as much.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long: Option<(u32, Pair)>,
    /// The factors of fast mode, for a short prompt and for a long one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fast: Option<[Pair; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regional: Option<f64>,
    /// Dollars a web search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Measured {
    pub release: Version,
    #[serde(flatten)]
    pub rates: Rates,
}

impl Measured {
    pub fn parse(text: &str) -> Result<Vec<Self>> {
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| Ok(serde_json::from_str(line)?)).collect()
    }

    pub fn in_folder(folder: &Path) -> Result<Vec<Self>> {
        let path = folder.join(FILE);
        let text = if files::exists(&path)? { files::read_text(&path)? } else { String::new() };
        Self::parse(&text).with_context(|| format!("cannot use {}", path.display()))
    }

    /// Adds a release to a folder's file, or replaces its lines.
    pub fn record(folder: &Path, release: &Version, rates: Vec<Rates>) -> Result<()> {
        let mut all = Self::in_folder(folder)?;
        all.retain(|own| own.release != *release);
        all.extend(rates.into_iter().map(|rates| Self { release: release.clone(), rates }));
        all.sort_by(|one, other| (&one.release, &one.rates.model).cmp(&(&other.release, &other.rates.model)));
        let lines = all.iter().map(|own| Ok(serde_json::to_string(own)? + "\n"));
        files::write_atomically(&folder.join(FILE), lines.collect::<Result<String>>()?)
    }
}
