//! A release's prompts and tool descriptions, from a run on this machine. They are kept only in the user's cache.

use super::{Releases, Resolved, Thoroughness, Unsupported};
use crate::facts::Witness;
use crate::files;
use anyhow::{Context, Result, bail};
use semver::Version;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
pub struct Texts {
    pub version: Version,
    /// By the key of the fact that is their digest.
    pub texts: BTreeMap<String, String>,
    /// Keys and patterns of which the run showed nothing, with the reason.
    pub gaps: BTreeMap<String, String>,
}

impl Releases<'_> {
    pub fn texts(&self, release: &Resolved) -> Result<Texts> {
        let revision = self.vendor.revision(Witness::Observed).unwrap_or_default();
        let entry = self.cache.answer_entry(&format!("texts {revision} {}", self.identity(release)?));
        let kept = files::read(&entry).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(texts) = kept.filter(|_| !self.options.fresh) {
            return Ok(texts);
        }
        let opened = self.open(release, true)?;
        let version = opened.bundle.version.clone();
        let observer =
            self.vendor.observer(self.lab(&opened.bundle).with_context(|| format!("cannot run {version}"))?)?;
        if let Some(why) = observer.obstacle(self.account) {
            bail!(Unsupported { version, account: self.account, why: why.into() });
        }
        let seen = observer.observe(self.account, Thoroughness::Requests);
        if let Some(why) = seen.record.gaps.get("*") {
            bail!("{version} could not be run: {why}");
        }
        let texts = Texts { version, texts: seen.texts, gaps: seen.record.gaps };
        if !seen.record.failed {
            let _ = files::write_atomically(&entry, serde_json::to_vec(&texts)?);
        }
        Ok(texts)
    }
}
