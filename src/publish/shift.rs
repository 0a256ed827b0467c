//! An entry of the changelog as the site shows it: with a place of its own, all its facts, and a way to cite it.

use super::Edition;
use super::paths::slug;
use crate::facts::{Change, Product, Weight, catalog, key};
use crate::render::story::Entry;
use crate::render::{Line, Style, badge, words};
use askama::Template;
use std::collections::BTreeSet;

/// Of a badge's value.
const LONGEST_STEP: usize = 70;

pub struct Shift<'s> {
    pub edition: &'s Edition<'s>,
    pub entry: &'s Entry<'s>,
    pub product: &'s Product,
}

/// The list item. `root` leads from the page to its account's folder, which is at `address` if that is known.
#[derive(Template)]
#[template(path = "shift.html")]
pub struct ShiftItem<'s> {
    pub shift: Shift<'s>,
    pub root: &'s str,
    pub address: &'s str,
}

impl Shift<'_> {
    /// Made of what was observed, so that no later verdict moves it.
    pub fn anchor(&self) -> String {
        let account = self.entry.accounts.first().filter(|account| **account != self.product.first_account());
        let account = account.map(|account| format!("-{}", account.name)).unwrap_or_default();
        format!("{}-{}{account}", self.edition.version, slug(self.entry.first_key))
    }

    pub fn permalink(&self) -> String {
        format!("{}#{}", self.edition.page(), self.anchor())
    }

    pub fn is_headline(&self) -> bool {
        self.entry.weight <= Weight::Agents
    }

    pub fn badge_file(&self) -> String {
        format!("badges/shifts/{}.svg", self.anchor())
    }

    /// Names the release and the values, and nothing that could change later.
    pub fn badge(&self, audience: &str) -> String {
        let first = self.entry.changes.iter().find(|change| change.key == self.entry.first_key);
        let mut step = first.map(|change| words::step(change)).unwrap_or_default();
        if step.chars().count() > LONGEST_STEP {
            step = step.chars().take(LONGEST_STEP).collect::<String>() + "…";
        }
        let accounts =
            if self.entry.accounts.is_empty() { audience.into() } else { words::audience(&self.entry.accounts) };
        let (release, value) =
            (format!("{} {}", self.product.name, self.edition.version), format!("{}: {step}", self.entry.first_key));
        badge(&release, &value, &format!("{release}, for {accounts}: {value}"))
    }

    /// The sentence with its source, and the badge. `address` is that of the account's folder.
    fn markdown(&self, address: &str) -> String {
        let (release, link) =
            (format!("{} {}", self.product.name, self.edition.version), format!("{address}{}", self.permalink()));
        let sentence =
            Line::from(release.clone()).and(Style::Link, link.clone()).plain(": ").join(self.entry.line(false));
        format!("{}\n\n[![{release}]({address}{})]({link})", sentence.to_markdown(), self.badge_file())
    }

    /// Every fact that moved with it but the minor ones, those with the same step together.
    fn facts(&self) -> Vec<Line> {
        let is_told = |(place, change): &(usize, &&Change)| {
            *place < self.entry.leads || catalog::weight(&change.key) != Weight::Detail
        };
        let told: Vec<_> = self.entry.changes.iter().enumerate().filter(is_told).map(|(_, change)| *change).collect();
        let is_twin = |own: &Change, key: String| told.iter().any(|other| other.key == key && other.to == own.to);
        let mut groups = Vec::new();
        for change in told.iter().filter(|change| !key::headless(&change.key).is_some_and(|key| is_twin(change, key))) {
            words::add_to_group(&mut groups, words::step(change), change.key.as_str());
        }
        groups.into_iter().map(|(step, keys)| Line::default().strong(step).plain(": ").code(keys.join(", "))).collect()
    }

    /// What a search may ask for that the sentence leaves out.
    fn words(&self) -> String {
        let leads = self.entry.changes[..self.entry.leads].iter();
        let subjects = leads.flat_map(|change| [key::name_of(key::parts(&change.key).name), words::step(change)]);
        let accounts = self.entry.accounts.iter().map(|account| account.name.to_owned());
        let keys = [self.entry.first_key.to_owned(), self.edition.title()];
        subjects.chain(accounts).chain(keys).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
    }
}
