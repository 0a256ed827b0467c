//! The data behind comparing any two releases in a browser.
//!
//! A fact's evidence takes few shapes. How each pair of them is compared is worked out here, so the page only
//! tells whether two values are the same, and the rules of the diff exist once.

use crate::diff::{self, Basis, Method};
use crate::facts::{Change, Evidence, Reading, Weight, Witness, Wording, catalog};
use crate::render::{report, words};
use crate::store::History;
use crate::text::plain;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// In the order in which a state lists its values.
const BASES: [Basis; 4] = [None, Some(Witness::Observed), Some(Witness::Declared), Some(Witness::Named)];

/// What the facts share, each thing known by its position.
#[derive(Default)]
struct Table {
    positions: FxHashMap<String, usize>,
    things: Vec<Value>,
}

impl Table {
    /// Things with the same `identity` get one position.
    fn position_as(&mut self, identity: String, thing: impl FnOnce() -> Value) -> usize {
        *self.positions.entry(identity).or_insert_with(|| {
            self.things.push(thing());
            self.things.len() - 1
        })
    }

    fn position(&mut self, thing: Value) -> usize {
        self.position_as(thing.to_string(), || thing)
    }

    fn text(&mut self, text: &str) -> usize {
        self.position(plain(text).into())
    }

    /// A list stays one, so that the page can show what it gained and lost.
    fn value(&mut self, value: &Value, is_order: bool) -> usize {
        let shown = |value: &Value| plain(&words::value(value));
        self.position_as(format!("{is_order}{value}"), || match value {
            Value::Null => Value::Null,
            Value::Array(items) if !is_order => items.iter().map(shown).collect(),
            _ => shown(value).into(),
        })
    }

    fn method(&mut self, method: Method) -> Value {
        let place = |basis| BASES.iter().position(|own| *own == basis);
        match method {
            Method::Same => Value::Null,
            Method::Refused(why) => json!({"why": self.text(&why)}),
            Method::By { first, then: Ok(then) } => json!({"first": place(first), "then": place(then)}),
            Method::By { first, then: Err(why) } => json!({"first": place(first), "why": self.text(&why)}),
        }
    }
}

/// Whether [`diff::method`] cannot tell the two apart.
fn has_same_shape(one: &Evidence, other: &Evidence) -> bool {
    let shape = |own: &Evidence| (BASES.map(|basis| diff::value_by(basis, own).is_some()), diff::is_only_named(own));
    let is_known = matches!(one.reading, Reading::Known(_));
    shape(one) == shape(other) && one.conditions == other.conditions && (is_known || one.reading == other.reading)
}

/// A size that has only drifted has not moved.
fn is_step(change: &Change) -> bool {
    catalog::kind(&change.key).wording != Wording::Size || catalog::is_jump(&change.from, &change.to)
}

fn fact(key: &str, history: &History, steps: Vec<Value>, table: &mut Table) -> Value {
    let (kind, mut shapes, mut runs) = (catalog::kind(key), Vec::<Evidence>::new(), Vec::<(usize, Value)>::new());
    for stretch in history.stretches(key, ..) {
        let shape = shapes.iter().position(|known| has_same_shape(known, &stretch.evidence)).unwrap_or(shapes.len());
        shapes.extend((shape == shapes.len()).then_some(stretch.evidence));
        let value =
            |basis| Some(table.value(diff::value_by(basis, &stretch.evidence)?, kind.wording == Wording::Precedence));
        let state = json!([shape, BASES.map(value)]);
        if runs.last().is_none_or(|(_, last)| *last != state) {
            runs.push((stretch.releases.start, state));
        }
    }
    let runs: Vec<_> = runs.into_iter().map(|(start, state)| [start, table.position(state)]).collect();
    let row = |old: &Evidence| shapes.iter().map(|new| table.method(diff::method(key, old, new))).collect::<Value>();
    let methods = shapes.iter().map(row).collect();
    let section = report::SECTIONS.iter().position(|(_, weights)| weights.contains(&kind.weight));
    json!({
        "key": plain(key), "section": section, "absent": table.text(kind.absent), "methods": table.position(methods),
        "runs": runs, "steps": steps,
    })
}

/// A script that sets `DATA`; a page opened from a file may load a script, but not fetch JSON.
pub fn script(history: &History, changes: &[Change]) -> String {
    let versions: Vec<_> = history.versions().collect();
    let (mut table, mut steps) = (Table::default(), BTreeMap::<&str, Vec<Value>>::new());
    for change in changes.iter().filter(|change| is_step(change)) {
        let position = change.first_seen.as_ref().and_then(|release| versions.binary_search(&release).ok());
        let verdict = json!({
            "position": position, "release": words::release(change), "verdict": words::verdict(change).unstyled(),
            "notes": change.notes_address(), "isUnannounced": change.notes.is_unannounced(),
        });
        let is_order = catalog::kind(&change.key).wording == Wording::Precedence;
        let step =
            json!([table.position(verdict), table.value(&change.from, is_order), table.value(&change.to, is_order)]);
        steps.entry(&change.key).or_default().push(step);
    }
    let mut keys = Vec::from_iter(history.keys());
    keys.sort_by_cached_key(|key| super::glossary::place(key));
    let facts: Vec<_> =
        keys.into_iter().map(|key| fact(key, history, steps.remove(key).unwrap_or_default(), &mut table)).collect();
    let section = |heading: &str, is_open: bool| json!({"heading": heading, "isOpen": is_open});
    let sections = report::SECTIONS.map(|(heading, weights)| section(heading, !weights.contains(&Weight::Detail)));
    let sections = [&sections[..], &[section(report::REVERTED, false)]].concat();
    format!(
        "const DATA = {};\n",
        json!({"versions": versions, "sections": sections, "facts": facts, "table": table.things})
    )
}
