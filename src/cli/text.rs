//! `diff --text`: what changed in the words of prompts and tools.

use super::{Session, Status};
use crate::facts::key;
use crate::parallel::both;
use crate::releases::Rel;
use crate::render::{Document, Line, passages, words};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const TEXTS: [&str; 6] = [
    "session.prompt",
    "session.interactive.prompt",
    "agent.*.prompt",
    "agent.*.interactive.prompt",
    "tool.*.description",
    "tool.*.schema",
];

pub fn run(session: &Session, from: &Rel, to: &Rel, patterns: &[String], is_gate: bool) -> Result<Status> {
    let releases = &session.releases;
    ensure!(releases.audience.accounts.len() == 1, "--text compares one account; name it with --account");
    let (old, new) = both(|| releases.texts(&releases.resolve(from)?), || releases.texts(&releases.resolve(to)?));
    let (old, new) = (old?, new?);
    let is_asked = |key: &&String| {
        key::selected(patterns, key) || key::headless(key).is_some_and(|own| key::selected(patterns, &own))
    };
    let keys: BTreeSet<_> = old.texts.keys().chain(new.texts.keys()).filter(is_asked).collect();
    ensure!(!keys.is_empty(), "no prompt or tool has such a key; try '*.prompt' or 'tool.*.description'");
    let (mut changes, mut unknown, mut by_passages) = (Vec::new(), Vec::new(), Vec::new());
    for key in keys {
        let gap = [&old, &new].into_iter().flat_map(|side| &side.gaps).find(|(pattern, _)| key::matches(pattern, key));
        let (from, to) = (old.texts.get(key), new.texts.get(key));
        let lines = passages::changed(from.map_or("", String::as_str), to.map_or("", String::as_str));
        match gap {
            Some((_, why)) if from.is_none() || to.is_none() => unknown.push((key, why)),
            _ if lines.is_empty() => {}
            _ => {
                changes.push(json!({"key": key, "from": from, "to": to}));
                words::add_to_group(&mut by_passages, lines, key);
            }
        }
    }
    // What neither run showed has no text on either side.
    let is_of_texts = |gap: &str| TEXTS.iter().any(|texts| key::overlap(texts, gap));
    for (gap, why) in old.gaps.iter().chain(&new.gaps).filter(|(gap, _)| is_of_texts(gap)) {
        let is_asked = patterns.is_empty() || patterns.iter().any(|pattern| key::overlap(pattern, gap));
        if is_asked && unknown.iter().all(|(key, _)| !key::matches(gap, key)) {
            unknown.push((gap, why));
        }
    }
    let not_compared = || unknown.iter().map(|(key, why)| json!({"key": key, "why": why})).collect::<Value>();
    session.output.emit(
        || json!({"account": releases.account, "from": old.version, "to": new.version, "changes": changes, "not_compared": not_compared()}),
        || {
            let (product, account) = (releases.product().name, releases.account.label);
            let mut document = Document::titled(format!("Words of {product} {} → {}, for {account}", old.version, new.version));
            if changes.is_empty() {
                document.paragraph("No words changed in the texts that were compared.");
            }
            by_passages.into_iter().for_each(|(lines, keys)| document.section(&words::list(keys), lines));
            document.section("Not compared", unknown.iter().map(|(key, why)| Line::from(format!("{key}: {why}"))).collect());
            document.remark("Lines that hold a path, the host or the model's name are left out, and so are dates.");
            document
        },
    )?;
    Ok(Status::of_comparison(!changes.is_empty(), unknown.is_empty(), true, is_gate))
}
