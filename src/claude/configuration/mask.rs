//! Takes the words out of a text and leaves its shape, so that a parser accepts or refuses it as before.
//!
//! Punctuation, spacing, line ends and escapes stay. Each word becomes a made-up one of its length and case, the same
//! wherever it stands. A word is kept only if it stands alone, as a key or a value does, and the release already has it.

use regex::{Captures, Regex};
use std::collections::HashMap;
use std::sync::LazyLock;

/// Words that give a text its form.
const OF_FORM: [&str; 3] = ["http", "https", "mcp"];
/// Words that YAML does not take for text.
const LITERALS: [&str; 7] = ["true", "false", "null", "yes", "no", "on", "off"];
const LONGEST_EXTENSION: usize = 4;
/// A longer number may be a key or an account.
const LONGEST_NUMBER: usize = 7;

/// An escape, or a word with any hyphens inside it.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\(?:u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|U[[:xdigit:]]{8}|(?s:.))|\w+(?:-\w+)*").expect("it is valid")
});

pub type Knows<'k> = &'k dyn Fn(&str) -> bool;

pub struct Mask<'m> {
    knows: Knows<'m>,
    /// Words that are kept wherever they stand.
    kept: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl<'m> Mask<'m> {
    pub fn new(knows: Knows<'m>) -> Self {
        Self { knows, kept: Vec::new(), numbers: HashMap::new() }
    }

    pub fn keep(&mut self, text: &str) {
        self.kept.extend(TOKEN.find_iter(text).map(|word| word.as_str().to_owned()));
    }

    /// Keeps the keys and values that the release has.
    pub fn structure(&mut self, text: &str) -> String {
        let knows = self.knows;
        self.replace(text, |word, before, after| {
            let is_extension = before.ends_with('.') && word.len() <= LONGEST_EXTENSION && ends_value(after);
            let is_number = word.len() <= LONGEST_NUMBER && word.bytes().all(|byte| byte.is_ascii_digit());
            let is_known = || LITERALS.contains(&word.to_lowercase().as_str()) || is_number || knows(word);
            starts_value(before) && ends_value(after) && is_known() || is_extension && !is_number && knows(word)
        })
    }

    /// Keeps every word that the release has.
    pub fn names(&mut self, text: &str) -> String {
        let knows = self.knows;
        self.replace(text, |word, _, _| knows(word))
    }

    pub fn all(&mut self, text: &str) -> String {
        self.replace(text, |_, _, _| false)
    }

    /// `keeps` is given a word, and the text before and after it.
    fn replace(&mut self, text: &str, keeps: impl Fn(&str, &str, &str) -> bool) -> String {
        let masked = |found: &Captures| {
            let (token, range) = (&found[0], found.get_match().range());
            if let Some(escape) = token.strip_prefix('\\') {
                return match escape.len() {
                    length @ (3 | 5 | 9) if escape.is_ascii() => format!("\\{}{:0>2$}", &escape[..1], "41", length - 1),
                    _ => token.into(),
                };
            }
            if self.kept.iter().any(|kept| kept == token) || keeps(token, &text[..range.start], &text[range.end..]) {
                return token.into();
            }
            let mut masked = String::new();
            for part in token.split_inclusive(['-', '_']) {
                let word = part.trim_end_matches(['-', '_']);
                masked += &self.made_up(word);
                masked += &part[word.len()..];
            }
            masked
        };
        TOKEN.replace_all(text, masked).into_owned()
    }

    /// It is made of the same kinds of characters, since a format may ask for digits, letters or hexadecimal.
    fn made_up(&mut self, word: &str) -> String {
        if word.bytes().all(|byte| byte.is_ascii_digit()) {
            return "1".repeat(word.len());
        } else if OF_FORM.contains(&word) {
            return word.into();
        }
        let next = self.numbers.len();
        let mut number = *self.numbers.entry(word.into()).or_insert(next);
        let digits: &[u8] =
            if word.contains(|letter: char| letter.is_ascii_digit()) { b"0123456789" } else { b"abcdef" };
        let first = match word {
            _ if !word.is_ascii() => 'é',
            _ if word.bytes().all(|byte| byte.is_ascii_hexdigit()) => 'a',
            _ => 'q',
        };
        let mut made =
            String::from(if word.starts_with(char::is_uppercase) { first.to_ascii_uppercase() } else { first });
        for place in 1.. {
            if number == 0 && place >= word.chars().count() {
                break;
            }
            made.push(digits[number % digits.len()].into());
            number /= digits.len();
        }
        made
    }
}

const PADDING: [char; 6] = [' ', '\t', '"', '\'', '$', '\u{feff}'];

fn starts_value(before: &str) -> bool {
    let bare = before.trim_end_matches(PADDING);
    let is_item = bare.len() < before.len() && bare.ends_with('-');
    bare.is_empty() || is_item || bare.ends_with(['\n', '\r', ':', ',', '[', '{', '('])
}

fn ends_value(after: &str) -> bool {
    let bare = after.trim_start_matches(PADDING);
    bare.is_empty() || bare.starts_with(['\n', '\r', ':', ',', ']', '}', '(', ')', '#'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        Mask::new(&|word| ["color", "red", "Bash", "rm", "json"].contains(&word)).structure(text)
    }

    #[test]
    fn a_word_is_kept_only_alone_and_if_the_release_has_it() {
        assert_eq!(masked("color: red\r\nsecret: Hunter2\r\n"), "color: red\r\nqaaaaa: Q100000\r\n");
        assert_eq!(masked("Bash(rm -r red:*)"), "Bash(qa -qb qca:*)");
        assert_eq!(masked("https://10.0.0.7:8443/own.json"), "https://11.1.1.1:1111/qaa.json");
    }

    #[test]
    fn an_escape_stays_as_valid_as_it_was() {
        assert_eq!(masked(r#""\u00e9 \n \d C:\Users""#), r#""\u0041 \n \d A:\Uqbaa""#);
    }
}
