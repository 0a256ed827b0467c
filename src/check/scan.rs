//! Finds blocks in Markdown, MDX, HTML and TOML.
//!
//! A CommonMark parser would not do. It sees no fence that is indented, as in MDX and admonitions, or that follows
//! an HTML tag or a fence left open. A block that is missed would pass unchecked.

use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// Markdown, MDX or HTML.
    Prose,
    /// The whole file is one block.
    Toml,
}

#[derive(Debug)]
pub struct Malformed {
    pub line: usize,
    pub why: String,
}

/// A block's TOML, line for line as it stands in its document.
#[derive(Debug, PartialEq)]
pub struct Found {
    /// The document's line, from 1, on which `text` starts.
    pub line: usize,
    pub text: String,
}

/// What opens a block, in lower case, and what closes it.
const COMMENTS: [(&str, &str); 2] = [("<!--", "-->"), ("{/*", "*/}")];
const RENDERED: &str = "language-agentdiff";

/// A line without the indent, quote marks and list marker that put it inside something else.
fn inner(line: &str) -> &str {
    let text = line.trim_start_matches([' ', '\t', '>']);
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_marker = ["- ", "* ", "+ ", ". ", ") "].iter().find_map(|marker| unnumbered.strip_prefix(marker));
    after_marker.map(str::trim_start).filter(|rest| rest.starts_with(['`', '~', '<'])).unwrap_or(text)
}

/// A fence's character and length, and the words after it.
fn fence(line: &str) -> Option<(char, usize, &str)> {
    let text = inner(line);
    let mark = text.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let info = text.trim_start_matches(mark);
    (text.len() - info.len() >= 3 && !info.contains('`')).then(|| (mark, text.len() - info.len(), info.trim()))
}

/// The text after the word `agentdiff`, if that is the first word.
fn after_name(text: &str) -> Option<&str> {
    let (name, rest) = text.trim_start().split_at_checked("agentdiff".len())?;
    (name.eq_ignore_ascii_case("agentdiff") && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '-'))
        .then_some(rest)
}

pub fn find_blocks(document: &str, syntax: Syntax) -> Result<Vec<Found>, Malformed> {
    let mut lines: Vec<_> =
        document.split('\n').flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r')).collect();
    if syntax == Syntax::Toml {
        return Ok(vec![Found { line: 1, text: lines.join("\n") }]);
    }
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(&line) = lines.get(at) {
        let unclosed = move || Malformed { line: at + 1, why: "the block is never closed".into() };
        let unquoted = |lines: &[&str]| {
            lines.iter().map(|line| line.trim_start_matches([' ', '\t', '>'])).collect::<Vec<_>>().join("\n")
        };
        if let Some((mark, length, info)) = fence(line) {
            let closes = |line: &&str| {
                fence(line).is_some_and(|(own, count, info)| own == mark && count >= length && info.is_empty())
            };
            let end = lines[at + 1..].iter().position(closes).map(|count| at + 1 + count);
            let is_ours =
                |info: &str| info.split_whitespace().take(2).any(|word| word.eq_ignore_ascii_case("agentdiff"));
            if is_ours(info) {
                found.push(Found { line: at + 2, text: unquoted(&lines[at + 1..end.ok_or_else(unclosed)?]) });
            }
            // What a longer fence holds is an example, not a claim. One left open must not hide claims.
            let opens_ours = |line: &&str| {
                fence(line).is_some_and(|(own, count, info)| own == mark && count >= length && is_ours(info))
            };
            at = end.filter(|end| !lines[at + 1..*end].iter().any(opens_ours)).unwrap_or(at);
        } else if let Some((first, closer)) = opening(line, lines.get(at + 1).copied()) {
            let rest = std::iter::once(first).chain(lines[at + 1..].iter().copied());
            let count = rest.clone().position(|line| line.contains(closer)).ok_or_else(unclosed)?;
            let held: Vec<_> = rest.take(count + 1).map(|line| line.split(closer).next().unwrap_or(line)).collect();
            let text = unquoted(&held);
            let text = if closer == "</code>" {
                as_source(&text)
            } else {
                text.replacen(&text.trim_start()[.."agentdiff".len()], "", 1)
            };
            found.push(Found { line: at + 1, text });
            at += count;
            // The next block can open on this very line.
            lines[at] = (if count == 0 { first } else { lines[at] }).split_once(closer).map_or("", |(_, rest)| rest);
            continue;
        }
        at += 1;
    }
    Ok(found)
}

