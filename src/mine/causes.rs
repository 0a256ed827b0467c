//! Finds what decided each model, effort and limit, by leaving settings out and by changing them.

use super::config::as_text;
use super::remedy::{self, Remedy, Wish};
use super::{AgentFile, Cell, Config, Field, Item, MAIN, Oracle, Outcome};
use crate::facts::{key, model};
use crate::observed::side_by_side;
use crate::render::words::list;
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Ineffective {
    pub setting: String,
    pub file: Option<String>,
    pub why: String,
    /// Confirmed by a run.
    pub remedy: Option<Remedy>,
}

pub struct Explanation {
    pub outcome: Outcome,
    /// The settings and files that decided a cell. A cell with none has the release's default.
    pub causes: BTreeMap<Cell, Vec<String>>,
    pub ineffective: Vec<Ineffective>,
    /// Settings that change nothing here, but may matter for other models or requests.
    pub idle: Vec<String>,
}

/// The field that a setting picks outright, so that it can be held to its value.
fn field_of(item: &Item) -> Option<Field> {
    match item.name().as_str() {
        "model" | "ANTHROPIC_MODEL" | "ANTHROPIC_DEFAULT_MODEL" | "CLAUDE_CODE_SUBAGENT_MODEL" => Some(Field::Model),
        "CLAUDE_CODE_EFFORT_LEVEL" | "CLAUDE_CODE_SUBAGENT_EFFORT" => Some(Field::Effort),
        name if key::matches("*.effortLevel", name) || name == "effortLevel" => Some(Field::Effort),
        _ => item.limit().map(|_| Field::Limit),
    }
}

/// A valid value that is not `value`.
fn another(field: Field, value: &str) -> &'static str {
    let (usual, otherwise) = match field {
        Field::Model => ("haiku", "sonnet"),
        Field::Effort => ("low", "medium"),
        Field::Limit => ("2", "4"),
    };
    if value.to_lowercase().contains(usual) { otherwise } else { usual }
}

/// Whether a cell shows what was asked for, where `asked` may be an alias.
pub(super) fn shows(asked: &str, cell: &Value) -> bool {
    let (asked, shown) = (asked.trim().to_lowercase(), as_text(cell).to_lowercase());
    let asked = model::canonical(&asked);
    asked == model::canonical(&shown)
        || model::FAMILIES.contains(&asked) && model::family_rank(asked) == model::family_rank(&shown)
}

/// Values that leave the choice to the release.
fn defers(value: &str) -> bool {
    ["inherit", "default", "best", "opusplan", "auto", "unset"]
        .contains(&model::canonical(&value.trim().to_lowercase()))
}

fn not_applied(value: &str, field: Field) -> String {
    let levels =
        if field == Field::Effort { format!("; the levels are {}", list(model::EFFORTS)) } else { String::new() };
    format!("this release does not apply `{value}` there{levels}")
}

/// What varying one setting showed.
struct Trial {
    /// Cells that differ without it.
    needed_for: Vec<Cell>,
    /// Cells that differ when it has another value.
    steers: Vec<Cell>,
}

