//! The installed release as it was last seen, and the one before it.
//!
//! Both are kept whole, because an upgrade deletes the old file and that may have been patched.

use crate::facts::{NewerSchema, SCHEMA, Snapshot};
use crate::files;
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use std::path::Path;

const FILE: &str = "seen.json";

#[derive(Serialize, Deserialize)]
pub struct Seen {
    /// The identity of the installed file.
    identity: String,
    pub current: Snapshot,
    pub previous: Option<Snapshot>,
}

impl Seen {
    /// A damaged file is as good as none. One from a newer agentdiff is refused, so as not to overwrite it.
    pub fn read(state: &Path) -> Result<Option<Self>> {
        let path = state.join(FILE);
        let Ok(text) = files::read_text(&path) else { return Ok(None) };
        let seen = serde_json::from_str::<Self>(&text).ok();
        let stated = || serde_json::from_str::<serde_json::Value>(&text).ok()?["current"]["schema"].as_u64();
        match seen.as_ref().map(|seen| seen.current.schema.into()).or_else(stated) {
            Some(schema) if schema > SCHEMA.into() => {
                bail!("cannot use {}: {}", path.display(), NewerSchema(schema as u32))
            }
            _ => Ok(seen),
        }
    }

    /// The same releases, each with another snapshot.
    pub fn with(self, other: impl Fn(&Snapshot) -> Option<Snapshot>) -> Option<Self> {
        Some(Self { current: other(&self.current)?, previous: self.previous.as_ref().and_then(other), ..self })
    }

    /// What will have been seen once `current` has.
    pub fn after(earlier: Option<&Self>, identity: &str, current: &Snapshot) -> Self {
        let previous = earlier.and_then(|earlier| {
            // Reinstalling the same release is no upgrade; patching it is.
            let is_same = earlier.identity == identity
                || earlier.current.version == current.version
                    && crate::diff::diff(&earlier.current, current, &[]).changes.is_empty();
            if is_same { earlier.previous.clone() } else { Some(earlier.current.clone()) }
        });
        Self { identity: identity.into(), current: current.clone(), previous }
    }

    pub fn write_if_new(&self, earlier: Option<&Self>, state: &Path) -> Result<()> {
        let is_same = |earlier: &Self| earlier.identity == self.identity && earlier.current == self.current;
        if earlier.is_some_and(is_same) && state.join(FILE).exists() {
            return Ok(());
        }
        files::write_atomically(&state.join(FILE), serde_json::to_vec(self)?)
    }
}
