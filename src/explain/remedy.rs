//! The smallest change of configuration that reaches a goal, confirmed by a run.

use super::oracle::Oracle;
use super::outcome::shows;
use super::{Assignment, Cell, Config, Field, Goal, Item, Outcome, Scope, as_text};
use crate::facts::key::MAIN;
use crate::render::words::list;
use anyhow::Result;
use serde::Serialize;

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
        let (changed, mut remedy) = with_settings(oracle, config, settings);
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
    let Some((changed, remedy)) = agent_files(oracle, config, present, goal, &asked) else { return Ok(None) };
    Ok(is_granted(&oracle.observe_with(&changed, &[])?).then_some(remedy))
}

/// Each goes into the user's file, unless a stronger file of theirs already sets the same thing,
/// or only the project's file sets anything.
fn with_settings(oracle: &Oracle, config: &Config, settings: Vec<Assignment>) -> (Config, Remedy) {
    let rivals = config
        .items
        .iter()
        .filter(|item| item.scope != Scope::Managed && settings.iter().any(|(path, _)| *path == item.path));
    let is_shared = config.items.iter().all(|item| item.scope != Scope::User);
    let shared = config.items.iter().find(|item| item.scope == Scope::Project && is_shared);
    let rival = rivals.filter(|item| item.scope > Scope::User).max_by_key(|item| item.scope).or(shared);
    let (scope, file) =
        rival.map_or((Scope::User, Some(config.user_settings.clone())), |item| (item.scope, item.file.clone()));
    let item = |(path, value): Assignment| Item { scope, file: file.clone(), path, value: value.into() };
    let items: Vec<_> = settings.into_iter().map(item).collect();
    let (action, text) = (format!("set in {}", file.unwrap_or_default()), oracle.configuration.settings_text(&items));
    (config.changed(|config| config.items.extend(items)), Remedy { action, text, also_moves: Vec::new() })
}

/// A file for each agent, or a line in the file that it has.
fn agent_files(
    oracle: &Oracle,
    config: &Config,
    present: &Outcome,
    goal: &Goal,
    asked: &str,
) -> Option<(Config, Remedy)> {
    let (mut changed, mut texts, mut replaced) = (config.clone(), Vec::new(), Vec::new());
    for (name, field) in &goal.cells {
        let own = present.rows.get(name).filter(|_| name != MAIN && !goal.value.is_null())?.file;
        let number = own.unwrap_or(changed.agents.len());
        if own.is_none() {
            changed.agents.push(oracle.configuration.new_agent_file(config, name));
            replaced.push(name);
        }
        let file = &mut changed.agents[number];
        *file.fields.field(*field) = Some(asked.into());
        texts.push(oracle.configuration.agent_text(file, *field, own.is_none()));
    }
    let action = match replaced.is_empty() {
        true => "edit these agent files".into(),
        false => {
            format!("write these agent files, which replace the prompt and tools of the built-in {}", list(replaced))
        }
    };
    Some((changed, Remedy { action, text: texts.join("\n\n"), also_moves: Vec::new() }))
}
