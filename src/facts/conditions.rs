//! What an observation holds under.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Conditions {
    pub platform: Platform,
    pub memory: Memory,
    pub login: Login,
    pub remote_flags: RemoteFlags,
}

/// One of the [`Conditions`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    /// The operating system, whatever the processor.
    System,
    Memory,
    /// Within one account, this is whether the release took itself to be at its vendor's own address.
    Login,
    RemoteFlags,
}

/// The name of a build, such as `linux-x64`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Platform(pub String);

impl Platform {
    fn system(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }
}

/// Some releases lower their limits on a host with little memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Memory {
    #[serde(rename = "over 4 GB of memory")]
    Ample,
    #[serde(rename = "4 GB of memory or less")]
    Little,
    #[serde(rename = "memory not measured")]
    Unmeasured,
}

impl Memory {
    pub fn here() -> Self {
        match crate::host::memory_bytes() {
            Some(bytes) if bytes > 4 << 30 => Self::Ample,
            Some(_) => Self::Little,
            None => Self::Unmeasured,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Login {
    #[serde(rename = "an API key at a custom address")]
    KeyAtCustomAddress,
    #[serde(rename = "an API key")]
    Key,
    #[serde(rename = "a subscriber's login")]
    Plan,
    #[serde(rename = "a cloud provider")]
    Provider,
    /// One that a later agentdiff has recorded.
    #[serde(untagged)]
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum RemoteFlags {
    #[serde(rename = "at their fallbacks")]
    AtFallbacks,
    /// For a product whose defaults are served as a catalog of models.
    #[serde(rename = "its bundled catalog of models")]
    BundledCatalog,
    #[serde(untagged)]
    Other(String),
}

/// A condition reads in a sentence as it is stored.
fn in_words(condition: &impl Serialize) -> String {
    serde_json::json!(condition).as_str().unwrap_or_default().to_owned()
}

impl Conditions {
    /// The first condition that differs between the two, out of `varies_with` and those that bear on everything.
    pub fn difference(&self, other: &Self, varies_with: &[Condition]) -> Option<String> {
        let differs = |condition: &Condition| match condition {
            Condition::System => self.platform.system() != other.platform.system(),
            Condition::Memory => self.memory != other.memory,
            Condition::Login => self.login != other.login,
            Condition::RemoteFlags => self.remote_flags != other.remote_flags,
        };
        // Of a login that is not known here, nobody can say what it bears on.
        let is_foreign = [self, other].iter().any(|side| matches!(side.login, Login::Other(_)));
        let on_everything = [Condition::RemoteFlags].into_iter().chain(is_foreign.then_some(Condition::Login));
        let condition = varies_with.iter().copied().chain(on_everything).find(differs)?;
        Some(format!(
            "observed under different conditions ({}; {})",
            self.describe(condition),
            other.describe(condition)
        ))
    }

    fn describe(&self, condition: Condition) -> String {
        match condition {
            Condition::System => self.platform.0.clone(),
            Condition::Memory => in_words(&self.memory),
            Condition::Login => in_words(&self.login),
            Condition::RemoteFlags if self.remote_flags == RemoteFlags::BundledCatalog => in_words(&self.remote_flags),
            Condition::RemoteFlags => format!("remote flags {}", in_words(&self.remote_flags)),
        }
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [platform, memory, flags] =
            [Condition::System, Condition::Memory, Condition::RemoteFlags].map(|condition| self.describe(condition));
        // A report names its account in its title.
        let login = match self.login {
            Login::Key | Login::Plan | Login::Provider => String::new(),
            _ => format!("{} and ", self.describe(Condition::Login)),
        };
        write!(out, "Observed on {platform} ({memory}) with {login}{flags}.")
    }
}