pub fn explain(oracle: &Oracle, config: &Config) -> Result<Explanation> {
    let outcome = oracle.observe(config)?;
    let limits: Vec<_> = outcome.limits.keys().map(String::as_str).collect();
    let moved = |change: &dyn Fn(&mut Config)| {
        oracle.observe_with(&config.changed(change), &limits).map(|other| outcome.moved_in(&other))
    };
    let numbers: Vec<_> = (0..config.items.len()).collect();
    let trials = side_by_side(&numbers, |&number| -> Result<Trial> {
        let item = &config.items[number];
        let other_value = field_of(item).map(|field| another(field, &item.text()));
        let steers = other_value.map(|value| moved(&|config| config.items[number].value = value.into())).transpose()?;
        Ok(Trial {
            needed_for: moved(&|config| drop(config.items.remove(number)))?,
            steers: steers.unwrap_or_default(),
        })
    });
    let trials: Vec<_> = trials.into_iter().collect::<Result<_>>()?;
    let mut explanation =
        Explanation { outcome: outcome.clone(), causes: BTreeMap::new(), ineffective: Vec::new(), idle: Vec::new() };
    for (item, trial) in config.items.iter().zip(&trials) {
        let holds = |cell: &&Cell| outcome.get(cell).is_some_and(|value| shows(&item.text(), &value));
        for cell in trial.needed_for.iter().chain(trial.steers.iter().filter(holds)) {
            explanation.blame(cell, item.described());
        }
    }
    // One run a field varies every agent file at once, since none bears on another's agent.
    for field in [Field::Model, Field::Effort] {
        let written = |file: &AgentFile| {
            if field == Field::Model { file.fields.model.clone() } else { file.fields.effort.clone() }
        };
        let vary = |config: &mut Config| {
            for file in &mut config.agents {
                let other = written(file).map(|value| another(field, &value).to_owned());
                *(if field == Field::Model { &mut file.fields.model } else { &mut file.fields.effort }) = other;
            }
        };
        let steered = moved(&vary)?;
        for (name, file) in outcome.rows.iter().filter_map(|(name, row)| Some((name, config.agents.get(row.file?)?))) {
            let Some(value) = written(file).filter(|value| !defers(value)) else { continue };
            explanation.judge_definition((name.clone(), field), file, &value, &steered);
        }
    }
    for (item, trial) in config.items.iter().zip(&trials) {
        explanation.judge_item(oracle, config, item, trial)?;
    }
    explanation.judge_files(oracle, config)?;
    Ok(explanation)
}

impl Explanation {
    fn blame(&mut self, cell: &Cell, cause: String) {
        let causes = self.causes.entry(cell.clone()).or_default();
        if !causes.contains(&cause) {
            causes.push(cause);
        }
    }

