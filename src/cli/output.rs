//! Results on standard output; progress, warnings and errors on standard error.

use super::arguments::Format;
use crate::facts::Product;
use crate::progress::{Progress, Task, Total};
use crate::releases::Audience;
use crate::render::{
    Document, Line,
    document::{Element, Style},
    words,
};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::LazyLock;

fn width() -> usize {
    let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let terminal = || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| usize::from(width.0));
    given.or_else(terminal).unwrap_or(80).clamp(40, 110)
}

/// A reader that has gone, as `head` does, is no error, and does not change the exit status.
pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

fn for_stream(text: String, stream: &impl anstream::stream::RawStream) -> String {
    match anstream::AutoStream::choice(stream) {
        anstream::ColorChoice::Never => anstream::adapter::strip_str(&text).to_string(),
        _ => text,
    }
}

pub struct Output {
    pub format: Format,
    /// What every JSON object begins with.
    opening: Value,
    /// What every document says after its title.
    remark: Option<String>,
}

impl Output {
    pub fn new(format: Option<Format>, offered: &[Format]) -> Result<Self> {
        let format = format.unwrap_or(offered[0]);
        let names = offered.iter().filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()));
        ensure!(offered.contains(&format), "this command's formats are {}", words::list(names));
        Ok(Self { format, opening: json!({"schema": crate::facts::SCHEMA}), remark: None })
    }

    /// Has every result say who it is for.
    pub fn answer_for(&mut self, product: &Product, audience: &Audience) {
        self.opening["product"] = product.id.into();
        match &audience.accounts[..] {
            [only] => self.opening["account"] = only.name.into(),
            several => (self.opening["account"], self.opening["considered"]) = (Value::Null, json!(several)),
        }
        self.remark = audience.remark.clone();
    }

    /// Prints a result. `json` is an object, which gets the schema's number.
    pub fn emit(&self, json: impl FnOnce() -> Value, document: impl FnOnce() -> Document) -> Result<()> {
        let document = || {
            let mut document = document();
            let after_title = usize::from(matches!(document.0.first(), Some(Element::Title(_))));
            let remark = self.remark.iter().map(|remark| Element::Paragraph(remark.into()));
            document.0.splice(after_title..after_title, remark);
            document
        };
        print(&match self.format {
            Format::Json => {
                let mut object = self.opening.as_object().cloned().unwrap_or_default();
                if let Value::Object(fields) = json() {
                    object.extend(fields);
                }
                crate::text::escaped_data(serde_json::to_string_pretty(&object)?) + "\n"
            }
            Format::Markdown => document().to_markdown(),
            _ => for_stream(document().to_text(width()), &std::io::stdout()),
        })
    }
}

pub struct Console {
    bars: LazyLock<MultiProgress>,
    verbose: bool,
}

impl Console {
    pub fn new(verbose: bool) -> Self {
        Self { bars: LazyLock::new(MultiProgress::new), verbose }
    }

    fn say(&self, line: Line) {
        let mut document = Document::default();
        document.paragraph(line);
        // A log is searched, so only a terminal gets wrapped lines.
        let width = if std::io::stderr().is_terminal() { width() } else { usize::MAX >> 16 };
        let text = for_stream(document.to_text(width), &std::io::stderr());
        self.bars.suspend(|| drop(std::io::stderr().write_all(text.as_bytes())));
    }

    pub fn error(&self, message: &str) {
        self.say(Line::default().and(Style::Alert, "error:").plain(format!(" {message}")));
    }
}

impl Progress for Console {
    fn task(&self, name: &str, total: Total) -> Box<dyn Task> {
        if !std::io::stderr().is_terminal() {
            self.say(format!("{name}…").into());
        }
        let (length, counter) = match total {
            Total::Steps(steps) => (Some(steps), "{pos}/{len}"),
            Total::Open => (None, "{pos}"),
            Total::Bytes(bytes) => (bytes, "{bytes}/{total_bytes}"),
        };
        let style = ProgressStyle::with_template(&format!("{{msg}} {{bar:24}} {counter}")).expect("a valid template");
        let bar = length
            .map_or_else(ProgressBar::no_length, ProgressBar::new)
            .with_style(style)
            .with_message(name.to_owned());
        let bar = self.bars.add(bar.with_finish(ProgressFinish::AndClear));
        bar.tick();
        Box::new(bar)
    }

    fn warn(&self, message: &str) {
        self.say(Line::default().and(Style::Alert, "warning:").plain(format!(" {message}")));
    }

    fn detail(&self, message: &str) {
        if self.verbose {
            message.lines().for_each(|line| self.say(Line::default().faint(line)));
        }
    }
}

impl Task for ProgressBar {
    fn advance(&self, amount: u64) {
        self.inc(amount);
    }
}
