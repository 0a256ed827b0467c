//! A document as Markdown or HTML.

use super::document::{Document, Element, Line, Style};
use crate::text::{plain, without_commands};

fn escaped(text: &str) -> String {
    let text = plain(text);
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let inside_word =
            text[..at].ends_with(char::is_alphanumeric) && text[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '_' if inside_word => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '{' | '}' | '@' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}

impl Line {
    pub fn to_markdown(&self) -> String {
        let span = |(style, text): &(Style, String)| match style {
            _ if text.is_empty() => String::new(),
            Style::Removed => format!("~~{}~~", escaped(text)),
            Style::Strong | Style::Alert | Style::Added => format!("**{}**", escaped(text)),
            Style::Code if !text.contains(['`', '|', '<']) => format!("`{}`", plain(text)),
            _ => escaped(text),
        };
        self.joined(span, |text, address| format!("[{text}]({address})"))
    }

    /// `link` is given a span as `span` wrote it, and its address.
    fn joined(&self, span: impl Fn(&(Style, String)) -> String, link: impl Fn(&str, &str) -> String) -> String {
        let written = self.0.chunk_by(|_, next| next.0 == Style::Link).map(|parts| match parts {
            [text, (_, address)] => link(&span(text), address),
            _ => span(&parts[0]),
        });
        written.collect()
    }

    pub fn to_html(&self) -> String {
        let span = |(style, text): &(Style, String)| {
            let text = Self::html_text(text);
            match style {
                Style::Plain | Style::Link => text,
                Style::Strong => format!("<strong>{text}</strong>"),
                Style::Faint => format!("<span class=\"faint\">{text}</span>"),
                Style::Alert => format!("<mark>{text}</mark>"),
                Style::Added => format!("<ins>{text}</ins>"),
                Style::Removed => format!("<del>{text}</del>"),
                Style::Code => format!("<code>{text}</code>"),
            }
        };
        self.joined(span, |text, address| {
            format!("<a class=\"notes\" href=\"{}\">{text}</a>", Self::html_text(address))
        })
    }

    /// Safe in an element and in a quoted attribute, of HTML or XML.
    pub fn html_text(text: &str) -> String {
        askama::filters::escape(plain(text), askama::filters::Html).map(|safe| safe.to_string()).unwrap_or_default()
    }
}

impl Document {
    pub fn to_markdown(&self) -> String {
        let element = |element: &Element| match element {
            Element::Title(text) => format!("# {}\n", escaped(text)),
            Element::Heading(text) => format!("## {}\n", escaped(text)),
            Element::Paragraph(line) => line.to_markdown() + "\n",
            Element::Bullets(lines) => lines.iter().map(|line| format!("- {}\n", line.to_markdown())).collect(),
            Element::Table(rows) => {
                let row = |cells: &Vec<Line>| {
                    format!("| {} |\n", cells.iter().map(Line::to_markdown).collect::<Vec<_>>().join(" | "))
                };
                row(&rows[0]) + &"|---".repeat(rows[0].len()) + "|\n" + &rows[1..].iter().map(row).collect::<String>()
            }
            Element::Verbatim(code) => {
                let fence = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
                format!("{fence}\n{}{fence}\n", code.lines().map(|line| plain(line) + "\n").collect::<String>())
            }
        };
        without_commands(self.0.iter().map(element).collect::<Vec<_>>().join("\n"))
    }

    pub fn to_html(&self) -> String {
        let each = |tag: &str, lines: &[Line]| {
            lines.iter().map(|line| format!("<{tag}>{}</{tag}>", line.to_html())).collect::<String>()
        };
        let element = |element: &Element| match element {
            Element::Title(text) => format!("<h1>{}</h1>\n", Line::html_text(text)),
            Element::Heading(text) => format!("<h2>{}</h2>\n", Line::html_text(text)),
            Element::Paragraph(line) => format!("<p>{}</p>\n", line.to_html()),
            Element::Bullets(lines) => format!("<ul>{}</ul>\n", each("li", lines)),
            Element::Table(rows) => {
                let body: String = rows[1..].iter().map(|row| format!("<tr>{}</tr>\n", each("td", row))).collect();
                format!(
                    "<div class=\"scroll\" tabindex=\"0\"><table><thead><tr>{}</tr></thead>\n<tbody>{body}</tbody></table></div>\n",
                    each("th", &rows[0])
                )
            }
            Element::Verbatim(code) => {
                format!("<pre>{}</pre>\n", code.lines().map(Line::html_text).collect::<Vec<_>>().join("\n"))
            }
        };
        self.0.iter().map(element).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_stays_text_in_every_format() {
        let name = "<script>|*x*\u{1b}[2J\n# a";
        let mut document = Document::default();
        document.table(&["a", "b"], vec![vec![name.into(), Line::default().code(name)]]);
        let markdown = document.to_markdown();
        assert_eq!(markdown.lines().last().unwrap().matches(r"&lt;script&gt;\|\*x\*").count(), 2);
        assert!(!document.to_html().contains("<script"));
        assert!(!document.to_text(80).contains("\u{1b}[2J"));
    }
}