    fn overriders<'c>(&self, cells: impl IntoIterator<Item = &'c Cell>) -> Option<String> {
        let causes: std::collections::BTreeSet<_> =
            cells.into_iter().filter_map(|cell| self.causes.get(cell)).flatten().collect();
        (!causes.is_empty()).then(|| format!("{} wins over it", list(causes)))
    }

    fn judge_definition(&mut self, cell: Cell, file: &AgentFile, value: &str, steered: &[Cell]) {
        let shown = self.outcome.get(&cell).unwrap_or_default();
        // A variable can point an alias at a model of another name.
        if steered.contains(&cell) && (shows(value, &shown) || model::FAMILIES.contains(&value)) {
            self.causes.entry(cell).or_default().insert(0, file.shown.clone());
        } else if !shows(value, &shown) {
            let why = match self.overriders([&cell]) {
                _ if shown.is_null() => "its model takes no effort".into(),
                Some(winners) if !steered.contains(&cell) => winners,
                _ => not_applied(value, cell.1),
            };
            let setting = if cell.1 == Field::Model { "model" } else { "effort" }.into();
            self.ineffective.push(Ineffective { setting, file: Some(file.shown.clone()), why, remedy: None });
        }
    }

    fn judge_item(&mut self, oracle: &Oracle, config: &Config, item: &Item, trial: &Trial) -> Result<()> {
        let (name, value, outcome) = (item.name(), item.text(), &self.outcome);
        let for_model = item.path.get(1).filter(|_| item.path[0] == "modelSettings");
        let is_meant = |row: &str| match (name.contains("SUBAGENT"), outcome.rows.get(row)) {
            (true, Some(own)) => row != MAIN && own.file.is_none(),
            (false, Some(own)) => row == MAIN && for_model.is_none_or(|model| shows(model, &own.model.as_str().into())),
            (_, None) => item.limit() == Some(row),
        };
        let meant: Vec<_> = outcome
            .cells()
            .into_iter()
            .filter(|(row, field)| Some(*field) == field_of(item) && is_meant(row))
            .collect();
        let is_missed = |cell: &&Cell| {
            !trial.needed_for.contains(cell) && outcome.get(cell).is_some_and(|shown| !shows(&value, &shown))
        };
        let missed: Vec<_> = meant
            .iter()
            .filter(is_missed)
            .filter(|cell| outcome.get(cell) != Some(Value::Null) || cell.0 == MAIN)
            .cloned()
            .collect();
        if missed.is_empty() || defers(&value) {
            let is_idle = meant.is_empty()
                && trial.needed_for.is_empty()
                && trial.steers.is_empty()
                && item.path[0] != "permissions"
                && !name.contains("DISABLE");
            self.idle.extend(is_idle.then(|| item.described()));
            return Ok(());
        }
        let why = if missed.iter().all(|cell| trial.steers.contains(cell)) {
            not_applied(&value, missed[0].1)
        } else if !trial.steers.is_empty() {
            format!("it does not reach {}", list(missed.iter().map(|(row, _)| row)))
        } else {
            // Alone, it may work.
            let alone = |value: Value| Config { items: vec![Item { value, ..item.clone() }], ..Config::default() };
            let other_value = another(missed[0].1, &value);
            let works_alone = !oracle
                .observe(&alone(item.value.clone()))?
                .moved_in(&oracle.observe(&alone(other_value.into()))?)
                .is_empty();
            let ignored = if item.file.is_some() && item.path[0] != "env" {
                "this release ignores it there"
            } else {
                "this release ignores it"
            };
            match self.overriders(&missed).filter(|_| works_alone) {
                Some(winners) => {
                    self.ineffective.push(Ineffective {
                        setting: name,
                        file: item.file.clone(),
                        why: winners,
                        remedy: None,
                    });
                    return Ok(());
                }
                None if outcome.get(&missed[0]) == Some(Value::Null) => "the model in use takes no effort".into(),
                None => ignored.to_owned(),
            }
        };
        let remedy = remedy::find(oracle, config, outcome, &Wish { cells: missed, value: value.into() }, None)?;
        self.ineffective.push(Ineffective { setting: name, file: item.file.clone(), why, remedy });
        Ok(())
    }

    fn judge_files(&mut self, oracle: &Oracle, config: &Config) -> Result<()> {
        let is_used = |outcome: &Outcome, number| outcome.rows.values().any(|row| row.file == Some(number));
        let unused: Vec<_> = (0..config.agents.len()).filter(|number| !is_used(&self.outcome, *number)).collect();
        let mend = |config: &mut Config| {
            for number in &unused {
                let file = &mut config.agents[*number];
                (file.fields.has_description, file.fields.fault, file.has_byte_order_mark) = (true, None, false);
                file.fields.name = file
                    .fields
                    .name
                    .clone()
                    .or_else(|| Some(file.relative.file_stem()?.to_string_lossy().into_owned()));
            }
        };
        let mended = oracle.observe(&config.changed(mend))?;
        for (number, file) in unused.iter().map(|number| (*number, &config.agents[*number])) {
            let winner = self.outcome.rows.get(&file.agent()).and_then(|row| config.agents.get(row.file?));
            let (why, fix) = match (file.fields.fault, winner) {
                _ if self.outcome.refused.contains(&file.agent()) => continue,
                (Some((line, fault)), _) => (format!("line {line}: {fault}"), format!("mend line {line}")),
                _ if file.fields.name.is_none() && file.plugin.is_none() => {
                    ("it is skipped for lack of a `name`".into(), format!("add `name: {}`", file.agent()))
                }
                _ if !file.fields.has_description && file.plugin.is_none() => {
                    ("it is skipped for lack of a `description`".into(), "add a `description:` line".into())
                }
                (_, Some(winner)) => (format!("{} has the same name and wins over it", winner.shown), String::new()),
                _ if file.has_byte_order_mark => (
                    "this release skips a file that starts with a byte order mark".into(),
                    "save it as UTF-8 without one".into(),
                ),
                _ => ("this release does not offer it; check its name and any deny rule".to_owned(), String::new()),
            };
            let remedy =
                (is_used(&mended, number) && !fix.is_empty()).then(|| Remedy { action: fix, ..Remedy::default() });
            self.ineffective.push(Ineffective {
                setting: format!("agent {}", file.agent()),
                file: Some(file.shown.clone()),
                why,
                remedy,
            });
        }
        let unusable = |(file, why): &(String, String)| Ineffective {
            setting: "file".into(),
            file: Some(file.clone()),
            why: why.clone(),
            remedy: None,
        };
        self.ineffective.extend(config.unusable.iter().map(unusable));
        Ok(())
    }
}
