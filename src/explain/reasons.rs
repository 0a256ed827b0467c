//! Establishes why a cell lacks the value that a setting or an agent file gives it.

use super::explanation::Explanation;
use super::outcome::shows;
use super::trials::{Bench, Trial};
use super::{Cell, Config, Field, Role, as_text};
use crate::facts::key::MAIN;
use crate::facts::model;
use crate::render::words::{list, short_list};
use anyhow::Result;
use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Subject {
    Item(usize),
    /// The file that defines the cell's row.
    Files,
}

#[derive(PartialEq)]
pub enum Reason {
    /// These settings decide the cell, and without them the subject would.
    Overridden(Vec<String>),
    /// No value of the subject's bears on the cell. Whether it is a setting, whose file may be what matters.
    Ignored { is_placed: bool },
    /// The agent's file bears on it as a subagent only.
    NotAsMain,
    /// The limit holds only under another main model.
    NotUnderModel { model: String, other: String },
    /// Another model is sent the value.
    NotOfModel { model: String, value: String, sent: Value },
    /// Other values bear on the cell, and this one is not sent. `levels` are given where it is none of them.
    NotSent { value: String, sent: Value, levels: Option<String> },
}

impl Reason {
    /// `is_partial` says that the subject does bear on other cells.
    pub fn sentence(&self, cells: &[Cell], is_partial: bool) -> String {
        let rows = short_list(&cells.iter().map(|(row, _)| row).collect::<Vec<_>>(), 5);
        let instead = |sent: &Value| match sent {
            Value::Null => "none is sent".into(),
            sent => format!("{} is used instead", as_text(sent)),
        };
        match self {
            Self::Overridden(winners) if is_partial => format!("{} wins over it for {rows}", list(winners)),
            Self::Overridden(winners) => format!("{} wins over it", list(winners)),
            Self::Ignored { .. } if is_partial => format!("it does not reach {rows}"),
            Self::Ignored { is_placed: true } => "this release ignores it there".into(),
            Self::Ignored { is_placed: false } => "this release ignores it".into(),
            Self::NotAsMain => "it applies to that agent as a subagent, but not as the main conversation".into(),
            Self::NotUnderModel { model, other } => {
                format!("this release ignores it while the main model is {model}, though not under {other}")
            }
            Self::NotOfModel { model, sent: Value::Null, .. } => format!("{model} takes no effort"),
            Self::NotOfModel { model, value, sent } => format!("{model} has no `{value}`, so {}", instead(sent)),
            Self::NotSent { value, sent, levels: None } => {
                format!("this release does not send `{value}`; {}", instead(sent))
            }
            Self::NotSent { value, sent, levels: Some(levels) } => {
                format!("`{value}` is not sent as a level, and {}; the levels are {levels}", instead(sent))
            }
        }
    }

    /// The user's own stronger setting is no fault to remedy, and no setting makes a model take what it does not.
    pub fn wants_remedy(&self) -> bool {
        matches!(self, Self::Ignored { .. } | Self::NotSent { levels: None, .. })
    }
}

pub struct Reasons<'r, 'o> {
    pub bench: Bench<'r, 'o>,
    pub found: &'r Explanation,
    pub trials: &'r [Trial],
}

impl Reasons<'_, '_> {
    /// `is_steered` says whether another value of the subject's moved the cell.
    pub fn find(&self, subject: Subject, value: &str, cell: &Cell, is_steered: bool) -> Result<Reason> {
        let Bench { oracle, config, outcome } = self.bench;
        let (sent, value) = (outcome.get(cell).unwrap_or_default(), value.to_owned());
        let own = match subject {
            Subject::Item(number) => Some(config.items[number].described()),
            Subject::Files => None,
        };
        let mut rivals = self.found.causes.get(cell).cloned().unwrap_or_default();
        rivals.retain(|rival| Some(rival) != own.as_ref());
        if !rivals.is_empty() && self.works_without(&rivals, subject, &value, cell)? {
            return Ok(Reason::Overridden(rivals));
        }
        if cell.1 == Field::Effort
            && (is_steered || sent.is_null())
            && self.works_on_another_model(subject, &value, cell)?
        {
            return Ok(Reason::NotOfModel {
                model: model::canonical(&outcome.rows[&cell.0].model).into(),
                value,
                sent,
            });
        }
        if cell.1 == Field::Limit
            && !is_steered
            && let Some(other) = self.model_that_honours(subject, cell)?
        {
            return Ok(Reason::NotUnderModel { model: outcome.rows[MAIN].model.clone(), other });
        }
        if is_steered {
            let is_no_level = cell.1 == Field::Effort && !oracle.product.efforts.contains(&value.as_str());
            return Ok(Reason::NotSent { value, sent, levels: is_no_level.then(|| list(oracle.product.efforts)) });
        }
        Ok(match subject {
            Subject::Files if cell.0 == MAIN && self.works_as_subagent(&value, cell.1) => Reason::NotAsMain,
            Subject::Files => Reason::Ignored { is_placed: true },
            Subject::Item(number) => Reason::Ignored { is_placed: !config.items[number].is_variable() },
        })
    }

