//! The words that a release holds, as names of members or as whole strings. They are no secret from it.

use crate::bundle::Bundle;
use crate::claude::named::LANDMARK;
use rustc_hash::FxHashSet;

const LONGEST_WORD: usize = 64;

pub struct KnownWords<'k> {
    bundle: &'k Bundle,
    /// Nothing if they could not be listed, and must be looked for one by one.
    words: Option<FxHashSet<Box<[u8]>>>,
}

fn is_of_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(byte)
}

impl<'k> KnownWords<'k> {
    pub fn of(bundle: &'k Bundle) -> Self {
        let mut words = FxHashSet::<Box<[u8]>>::default();
        let mut keep = |text: &[u8]| {
            let length = text.iter().rev().take(LONGEST_WORD).take_while(|byte| is_of_word(byte)).count();
            let word = &text[text.len() - length..];
            if !words.contains(word) {
                words.insert(word.into());
            }
        };
        let is_listed = if bundle.is_compiled() {
            let keep_parts = |string: &[u8]| string.split(|byte| *byte == b'/').for_each(&mut keep);
            bundle.each_string(LANDMARK, keep_parts).unwrap_or_default()
        } else {
            let mut look = |text: &[u8], own: std::ops::Range<usize>| {
                memchr::memchr3_iter(b'"', b':', b'/', &text[own.start..own.end.min(text.len())])
                    .for_each(|at| keep(&text[..own.start + at]));
            };
            (0..bundle.modules.len()).all(|module| bundle.each_window_of_module(module, &mut look).is_ok())
        };
        Self { bundle, words: is_listed.then_some(words) }
    }

    pub fn has(&self, word: &str) -> bool {
        match &self.words {
            Some(words) => words.contains(word.as_bytes()),
            None => self.bundle.holds(word).unwrap_or_default(),
        }
    }
}
