//! The static site. Every link is relative, so it works from a file or under any path.

use super::timeline::Timeline;
use super::{Changelog, Edition, comparison};
use crate::claims::stamp::badge;
use crate::facts::{Change, Snapshot, key};
use crate::render::story::{self, Weight};
use crate::render::{Document, Line, facts, report, words};
use crate::store::History;
use crate::text::plain;
use anyhow::{Context, Result};
use askama::Template;

const RECENT_RELEASES: usize = 4;
const SECTIONS: [(&str, &[Weight]); 3] = [
    ("Cost and fan-out", &[Weight::Cost]),
    ("Agents and tools", &[Weight::Agents, Weight::Tools]),
    ("Variables, prompts and other details", &[Weight::Detail]),
];

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'p> {
    path: &'p str,
    title: &'p str,
    /// From this page back to the site's folder.
    root: &'p str,
    body: &'p str,
    scripts: &'p [&'p str],
}

#[derive(Template)]
#[template(path = "editions.html")]
struct Editions<'p> {
    editions: &'p [Edition<'p>],
}

/// A key as a file name and as part of an address.
fn slug(key: &str) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    key.bytes()
        .map(|byte| if is_plain(&byte) { char::from(byte).to_string() } else { format!("~{byte:02x}") })
        .collect()
}

pub(super) fn fact_page(key: &str) -> String {
    format!("facts/{}.html", slug(key))
}

fn link(path: &str, text: &str) -> String {
    format!("<a href=\"{}\">{}</a>", Line::html_text(path), Line::html_text(text))
}

/// Hands `write` each file's path and contents. `changes` is the whole log; `address` is where the site will be.
pub fn site(
    history: &History,
    changes: &[Change],
    address: &str,
    write: &dyn Fn(&str, &str) -> Result<()>,
) -> Result<()> {
    let page = |path: &str, title: &str, body: &str, scripts: &[&str]| {
        let page = Page { path, title, root: if path.contains('/') { "../" } else { "" }, body, scripts }.render()?;
        // Templates escape markup, but not characters that reorder text.
        write(path, &page.lines().map(|line| plain(line) + "\n").collect::<String>())
    };
    let latest =
        history.versions().next_back().and_then(|version| history.snapshot(version)).context("the history is empty")?;
    let (shifts, everything) =
        (Changelog::new(changes, history, Weight::Agents), Changelog::new(changes, history, Weight::Detail));
    page("index.html", "What changed in Claude Code's defaults", &front(history, &latest, &shifts)?, &[])?;
    let list = include_str!("assets/changes.html").to_owned() + &Editions { editions: &shifts.0 }.render()?;
    page("changes.html", "Every shift", &list, &["changes.js"])?;
    page("compare.html", "Compare two releases", include_str!("assets/compare.html"), &["data.js", "compare.js"])?;
    page("about.html", "How the facts are established", include_str!("assets/about.html"), &[])?;
    for edition in &everything.0 {
        page(&edition.page(), &format!("Claude Code {}", edition.title()), &release(edition, history), &[])?;
    }
    let mut headline: std::collections::BTreeSet<_> =
        history.keys().into_iter().filter(|key| story::weight(key) <= Weight::Agents).collect();
    headline.extend(key::LIMITS.into_iter().chain(["session.model", "session.effort"]));
    for key in &headline {
        page(&fact_page(key), key, &fact(key, changes, &latest), &[])?;
        let value = latest.get(key).known().map_or("unknown".into(), words::value);
        write(
            &format!("badges/{}.svg", slug(key)),
            &badge(key, &value, &format!("{key} is {value} on Claude Code {}", latest.version)),
        )?;
    }
    let index: String = headline.iter().map(|key| format!("<li>{}</li>\n", link(&fact_page(key), key))).collect();
    page("facts.html", "Headline facts", &format!("<ul class=\"index\">{index}</ul>"), &[])?;
    write(
        "badges/latest.svg",
        &badge("Claude Code", &latest.version.to_string(), "The newest release with a snapshot"),
    )?;
    write("feed.xml", &shifts.atom(Some(address)))?;
    write("data.js", &comparison::script(history, changes))?;
    write("style.css", include_str!("assets/style.css"))?;
    write("changes.js", include_str!("assets/changes.js"))?;
    write("compare.js", include_str!("assets/compare.js"))?;
    write("schema.json", &serde_json::to_string_pretty(&schemars::schema_for!(Snapshot))?)?;
    write("snapshots/index.json", &serde_json::to_string(&history.versions().collect::<Vec<_>>())?)?;
    history
        .versions()
        .filter_map(|version| history.snapshot(version))
        .try_for_each(|snapshot| write(&format!("snapshots/{}.json", snapshot.version), &snapshot.to_json()))
}

fn front(history: &History, latest: &Snapshot, shifts: &Changelog) -> Result<String> {
    let (mut today, mut caveats) = (Document::default(), Document::default());
    facts::overview(latest, &mut today);
    facts::caveats(latest, &mut caveats);
    let entries = || shifts.0.iter().flat_map(|edition| &edition.entries);
    Ok(format!(
        include_str!("assets/front.html"),
        releases = history.versions().len(),
        shifts = entries().count(),
        unannounced = entries().filter(|entry| entry.is_unannounced()).count(),
        latest = Line::html_text(&facts::dated(latest)),
        today = today.to_html(),
        caveats = caveats.to_html(),
        timeline = Timeline::new(history, latest).render()?,
        recent = Editions { editions: &shifts.0[..shifts.0.len().min(RECENT_RELEASES)] }.render()?,
    ))
}

fn release(edition: &Edition, history: &History) -> String {
    let mut document = Document::default();
    for (heading, weights) in SECTIONS {
        document.section(
            heading,
            edition
                .entries
                .iter()
                .filter(|entry| weights.contains(&entry.weight))
                .map(|entry| entry.line(false))
                .collect(),
        );
    }
    let version = edition.version;
    let compare = history
        .before(version)
        .map(|before| link(&format!("../compare.html#{before}..{version}"), &format!("Compare with {before}")));
    let links = compare.into_iter().chain([link(&format!("../snapshots/{version}.json"), "Snapshot as JSON")]);
    format!("<p class=\"links\">{}</p>\n{}", links.collect::<String>(), document.to_html())
}

fn fact(key: &str, changes: &[Change], latest: &Snapshot) -> String {
    let row = |change: &Change| {
        let [release, date, notes, step] = report::log_row(change);
        let page =
            format!("../releases/{}.html", change.first_seen.as_ref().map(ToString::to_string).unwrap_or_default());
        format!(
            "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
            link(&page, &release.unstyled()),
            date.to_html(),
            step.to_html(),
            notes.to_html()
        )
    };
    let rows: String = changes.iter().rev().filter(|change| change.key == key).map(row).collect();
    let table = format!(
        "<div class=\"scroll\" tabindex=\"0\"><table><thead><tr><th>Release</th><th>Date</th><th>Change</th><th>Notes</th></tr></thead><tbody>{rows}</tbody></table></div>"
    );
    format!(
        "<p class=\"lead\">On {}: <strong>{}</strong></p>\n{}\n<h2>Badge</h2><p><a href=\"../badges/{slug}.svg\"><img src=\"../badges/{slug}.svg\" alt=\"A badge with the present value\"></a></p>",
        latest.version,
        facts::described(latest.facts.get(key), latest.get(key)).to_html(),
        if rows.is_empty() { "<p>No change is on record.</p>" } else { &table },
        slug = slug(key),
    )
}
