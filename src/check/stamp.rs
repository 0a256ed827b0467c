//! Writes a stamp, and moves an existing one to another release.

use super::{About, Block};
use crate::facts::{Account, Fact, Product, Witness};
use crate::render::{badge, words};
use crate::text::escaped_data;
use regex::bytes::Regex;
use semver::Version;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const SENTENCE_START: &str = "Verified on ";
const SENTENCE_END: &str = "(agentdiff).";
/// What an editor may put between two words when it wraps them: in a quote, or in a comment of TOML.
const GAP: &str = r"(?:[ \t]*[\r\n][\s>#]*|[ \t]+)";
/// How many lines before its block a sentence may end, and over how many it may be wrapped.
const SENTENCE_DISTANCE: usize = 5;
const SENTENCE_LINES: usize = 16;

pub struct Stamp<'s> {
    pub product: &'s Product,
    pub version: &'s Version,
    pub date: Option<&'s str>,
    pub integrity: Option<&'s str>,
    pub about: About,
    pub accounts: Vec<&'static Account>,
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
        _ => ['<', '>', '`', '#']
            .iter()
            .fold(escaped_data(value.to_string()), |text, c| text.replace(*c, &format!("\\u{:04x}", *c as u32)))
            .replace("*/", "*\\u002f"),
    }
}

impl Stamp<'_> {
    pub fn sentence(&self) -> String {
        let is_date = |date: &&str| date.parse::<chrono::NaiveDate>().is_ok() && !date.contains(char::is_whitespace);
        let witnesses: BTreeSet<_> = self.facts.values().flat_map(|fact| &fact.by).collect();
        let how = match (witnesses.contains(&Witness::Declared), witnesses.contains(&Witness::Observed)) {
            _ if self.about == About::Mine => "running it under one configuration",
            (true, true) => "reading its source and running it",
            (true, false) => "reading its source",
            (false, false) if witnesses.contains(&Witness::Named) => "reading the names that it holds",
            _ => "running it",
        };
        format!(
            "{SENTENCE_START}{} {}{} for {} by {how} {SENTENCE_END}",
            self.product.name,
            self.version,
            self.date.filter(is_date).map(|date| format!(", released {date},")).unwrap_or_default(),
            if let [only] = self.accounts[..] { only.label.into() } else { self.audience() },
        )
    }

    pub fn claims_the_same(&self, other: &Self) -> bool {
        let claims = |stamp: &'_ Self| {
            stamp.facts.iter().map(|(key, fact)| (key.clone(), fact.value.clone())).collect::<Vec<_>>()
        };
        claims(self) == claims(other)
    }

    fn audience(&self) -> String {
        words::accounts(&self.accounts, &self.product.accounts.iter().collect::<Vec<_>>())
    }

    pub fn toml(&self) -> String {
        let mut text = self.product.stated().map(|id| format!("product = \"{id}\"\n")).unwrap_or_default();
        text += &format!("release = \"{}\"\n", self.version);
        text.extend(self.integrity.map(|hash| format!("integrity = {}\n", toml(&hash.into()))));
        text += &match &self.accounts[..] {
            [only] => format!("account = {}\n", toml(&only.name.into())),
            several => format!("account = {}\n", toml(&serde_json::json!(several))),
        };
        if self.about == About::Mine {
            text += "about = \"mine\"\n";
        }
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
        badge(
            &format!("verified on {}", self.product.name),
            &format!("{} ({})", self.version, self.audience()),
            &self.sentence(),
        )
    }

    /// Rewrites a block's release, its hash and the sentence before it. `lines` keep their endings.
    /// A sentence may lose a line, so a document's blocks are taken from the last to the first.
    pub fn apply(&self, block: &Block, lines: &mut Vec<Vec<u8>>) {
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
            replace(*line, old.as_bytes(), toml(&self.integrity.unwrap_or("unknown").into()).trim_matches('"'));
        }
        let end = block.line.max(line - 1).min(lines.len());
        let start = block.line.saturating_sub(SENTENCE_DISTANCE + SENTENCE_LINES);
        let too_far = lines[start..block.line.saturating_sub(SENTENCE_DISTANCE)].concat().len();
        if let Some(text) = self.with_new_sentence(lines[start..end].concat(), release, too_far) {
            lines.splice(start..end, lines_of(&text));
        }
    }

    /// `text` with its last sentence on `release` rewritten, if that ends past `too_far`. Line breaks stay.
    fn with_new_sentence(&self, mut text: Vec<u8>, release: &Version, too_far: usize) -> Option<Vec<u8>> {
        static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
            let (start, end) = (SENTENCE_START.replace(' ', GAP), regex::escape(SENTENCE_END));
            Regex::new(&format!(r"(?s-u){start}(?:[A-Za-z]+{GAP})+([0-9][^\s,]*).{{0,300}}?{end}"))
                .expect("a valid pattern")
        });
        static GAPS: LazyLock<Regex> = LazyLock::new(|| Regex::new(GAP).expect("a valid pattern"));
        let found = SENTENCE.captures_iter(&text).last().filter(|found| found[1] == *release.to_string().as_bytes())?;
        let old = found.get(0).filter(|old| old.end() > too_far)?;
        let mut gaps = GAPS.find_iter(old.as_bytes()).map(|gap| gap.as_bytes());
        let mut new = Vec::new();
        for word in self.sentence().split(' ') {
            if !new.is_empty() {
                new.extend(gaps.next().unwrap_or(b" "));
            }
            new.extend(word.bytes());
        }
        let range = old.range();
        text.splice(range, new);
        Some(text)
    }
}

/// Lines with their endings, which may be LF, CRLF or CR.
pub fn lines_of(text: &[u8]) -> Vec<Vec<u8>> {
    let ends_line = |byte: &u8, next: &u8| *byte == b'\n' || *byte == b'\r' && *next != b'\n';
    text.chunk_by(|byte, next| !ends_line(byte, next)).map(<[u8]>::to_vec).collect()
}
