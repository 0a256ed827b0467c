//! The headline facts in topics, as a newcomer would look for them.

use crate::facts::key;
use crate::render::Line;

/// Each topic's patterns, title and meaning. The first that selects a key counts.
const TOPICS: [(&[&str], &str, &str); 14] = [
    (
        &["session.model", "agent.*.request.model"],
        "Models in use",
        "The model that the main conversation (`session`) or an agent asks for when nothing is configured.",
    ),
    (
        &["session.effort", "agent.*.request.effort"],
        "Effort in use",
        "How hard it asks the model to think. More effort means more output tokens.",
    ),
    (
        &["limit.*", "model.*.spawn_depth", "model.*.concurrent_subagents"],
        "Limits on fan-out",
        "How deep subagents may nest, how many may run at once, and how many a session may start.",
    ),
    (
        &["agent.*.model", "agent.*.model_cap", "agent.*.effort", "tool.*.fork_model"],
        "Rules of agents",
        "How an agent gets its model and effort. `inherit` is that of the main conversation, and a cap is the dearest family that it inherits.",
    ),
    (
        &["precedence.*", "*.reaches"],
        "What your settings reach",
        "Which of the call, the agent's definition, a variable and the session wins, and who each setting or variable moves.",
    ),
    (&["alias.*"], "Aliases", "The model that the name of a family stands for."),
    (
        &["model.*"],
        "Prices",
        "Dollars a million tokens, as the release has them: input and output, or cache reads and writes.",
    ),
    (
        &["*.context_window", "*.compact_at"],
        "Context and compaction",
        "The window that the release assumes, and the usage at which it summarises the conversation, in tokens.",
    ),
    (&["*.overhead"], "Overhead", "Characters of prompt, reminders and tools that are sent before your first word."),
    (&["*.cache_ttl"], "Cache lifetime", "How long the prompt cache is asked to keep a conversation."),
    (
        &["*.thinking", "*.thinking_display", "*.max_tokens"],
        "Thinking and output",
        "The type of thinking, how much of it is sent back, and the cap on output tokens.",
    ),
    (
        &["helper.*"],
        "Calls that nobody asked for",
        "The model that writes titles and summaries, and that judges commands in auto mode.",
    ),
    (
        &["agent.*"],
        "Agents",
        "Which agents exist, where they are offered, whether they run in the background, and fields of their definitions.",
    ),
    (
        &["*"],
        "Tools and permissions",
        "The permission mode at the start, the tool that starts subagents, and the timeouts of commands.",
    ),
];

/// The place of a key's topic.
pub fn place(own: &str) -> usize {
    let own = key::headless(own).unwrap_or(own.into());
    let has_it = |(patterns, ..): &(&[&str], _, _)| patterns.iter().any(|pattern| key::matches(pattern, &own));
    TOPICS.iter().position(has_it).unwrap_or_default()
}

pub fn title(key: &str) -> &'static str {
    TOPICS[place(key)].1
}

pub fn meaning(key: &str) -> Line {
    let parts = TOPICS[place(key)].2.split('`').enumerate();
    parts.fold(Line::default(), |line, (place, part)| if place % 2 == 0 { line.plain(part) } else { line.code(part) })
}
