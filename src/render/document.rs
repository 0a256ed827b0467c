//! A report's structure, apart from its format. Its strings are plain text; each format escapes them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Plain,
    Strong,
    Faint,
    /// Something that the reader should not miss.
    Alert,
    /// A key, a value or a command.
    Code,
    /// Words that a text has gained or lost.
    Added,
    Removed,
    /// Not text, but the address that the span before it leads to. It is never a release's or a user's.
    Link,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(pub Vec<(Style, String)>);

impl Line {
    pub fn and(mut self, style: Style, text: impl Into<String>) -> Self {
        self.0.push((style, text.into()));
        self
    }

    pub fn plain(self, text: impl Into<String>) -> Self {
        self.and(Style::Plain, text)
    }

    pub fn strong(self, text: impl Into<String>) -> Self {
        self.and(Style::Strong, text)
    }

    pub fn faint(self, text: impl Into<String>) -> Self {
        self.and(Style::Faint, text)
    }

    pub fn code(self, text: impl Into<String>) -> Self {
        self.and(Style::Code, text)
    }

    pub fn join(mut self, more: Line) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn unstyled(&self) -> String {
        self.0.iter().filter(|(style, _)| *style != Style::Link).map(|(_, text)| text.as_str()).collect()
    }
}

impl<T: Into<String>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::default().plain(text)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Title(String),
    Heading(String),
    Paragraph(Line),
    Bullets(Vec<Line>),
    /// The first row is the head.
    Table(Vec<Vec<Line>>),
    /// To be copied as it is.
    Verbatim(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document(pub Vec<Element>);

impl Document {
    pub fn titled(title: impl Into<String>) -> Self {
        Self(vec![Element::Title(title.into())])
    }

    /// Adds a whole document as a part of this one: its titles become headings, and its headings bold lines.
    pub fn add_below(&mut self, part: Self) {
        self.0.extend(part.0.into_iter().map(|element| match element {
            Element::Title(text) => Element::Heading(text),
            Element::Heading(text) => Element::Paragraph(Line::default().strong(text)),
            other => other,
        }));
    }

    pub fn title(&mut self, text: impl Into<String>) {
        self.0.push(Element::Title(text.into()));
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Element::Heading(text.into()));
    }

    pub fn paragraph(&mut self, line: impl Into<Line>) {
        self.0.push(Element::Paragraph(line.into()));
    }

    pub fn remark(&mut self, text: impl Into<String>) {
        self.paragraph(Line::default().faint(text));
    }

    pub fn bullets(&mut self, lines: Vec<Line>) {
        if !lines.is_empty() {
            self.0.push(Element::Bullets(lines));
        }
    }

    /// A heading and its bullets, or nothing if there are none.
    pub fn section(&mut self, heading: &str, lines: Vec<Line>) {
        if !lines.is_empty() {
            self.heading(heading);
            self.bullets(lines);
        }
    }

    pub fn table(&mut self, head: &[&str], rows: Vec<Vec<Line>>) {
        let head = head.iter().map(|cell| Line::from(*cell)).collect();
        if !rows.is_empty() {
            self.0.push(Element::Table([vec![head], rows].concat()));
        }
    }

    pub fn verbatim(&mut self, text: impl Into<String>) {
        self.0.push(Element::Verbatim(text.into()));
    }
}
