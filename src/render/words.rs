//! Values, lists and dates as they stand in a sentence.

use super::document::{Line, Style};
use crate::facts::{Account, Change, Payment, Verdict, Wording, catalog};
use serde_json::Value;

pub fn value(value: &Value) -> String {
    let all = |items: &[Value], separator| items.iter().map(self::value).collect::<Vec<_>>().join(separator);
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "(empty)".into(),
        Value::Array(items) => all(items, ", "),
        Value::Object(_) if let Some(options) = value["one_of"].as_array() => all(options, " or "),
        Value::Object(_) if let Some(digest) = value["digest"].as_str() => {
            format!("{} characters (#{digest})", value["length"])
        }
        Value::Object(_) if value["input"].is_number() => format!("${}/${}", value["input"], value["output"]),
        Value::Object(_) if value["read"].is_number() => format!("${}/${}", value["read"], value["write"]),
        Value::Object(entries) => {
            entries.iter().map(|(name, part)| format!("{name} {}", self::value(part))).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

/// The value of a key, where null has the meaning that the catalog gives it.
pub fn value_of(key: &str, own: &Value) -> String {
    if own.is_null() { catalog::kind(key).absent.into() } else { value(own) }
}

/// "every account", or "api, all plans and bedrock". `all` are the accounts that were looked at.
pub fn accounts(own: &[&Account], all: &[&Account]) -> String {
    let is_whole = |payment| {
        let mut alike = all.iter().filter(|account| account.payment == payment);
        alike.clone().count() > 2 && alike.all(|account| own.contains(account))
    };
    let name = |account: &&Account| match account.payment {
        Payment::Plan if is_whole(Payment::Plan) => "all plans",
        Payment::Provider if is_whole(Payment::Provider) => "all providers",
        _ => account.name,
    };
    let mut names: Vec<_> = all.iter().filter(|account| own.contains(account)).map(name).collect();
    let mut named = std::collections::HashSet::new();
    names.retain(|name| named.insert(*name));
    match own.len() == all.len() && all.iter().any(|account| account.payment != all[0].payment) && all.len() > 4 {
        true => "every account".into(),
        false => list(names),
    }
}

/// What stands after "for" in a title: "a Pro plan", or the names of several.
pub fn audience(all: &[&Account]) -> String {
    match all {
        [only] => only.label.into(),
        _ => accounts(all, all),
    }
}

/// "a", "a and b", "a, b and c".
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Like [`list`], with all past the first few counted.
pub fn short_list<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let shown = if items.len() > most + 1 { most } else { items.len() };
    let rest = (shown < items.len()).then(|| format!("{} more", items.len() - shown));
    list(items[..shown].iter().map(|item| item.as_ref().to_owned()).chain(rest))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A count in three digits or so: 950, 12.3k, 4.1M.
pub fn amount(number: u64) -> String {
    let units =
        [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(unit, _)| number as f64 >= *unit && number >= 10_000);
    units.map_or(number.to_string(), |(unit, name)| {
        let scaled = number as f64 / unit;
        format!("{scaled:.0$}{name}", usize::from(scaled < 100.0))
    })
}

/// What one list gained over another, and what it lost; nothing unless both are lists.
pub fn gained_and_lost(from: &Value, to: &Value) -> Option<(Vec<String>, Vec<String>)> {
    let (from, to) = (from.as_array()?, to.as_array()?);
    let only =
        |own: &[Value], other: &[Value]| own.iter().filter(|item| !other.contains(item)).map(value).collect::<Vec<_>>();
    Some((only(to, from), only(from, to))).filter(|(gained, lost)| !gained.is_empty() || !lost.is_empty())
}

/// "high → medium", or "+Glob -Grep" for long lists.
pub fn step(change: &Change) -> String {
    match gained_and_lost(&change.from, &change.to)
        .filter(|_| catalog::kind(&change.key).wording != Wording::Precedence)
    {
        Some((gained, lost)) => gained
            .iter()
            .map(|item| format!("+{item}"))
            .chain(lost.iter().map(|item| format!("-{item}")))
            .collect::<Vec<_>>()
            .join(" "),
        None => format!("{} → {}", value_of(&change.key, &change.from), value_of(&change.key, &change.to)),
    }
}

/// The release of a change, or the interval that holds it.
pub fn release(change: &Change) -> Option<String> {
    let first_seen = change.first_seen.as_ref()?;
    Some(change.after.as_ref().map_or(first_seen.to_string(), |after| format!("after {after}, by {first_seen}")))
}

/// What a rule found is only likely.
pub fn verdict(change: &Change) -> Line {
    let doubt = if change.grounds.reviewed || change.notes == Verdict::Unchecked { "" } else { "likely " };
    let style = if change.notes.is_unannounced() { Style::Alert } else { Style::Faint };
    let mut line = Line::default().and(style, format!("{doubt}{}", change.notes.name()));
    line.0.extend(change.notes_address().map(|address| (Style::Link, address)));
    match &change.notes {
        Verdict::Late(release) => line.faint(format!(" in {release}")),
        _ => line,
    }
}

/// What the notes say of a change, if that was looked up.
pub fn quote(change: &Change) -> Line {
    const LONGEST: usize = 320;
    let Some((note, text)) = change.grounds.quote.as_deref() else { return Line::default() };
    let lead = if change.grounds.note.is_some() { "Entry" } else { "The nearest is entry" };
    let end = text.floor_char_boundary(LONGEST);
    let cut = if end < text.len() { "…" } else { "" };
    Line::default().faint(format!(". {lead} {} of {}: “{}{cut}”", note.entry, note.release, &text[..end]))
}

/// " (2.1.198, announced)".
pub fn when(change: &Change, with_release: bool) -> Line {
    let Some(release) = release(change) else { return Line::default() };
    let opening = if with_release || change.after.is_some() { format!(" ({release}, ") } else { " (".into() };
    let via: Vec<_> = change.via.iter().map(ToString::to_string).collect();
    let earlier = if via.is_empty() { String::new() } else { format!("; it also moved in {}", short_list(&via, 2)) };
    Line::default().faint(opening).join(verdict(change)).faint(format!("{earlier})"))
}

/// Groups keep the order in which they first came.
pub fn add_to_group<K: PartialEq, T>(groups: &mut Vec<(K, Vec<T>)>, key: K, item: T) {
    match groups.iter_mut().find(|(own, _)| *own == key) {
        Some((_, items)) => items.push(item),
        None => groups.push((key, vec![item])),
    }
}
