//! One fact: known, known to be absent, or unknown with a reason.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A way of establishing facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Witness {
    /// Found among the names that the release holds, with or without source.
    Named,
    /// Read from the release's source.
    Declared,
    /// Seen in a confined run.
    Observed,
}

impl Witness {
    pub fn name(self) -> &'static str {
        match self {
            Self::Named => "named",
            Self::Declared => "declared",
            Self::Observed => "observed",
        }
    }
}

/// An entry of a snapshot. It has either `value` or `unknown`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    /// The value; null means known to be absent.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The witnesses that vouch for `value`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<Witness>,
    /// The account with which it was observed, if that is not the snapshot's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// What the source says, where the run showed something else.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub declared: Option<Value>,
    /// The release holds this name, though that does not show that it uses it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub named: bool,
    /// The environment variable that overrides the value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// The remote flag that can override the value, which is then only its fallback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flag: Option<String>,
    /// The user's remote flags that gave it this value. No stored snapshot has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_by: Vec<String>,
    /// How far an observed "unlimited" was tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tried_up_to: Option<u64>,
    /// Why the fact could not be established.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown: Option<String>,
}

/// Keeps a JSON null apart from a missing field.
fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}

impl Fact {
    pub fn reading(&self) -> Reading<'_> {
        self.value.as_ref().map_or(Reading::Unknown(self.unknown.as_deref().unwrap_or_default()), Reading::Known)
    }

    pub fn new(value: impl Into<Value>) -> Self {
        Self { value: Some(value.into()), ..Self::default() }
    }

    pub fn unknown(why: impl Into<String>) -> Self {
        Self { unknown: Some(why.into()), ..Self::default() }
    }

    /// Whether it is known, and some witness has something other than its absence to say.
    pub fn is_present(&self) -> bool {
        self.value.as_ref().is_some_and(|value| !value.is_null() || self.declared.is_some() || self.named)
    }

    /// What one witness said.
    pub fn said_by(&self, witness: Witness) -> Option<&Value> {
        match witness {
            _ if self.by.contains(&witness) => self.value.as_ref(),
            Witness::Declared => self.declared.as_ref(),
            Witness::Named if self.named => Some(&Value::Bool(true)),
            Witness::Named | Witness::Observed => None,
        }
    }
}

/// The answer to asking a snapshot for a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading<'s> {
    /// Null means known to be absent.
    Known(&'s Value),
    Unknown(&'s str),
}

impl<'s> Reading<'s> {
    pub fn known(self) -> Option<&'s Value> {
        match self {
            Self::Known(value) => Some(value),
            Self::Unknown(_) => None,
        }
    }

    pub fn text(self) -> Option<&'s str> {
        self.known()?.as_str()
    }
}

/// Stands for a prompt, which must never be stored.
pub fn text_digest(text: &str) -> Value {
    let digest: String = Sha256::digest(text)[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    json!({"digest": digest, "length": text.chars().count()})
}
