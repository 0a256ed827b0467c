//! Splits a module into top-level pieces, and notes where each name may be bound, without parsing.
//!
//! Only strings, comments, regular expressions and brackets are told apart. A wrong guess cannot
//! pass unnoticed: the brackets must balance, and the parser checks each piece that is used.

use std::ops::Range;

/// Brackets within brackets.
const MAX_DEPTH: usize = 2_000;
/// Bytes of code in one unbroken chain of operators, which the parser also follows by recursion.
const MAX_CHAIN: usize = 60_000;
const STARTERS: [&[u8]; 8] = [b"var", b"function", b"let", b"const", b"import", b"export", b"class", b"async"];

#[derive(Default)]
pub struct Outline {
    /// Where each piece starts, then where the last one ends. A piece is whole statements.
    pub bounds: Vec<usize>,
    /// Names that may be bound, assigned or changed at top level.
    pub names: Vec<Range<usize>>,
}

impl Outline {
    pub fn piece_at(&self, position: usize) -> Option<usize> {
        let after = self.bounds.partition_point(|start| *start <= position);
        after.checked_sub(1).filter(|_| after < self.bounds.len())
    }
}

const fn byte_set(bytes: &[u8]) -> [bool; 256] {
    let mut set = [false; 256];
    let mut index = 0;
    while index < bytes.len() {
        set[bytes[index] as usize] = true;
        index += 1;
    }
    set
}

static PUNCTUATION: [bool; 256] = byte_set(b"\"'`/(){}[],;");

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

struct Open {
    at: usize,
    closer: u8,
    in_template: bool,
    chain_floor: usize,
    chain: usize,
}

struct Scanner<'t> {
    text: &'t [u8],
    outline: Outline,
    open: Vec<Open>,
    /// The depth of top-level code: 2 inside a CommonJS wrapper.
    top: usize,
    /// How far below top level the current piece can bind names.
    reach: usize,
    /// The latest run of comments.
    comments: Range<usize>,
    last_closed_at: usize,
    chain: usize,
    chain_floor: usize,
}

pub fn outline(text: &[u8]) -> Result<Outline, String> {
    let mut start = if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    if text[start..].starts_with(b"#!") {
        start = line_end(text, start);
    }
    let outline = Outline { bounds: vec![start], names: Vec::new() };
    let mut scanner = Scanner {
        text,
        outline,
        open: Vec::new(),
        top: 0,
        reach: 0,
        comments: 0..start,
        last_closed_at: 0,
        chain: 0,
        chain_floor: 0,
    };
    scanner.scan(start)?;
    Ok(scanner.outline)
}

fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |length| from + length)
}

