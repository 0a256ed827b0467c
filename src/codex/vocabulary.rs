//! The names that Codex uses for efforts, roles and settings.

use crate::facts::{Account, Payment, Product};

pub const PACKAGE: &str = "@openai/codex";
const EFFORTS: [&str; 7] = ["minimal", "low", "medium", "high", "xhigh", "max", "ultra"];

/// A login changes no default by itself, only through the catalog that it is served.
static ACCOUNTS: [Account; 1] =
    [Account { name: "api", label: "an API key", payment: Payment::Key, region: None, in_notes: &[] }];

pub static PRODUCT: Product = Product {
    id: "codex",
    is_first: false,
    name: "Codex",
    vendor: "OpenAI",
    command: "codex",
    feed_id: "urn:agentdiff:codex",
    accounts: &ACCOUNTS,
    has_surfaces: false,
    families: &[],
    efforts: &EFFORTS,
    model_prefix: "gpt-",
    example_model: "gpt-5.6-sol",
    notes_address: "",
    notes_page: "",
    provider_terms: &[],
    subagent_variable: "default_subagent",
    served: "remote model definition",
};

/// The role that a call gets when it names none.
pub const DEFAULT_ROLE: &str = "default";
/// Roles that releases have had. One that a release does not list may still start.
pub const KNOWN_ROLES: [&str; 4] = ["explorer", "worker", "orchestrator", "awaiter"];

pub const MODEL: &str = "model";
pub const EFFORT: &str = "model_reasoning_effort";
/// These two, and the limits, are in the table `agents`.
pub const SUBAGENT_MODEL: &str = "default_subagent_model";
pub const SUBAGENT_EFFORT: &str = "default_subagent_reasoning_effort";
pub const MAX_DEPTH: &str = "max_depth";
pub const MAX_THREADS: &str = "max_threads";

/// The file in which a release keeps the catalog that a login was served.
pub const MODELS_CACHE: &str = "models_cache.json";
