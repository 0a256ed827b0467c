//! The static site. Every link is relative, so it works from a file or under any path.

use super::changelog::release_title;
use super::pages::{About, FactIndex, FactPage, FrontPage, Lister, Page, ReleaseIndex, ReleasePage, present_value};
use super::paths::{account_folder, badge_file, fact_page, product_folder, release_page};
use super::{Changelog, Log, blind_spots, comparison};
use crate::facts::{Product, Snapshot, Weight, catalog};
use crate::render::{badge, words};
use crate::store::History;
use crate::text::plain;
use anyhow::{Context, Result};
use askama::Template;
use rayon::prelude::*;
use semver::Version;
use std::collections::{BTreeSet, HashSet};

/// Is handed each file's path and contents.
type Writer<'w> = &'w (dyn Fn(&str, &str) -> Result<()> + Sync);

/// The pages for every account, at the top, or for one, in a folder of its own.
/// What holds for one account only is, at the top, of the first.
struct Wing<'w> {
    logs: &'w [Log<'w>],
    /// As the choice of account names it.
    name: &'static str,
    /// Empty, or ending in a slash.
    folder: String,
    headline: BTreeSet<&'w str>,
    /// Those of its pages that another wing may lack.
    own_pages: HashSet<String>,
}

/// One wing, being written.
struct Builder<'b> {
    wing: &'b Wing<'b>,
    all: &'b [Wing<'b>],
    products: &'b [&'b Product],
    history: &'b History,
    write: Writer<'b>,
}

/// One product's pages. `logs` are whole, the first account's first. `whole` gives a release's snapshot with every
/// account, and `address` is where these pages will be. They link to those of `products`, each in its [`product_folder`].
pub fn site(
    logs: &[Log],
    whole: &(dyn Fn(&Version) -> Result<Snapshot> + Sync),
    products: &[&Product],
    address: &str,
    write: Writer,
) -> Result<()> {
    let mut wings = vec![Wing::new(logs, "all", String::new())];
    for log in logs.iter().filter(|log| logs.len() > 1 && log.history.versions().len() > 0) {
        let account = log.history.track().account;
        wings.push(Wing::new(std::slice::from_ref(log), account.name, account_folder(account)));
    }
    wings.par_iter().try_for_each(|wing| {
        Builder { wing, all: &wings, products, history: wing.logs[0].history, write }.write_all(address)
    })?;
    write("style.css", include_str!("assets/style.css"))?;
    write("site.js", include_str!("assets/site.js"))?;
    write("schema.json", &serde_json::to_string_pretty(&schemars::schema_for!(Snapshot))?)?;
    let versions: Vec<_> = logs[0].history.versions().collect();
    write("snapshots/index.json", &serde_json::to_string(&versions)?)?;
    versions
        .into_par_iter()
        .try_for_each(|version| write(&format!("snapshots/{version}.json"), &whole(version)?.to_json()))
}

impl<'w> Wing<'w> {
    fn new(logs: &'w [Log<'w>], name: &'static str, folder: String) -> Self {
        let history = logs[0].history;
        let mut headline = history.keys();
        headline.retain(|key| catalog::kind(key).weight <= Weight::Agents);
        headline.extend(catalog::limits().map(|(key, _)| key).chain(["session.model", "session.effort"]));
        let own_pages = headline.iter().map(|key| fact_page(key)).chain(history.versions().map(release_page)).collect();
        Self { logs, name, folder, headline, own_pages }
    }

    /// That page if the wing has it, and else the list that it would be in.
    fn nearest_to(&self, page: &str) -> String {
        match page.split_once('/') {
            Some((list, _)) if !self.own_pages.contains(page) => format!("{}{list}.html", self.folder),
            _ => format!("{}{page}", self.folder),
        }
    }
}

