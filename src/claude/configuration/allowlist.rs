//! The settings and variables that bear on agents. They are passed to a release as they are, and varied.

use crate::claude::vocabulary;
use crate::facts::key;
use serde_json::Value;

const VARIABLES: [&str; 21] = [
    "ANTHROPIC_MODEL",
    "ANTHROPIC_DEFAULT*_MODEL",
    "ANTHROPIC_DEFAULT_*_MODEL_SUPPORTED_CAPABILITIES",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "CLAUDE_CODE_*SUBAGENT*",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "CLAUDE_CODE_ALWAYS_ENABLE_EFFORT",
    "CLAUDE_CODE_DISABLE_EXPLORE_*",
    "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP",
    "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS",
    "CLAUDE_CODE_MODEL_CAPABILITIES",
    "CLAUDE_CODE_ALLOW_OTHER_MODELS",
    "CLAUDE_CODE_WEB_FETCH_AGENT",
    "CLAUDE_CODE_COORDINATOR_MODE",
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_*_ADVISOR_TOOL",
    "CLAUDE_CODE_DISABLE_*THINKING",
    "CLAUDE_CODE_DISABLE_WORKFLOWS",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "MAX_THINKING_TOKENS",
];
/// Words that keep a variable back even if it fits a pattern above.
const SENSITIVE: [&str; 9] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "URL", "HEADER", "HELPER", "COMMAND", "PROMPT"];
const SETTINGS: [&str; 16] = [
    "model",
    "agent",
    "effortLevel",
    "maxEffortLevel",
    "modelSettings.*.effortLevel",
    "modelSettings.*.maxEffortLevel",
    "modelOverrides.*",
    "availableModels",
    "availableModelsMatch",
    "enforceAvailableModels",
    "deniedModels",
    "ultracode",
    "disableWorkflows",
    "advisorModel",
    "alwaysThinkingEnabled",
    "strictPluginOnlyCustomization",
];

pub fn allows_variable(name: &str) -> bool {
    !name.contains('.')
        && VARIABLES.iter().any(|pattern| key::matches(pattern, name))
        && !SENSITIVE.iter().any(|word| name.trim_end_matches("_TOKENS").contains(word))
}

/// Whether a variable that is not passed on sounds as if it bears on what agents ask for.
pub fn is_unexamined(name: &str) -> bool {
    let is_ours = name.starts_with("CLAUDE_CODE_") || name.starts_with("ANTHROPIC_");
    let is_label = name.ends_with("_NAME") || name.ends_with("_DESCRIPTION") || name.ends_with("_REGION");
    let topics = ["MODEL", "EFFORT", "AGENT", "THINKING", "EXTRA_BODY", "1M"];
    is_ours && !is_label && !allows_variable(name) && topics.iter().any(|topic| name.contains(topic))
}

/// Whether an entry of an allowed setting is passed on. Of the rules of permission, only those about agents are.
pub fn passes_entry(path: &[String], entry: &str) -> bool {
    path[0] != "permissions" || ["Agent", "Task"].contains(&entry.split('(').next().unwrap_or(entry))
}

/// The setting or variable that `name` is a slip of the pen for.
pub fn meant_by(name: &str) -> Option<&'static str> {
    let known = [
        "model",
        "effortLevel",
        "maxEffortLevel",
        "modelSettings",
        "ANTHROPIC_MODEL",
        "CLAUDE_CODE_EFFORT_LEVEL",
        "CLAUDE_CODE_SUBAGENT_MODEL",
        "CLAUDE_CODE_SUBAGENT_EFFORT",
    ];
    let is_close =
        |known: &&str| *known != name && strsim::damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase()) <= 1;
    known.into_iter().chain(vocabulary::LIMIT_VARIABLES.map(|(_, variable)| variable)).find(is_close)
}

/// The settings that may be passed on, each as its path and value.
pub fn settings(file: &Value) -> Vec<(Vec<String>, Value)> {
    fn leaves(value: &Value, path: Vec<String>, found: &mut Vec<(Vec<String>, Value)>) {
        match value.as_object() {
            Some(entries) => entries
                .iter()
                .for_each(|(name, part)| leaves(part, [&path[..], std::slice::from_ref(name)].concat(), found)),
            None => found.push((path, value.clone())),
        }
    }
    let mut found = Vec::new();
    leaves(file, Vec::new(), &mut found);
    let passed = |(path, mut value): (Vec<String>, Value)| {
        let dotted = path.iter().map(|name| key::part(name)).collect::<Vec<_>>().join(".");
        if let Some(items) = value.as_array_mut() {
            items.retain(|item| item.as_str().is_some_and(|item| !path.is_empty() && passes_entry(&path, item)));
        }
        let is_allowed = match dotted.strip_prefix("env.") {
            Some(name) => allows_variable(name) && !value.is_array(),
            None if dotted == "permissions.deny" => value.as_array().is_some_and(|rules| !rules.is_empty()),
            None => {
                SETTINGS.iter().any(|pattern| key::matches(pattern, &dotted))
                    && (!dotted.starts_with("modelOverrides.") || path.len() == 2)
            }
        };
        is_allowed.then_some((path, value))
    };
    found.into_iter().filter_map(passed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_what_bears_on_agents_passes() {
        let file = json!({
            "model": "opus", "apiKeyHelper": "x", "hooks": {"Stop": []}, "mcpServers": {"a": {"model": "x"}},
            "env": {"ANTHROPIC_API_KEY": "x", "ANTHROPIC_BASE_URL": "x", "CLAUDE_CODE_SUBAGENT_TOKEN": "x", "CLAUDE_CODE_SUBAGENT_MODEL": "haiku"},
            "permissions": {"deny": ["Bash(curl secret)", "Agent(Plan)"]},
        });
        let passed: Vec<_> =
            settings(&file).into_iter().map(|(path, value)| format!("{}={value}", path.join("."))).collect();
        assert_eq!(
            passed,
            [r#"model="opus""#, r#"env.CLAUDE_CODE_SUBAGENT_MODEL="haiku""#, r#"permissions.deny=["Agent(Plan)"]"#]
        );
    }
}
