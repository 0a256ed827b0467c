//! The names that Claude Code uses for models, efforts, providers and variables.

use crate::facts::Product;
use crate::facts::key::{CONCURRENT, PER_SESSION, SPAWN_DEPTH};

pub const PACKAGE: &str = "@anthropic-ai/claude-code";
pub const MODEL_PREFIX: &str = "claude-";
pub const FAMILIES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];

pub static PRODUCT: Product = Product {
    id: "claude",
    name: "Claude Code",
    vendor: "Anthropic",
    command: "claude",
    feed_id: "urn:agentdiff:claude-code",
    families: &FAMILIES,
    efforts: &["low", "medium", "high", "xhigh", "max"],
    model_prefix: MODEL_PREFIX,
    example_model: "claude-opus-4-7",
    notes_address: "https://raw.githubusercontent.com/anthropics/claude-code/refs/heads/main/CHANGELOG.md",
    provider_terms: &["third-party", "3p$", "claude platform on"],
    subagent_variable: "claude_code_subagent",
};

/// Providers other than Anthropic's API, each chosen by `CLAUDE_CODE_USE_` and its name in capitals.
pub const PROVIDERS: [&str; 6] = ["bedrock", "vertex", "foundry", "mantle", "anthropic_aws", "gateway"];

/// The agent that a call gets when it names none.
pub const GENERAL_AGENT: &str = "general-purpose";

/// The variable that overrides each limit.
pub const LIMIT_VARIABLES: [(&str, &str); 3] = [
    (SPAWN_DEPTH, "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH"),
    (CONCURRENT, "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS"),
    (PER_SESSION, "CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION"),
];

/// What the names of Claude Code's own variables begin with.
pub const VARIABLE_PREFIXES: [&str; 2] = ["CLAUDE_", "ANTHROPIC_"];
/// What the name of any other variable holds if it sets a model, an effort or a cap.
pub const VARIABLE_TOPICS: [&str; 4] = ["MAX_", "_MODEL", "EFFORT", "THINKING"];

pub fn is_variable_byte(byte: &u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_'
}

pub fn has_variable_prefix(name: &str) -> bool {
    VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