impl Scanner<'_> {
    fn scan(&mut self, mut at: usize) -> Result<(), String> {
        let text = self.text;
        let mut end = text.len();
        loop {
            let start = at;
            at += text[at..].iter().position(|byte| PUNCTUATION[*byte as usize]).unwrap_or(text.len() - at);
            if self.open.len() <= self.top + self.reach && at > start && end == text.len() {
                self.note_words(start..at);
            }
            self.chain += at - start + 1;
            if self.chain > MAX_CHAIN && !self.is_padding(start..at) {
                return Err(format!("an expression is nested over the limit of {MAX_CHAIN} characters"));
            }
            let Some(&byte) = text.get(at) else { break };
            let broken = move || format!("its JavaScript is truncated or damaged near byte {at}");
            at = match byte {
                b',' => {
                    self.chain = self.chain_floor;
                    at + 1
                }
                b';' => {
                    // The parser nests each `else` inside the one before.
                    self.chain_floor += usize::from(text[at + 1..].trim_ascii_start().starts_with(b"else"));
                    self.chain = self.chain_floor;
                    at + 1
                }
                b'"' | b'\'' => self.skip_string(at + 1, byte).ok_or_else(broken)?,
                b'`' => self.skip_template(at + 1).ok_or_else(broken)?,
                b'/' => self.skip_slash(at).ok_or_else(broken)?,
                b'(' | b'[' | b'{' => {
                    self.push(at, if byte == b'(' { b')' } else { byte + 2 }, false);
                    if self.open.len() == 2 && self.top == 0 && byte == b'{' && self.opens_wrapper() {
                        self.top = 2;
                        self.outline = Outline { bounds: vec![at + 1], names: Vec::new() };
                    }
                    at + 1
                }
                _ => {
                    let open = self.open.pop().filter(|open| open.closer == byte).ok_or_else(broken)?;
                    (self.last_closed_at, self.chain, self.chain_floor) = (open.at, open.chain, open.chain_floor);
                    if self.open.len() < self.top {
                        end = end.min(at);
                    }
                    if open.in_template { self.skip_template(at + 1).ok_or_else(broken)? } else { at + 1 }
                }
            };
            if self.open.len() > MAX_DEPTH {
                return Err(format!("its JavaScript is nested over the limit of {MAX_DEPTH} levels"));
            }
        }
        self.outline.bounds.push(end);
        if self.open.is_empty() { Ok(()) } else { Err("its JavaScript is truncated".into()) }
    }

    /// White space nests nothing, so it is taken off the chain again before the limit applies.
    #[cold]
    fn is_padding(&mut self, gap: Range<usize>) -> bool {
        let blank = self.text[gap].iter().filter(|byte| byte.is_ascii_whitespace()).count();
        self.chain = self.chain.saturating_sub(blank);
        self.chain <= MAX_CHAIN
    }

    fn push(&mut self, at: usize, closer: u8, in_template: bool) {
        self.open.push(Open { at, closer, in_template, chain_floor: self.chain_floor, chain: self.chain });
        self.chain_floor = self.chain;
    }

    /// Whether the module begins `(function(exports, …) {`.
    fn opens_wrapper(&self) -> bool {
        let head = &self.text[self.open[0].at..self.open[1].at];
        self.outline.bounds.len() == 1
            && head.starts_with(b"(function")
            && memchr::memmem::find(head, b"exports").is_some()
    }

    fn note_words(&mut self, gap: Range<usize>) {
        let text = self.text;
        let depth = self.open.len().saturating_sub(self.top);
        let mut at = gap.start;
        while let Some(skipped) = text[at..gap.end].iter().position(|byte| is_word(*byte)) {
            let start = at + skipped;
            at = start + text[start..gap.end].iter().take_while(|byte| is_word(**byte)).count();
            let word = &text[start..at];
            let before = self.code_before(start);
            let previous = before.last().copied().unwrap_or(b';');
            let on_new_line =
                || text[before.len()..start].contains(&b'\n') && (is_word(previous) || b")]\"'`".contains(&previous));
            if depth == 0 && STARTERS.contains(&word) {
                if previous == b';' || previous == b'}' || on_new_line() {
                    self.outline.bounds.push(start);
                    (self.chain, self.chain_floor) = (0, 0);
                    self.reach = if matches!(word, b"function" | b"async" | b"class") { 0 } else { 2 };
                }
                continue;
            }
            let after = text[at..].trim_ascii_start();
            let assigned = after.first() == Some(&b'=') && !matches!(after.get(1), Some(b'=' | b'>'));
            let listed = match depth {
                0 => is_word(previous) || previous == b',' || previous == b'*',
                1 => self.is_binding_list(),
                _ => false,
            };
            let is_changed = after.first() == Some(&b'.') && b";{},)".contains(&previous);
            if previous != b'.' && (assigned || listed || is_changed) {
                self.outline.names.push(start..at);
            }
        }
    }

    /// Whether the open bracket lists imports, exports or names to destructure.
    fn is_binding_list(&self) -> bool {
        self.open.last().is_some_and(|open| {
            let before = self.text[..open.at].trim_ascii_end();
            open.closer != b')' && (before.ends_with(b",") || STARTERS.contains(&last_word(before)))
        })
    }

    /// The text up to the last character of code before `at`.
    fn code_before(&self, at: usize) -> &[u8] {
        let before = self.text[..at].trim_ascii_end();
        if before.len() <= self.comments.end && before.len() > self.comments.start {
            &self.text[..self.comments.start]
        } else {
            before
        }
    }

    fn skip_string(&self, mut at: usize, quote: u8) -> Option<usize> {
        loop {
            at += memchr::memchr2(quote, b'\\', self.text.get(at..)?)?;
            if self.text[at] == quote {
                return Some(at + 1);
            }
            at += 2;
        }
    }

    /// Skips to the end of a template, or into its next `${`.
    fn skip_template(&mut self, mut at: usize) -> Option<usize> {
        loop {
            at += memchr::memchr3(b'`', b'\\', b'$', self.text.get(at..)?)?;
            match self.text[at] {
                b'`' => return Some(at + 1),
                b'\\' => at += 2,
                _ if self.text.get(at + 1) == Some(&b'{') => {
                    self.push(at + 1, b'}', true);
                    return Some(at + 2);
                }
                _ => at += 1,
            }
        }
    }

    /// Skips a comment, a regular expression or a division sign.
    fn skip_slash(&mut self, at: usize) -> Option<usize> {
        let text = self.text;
        let comment_end = match text.get(at + 1)? {
            b'/' => line_end(text, at),
            b'*' => at + 4 + memchr::memmem::find(&text[at + 2..], b"*/")?,
            _ if self.expects_operand(at) => return self.skip_regex(at + 1),
            _ => return Some(at + 1),
        };
        self.comments = self.code_before(at).len()..comment_end;
        self.chain = self.chain.saturating_sub(1);
        Some(comment_end)
    }

    fn expects_operand(&self, at: usize) -> bool {
        let before = self.code_before(at);
        match before.last() {
            Some(b')') => {
                matches!(last_word(self.text[..self.last_closed_at].trim_ascii_end()), b"if" | b"while" | b"for")
            }
            Some(b']' | b'"' | b'\'' | b'`' | b'/') => false,
            Some(b'.') => before.ends_with(b"..."),
            Some(b'+' | b'-') => !before.ends_with(b"++") && !before.ends_with(b"--"),
            Some(byte) if is_word(*byte) => matches!(
                last_word(before),
                b"return"
                    | b"typeof"
                    | b"case"
                    | b"in"
                    | b"void"
                    | b"throw"
                    | b"else"
                    | b"do"
                    | b"yield"
                    | b"await"
                    | b"instanceof"
            ),
            _ => true,
        }
    }

    fn skip_regex(&self, mut at: usize) -> Option<usize> {
        let mut in_class = false;
        loop {
            match self.text.get(at)? {
                b'\\' => at += 1,
                b'[' => in_class = true,
                b']' => in_class = false,
                b'/' if !in_class => return Some(at + 1),
                b'\n' => return None,
                _ => {}
            }
            at += 1;
        }
    }
}