    fn has(&self, config: &Config, value: &str, cell: &Cell) -> Result<bool> {
        Ok(self.value(config, cell)?.is_some_and(|shown| shows(self.bench.oracle.product, value, &shown)))
    }

    fn value(&self, config: &Config, cell: &Cell) -> Result<Option<Value>> {
        let limits = if cell.1 == Field::Limit { &[cell.0.as_str()][..] } else { &[] };
        Ok(self.bench.oracle.observe_with(config, limits)?.get(cell))
    }

    /// Whether the subject decides the cell once its rivals are gone, and every setting that could take their place.
    fn works_without(&self, rivals: &[String], subject: Subject, value: &str, cell: &Cell) -> Result<bool> {
        let Bench { oracle, config, .. } = self.bench;
        let is_kept = |number: usize| {
            let item = &config.items[number];
            let picks = matches!(oracle.configuration.role(item), Role::Picks(field, _) if field == cell.1);
            // Without the setting that makes an agent the main conversation, its file would bear on nothing.
            let is_needed =
                matches!(subject, Subject::Files) && cell.0 == MAIN && !picks && !self.trials[number].is_idle();
            matches!(subject, Subject::Item(own) if own == number)
                || is_needed
                || !picks && !rivals.contains(&item.described())
        };
        let reduced = |mut config: Config| {
            let mut numbers = 0..;
            config.items.retain(|_| numbers.next().is_some_and(is_kept));
            config
        };
        let alone = reduced(config.clone());
        let is_steered =
            self.value(&alone, cell)? != self.value(&reduced(self.steered(config, subject, cell.1)), cell)?;
        Ok(is_steered && (cell.1 == Field::Model || self.has(&alone, value, cell)?))
    }

    fn steered(&self, config: &Config, subject: Subject, field: Field) -> Config {
        config.changed(|config| match subject {
            Subject::Item(number) => self.bench.steer(&mut config.items[number]),
            Subject::Files => self.bench.steer_files(config, field),
        })
    }

    /// The dearest models take the most levels.
    fn works_on_another_model(&self, subject: Subject, value: &str, cell: &Cell) -> Result<bool> {
        for family in self.bench.oracle.models.iter().rev().take(2) {
            let moved = self.bench.config.changed(|config| {
                config.parent = Some(family.to_string());
                for file in config.agents.iter_mut().filter(|file| file.value(Field::Effort).is_some()) {
                    file.edits.insert(Field::Model, family.to_string());
                }
            });
            // The level may merely be that model's default.
            if self.has(&moved, value, cell)? && !self.has(&self.steered(&moved, subject, cell.1), value, cell)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn model_that_honours(&self, subject: Subject, limit: &Cell) -> Result<Option<String>> {
        let Bench { oracle, config, .. } = self.bench;
        let Some(model) = oracle.models.last().filter(|_| oracle.configuration.has_limits_by_model()) else {
            return Ok(None);
        };
        let moved = config.changed(|config| config.parent = Some(model.clone()));
        let is_steered = self.value(&moved, limit)? != self.value(&self.steered(&moved, subject, limit.1), limit)?;
        Ok(is_steered.then(|| model.clone()))
    }

    fn works_as_subagent(&self, value: &str, field: Field) -> bool {
        let Bench { oracle, outcome, .. } = self.bench;
        let others = outcome.rows.iter().filter(|(name, row)| *name != MAIN && row.file == outcome.rows[MAIN].file);
        others.filter_map(|(name, _)| outcome.get(&(name.clone(), field))).any(|own| shows(oracle.product, value, &own))
    }
}
