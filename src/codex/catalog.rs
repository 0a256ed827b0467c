//! The declared witness: the catalog of models that every executable embeds as JSON.

use crate::bundle::Bundle;
use crate::facts::{Testimony, model};
use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

/// Raise this when the reader gives other facts for the same release, so that snapshots are redone.
pub const REVISION: u32 = 1;
/// Real ones reach 740 kB.
const MAX_BYTES: u64 = 8 << 20;
/// A Windows build has its line ends.
const STARTS: [&str; 2] = ["{\n  \"models\": [", "{\r\n  \"models\": ["];

#[derive(Deserialize)]
pub struct Catalog {
    /// The release prefers the first.
    pub models: Vec<Model>,
}

#[derive(Deserialize)]
pub struct Model {
    pub slug: String,
    priority: i64,
    visibility: String,
    supported_in_api: bool,
    #[serde(default)]
    default_reasoning_level: Value,
    #[serde(default)]
    context_window: Value,
    /// Which implementation of subagents it selects.
    #[serde(default)]
    pub multi_agent_version: Value,
}

impl Catalog {
    /// Nothing if the executable has none in a form that is known.
    pub fn read(bundle: &Bundle) -> Result<Option<Self>> {
        for start in STARTS {
            if let Some(bytes) = bundle.bytes_from(start.as_bytes(), MAX_BYTES)? {
                let mut catalog = Self::deserialize(&mut serde_json::Deserializer::from_slice(&bytes)).ok();
                catalog.iter_mut().for_each(|catalog| catalog.models.sort_by_key(|model| model.priority));
                return Ok(catalog);
            }
        }
        Ok(None)
    }

    /// Those that the user of an API key can choose, the default first.
    pub fn listed(&self) -> impl Iterator<Item = &Model> {
        self.models.iter().filter(|model| model.visibility == "list" && model.supported_in_api)
    }
}

pub fn testify(catalog: Option<&Catalog>) -> Testimony {
    let mut out = Testimony::new(REVISION);
    let Some((catalog, default)) = catalog.and_then(|catalog| Some((catalog, catalog.listed().next()?))) else {
        for pattern in ["model.*", "session.context_window"] {
            out.gap(pattern, "no catalog of models was recognised in the executable");
        }
        return out;
    };
    for own in &catalog.models {
        out.state(model::key(&own.slug, "exists"), true);
        out.state(model::key(&own.slug, "default_effort"), own.default_reasoning_level.clone());
        out.state(model::key(&own.slug, "context_window"), own.context_window.clone());
    }
    out.complete("model.*.exists");
    out.state("session.model", default.slug.clone());
    out.state("session.effort", default.default_reasoning_level.clone());
    match &default.context_window {
        Value::Null => out.gap("session.context_window", "the catalog does not state it"),
        window => out.state("session.context_window", window.clone()),
    }
    out
}
