//! The static site. Every link is relative, so it works from a file or under any path.

use super::pages::{Editions, FactIndex, FactPage, FrontPage, Page, ReleasePage};
use super::paths::{badge_file, fact_page};
use super::{Changelog, comparison};
use crate::facts::{Change, Snapshot, Weight, catalog};
use crate::render::{badge, words};
use crate::store::History;
use crate::text::plain;
use anyhow::{Context, Result};
use askama::Template;

/// Hands `write` each file's path and contents. `changes` is the whole log; `address` is where the site will be.
pub fn site(
    history: &History,
    changes: &[Change],
    address: &str,
    write: &dyn Fn(&str, &str) -> Result<()>,
) -> Result<()> {
    let product = history.product();
    let page = |path: &str, title: &str, body: &str, scripts: &[&str]| {
        let page =
            Page { product, path, title, root: if path.contains('/') { "../" } else { "" }, body, scripts }.render()?;
        // Templates escape markup, but not characters that reorder text.
        write(path, &page.lines().map(|line| plain(line) + "\n").collect::<String>())
    };
    let latest =
        history.versions().next_back().and_then(|version| history.snapshot(version)).context("the history is empty")?;
    let (shifts, everything) =
        (Changelog::new(changes, history, Weight::Agents), Changelog::new(changes, history, Weight::Detail));
    page(
        "index.html",
        &format!("What changed in {}'s defaults", product.name),
        &FrontPage::new(history, &latest, &shifts).render()?,
        &[],
    )?;
    let list = include_str!("assets/changes.html").to_owned() + &Editions { editions: &shifts.editions }.render()?;
    page("changes.html", "Every shift", &list, &["changes.js"])?;
    page("compare.html", "Compare two releases", include_str!("assets/compare.html"), &["data.js", "compare.js"])?;
    page("about.html", "How the facts are established", include_str!("assets/about.html"), &[])?;
    for edition in &everything.editions {
        page(
            &edition.page(),
            &format!("{} {}", product.name, edition.title()),
            &ReleasePage::new(edition, history).render()?,
            &[],
        )?;
    }
    let mut headline: std::collections::BTreeSet<_> =
        history.keys().into_iter().filter(|key| catalog::kind(key).weight <= Weight::Agents).collect();
    headline.extend(catalog::limits().map(|(key, _)| key).chain(["session.model", "session.effort"]));
    for key in &headline {
        page(&fact_page(key), key, &FactPage::new(key, changes, &latest).render()?, &[])?;
        let value = latest.get(key).known().map_or("unknown".into(), words::value);
        write(
            &badge_file(key),
            &badge(key, &value, &format!("{key} is {value} on {} {}", product.name, latest.version)),
        )?;
    }
    page("facts.html", "Headline facts", &FactIndex { keys: &headline }.render()?, &[])?;
    write(
        "badges/latest.svg",
        &badge(product.name, &latest.version.to_string(), "The newest release with a snapshot"),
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
