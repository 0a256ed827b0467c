//! Collects the names in a release's source, or in a compiled release's strings.

use crate::bundle::Bundle;
use crate::claude::vocabulary::{MODEL_PREFIX, VARIABLE_PREFIXES, VARIABLE_TOPICS, is_variable_byte};
use crate::facts::model;
use anyhow::Result;
use memchr::memmem::Finder;
use rayon::prelude::*;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// What a model's id begins with at a cloud provider.
const PROVIDER_PREFIX: &str = "anthropic.";
/// What a thousand strings of a compiled release begin with.
pub const LANDMARK: &str = "CLAUDE_CODE_";
/// A name is followed this far to either side. Names in a pool run into each other for far longer.
const REACH: usize = 128;

#[derive(Default)]
pub struct Names {
    pub is_compiled: bool,
    /// Each is a whole string, a property or an identifier.
    alone: FxHashSet<String>,
    /// What stands inside other text. In a compiled release one of these may be several names in a row.
    inside: FxHashSet<String>,
    /// Model ids in a provider's form, less its prefix, with whatever follows them.
    provided: FxHashSet<String>,
    missing: Vec<String>,
}

impl Names {
    /// Nothing for a compiled release whose string table is not recognised. `words` are looked for anywhere in it.
    pub fn scan(bundle: &Bundle, words: Vec<String>) -> Result<Option<Self>> {
        if bundle.is_compiled() { in_compiled(bundle, words) } else { in_source(bundle).map(Some) }
    }

    pub fn alone(&self) -> impl Iterator<Item = &str> {
        self.alone.iter().map(String::as_str)
    }

    /// Whether a provider's id is this one, and not a longer one such as `claude-opus-4-1` for `claude-opus-4`.
    pub fn has_at_provider(&self, id: &str) -> bool {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let ends_there = |rest: &str| digits(rest) == 0 && !matches!(rest.strip_prefix('-').map(digits), Some(1 | 2));
        self.provided.iter().any(|own| own.strip_prefix(id).is_some_and(ends_there))
    }

    pub fn has_alone(&self, name: &str) -> bool {
        has_with_any_date(&self.alone, name)
    }

    pub fn mentions(&self, name: &str) -> bool {
        // An underscore on either side makes it part of another name.
        let is_own = |text: &str, at: usize| !text[..at].ends_with('_') && !text[at + name.len()..].starts_with('_');
        let holds = |text: &String| text.contains(name) && text.match_indices(name).any(|(at, _)| is_own(text, at));
        self.has_alone(name)
            || has_with_any_date(&self.inside, name)
            || self.is_compiled && self.inside.iter().any(holds)
    }

    /// Whether one of the words that were looked for is nowhere in a compiled release.
    pub fn lacks(&self, name: &str) -> bool {
        self.missing.iter().any(|missing| missing == name)
    }

    fn keep_inside(&mut self, text: &[u8], name: Range<usize>) {
        if text[..name.start].ends_with(PROVIDER_PREFIX.as_bytes()) {
            keep(&text[name.clone()], &mut self.provided);
        }
        keep(&text[name], &mut self.inside);
    }

    fn merge(mut self, other: Self) -> Self {
        self.alone.extend(other.alone);
        self.inside.extend(other.inside);
        self.provided.extend(other.provided);
        self
    }
}

/// A model's id counts with or without its date.
fn has_with_any_date(names: &FxHashSet<String>, name: &str) -> bool {
    names.contains(name) || name.starts_with(MODEL_PREFIX) && names.iter().any(|id| model::canonical(id) == name)
}

fn anchors() -> impl Iterator<Item = &'static str> {
    VARIABLE_PREFIXES.into_iter().chain(VARIABLE_TOPICS).chain([MODEL_PREFIX])
}

fn is_model_byte(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit() || *byte == b'-'
}

/// The name around the anchor at `at`.
fn name_around(text: &[u8], at: usize) -> Range<usize> {
    let is_model = text[at..].starts_with(MODEL_PREFIX.as_bytes());
    let is_part = if is_model { is_model_byte } else { is_variable_byte };
    let before = text[..at].iter().rev().take(REACH).take_while(|byte| !is_model && is_part(byte)).count();
    at - before..at + text[at..].iter().take(REACH).take_while(|byte| is_part(byte)).count()
}

