//! Recognises Codex, and its version, by content.

use crate::bundle::{Contents, Module};
use anyhow::{Context, Result, ensure};
use regex::bytes::Regex;
use semver::Version;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

/// No other program is likely to name both.
const LANDMARKS: [&str; 2] = ["CODEX_HOME", "codex_cli_rs"];

/// An executable pools its strings without separators, so a digit of the next one may follow the version, and other
/// versions follow some of these words. The commonest reading counts, and of equals the shortest.
pub fn find(contents: &Contents, _: &[Module], payload: &Range<u64>) -> Result<Version> {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        let leads = r"available!|version: |rollout items: |codex[-_a-z]{0,12}/|Daemon|codex-tui";
        Regex::new(&format!(r"(?-u)(?:{leads})(\d{{1,3}}\.\d{{1,4}}\.\d{{1,3}}(?:-[a-z]+(?:\.\d+)+)?)"))
            .expect("a valid pattern")
    });
    let (mut readings, mut missing) = (BTreeMap::<Vec<u8>, usize>::new(), LANDMARKS.to_vec());
    contents.each_window(payload.clone(), |text, window| {
        missing.retain(|landmark| memchr::memmem::find(text, landmark.as_bytes()).is_none());
        for found in
            STATED.captures_iter(text).filter_map(|found| found.get(1)).filter(|own| window.contains(&own.start()))
        {
            *readings.entry(found.as_bytes().into()).or_default() += 1;
        }
    })?;
    ensure!(missing.is_empty(), "it is another program");
    let versions =
        readings.iter().filter_map(|(text, count)| Some((str::from_utf8(text).ok()?.parse().ok()?, text, count)));
    let commonest = versions.max_by_key(|(_, text, count)| (**count, std::cmp::Reverse(text.len())));
    commonest.map(|(version, ..)| version).context("it does not name its version")
}
