//! The data behind comparing any two releases in a browser.
//!
//! A fact passes through few distinct states. Every pair of them is compared here, so the page only
//! looks results up, and the rules of the diff exist once.

use crate::diff::{Comparison, compare};
use crate::facts::{Change, Evidence, Weight, catalog};
use crate::render::{report, words};
use crate::store::History;
use crate::text::plain;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Distinct values, each known by its position.
#[derive(Default)]
struct Texts(BTreeMap<String, usize>);

impl Texts {
    fn number(&mut self, text: String) -> usize {
        let next = self.0.len();
        *self.0.entry(plain(&text)).or_insert(next)
    }

    fn in_order(self) -> Vec<String> {
        let mut texts: Vec<_> = self.0.into_iter().collect();
        texts.sort_by_key(|(_, number)| *number);
        texts.into_iter().map(|(text, _)| text).collect()
    }
}

/// A script that sets `DATA`; a page opened from a file may load a script, but not fetch JSON.
pub fn script(history: &History, changes: &[Change]) -> String {
    let versions: Vec<_> = history.versions().collect();
    let mut steps = BTreeMap::<&str, Vec<Value>>::new();
    for change in changes {
        let position = change.first_seen.as_ref().and_then(|release| versions.binary_search(&release).ok());
        steps.entry(&change.key).or_default().push(json!([
            position,
            words::release(change),
            words::verdict(&change.notes).unstyled(),
            change.notes.is_unannounced()
        ]));
    }
    let mut texts = Texts::default();
    let fact = |key: &str| {
        let weight = catalog::kind(key).weight;
        let is_list = weight == Weight::Tools;
        let (mut states, mut runs): (Vec<Evidence>, Vec<[usize; 2]>) = (Vec::new(), Vec::new());
        for stretch in history.stretches(key, ..) {
            let state = states.iter().position(|known| *known == stretch.evidence).unwrap_or(states.len());
            if state == states.len() {
                states.push(stretch.evidence);
            }
            if runs.last().is_none_or(|[_, last]| *last != state) {
                runs.push([stretch.releases.start, state]);
            }
        }
        // 0 is no change, a pair is one, and a negative number is the reason for not comparing.
        let mut outcome = |old: &Evidence, new: &Evidence| match compare(key, old, new) {
            Comparison::Changed(from, to) => {
                let (from, to) = words::gained_and_lost(from, to)
                    .filter(|_| is_list)
                    .map_or((from.clone(), to.clone()), |(gained, lost)| (json!(lost), json!(gained)));
                json!([texts.number(words::value(&from)), texts.number(words::value(&to))])
            }
            Comparison::NotCompared(why)
                if [old, new].iter().any(|side| side.reading.known().is_some_and(|value| !value.is_null())) =>
            {
                json!(-1 - texts.number(why) as i64)
            }
            _ => json!(0),
        };
        let matrix: Vec<Value> =
            states.iter().map(|old| states.iter().map(|new| outcome(old, new)).collect()).collect();
        let section = report::SECTIONS.iter().position(|(_, weights)| weights.contains(&weight));
        json!({"key": plain(key), "section": section, "isList": is_list, "runs": runs, "matrix": matrix, "steps": steps.get(key)})
    };
    let facts: Vec<_> = history.keys().into_iter().map(fact).collect();
    let sections = report::SECTIONS
        .map(|(heading, weights)| json!({"heading": heading, "isOpen": !weights.contains(&Weight::Detail)}));
    format!(
        "const DATA = {};\n",
        json!({"versions": versions, "sections": sections, "facts": facts, "texts": texts.in_order()})
    )
}
