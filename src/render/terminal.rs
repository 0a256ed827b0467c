//! A document for a terminal of a given width.

use super::document::{Document, Element, Line, Style};
use crate::text::{plain, without_commands};
use anstyle::{AnsiColor, Style as Ansi};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

const GAP: usize = 2;
/// The last column wraps, down to this width; below it each row is stacked.
const NARROWEST_COLUMN: usize = 16;

fn styled(style: Ansi, text: &str) -> String {
    format!("{style}{}{style:#}", plain(text))
}

fn coloured(line: &Line) -> String {
    let span = |(style, text): &(Style, String)| match style {
        Style::Link => String::new(),
        Style::Plain | Style::Code => plain(text),
        Style::Strong => styled(Ansi::new().bold(), text),
        Style::Faint => styled(Ansi::new().dimmed(), text),
        // The marks keep the two apart where there is no colour.
        Style::Added => styled(AnsiColor::Green.on_default(), &format!("{{+{text}+}}")),
        Style::Removed => styled(AnsiColor::Red.on_default(), &format!("[-{text}-]")),
        Style::Alert => styled(AnsiColor::Yellow.on_default().bold(), text),
    };
    line.0.iter().map(span).collect()
}

/// Names and paths are never split, so that they can be copied.
fn wrapped(text: &str, width: usize, first: &str, rest: &str) -> String {
    if display_width(first) + text.len() <= width {
        return format!("{first}{text}").trim_end().to_owned() + "\n";
    }
    let options = Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation);
    let options = options.word_separator(WordSeparator::AsciiSpace).wrap_algorithm(WrapAlgorithm::FirstFit);
    textwrap::fill(text, options.initial_indent(first).subsequent_indent(rest)) + "\n"
}

fn table(rows: &[Vec<Line>], width: usize) -> String {
    let head = rows[0].iter().map(|cell| styled(Ansi::new().dimmed(), &cell.unstyled())).collect();
    let rows: Vec<Vec<String>> =
        std::iter::once(head).chain(rows[1..].iter().map(|row| row.iter().map(coloured).collect())).collect();
    let widths: Vec<_> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| display_width(&row[column])).max().unwrap_or(0))
        .collect();
    let (last, leading) = widths.split_last().unwrap_or((&0, &[]));
    let indent: usize = leading.iter().map(|width| width + GAP).sum();
    let longest_word = rows.iter().flat_map(|row| row[leading.len()].split(' ')).map(display_width).max().unwrap_or(0);
    if indent + NARROWEST_COLUMN.max(longest_word.min(32)).min(*last) > width {
        let stacked = |row: &Vec<String>| {
            let cells = row.iter().zip(&rows[0]).skip(1).filter(|(cell, _)| !cell.is_empty());
            let rest: Vec<_> = cells.map(|(cell, head)| format!("{head}: {cell}")).collect();
            wrapped(&row[0], width, "", "") + &wrapped(&rest.join(". "), width, "    ", "    ")
        };
        return rows[1..].iter().map(stacked).collect();
    }
    let aligned = |row: &Vec<String>| {
        let pad = |(cell, width): (&String, &usize)| format!("{cell}{}", " ".repeat(width + GAP - display_width(cell)));
        wrapped(&row[leading.len()], width, &row.iter().zip(leading).map(pad).collect::<String>(), &" ".repeat(indent))
    };
    rows.iter().map(aligned).collect()
}

impl Document {
    /// With colour codes, which the output stream strips where they are not wanted.
    pub fn to_text(&self, width: usize) -> String {
        let mut text = String::new();
        for (index, element) in self.0.iter().enumerate() {
            if index > 0 && !matches!(self.0[index - 1], Element::Heading(_)) {
                text.push('\n');
            }
            text += &match element {
                Element::Title(title) | Element::Heading(title) => {
                    wrapped(&styled(Ansi::new().bold(), title), width, "", "")
                }
                Element::Paragraph(line) => wrapped(&coloured(line), width, "", ""),
                Element::Bullets(lines) => {
                    lines.iter().map(|line| wrapped(&coloured(line), width, "- ", "  ")).collect()
                }
                Element::Table(rows) => table(rows, width),
                Element::Verbatim(code) => {
                    code.lines().map(|line| format!("    {}", plain(line)).trim_end().to_owned() + "\n").collect()
                }
            };
        }
        without_commands(text)
    }
}
