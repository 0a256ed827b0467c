//! The smallest change of configuration that reaches a goal, confirmed by a run.

use super::oracle::Oracle;
use super::outcome::shows;
use super::{AgentFile, Assignment, Cell, Config, Field, Frontmatter, Goal, Item, Outcome, Scope, as_text};
use crate::facts::key::MAIN;
use crate::render::words::list;
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Default, Serialize)]
pub struct Remedy {
    pub action: String,
    /// What to put there.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Rows that it moves besides those of the goal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_moves: Vec<String>,
}

/// `acceptable` is an outcome whose values other cells may also take without that counting against a remedy.
pub fn find(
    oracle: &Oracle,
    config: &Config,
    present: &Outcome,
    goal: &Goal,
    acceptable: Option<&Outcome>,
) -> Result<Option<Remedy>> {
    let asked = as_text(&goal.value);
    let is_granted = |outcome: &Outcome| {
        goal.cells.iter().all(|cell| outcome.get(cell).is_some_and(|value| shows(oracle.product, &asked, &value)))
    };
    let limits: Vec<_> = goal.cells.iter().filter(|cell| cell.1 == Field::Limit).map(|cell| cell.0.as_str()).collect();
    let mut best: Option<Remedy> = None;
    for settings in oracle.configuration.settings_for(goal, present) {
        let (changed, mut remedy) = with_settings(config, settings);
        let outcome = oracle.observe_with(&changed, &limits)?;
        if !is_granted(&outcome) {
            continue;
        }
        let is_unwanted = |cell: &Cell| {
            cell.1 != Field::Limit
                && !goal.cells.contains(cell)
                && acceptable.is_none_or(|old| old.get(cell) != outcome.get(cell))
        };
        remedy.also_moves = present.moved_in(&outcome).into_iter().filter(is_unwanted).map(|(row, _)| row).collect();
        if remedy.also_moves.is_empty() {
            return Ok(Some(remedy));
        }
        if best.as_ref().is_none_or(|best| remedy.also_moves.len() < best.also_moves.len()) {
            best = Some(remedy);
        }
    }
    // Replacing a built-in agent costs its prompt, so a setting that overreaches is preferred.
    if best.is_some() {
        return Ok(best);
    }
    let Some((changed, remedy)) = agent_files(config, present, goal, &asked) else { return Ok(None) };
    Ok(is_granted(&oracle.observe_with(&changed, &[])?).then_some(remedy))
}

/// Each goes into the user's file, unless a stronger file of theirs already sets the same thing,
/// or only the project's file sets anything.
fn with_settings(config: &Config, settings: Vec<Assignment>) -> (Config, Remedy) {
    let rivals = config
        .items
        .iter()
        .filter(|item| item.scope != Scope::Managed && settings.iter().any(|(path, _)| *path == item.path));
    let is_shared = config.items.iter().all(|item| item.scope != Scope::User);
    let shared = config.items.iter().find(|item| item.scope == Scope::Project && is_shared);
    let rival = rivals.filter(|item| item.scope > Scope::User).max_by_key(|item| item.scope).or(shared);
    let (scope, file) =
        rival.map_or((Scope::User, Some(config.user_settings.clone())), |item| (item.scope, item.file.clone()));
    let (mut changed, mut text) = (config.clone(), Value::Null);
    for (path, value) in settings {
        let item = Item { scope, file: file.clone(), path, value: value.into() };
        item.put_into(&mut text);
        changed.items.push(item);
    }
    (
        changed,
        Remedy {
            action: format!("set in {}", file.unwrap_or_default()),
            text: text.to_string(),
            also_moves: Vec::new(),
        },
    )
}

/// A file for each agent, or a line in the file that it has.
fn agent_files(config: &Config, present: &Outcome, goal: &Goal, asked: &str) -> Option<(Config, Remedy)> {
    let (mut changed, mut texts, mut replaced) = (config.clone(), Vec::new(), Vec::new());
    for (name, field) in &goal.cells {
        let own = present.rows.get(name).filter(|_| name != MAIN && !goal.value.is_null())?.file;
        let number = own.unwrap_or(changed.agents.len());
        if own.is_none() {
            let fields = Frontmatter { name: Some(name.clone()), has_description: true, ..Frontmatter::default() };
            let (shown, relative) = (format!("{}/{name}.md", config.user_agents), "remedy.md".into());
            changed.agents.push(AgentFile {
                scope: Scope::User,
                shown,
                relative,
                plugin: None,
                fields,
                has_byte_order_mark: false,
            });
            replaced.push(name);
        }
        let file = &mut changed.agents[number];
        let (label, slot) = if *field == Field::Model {
            ("model", &mut file.fields.model)
        } else {
            ("effort", &mut file.fields.effort)
        };
        *slot = Some(asked.into());
        texts.push(match own {
            Some(_) => format!("# {}, in its frontmatter\n{label}: {asked}", file.shown),
            None => format!("# {}\n---\n{}---\nYour instructions for it.", file.shown, file.header("When to use it")),
        });
    }
    let action = match replaced.is_empty() {
        true => "edit these agent files".into(),
        false => {
            format!("write these agent files, which replace the prompt and tools of the built-in {}", list(replaced))
        }
    };
    Some((changed, Remedy { action, text: texts.join("\n\n"), also_moves: Vec::new() }))
}