impl Builder<'_> {
    fn file(&self, path: &str, contents: &str) -> Result<()> {
        (self.write)(&format!("{}{path}", self.wing.folder), contents)
    }

    /// From the wing back to the site's folder.
    fn top(&self) -> String {
        "../".repeat(self.wing.folder.matches('/').count())
    }

    fn page(&self, path: &str, title: &str, body: &str, scripts: &[&str]) -> Result<()> {
        let root = if path.contains('/') { "../" } else { "" };
        let (product, top) = (self.history.product(), &format!("{root}{}", self.top()));
        let link = |wing: &Wing| (wing.name, format!("{top}{}", wing.nearest_to(path)), wing.name == self.wing.name);
        // No release and few facts are common to two products, so their lists stand in for them.
        let (home, list) =
            ("../".repeat(product_folder(product).matches('/').count()), path.split(['/', '.']).next().unwrap_or(path));
        let elsewhere = |other: &&Product| {
            let is_own = other.id == product.id;
            let page = if is_own {
                format!("{root}{path}")
            } else {
                format!("{top}{home}{}{list}.html", product_folder(other))
            };
            (other.name, page, is_own)
        };
        let choices = [
            ("Product", self.products.iter().map(elsewhere).collect()),
            ("Account", self.all.iter().map(link).collect()),
        ];
        let page = Page { product, path, title, root, top, choices, body, scripts }.render()?;
        // Templates escape markup, but not characters that reorder text.
        self.file(path, &page.lines().map(|line| plain(line) + "\n").collect::<String>())
    }

    fn write_all(&self, site_address: &str) -> Result<()> {
        let (logs, history, product) = (self.wing.logs, self.history, self.history.product());
        let newest = history.versions().next_back().context("the history is empty")?;
        let parts: Vec<_> =
            logs.iter().filter_map(|log| Some((log.history.track().account, log.history.snapshot(newest)?))).collect();
        let audience = words::audience(&logs.iter().map(|log| log.history.track().account).collect::<Vec<_>>());
        let address =
            if site_address.is_empty() { String::new() } else { format!("{site_address}{}", self.wing.folder) };
        let (shifts, lister) = (Changelog::new(logs, Weight::Agents), Lister { product, address: &address });
        let front = FrontPage::new(history, &parts, &shifts, lister).render()?;
        self.page("index.html", &format!("What changed in {}'s defaults, for {audience}", product.name), &front, &[])?;
        let list = include_str!("assets/changes.html").to_owned() + &lister.editions(&shifts.editions).render()?;
        self.page("changes.html", &format!("Every shift, for {audience}"), &list, &["changes.js"])?;
        for shift in shifts.editions.iter().flat_map(|edition| lister.shifts(edition)) {
            self.file(&shift.badge_file(), &shift.badge(&audience))?;
        }
        let title = format!("Compare two releases, for {}", history.track().account.label);
        self.page("compare.html", &title, include_str!("assets/compare.html"), &["data.js", "compare.js"])?;
        self.page("about.html", "How the facts are established", &About { product, top: &self.top() }.render()?, &[])?;
        self.write_releases(&shifts, lister, &audience)?;
        self.write_facts(&parts[0].1)?;
        self.file(
            "badges/latest.svg",
            &badge(product.name, &newest.to_string(), "The newest release with a snapshot"),
        )?;
        self.file("feed.xml", &shifts.atom(Some(&address)))?;
        self.file("data.js", &comparison::script(history, &logs[0].changes))?;
        self.file("changes.js", include_str!("assets/changes.js"))?;
        self.file("compare.js", include_str!("assets/compare.js"))
    }

    fn write_releases(&self, shifts: &Changelog, lister: Lister, audience: &str) -> Result<()> {
        let (history, top) = (self.history, self.top());
        let (all, spots) =
            (Changelog::new(self.wing.logs, Weight::Detail), blind_spots(history, &(..), Weight::Agents));
        for version in history.versions() {
            let title = format!(
                "{} {}, for {audience}",
                lister.product.name,
                release_title(version, history.published(version))
            );
            let body = ReleasePage::new(version, history, &all, &spots, lister, &top).render()?;
            self.page(&release_page(version), &title, &body, &[])?;
        }
        self.page(
            "releases.html",
            &format!("Every release, for {audience}"),
            &ReleaseIndex::new(history, shifts, &top).render()?,
            &[],
        )
    }

    fn write_facts(&self, latest: &Snapshot) -> Result<()> {
        let (product, account) = (self.history.product(), self.history.track().account);
        for key in &self.wing.headline {
            let body = FactPage::new(key, &self.wing.logs[0].changes, latest, &self.wing.headline).render()?;
            self.page(&fact_page(key), &format!("{key}, for {}", account.label), &body, &[])?;
            let value = present_value(key, latest);
            let title = format!("{key} is {value} on {} {} for {}", product.name, latest.version, account.label);
            self.file(&badge_file(key), &badge(&format!("{key} ({})", account.name), &value, &title))?;
        }
        let index = FactIndex::new(&self.wing.headline, latest).render()?;
        self.page("facts.html", &format!("Headline facts, for {}", account.label), &index, &[])
    }
}
