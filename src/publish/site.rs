//! The static site. Every link is relative, so it works from a file or under any path.

use super::pages::{Editions, FactIndex, FactPage, FrontPage, Page, ReleasePage};
use super::paths::{account_folder, badge_file, fact_page};
use super::{Changelog, Log, comparison};
use crate::facts::{Account, Snapshot, Weight, catalog};
use crate::render::{badge, words};
use crate::text::plain;
use anyhow::{Context, Result};
use askama::Template;
use rayon::prelude::*;
use semver::Version;

/// Is handed each file's path and contents.
type Writer<'w> = &'w (dyn Fn(&str, &str) -> Result<()> + Sync);

/// The pages for every account, at the top, or for one, in a folder of its own.
struct Wing<'w> {
    logs: &'w [Log<'w>],
    /// Empty, or ending in a slash.
    folder: String,
    /// The accounts that have a wing.
    accounts: &'w [&'static Account],
    write: Writer<'w>,
}

/// `logs` are whole, the first account's first. `whole` gives a release's snapshot with every account, and
/// `address` is where the site will be.
pub fn site(logs: &[Log], whole: &dyn Fn(&Version) -> Result<Snapshot>, address: &str, write: Writer) -> Result<()> {
    let tracked = || logs.iter().filter(|log| log.history.versions().len() > 0);
    let accounts: Vec<_> = tracked().map(|log| log.history.track().account).collect();
    let top = Wing { logs, folder: String::new(), accounts: &accounts, write };
    let own = |(log, account)| Wing { logs: std::slice::from_ref(log), folder: account_folder(account), ..top };
    let wings: Vec<_> = tracked().zip(accounts.iter().copied()).map(own).collect();
    std::iter::once(&top).chain(&wings).par_bridge().try_for_each(|wing| wing.write_all(address))?;
    top.page("about.html", "How the facts are established", include_str!("assets/about.html"), &[])?;
    write("style.css", include_str!("assets/style.css"))?;
    write("schema.json", &serde_json::to_string_pretty(&schemars::schema_for!(Snapshot))?)?;
    let versions: Vec<_> = logs[0].history.versions().collect();
    write("snapshots/index.json", &serde_json::to_string(&versions)?)?;
    versions.into_iter().try_for_each(|version| write(&format!("snapshots/{version}.json"), &whole(version)?.to_json()))
}

impl Wing<'_> {
    fn file(&self, path: &str, contents: &str) -> Result<()> {
        (self.write)(&format!("{}{path}", self.folder), contents)
    }

    /// From the wing back to the site's folder.
    fn top(&self) -> String {
        "../".repeat(self.folder.matches('/').count())
    }

    fn page(&self, path: &str, title: &str, body: &str, scripts: &[&str]) -> Result<()> {
        let root = if path.contains('/') { "../" } else { "" };
        let (product, top) = (self.logs[0].history.product(), &format!("{root}{}", self.top()));
        // Only these pages are in every wing.
        let same_page = if root.is_empty() && path != "about.html" { path } else { "index.html" };
        let wings = self.accounts.iter().map(|account| (account.name, account_folder(account)));
        let link = |(name, folder): (_, String)| (name, format!("{top}{folder}{same_page}"), folder == self.folder);
        let wings = std::iter::once(("all", String::new())).chain(wings).map(link).collect();
        let page = Page { product, path, title, root, top, wings, body, scripts }.render()?;
        // Templates escape markup, but not characters that reorder text.
        self.file(path, &page.lines().map(|line| plain(line) + "\n").collect::<String>())
    }

    /// What holds for one account only is, at the top, of the first.
    fn write_all(&self, address: &str) -> Result<()> {
        let Log { history, changes } = &self.logs[0];
        let (product, account) = (history.product(), history.track().account);
        let newest = history.versions().next_back().context("the history is empty")?;
        let parts: Vec<_> = self
            .logs
            .iter()
            .filter_map(|log| Some((log.history.track().account, log.history.snapshot(newest)?)))
            .collect();
        let (latest, label) = (&parts[0].1, account.label);
        let audience = words::audience(&self.logs.iter().map(|log| log.history.track().account).collect::<Vec<_>>());
        let (shifts, everything) =
            (Changelog::new(self.logs, Weight::Agents), Changelog::new(self.logs, Weight::Detail));
        let front = FrontPage::new(history, &parts, &shifts).render()?;
        self.page("index.html", &format!("What changed in {}'s defaults, for {audience}", product.name), &front, &[])?;
        let list =
            include_str!("assets/changes.html").to_owned() + &Editions { editions: &shifts.editions }.render()?;
        self.page("changes.html", &format!("Every shift, for {audience}"), &list, &["changes.js"])?;
        let compare = include_str!("assets/compare.html");
        self.page("compare.html", &format!("Compare two releases, for {label}"), compare, &["data.js", "compare.js"])?;
        for edition in &everything.editions {
            let title = format!("{} {}, for {audience}", product.name, edition.title());
            self.page(&edition.page(), &title, &ReleasePage::new(edition, history, self.top()).render()?, &[])?;
        }
        let mut headline: std::collections::BTreeSet<_> =
            history.keys().into_iter().filter(|key| catalog::kind(key).weight <= Weight::Agents).collect();
        headline.extend(catalog::limits().map(|(key, _)| key).chain(["session.model", "session.effort"]));
        for key in &headline {
            self.page(
                &fact_page(key),
                &format!("{key}, for {label}"),
                &FactPage::new(key, changes, latest).render()?,
                &[],
            )?;
            let value = latest.get(key).known().map_or("unknown".into(), |value| words::value_of(key, value));
            let title = format!("{key} is {value} on {} {newest} for {label}", product.name);
            self.file(&badge_file(key), &badge(&format!("{key} ({})", account.name), &value, &title))?;
        }
        self.page(
            "facts.html",
            &format!("Headline facts, for {label}"),
            &FactIndex { keys: &headline }.render()?,
            &[],
        )?;
        self.file(
            "badges/latest.svg",
            &badge(product.name, &newest.to_string(), "The newest release with a snapshot"),
        )?;
        self.file(
            "feed.xml",
            &shifts.atom(Some(&if address.is_empty() { String::new() } else { format!("{address}{}", self.folder) })),
        )?;
        self.file("data.js", &comparison::script(history, changes))?;
        self.file("changes.js", include_str!("assets/changes.js"))?;
        self.file("compare.js", include_str!("assets/compare.js"))
    }
}
