//! Names what decided a cell: the user's settings, the parent, or the release.

use super::Field;
use super::explanation::Explanation;
use crate::facts::Snapshot;
use crate::facts::key::{self, MAIN};
use crate::render::words;
use serde_json::Value;
use std::fmt;

#[derive(PartialEq)]
pub enum Decider<'e> {
    Settings(&'e [String]),
    Parent,
    BuiltInDefinition,
    /// The model takes no effort, so nothing decides one.
    Nothing,
    Default,
}

impl fmt::Display for Decider<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Settings(settings) => out.write_str(&words::list(*settings)),
            Self::Parent => out.write_str("inherited"),
            Self::BuiltInDefinition => out.write_str("built-in definition"),
            Self::Nothing => out.write_str("the model takes none"),
            Self::Default => out.write_str("default"),
        }
    }
}

impl Explanation {
    pub fn decider(&self, name: &str, field: Field, defaults: &Snapshot) -> Decider<'_> {
        let value = |name: &str, field| self.outcome.get(&(name.into(), field));
        if field == Field::Effort && value(name, field) == Some(Value::Null) {
            return Decider::Nothing;
        }
        let is_built_in = self.outcome.rows.get(name).is_some_and(|row| row.file.is_none());
        let is_pinned =
            is_built_in && defaults.get(&key::agent(name, "model")).text().is_some_and(|rule| rule != "inherit");
        let settings = |name: &str| self.causes.get(&(name.into(), field));
        let is_like_main = [field, Field::Model].into_iter().all(|field| value(name, field) == value(MAIN, field));
        if name != MAIN && is_like_main && !is_pinned && settings(name) == settings(MAIN) {
            return Decider::Parent;
        }
        match settings(name) {
            Some(settings) => Decider::Settings(settings),
            None if is_pinned && field == Field::Model => Decider::BuiltInDefinition,
            None => Decider::Default,
        }
    }

    /// What decided a row's model and its effort, in one phrase where that says it all.
    pub fn because(&self, name: &str, defaults: &Snapshot) -> String {
        match [Field::Model, Field::Effort].map(|field| self.decider(name, field, defaults)) {
            [model, effort] if model == effort => model.to_string(),
            [model, Decider::Nothing] | [model @ Decider::BuiltInDefinition, Decider::Default] => model.to_string(),
            [model, Decider::Default] => labelled("model", &model),
            [Decider::Default, effort] => labelled("effort", &effort),
            [model, effort] => format!("{}; {}", labelled("model", &model), labelled("effort", &effort)),
        }
    }
}

/// A setting that is named after the field needs no label.
fn labelled(field: &str, decider: &Decider) -> String {
    match decider.to_string() {
        text if text.starts_with(field) => text,
        text => format!("{field}: {text}"),
    }
}