fn keep(name: &[u8], names: &mut FxHashSet<String>) {
    if let Ok(name) = std::str::from_utf8(name)
        && !names.contains(name)
    {
        names.insert(name.into());
    }
}

fn in_source(bundle: &Bundle) -> Result<Names> {
    let anchor = Regex::new(&anchors().collect::<Vec<_>>().join("|"))?;
    let scan_module = |mut names: Names, module| -> Result<Names> {
        bundle.each_window_of_module(module, |text, own| {
            for hit in anchor.find_iter(text).filter(|hit| own.contains(&hit.start())) {
                let name = name_around(text, hit.start());
                if stands_alone(text, &name) {
                    keep(&text[name], &mut names.alone)
                } else {
                    names.keep_inside(text, name)
                }
            }
        })?;
        Ok(names)
    };
    let modules = (0..bundle.modules.len()).into_par_iter();
    modules.try_fold(Names::default, scan_module).try_reduce(Names::default, |a, b| Ok(a.merge(b)))
}

/// Whether a compiler would make the name a string of its own: `"NAME"`, `x.NAME`, `{NAME:` or `x as NAME,`.
fn stands_alone(text: &[u8], name: &Range<usize>) -> bool {
    let (before, next) = (&text[..name.start], text.get(name.end).copied().unwrap_or(b';'));
    if next.is_ascii_alphanumeric() || next == b'$' {
        return false;
    }
    match before.last() {
        Some(quote @ (b'"' | b'\'')) => next == *quote,
        _ if !is_variable_byte(&text[name.start]) => false,
        Some(b'.') => true,
        _ if before.ends_with(b" as ") => b",}".contains(&next),
        _ => {
            b":,}".contains(&next)
                && matches!(before.trim_ascii_end().last(), Some(b'{' | b','))
                && !before.ends_with(b", ")
        }
    }
}

fn in_compiled(bundle: &Bundle, words: Vec<String>) -> Result<Option<Names>> {
    let (alone, inside) = rayon::join(|| whole_strings(bundle), || anywhere(bundle, words));
    let inside = inside?;
    Ok(alone?.map(|alone| Names { is_compiled: true, ..inside.merge(alone) }))
}

fn whole_strings(bundle: &Bundle) -> Result<Option<Names>> {
    let mut names = Names::default();
    let has_table = bundle.each_string(LANDMARK, |string| {
        let is_model = string.starts_with(MODEL_PREFIX.as_bytes()) && string.iter().all(is_model_byte);
        if is_model || string.iter().all(is_variable_byte) {
            keep(string, &mut names.alone);
        }
    })?;
    Ok(has_table.then_some(names))
}

/// Strings are pooled in Latin-1 or in UTF-16.
fn anywhere(bundle: &Bundle, words: Vec<String>) -> Result<Names> {
    let wide = |text: &str| text.chars().flat_map(|letter| [letter, '\0']).collect::<String>();
    let anchor = Regex::new(&anchors().flat_map(|text| [text.to_owned(), wide(text)]).collect::<Vec<_>>().join("|"))?;
    let finders = |name: &str| [name, &wide(name)].map(|text| Finder::new(text).into_owned());
    let mut missing: Vec<_> = words.into_iter().map(|name| (finders(&name), name)).collect();
    let mut names = Names::default();
    bundle.each_window(|text, own| {
        missing.retain(|(finders, _)| finders.iter().all(|finder| finder.find(text).is_none()));
        for at in anchor.find_iter(text).map(|hit| hit.start()).filter(|at| own.contains(at)) {
            if text[at + 1] != 0 {
                names.keep_inside(text, name_around(text, at));
                continue;
            }
            let before = REACH.min(at / 2);
            let narrow: Vec<_> = text[at - 2 * before..].iter().step_by(2).take(before + REACH).copied().collect();
            names.keep_inside(&narrow, name_around(&narrow, before));
        }
    })?;
    names.missing = missing.into_iter().map(|(_, name)| name).collect();
    Ok(names)
}