/// The word that ends `text`, unless it is a property's name.
fn last_word(text: &[u8]) -> &[u8] {
    let start = text.len() - text.iter().rev().take(16).take_while(|byte| is_word(**byte)).count();
    if text[..start].ends_with(b".") { b"" } else { &text[start..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(source: &str) -> Vec<&str> {
        let bounds = outline(source.as_bytes()).unwrap().bounds;
        bounds.windows(2).map(|pair| &source[pair[0]..pair[1]]).filter(|piece| !piece.is_empty()).collect()
    }

    #[test]
    fn brackets_in_text_do_not_count() {
        let expected =
            ["var a=`${{b:'}'}.b}{`;", "function f(x){if(x)/[/{]/.test(x);return x/2/1}", "let c=x.in/2;/*{*/"];
        assert_eq!(pieces(&expected.concat()), expected);
    }

    #[test]
    fn a_commonjs_wrapper_is_looked_into() {
        assert_eq!(pieces("// x\n(function(exports, require) {var a=1;var b=2})"), ["var a=1;", "var b=2"]);
    }

    #[test]
    fn damage_and_absurd_nesting_are_refused() {
        for source in ["var a={", "var a='", "f(]", &"[".repeat(9_000), &"!".repeat(99_000), &"a=".repeat(99_000)] {
            assert!(outline(source.as_bytes()).is_err(), "{source:.20}");
        }
    }
}
