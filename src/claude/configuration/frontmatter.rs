//! A look at the head of an agent's file, to tell what to keep of it and what to vary. The release judges it.

use serde_json::Value;
use std::ops::Range;

/// How far down a file's frontmatter is looked for.
const FIRST_LINES: usize = 40;
const MAX_BYTES: usize = 1 << 20;

/// A line that gives a field its value.
pub struct Entry<'t> {
    pub key: &'t str,
    pub key_at: Range<usize>,
    /// All that follows the colon.
    pub rest: Range<usize>,
}

pub struct Head<'t> {
    /// Up to the line that closes the frontmatter. No parser reads further.
    pub text: &'t str,
    /// Where its first `---` stands.
    pub opening: Option<usize>,
    /// The lines between the two `---`.
    pub block: Range<usize>,
    pub is_closed: bool,
    pub entries: Vec<Entry<'t>>,
}

/// Each line with its place, without its end.
fn lines(text: &str, within: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    text[within.clone()].split_inclusive(['\n', '\r']).scan(within.start, |next, line| {
        let at = std::mem::replace(next, *next + line.len());
        Some((at, line.trim_end_matches(['\n', '\r'])))
    })
}

impl<'t> Head<'t> {
    pub fn of(text: &'t str) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let filled = |from: usize| lines(text, from..text.len()).filter(|(_, line)| !line.is_empty());
        let opens = |(_, line): &(usize, &str)| line.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with("---");
        let opening = filled(0).take(FIRST_LINES).find(opens);
        let start = opening.map_or(0, |(at, line)| at + line.len());
        let closing = opening.and_then(|_| filled(start).find(|(_, line)| line.trim_end() == "---"));
        let (block, end) = match (opening, closing) {
            (_, Some((at, line))) => (start..at, at + line.len()),
            (Some(_), None) => (start..text.len(), text.len()),
            (None, None) => filled(0).nth(FIRST_LINES).map_or((0..text.len(), text.len()), |(at, _)| (0..at, at)),
        };
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_content = |(_, line): &(usize, &str)| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        let top = lines(text, block.clone()).find(is_content).map(|(_, line)| indent(line));
        let entry = |(at, line): (usize, &'t str)| {
            let (written, _) = line.split_once(':').filter(|_| Some(indent(line)) == top)?;
            let key = written.trim_matches([' ', '\t', '"', '\'', '\u{feff}']);
            let key_start = at + written.find(key)?;
            Some(Entry { key, key_at: key_start..key_start + key.len(), rest: at + written.len() + 1..at + line.len() })
        };
        Self {
            text: &text[..end],
            opening: opening.and_then(|(at, line)| Some(at + line.find("---")?)),
            entries: lines(text, block.clone()).filter_map(entry).collect(),
            block,
            is_closed: closing.is_some(),
        }
    }

    /// In any letter case, since a slip in that is worth a word.
    pub fn entries_for(&self, key: &str) -> impl DoubleEndedIterator<Item = &Entry<'t>> {
        self.entries.iter().filter(move |entry| entry.key.eq_ignore_ascii_case(key))
    }

    /// The value on each of the field's lines.
    pub fn values(&self, key: &str) -> impl DoubleEndedIterator<Item = &'t str> {
        let bare = |entry: &Entry| {
            let rest = &self.text[entry.rest.clone()];
            rest.split(" #").next().unwrap_or(rest).trim().trim_matches(['"', '\''])
        };
        self.entries_for(key).map(bare).filter(|value| !value.is_empty())
    }

    /// All that a field says, over however many lines.
    pub fn whole_value(&self, key: &str) -> Option<&'t str> {
        let place = self.entries.iter().rposition(|entry| entry.key == key)?;
        let end = self.entries.get(place + 1).map_or(self.block.end, |next| next.key_at.start);
        Some(&self.text[self.entries[place].rest.start..end])
    }

    /// The frontmatter as strict YAML, or the first line that is not.
    pub fn yaml(&self) -> Result<Value, usize> {
        let before = &self.text[..self.block.start];
        let first_line = 1 + before.matches('\n').count();
        if !self.is_closed {
            return Err(first_line);
        }
        let line = |fault: serde_saphyr::Error| {
            first_line + fault.location().map_or(0, |at| (at.line() as usize).saturating_sub(1))
        };
        serde_saphyr::from_str(&self.text[self.block.clone()]).map_err(line)
    }

    /// Whether some value may run on over the following lines, so that parsers can differ on those.
    pub fn has_open_value(&self) -> bool {
        let is_open = |entry: &Entry| {
            let value = self.text[entry.rest.clone()].trim();
            let pairs = [('"', '"'), ('\'', '\''), ('[', ']'), ('{', '}')];
            pairs.iter().any(|(open, close)| value.strip_prefix(*open).is_some_and(|rest| !rest.ends_with(*close)))
        };
        self.entries.iter().any(is_open)
    }
}
