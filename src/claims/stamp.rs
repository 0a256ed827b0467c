//! Writes a stamp, and moves an existing one to another release.

use super::{About, Block};
use crate::facts::{Fact, Witness};
use crate::render::Line;
use semver::Version;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const SENTENCE_START: &str = "Verified on Claude Code ";
const SENTENCE_END: &str = "(agentdiff).";

pub struct Stamp<'s> {
    pub version: &'s Version,
    pub date: Option<&'s str>,
    pub integrity: Option<&'s str>,
    pub about: About,
    pub facts: BTreeMap<String, Fact>,
}

/// TOML that is safe inside a fence or a comment, whatever the text.
fn toml(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(toml).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries =
                entries.iter().map(|(name, part)| format!("{} = {}", toml(&name.as_str().into()), toml(part)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
        }
        _ => ['<', '>', '`', '\u{7f}']
            .iter()
            .fold(value.to_string(), |text, c| text.replace(*c, &format!("\\u{:04x}", *c as u32)))
            .replace("*/", "*\\u002f"),
    }
}

impl Stamp<'_> {
    pub fn sentence(&self) -> String {
        let witnesses: BTreeSet<_> = self.facts.values().flat_map(|fact| &fact.by).collect();
        let how = match (witnesses.contains(&Witness::Declared), witnesses.contains(&Witness::Observed)) {
            _ if self.about == About::Mine => "running it under one configuration",
            (true, true) => "reading its source and running it",
            (true, false) => "reading its source",
            _ => "running it",
        };
        format!(
            "{SENTENCE_START}{}{} by {how} {SENTENCE_END}",
            self.version,
            self.date.map(|date| format!(", released {date},")).unwrap_or_default()
        )
    }

    pub fn toml(&self) -> String {
        let mut text = format!("release = \"{}\"\n", self.version);
        text.extend(self.integrity.map(|hash| format!("integrity = {}\n", toml(&hash.into()))));
        text.extend((self.about == About::Mine).then_some("about = \"mine\"\n"));
        text += "\n[claims]\n";
        for (key, fact) in &self.facts {
            let claim = match fact.value.as_ref().unwrap_or(&Value::Null) {
                Value::Null => "{ absent = true }".into(),
                object @ Value::Object(_) => format!("{{ equals = {} }}", toml(object)),
                other => toml(other),
            };
            text += &format!("{} = {claim}\n", toml(&key.as_str().into()));
        }
        text
    }

    pub fn badge(&self) -> String {
        badge("verified on Claude Code", &self.version.to_string(), &self.sentence())
    }

    /// Rewrites a block's release, its hash and the sentence before it. `lines` keep their endings.
    pub fn apply(&self, block: &Block, lines: &mut [Vec<u8>]) {
        let mut replace = |line: usize, old: &[u8], new: &str| {
            if let Some(text) = lines.get_mut(line - 1)
                && let Some(at) = memchr::memmem::find(text, old)
            {
                text.splice(at..at + old.len(), new.bytes());
            }
        };
        let Some((release, line)) = &block.release else { return };
        replace(*line, release.to_string().as_bytes(), &self.version.to_string());
        if let Some((old, line)) = &block.integrity {
            replace(*line, old.as_bytes(), self.integrity.unwrap_or("unknown"));
        }
        let start = format!("{SENTENCE_START}{release}");
        for text in lines.iter_mut().take(block.line).skip(block.line.saturating_sub(5)) {
            let from = memchr::memmem::find(text, start.as_bytes());
            if let Some(from) = from
                && let Some(length) = memchr::memmem::find(&text[from..], SENTENCE_END.as_bytes())
            {
                text.splice(from..from + length + SENTENCE_END.len(), self.sentence().into_bytes());
            }
        }
    }
}

/// A self-contained SVG. Each text is fitted to its box, so no font need be measured.
pub fn badge(label: &str, value: &str, title: &str) -> String {
    let [left, right] = [label, value].map(|text| text.chars().count() * 13 / 2 + 14);
    let [label, value, title] = [label, value, title].map(Line::html_text);
    let text = |text: &str, start: usize, width: usize| {
        format!(
            r#"<text x="{}" y="14" textLength="{}" lengthAdjust="spacingAndGlyphs">{text}</text>"#,
            start + 7,
            width - 14
        )
    };
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="20" role="img" aria-label="{label}: {value}"><title>{title}</title><rect width="100%" height="20" rx="3" fill="#1d5fa8"/><path d="M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#3d4450"/><g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">{}{}</g></svg>"##,
        left + right,
        text(&label, 0, left),
        text(&value, left, right),
    ) + "\n"
}
