//! Which settings bear on agents, what each is meant to do, and which may bring a value about.

use crate::codex::vocabulary::{EFFORT, MAX_DEPTH, MAX_THREADS, MODEL, SUBAGENT_EFFORT, SUBAGENT_MODEL};
use crate::explain::{Assignment, Field, Goal, Item, Role, Target};
use crate::facts::key::{self, MAIN};
use serde_json::Value;
use toml::Table;

/// Above any bound to which a limit is tried.
const NO_LIMIT: u32 = 1000;
const LONGEST_WORD: usize = 16;
const OF_AGENTS: [&str; 3] = ["agent", "collab", "code_mode"];
/// They bear on agents, but name a file or an address, or count only in a terminal.
const UNEXAMINED: [&str; 5] =
    ["model_catalog_json", "model_provider", "plan_mode_reasoning_effort", "review_model", "service_tier"];

/// Those that a run gets, each with its path.
pub fn of(table: &Table) -> Vec<Assignment> {
    let mut found = Vec::new();
    add_leaves(table, &[], &mut found);
    found.retain(|(path, value)| match &path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [MODEL | EFFORT | "profile"] | ["agents", SUBAGENT_MODEL | SUBAGENT_EFFORT | MAX_DEPTH | MAX_THREADS] => true,
        ["agents", _] => is_plain(value),
        ["features", feature, ..] => is_plain(value) && OF_AGENTS.iter().any(|word| feature.contains(word)),
        _ => false,
    });
    found
}

/// A switch, a number or one word, and so no prose.
fn is_plain(value: &Value) -> bool {
    let is_word = |text: &str| {
        text.len() <= LONGEST_WORD && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    value.as_str().is_none_or(is_word)
}

pub fn unexamined(table: &Table) -> impl Iterator<Item = &'static str> {
    UNEXAMINED.into_iter().filter(|name| table.contains_key(*name))
}

fn add_leaves(table: &Table, above: &[String], found: &mut Vec<Assignment>) {
    for (name, value) in table {
        let path = [above, std::slice::from_ref(name)].concat();
        match value {
            toml::Value::Table(inner) => add_leaves(inner, &path, found),
            toml::Value::Array(_) | toml::Value::Datetime(_) => {}
            value => found.push((path, serde_json::json!(value))),
        }
    }
}

pub fn role(item: &Item) -> Role {
    match item.path.last().map_or("", String::as_str) {
        MODEL => Role::Picks(Field::Model, Target::Main(None)),
        EFFORT => Role::Picks(Field::Effort, Target::Main(None)),
        SUBAGENT_MODEL => Role::Picks(Field::Model, Target::BuiltInAgents),
        SUBAGENT_EFFORT => Role::Picks(Field::Effort, Target::BuiltInAgents),
        MAX_DEPTH => Role::Picks(Field::Limit, Target::Limit(key::SPAWN_DEPTH)),
        MAX_THREADS => Role::Picks(Field::Limit, Target::Limit(key::CONCURRENT)),
        _ => Role::Influences,
    }
}

pub fn for_goal(goal: &Goal) -> Vec<Vec<Assignment>> {
    let includes_main = goal.cells.iter().any(|(row, _)| row == MAIN);
    let path: &[&str] = match (goal.cells[0].1, goal.cells[0].0.as_str()) {
        _ if goal.value.is_null() => return Vec::new(),
        (Field::Model, _) if includes_main => &[MODEL],
        (Field::Effort, _) if includes_main => &[EFFORT],
        (Field::Model, _) => &["agents", SUBAGENT_MODEL],
        (Field::Effort, _) => &["agents", SUBAGENT_EFFORT],
        (Field::Limit, key::SPAWN_DEPTH) => &["agents", MAX_DEPTH],
        (Field::Limit, key::CONCURRENT) => &["agents", MAX_THREADS],
        _ => return Vec::new(),
    };
    let value = match goal.value.as_str() {
        Some(text) if goal.cells[0].1 == Field::Limit => Value::from(text.parse().unwrap_or(NO_LIMIT)),
        _ => goal.value.clone(),
    };
    vec![vec![(path.iter().map(ToString::to_string).collect(), value)]]
}
