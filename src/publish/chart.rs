//! The chart of headline facts over all releases: a bar a fact, a segment a value.

use super::paths::fact_page;
use crate::facts::{Product, Snapshot, catalog, key, model};
use crate::render::words;
use crate::store::History;
use askama::Template;
use serde_json::Value;

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    groups: Vec<Group>,
    /// Where each quarter of a year begins, and how many releases it has.
    ticks: Vec<(String, usize)>,
}

struct Group {
    name: &'static str,
    bars: Vec<Bar>,
}

struct Bar {
    name: String,
    page: String,
    now: String,
    segments: Vec<Segment>,
}

impl Bar {
    fn spoken(&self) -> String {
        self.segments.iter().map(|segment| segment.title.as_str()).collect::<Vec<_>>().join("; ")
    }
}

struct Segment {
    class: String,
    label: String,
    title: String,
    releases: usize,
}

/// For a segment too narrow for its label, so that colour is never all that it has.
fn abbreviated(label: &str) -> String {
    match (label, label.split_once(' ')) {
        ("unlimited", _) => "∞".into(),
        ("unknown", _) => "?".into(),
        ("none" | "not offered", _) => "–".into(),
        (_, Some((family, number))) => {
            format!("{}{number}", family.chars().take(1).flat_map(char::to_uppercase).collect::<String>())
        }
        (label, None) => label.chars().take(if label.starts_with('m') || label.len() <= 3 { 3 } else { 2 }).collect(),
    }
}

/// A model as its family and its number, such as 4.8.
fn short(value: &Value, product: &Product) -> String {
    let text = words::value(value);
    if !product.is_model(&text) {
        return text;
    }
    let (numbers, words): (Vec<_>, Vec<_>) =
        model::canonical(&text).split(['-', '.']).partition(|part| part.parse::<u8>().is_ok());
    format!("{} {}", product.family(&text).or(words.last().copied()).unwrap_or_default(), numbers.join("."))
}

/// How to read a model's abbreviation, by an example.
pub fn legend(product: &Product) -> String {
    let label = short(&product.example_model.into(), product);
    format!("{} is {}{}", abbreviated(&label), label[..1].to_uppercase(), &label[1..])
}

fn class(value: Option<&Value>, product: &Product) -> String {
    match value {
        None => "unknown".into(),
        Some(Value::Null) => "none".into(),
        Some(Value::String(text)) if let Some(family) = product.family_rank(text) => format!("family{family}"),
        Some(Value::String(text)) if let Some(level) = product.effort_rank(text) => format!("level{level}"),
        Some(Value::String(text)) if product.is_model(text) => "family1".into(),
        Some(Value::Number(limit)) => {
            format!("level{}", [1, 4, 24].iter().filter(|step| limit.as_i64() > Some(**step)).count())
        }
        Some(_) => "level4".into(),
    }
}

fn bar(history: &History, name: &str, key: &str) -> Bar {
    let stretches = history.stretches(key, ..);
    let segment = |run: &[crate::store::Stretch]| {
        let (value, releases) =
            (run[0].evidence.reading.known(), run[0].releases.start..run[run.len() - 1].releases.end);
        let title =
            format!("{} from {}", value.map_or("unknown".into(), words::value), history.version_at(releases.start));
        let label = match value {
            Some(Value::Null) if key.ends_with(".model") => "not offered".into(),
            _ => value.map_or("unknown".into(), |value| short(value, history.product())),
        };
        Segment { class: class(value, history.product()), label, title, releases: releases.len() }
    };
    let segments: Vec<_> =
        stretches.chunk_by(|a, b| a.evidence.reading.known() == b.evidence.reading.known()).map(segment).collect();
    Bar {
        name: name.into(),
        page: fact_page(key),
        now: segments.last().map(|last| last.label.clone()).unwrap_or_default(),
        segments,
    }
}

impl Chart {
    pub fn new(history: &History, latest: &Snapshot) -> Self {
        let running: Vec<_> = latest
            .agents()
            .into_iter()
            .filter(|name| latest.get(&format!("agent.{name}.request.model")).text().is_some())
            .collect();
        let group = |name, field: &str| {
            let agents = running
                .iter()
                .map(|agent| bar(history, &key::name_of(agent), &format!("agent.{agent}.request.{field}")));
            Group {
                name,
                bars: std::iter::once(bar(history, "Main conversation", &format!("session.{field}")))
                    .chain(agents)
                    .collect(),
            }
        };
        let limits =
            Group { name: "Limits", bars: catalog::limits().map(|(key, name)| bar(history, name, key)).collect() };
        let quarter = |version| {
            let date = history.date(version)?;
            Some(format!("{} Q{}", date.get(..4)?, date.get(5..7)?.parse::<u8>().ok()?.div_ceil(3)))
        };
        let quarters: Vec<_> = history.versions().map(quarter).collect();
        let ticks = quarters
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0].clone().filter(|_| run.len() * 16 > quarters.len()).unwrap_or_default(), run.len()))
            .collect();
        Self { groups: vec![group("Model", "model"), group("Effort", "effort"), limits], ticks }
    }
}
