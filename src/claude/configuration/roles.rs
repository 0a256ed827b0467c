//! What each setting is meant to do, and which settings may bring a value about.

use crate::claude::PRODUCT;
use crate::claude::vocabulary::{FAMILIES, LIMIT_VARIABLES};
use crate::explain::{Assignment, Field, Goal, Item, Outcome, Role, Target, as_text};
use crate::facts::key::{self, MAIN};
use crate::facts::model;
use std::collections::BTreeSet;

/// Above any bound to which a limit is tried.
const NO_LIMIT: &str = "1000";

pub fn role(item: &Item) -> Role {
    let name = item.name();
    if let Some((key, _)) = LIMIT_VARIABLES.iter().find(|(_, variable)| *variable == name) {
        return Role::Picks(Field::Limit, Target::Limit(key));
    }
    let main = Target::Main(item.path.get(1).filter(|_| item.path[0] == "modelSettings").cloned());
    match name.as_str() {
        "model" | "ANTHROPIC_MODEL" | "ANTHROPIC_DEFAULT_MODEL" => Role::Picks(Field::Model, main),
        "CLAUDE_CODE_SUBAGENT_MODEL" => Role::Picks(Field::Model, Target::BuiltInAgents),
        "CLAUDE_CODE_SUBAGENT_EFFORT" => Role::Picks(Field::Effort, Target::BuiltInAgents),
        "CLAUDE_CODE_EFFORT_LEVEL" => Role::Picks(Field::Effort, main),
        name if key::matches("*.effortLevel", name) || name == "effortLevel" => Role::Picks(Field::Effort, main),
        name if ["permissions", "strictPluginOnlyCustomization"].contains(&&*item.path[0])
            || name.contains("DISABLE") =>
        {
            Role::Guards
        }
        _ => Role::Influences,
    }
}

pub fn defers(value: &str) -> bool {
    ["inherit", "default", "best", "opusplan", "auto", "unset"]
        .contains(&model::canonical(&value.trim().to_lowercase()))
}

fn setting(path: &[&str], value: &str) -> Assignment {
    (path.iter().map(ToString::to_string).collect(), value.into())
}

fn variable(name: &str, value: &str) -> Assignment {
    setting(&["env", name], value)
}

pub fn settings_for(goal: &Goal, present: &Outcome) -> Vec<Vec<Assignment>> {
    let (asked, (first, field)) = (as_text(&goal.value), &goal.cells[0]);
    let includes_main = goal.cells.iter().any(|(row, _)| row == MAIN);
    match field {
        _ if goal.value.is_null() => Vec::new(),
        Field::Model => for_model(&asked, present.row(first).map(|row| row.model.as_str()), includes_main),
        Field::Effort => {
            let rows = goal.cells.iter().filter_map(|(row, _)| present.row(row));
            for_effort(&asked, rows.map(|row| model::canonical(&row.model)).collect(), includes_main)
        }
        Field::Thinking | Field::OutputCap | Field::Advisor => Vec::new(),
        Field::Limit => {
            let value = if asked == "unlimited" { NO_LIMIT } else { &asked };
            LIMIT_VARIABLES
                .iter()
                .filter(|(key, _)| key == first)
                .map(|(_, name)| vec![variable(name, value)])
                .collect()
        }
    }
}

fn for_model(asked: &str, present: Option<&str>, includes_main: bool) -> Vec<Vec<Assignment>> {
    let mut tries = Vec::new();
    if includes_main {
        tries.extend([vec![setting(&["model"], asked)], vec![variable("ANTHROPIC_MODEL", asked)]]);
    }
    // Another model of the same family can be had by pointing the alias at it.
    if let Some(family) = present.and_then(|present| PRODUCT.family(present))
        && PRODUCT.family(asked) == Some(family)
        && !FAMILIES.contains(&asked)
    {
        tries.push(vec![variable(&format!("ANTHROPIC_DEFAULT_{}_MODEL", family.to_uppercase()), asked)]);
    }
    if !includes_main {
        let subagents = variable("CLAUDE_CODE_SUBAGENT_MODEL", asked);
        let force = variable("CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1");
        tries.extend([vec![subagents.clone()], vec![force.clone()], vec![subagents, force]]);
    }
    tries
}

fn for_effort(asked: &str, models: BTreeSet<&str>, includes_main: bool) -> Vec<Vec<Assignment>> {
    let first =
        if includes_main { setting(&["effortLevel"], asked) } else { variable("CLAUDE_CODE_SUBAGENT_EFFORT", asked) };
    let by_model = models.iter().map(|model| setting(&["modelSettings", model, "effortLevel"], asked)).collect();
    vec![vec![first], by_model, vec![variable("CLAUDE_CODE_EFFORT_LEVEL", asked)]]
}
