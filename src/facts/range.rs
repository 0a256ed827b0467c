//! A range of releases, as commands and waivers write it.

use anyhow::{Result, bail, ensure};
use semver::Version;
use std::ops::{Bound, RangeBounds};

/// A version, with or without a `v` before it.
pub fn version(text: &str) -> Option<Version> {
    text.strip_prefix(['v', 'V']).unwrap_or(text).parse().ok()
}

/// `A..B`, inclusive; either end may be left off.
#[derive(Clone, Debug, Default)]
pub struct Range {
    pub first: Option<Version>,
    pub last: Option<Version>,
}

impl std::str::FromStr for Range {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let end = |end: &str| match version(end) {
            None if !end.is_empty() => {
                bail!("`{end}` is not a version; a range looks like 2.1.266..2.1.318, and either end may be left off")
            }
            version => Ok(version),
        };
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let range = Self { first: end(first)?, last: end(if last == "latest" { "" } else { last })? };
        ensure!(
            range.first.iter().zip(&range.last).all(|(first, last)| first <= last),
            "the older release comes first"
        );
        Ok(range)
    }
}

impl RangeBounds<Version> for Range {
    fn start_bound(&self) -> Bound<&Version> {
        self.first.as_ref().map_or(Bound::Unbounded, Bound::Included)
    }

    fn end_bound(&self) -> Bound<&Version> {
        self.last.as_ref().map_or(Bound::Unbounded, Bound::Included)
    }
}
