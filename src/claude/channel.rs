//! Anthropic's own download channel, for a machine that has no npm.

use crate::facts::Package;
use crate::progress::Progress;
use crate::registry::{Channel, Distribution, Http, NotFound, Origin, integrity, no_such_release};
use anyhow::{Context, Result};
use semver::Version;
use std::path::Path;

pub static DISTRIBUTION: Distribution = Distribution {
    package: super::vocabulary::PACKAGE,
    channel: Some(("https://downloads.claude.ai/claude-code-releases", |address| Box::new(DownloadServer(address)))),
};

struct DownloadServer(reqwest::Url);

impl Channel for DownloadServer {
    fn resolve(&self, http: &Http, tag: &str) -> Result<Version> {
        let answer = http.text(&self.0.join(tag)?, None)?;
        answer.trim().parse().with_context(|| format!("the download channel names no version for `{tag}`"))
    }

    fn hash(&self, http: &Http, version: &Version, platform: &str) -> Result<String> {
        let manifest = http.text(&self.0.join(&format!("{version}/manifest.json"))?, None)?;
        let manifest: serde_json::Value =
            serde_json::from_str(&manifest).context("the download channel's manifest is damaged")?;
        let checksum = manifest["platforms"][platform]["checksum"].as_str().and_then(integrity::from_sha256_hex);
        checksum.with_context(|| format!("the manifest of {version} has no checksum for {platform}"))
    }

    fn fetch(
        &self,
        http: &Http,
        version: &Version,
        platform: &str,
        folder: &Path,
        known: &[Version],
        progress: &dyn Progress,
    ) -> Result<Origin> {
        let integrity = self.hash(http, version, platform).map_err(|error| match error.is::<NotFound>() {
            true if known.contains(version) => {
                error.context(format!("{version} is only on npm; install npm, or give --registry"))
            }
            true => no_such_release(version, known),
            false => error,
        })?;
        let program = if platform.starts_with("win32") { "claude.exe" } else { "claude" };
        let mut file = crate::bundle::create_program(&folder.join(program))?;
        let url = self.0.join(&format!("{version}/{platform}/{program}"))?;
        http.download(&url, None, &integrity, &mut file, &format!("Downloading {version}"), progress)?;
        Ok(Origin {
            package: Package { name: format!("{platform}/{program}"), integrity },
            published: None,
            previous: None,
        })
    }
}
