//! List prices, from the user's file or else from the snapshots.

use super::Tokens;
use crate::facts::model;
use crate::store::History;
use anyhow::{Context, Result};
use semver::Version;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

/// Dollars a million tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

pub struct Prices<'p> {
    history: &'p History,
    own: BTreeMap<String, Price>,
}

impl<'p> Prices<'p> {
    pub fn new(history: &'p History, file: Option<&Path>) -> Result<Self> {
        let price = r#"{"input": 5, "output": 25, "cache_read": 0.5, "cache_write": 6.25}"#;
        let form = format!("it should look like {{\"{}\": {price}}}", history.product().example_model);
        let read = |path: &Path| {
            serde_json::from_str(&crate::files::read_text(path)?)
                .with_context(|| format!("cannot use {}; {form}", path.display()))
        };
        Ok(Self { history, own: file.map(read).transpose()?.unwrap_or_default() })
    }

    /// As the release of that version has it or, failing that, the nearest one that knows this very model.
    fn listed(&self, id: &str, field: &str, version: Option<&Version>) -> Option<&serde_json::Value> {
        let stretches = self.history.stretches(&model::key(id, field), ..);
        let known = stretches.iter().filter_map(|stretch| {
            Some((stretch.releases.start, stretch.evidence.reading.known().filter(|price| !price.is_null())?))
        });
        let by_then =
            known.clone().rfind(|(start, _)| version.is_none_or(|version| self.history.version_at(*start) <= version));
        by_then.or(known.clone().next()).map(|(_, price)| price)
    }

    /// Nothing if any kind of token that was used has no price.
    pub fn cost(&self, id: &str, version: &str, tokens: &Tokens<u64>) -> Option<f64> {
        let version = version.parse().ok();
        let listed = || {
            let (price, cache) =
                (self.listed(id, "price", version.as_ref())?, self.listed(id, "cache_price", version.as_ref()));
            let cache = |kind: &str| cache?[kind].as_f64();
            Some(Price {
                input: price["input"].as_f64()?,
                output: price["output"].as_f64()?,
                cache_read: cache("read"),
                cache_write: cache("write"),
            })
        };
        let price = self.own.get(id).or(self.own.get(model::canonical(id))).copied().or_else(listed)?;
        let for_an_hour = tokens.cache_write_1h_tokens.min(tokens.cache_write_tokens);
        let parts = [
            (tokens.input_tokens, Some(price.input)),
            (tokens.output_tokens, Some(price.output)),
            (tokens.cache_read_tokens, price.cache_read),
            (tokens.cache_write_tokens - for_an_hour, price.cache_write),
            (for_an_hour, Some(2.0 * price.input)),
        ];
        parts
            .into_iter()
            .map(|(count, price)| if count == 0 { Some(0.0) } else { Some(count as f64 * price? / 1e6) })
            .sum()
    }
}