/// The rest of a line on which a comment or a rendered block opens, and what closes it.
fn opening<'l>(line: &'l str, next: Option<&str>) -> Option<(&'l str, &'static str)> {
    let outside_code = |at: &usize| line[..*at].matches('`').count().is_multiple_of(2);
    let comments = COMMENTS.iter().filter_map(|(opener, closer)| {
        let opens_block = |at: usize| {
            let rest = &line[at + opener.len()..];
            let after =
                after_name(if rest.trim().is_empty() { next?.trim_start_matches([' ', '\t', '>']) } else { rest })?
                    .trim();
            // A remark that begins with the tool's name is no block.
            (after.is_empty() || after.starts_with(['[', '#']) || after.split(closer).next()?.contains('='))
                .then_some((at, rest, *closer))
        };
        line.match_indices(opener).filter_map(|(at, _)| opens_block(at)).find(|(at, ..)| outside_code(at))
    });
    let rendered =
        line.find(RENDERED).filter(outside_code).and_then(|at| Some((at, line[at..].split_once('>')?.1, "</code>")));
    comments.chain(rendered).min().map(|(_, rest, closer)| (rest, closer))
}

/// A fenced block as a Markdown renderer leaves it: with highlighting tags and escaped quotes.
fn as_source(html: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[^>\n]*>").expect("a valid pattern"));
    let entities = [
        ("&quot;", "\""),
        ("&#34;", "\""),
        ("&#x22;", "\""),
        ("&#39;", "'"),
        ("&#x27;", "'"),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&amp;", "&"),
    ];
    entities
        .iter()
        .fold(TAG.replace_all(html, "").into_owned(), |text, (entity, character)| text.replace(entity, character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_the_same_toml_on_the_right_line() {
        let forms = [
            "x\n```agentdiff\na = \"b\"\n```\n",
            "x\r\n> ~~~~ AgentDiff\r\n> a = \"b\"\r\n> ~~~~\r\n",
            "x\n1. ```agentdiff\n   a = \"b\"\n   ```",
            "<details>\n```agentdiff\na = \"b\"\n```\n</details>",
            "\n    ```agentdiff\n    a = \"b\"\n    ```",
            "x\n<!-- agentdiff\na = \"b\"\n-->",
            "<!--\nagentdiff\na = \"b\" -->",
            "x\n{/* agentdiff\na = \"b\"\n*/}",
            "x\n\n<pre><code class=\"language-agentdiff\"><span>a</span> = &quot;b&quot;\n</code></pre>",
        ];
        for form in forms {
            let [found] = &find_blocks(form, Syntax::Prose).unwrap()[..] else { panic!("{form:?}") };
            let offset = found.text.lines().position(|line| line.trim() == "a = \"b\"").expect(form);
            assert_eq!((found.line + offset, found.text.trim()), (3, "a = \"b\""), "{form:?}");
        }
    }

    #[test]
    fn examples_and_remarks_are_not_blocks() {
        let text =
            "````md\n```agentdiff\na = 1\n```\n````\nUse `<!-- agentdiff` to hide it. <!-- agentdiff is neat -->";
        assert_eq!(find_blocks(text, Syntax::Prose).unwrap(), []);
    }

    #[test]
    fn no_block_hides_behind_another_or_behind_an_open_fence() {
        let rendered = "<code class=\"language-agentdiff\">a = 1\n</code>".repeat(2);
        for text in [
            "<!-- agentdiff [claims]\n--><!-- agentdiff a = 1 -->",
            &rendered,
            "```sh\nls\n```agentdiff\na\n```\n```agentdiff\nb\n```",
        ] {
            assert_eq!(find_blocks(text, Syntax::Prose).unwrap().len(), 2, "{text}");
        }
    }

    #[test]
    fn an_unclosed_block_is_malformed() {
        assert_eq!(find_blocks("\n```agentdiff\na = 1", Syntax::Prose).unwrap_err().line, 2);
    }
}
