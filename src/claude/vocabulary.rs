//! The names that Claude Code uses for models, efforts, providers and variables.

use crate::facts::key::{CONCURRENT, PER_SESSION, SPAWN_DEPTH};
use crate::facts::{Account, Payment, Product};

pub const PACKAGE: &str = "@anthropic-ai/claude-code";
pub const MODEL_PREFIX: &str = "claude-";
pub const FAMILIES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];
pub const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

pub static ACCOUNTS: [Account; 9] = [
    Account {
        name: "api",
        label: "an API key",
        payment: Payment::Key,
        region: None,
        in_notes: &["api-key", "api key", "api user", "anthropic api", "every plan"],
    },
    Account {
        name: "pro",
        label: "a Pro plan",
        payment: Payment::Plan,
        region: None,
        in_notes: &["pro$", "subscribers who", "anthropic api", "every plan"],
    },
    Account {
        name: "max",
        label: "a Max plan",
        payment: Payment::Plan,
        region: None,
        in_notes: &[
            "max plan",
            "max user",
            "max subscri",
            "pro/max",
            "and max$",
            "max and",
            "max,",
            "subscribers who",
            "anthropic api",
            "every plan",
        ],
    },
    Account {
        name: "team",
        label: "a Team plan",
        payment: Payment::Plan,
        region: None,
        in_notes: &[
            "team plan",
            "team standard",
            "team,",
            "team and",
            "team subscri",
            "subscribers who",
            "anthropic api",
            "every plan",
        ],
    },
    Account {
        name: "team-premium",
        label: "a Team plan's premium seat",
        payment: Payment::Plan,
        region: None,
        in_notes: &[
            "team plan",
            "team premium",
            "team,",
            "team and",
            "team subscri",
            "subscribers who",
            "anthropic api",
            "every plan",
        ],
    },
    Account {
        name: "enterprise",
        label: "an Enterprise plan",
        payment: Payment::Plan,
        region: None,
        in_notes: &["enterprise", "subscribers who", "anthropic api", "every plan"],
    },
    Account {
        name: "bedrock",
        label: "Amazon Bedrock",
        payment: Payment::Provider,
        region: Some("us-east-1"),
        in_notes: &["bedrock", "third-party provider", "3p$", "every plan and provider"],
    },
    Account {
        name: "vertex",
        label: "Google Vertex AI",
        payment: Payment::Provider,
        region: Some("us-east5"),
        in_notes: &["vertex", "agent platform", "third-party provider", "3p$", "every plan and provider"],
    },
    Account {
        name: "foundry",
        label: "Microsoft Foundry",
        payment: Payment::Provider,
        region: None,
        in_notes: &["foundry", "third-party provider", "3p$", "every plan and provider"],
    },
];
/// The rate limit that makes a seat of a Team plan a premium one.
pub const PREMIUM_TIER: &str = "default_claude_max_5x";

pub static PRODUCT: Product = Product {
    id: "claude",
    is_first: true,
    name: "Claude Code",
    vendor: "Anthropic",
    command: "claude",
    feed_id: "urn:agentdiff:claude-code",
    accounts: &ACCOUNTS,
    has_surfaces: true,
    families: &FAMILIES,
    efforts: &EFFORTS,
    model_prefix: MODEL_PREFIX,
    example_model: "claude-opus-4-7",
    notes_page: "https://github.com/anthropics/claude-code/blob/main/CHANGELOG.md",
    notes_address: "https://raw.githubusercontent.com/anthropics/claude-code/refs/heads/main/CHANGELOG.md",
    provider_terms: &["third-party", "3p$", "claude platform on"],
    subagent_variable: "claude_code_subagent",
    served: "remote flag",
};

/// Providers other than Anthropic's API, each chosen by `CLAUDE_CODE_USE_` and its name in capitals.
pub const PROVIDERS: [&str; 6] = ["bedrock", "vertex", "foundry", "mantle", "anthropic_aws", "gateway"];

/// The variables that choose a provider's region, strongest first.
pub fn region_variables(account: &Account) -> &'static [&'static str] {
    match account.name {
        "bedrock" => &["AWS_REGION", "AWS_DEFAULT_REGION"],
        "vertex" => &["CLOUD_ML_REGION"],
        _ => &[],
    }
}

/// The agent that a call gets when it names none.
pub const GENERAL_AGENT: &str = "general-purpose";

pub const CONCURRENCY_VARIABLE: &str = "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS";
/// The variable that overrides each limit.
pub const LIMIT_VARIABLES: [(&str, &str); 3] = [
    (SPAWN_DEPTH, "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH"),
    (CONCURRENT, CONCURRENCY_VARIABLE),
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
