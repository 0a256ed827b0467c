//! Turns what runs showed into facts, in the same way for every product.

use super::{Failure, Request, Tool};
use crate::facts::{Fact, Testimony, key};
use serde_json::Value;
use std::collections::BTreeSet;

/// Stands for a field's value where that differs from run to run, or is prose.
const SENT: &str = "(sent)";
const LONGEST_WORD: usize = 48;

pub fn state(key: &str, found: Result<impl Into<Value>, Failure>, out: &mut Testimony) {
    match found {
        Ok(value) => out.state(key, value),
        Err(failure) => failure.blame(&[key], out),
    }
}

pub fn unlimited(tried: usize) -> Fact {
    Fact { tried_up_to: Some(tried as u64), ..Fact::new("unlimited") }
}

/// `lasting_text` leaves out of a text whatever describes one run.
pub fn state_tool(subject: &str, tool: &Tool, lasting_text: impl Fn(&str) -> String, out: &mut Testimony) {
    out.state(format!("{subject}.parameters"), tool.parameters.clone());
    let schema = serde_json::from_str::<Value>(&tool.schema).map(|schema| format!("{schema:#}"));
    out.state_text(format!("{subject}.schema"), lasting_text(&schema.unwrap_or_default()));
    out.state_text(format!("{subject}.description"), lasting_text(&tool.description));
}

/// The characters of some texts, with one space a word.
pub fn length(texts: impl Iterator<Item = String>) -> usize {
    texts.map(|text| text.split_whitespace().map(|word| word.chars().count() + 1).sum::<usize>()).sum()
}

/// States the options of a request that have no key of their own.
pub fn state_fields(subject: &str, request: &Request, out: &mut Testimony) {
    for (path, value) in &request.other_fields {
        let path: Vec<_> = path.iter().map(|name| key::part(name)).collect();
        out.state(format!("{subject}.field.{}", path.join(".")), lasting(value));
    }
}

/// Which sources of a value have won over which.
#[derive(Default)]
pub struct Ranking {
    winners: BTreeSet<&'static str>,
    wins: BTreeSet<(&'static str, &'static str)>,
}

impl Ranking {
    pub fn add(&mut self, winner: &'static str, rivals: impl IntoIterator<Item = &'static str>) {
        self.winners.insert(winner);
        self.wins.extend(rivals.into_iter().filter(|rival| *rival != winner).map(|rival| (winner, rival)));
    }

    /// Those that ever won, the strongest first.
    pub fn order(&self) -> Result<Vec<&'static str>, Failure> {
        let beaten = |winner: &str| self.winners.iter().filter(|rival| self.wins.contains(&(winner, **rival))).count();
        let mut order: Vec<_> = self.winners.iter().copied().collect();
        order.sort_by_key(|source| std::cmp::Reverse(beaten(source)));
        let is_total =
            !order.is_empty() && order.iter().rev().enumerate().all(|(below, source)| beaten(source) == below);
        if is_total { Ok(order) } else { Err(Failure::lasting("the runs gave no single order")) }
    }
}

/// As much of a value as is a default: no id, path or prose. An object is known by its type.
fn lasting(value: &Value) -> Value {
    match value {
        Value::Bool(_) | Value::Number(_) => value.clone(),
        Value::String(text) if is_word(text) => value.clone(),
        Value::Array(items) if !items.is_empty() => items.iter().map(lasting).collect(),
        Value::Object(members) if let Some(kind) = members.get("type") => lasting(kind),
        _ => SENT.into(),
    }
}

fn is_word(text: &str) -> bool {
    let is_id = |part: &str| part.len() >= 12 && part.bytes().any(|byte| byte.is_ascii_digit());
    text.len() <= LONGEST_WORD
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !text.split(['-', '_', '.']).any(is_id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_field_keeps_nothing_of_one_run() {
        let field = json!(["fast", 1, {"type": "tidy_20251015", "folder": "/a"}, "/a/b", "two words", null,
            "80a73b2c-27da-456f-af98-4f7f8dd8d6f8"]);
        assert_eq!(lasting(&field), json!(["fast", 1, "tidy_20251015", SENT, SENT, SENT, SENT]));
    }
}
