//! Checks changes against the release notes.

use super::Releases;
use crate::facts::{Change, Follows, Weight, catalog, key};
use crate::files;
use crate::notes::{Notes, REVIEWS_FILE, Reader, VERDICTS_FILE, Verdicts};
use crate::store::{self, History, Shipped};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

const OFFICIAL_COPY: &str = "official.txt";

impl Releases<'_> {
    /// Fills in verdicts: the reviewed ones, else from notes that the user gave, else those stored, else from notes at hand.
    pub fn check_notes(&self, changes: &mut [Change], history: &History) -> Result<()> {
        self.look_up(changes, REVIEWS_FILE, Shipped::reviews);
        for change in changes.iter_mut() {
            (change.grounds.reviewed, change.grounds.page) = (change.grounds.is_judged, self.product().notes_page);
        }
        judge(changes, history, &self.given_notes()?);
        self.look_up(changes, VERDICTS_FILE, Shipped::verdicts);
        let unchecked = changes.iter().filter(|change| !change.grounds.is_judged);
        if let Some(oldest) = unchecked.filter_map(|change| change.first_seen.clone()).min() {
            judge(changes, history, &self.notes_at_hand(Notes::default(), &oldest));
        }
        Ok(())
    }

    /// Gives each change that is not judged yet the verdict that a file of the user's folders has, or else the shipped one.
    fn look_up(&self, changes: &mut [Change], file: &str, shipped: fn(&Shipped) -> &'static Verdicts<'static>) {
        if changes.iter().all(|change| change.grounds.is_judged) {
            return;
        }
        let own: Vec<_> =
            self.options.history.iter().filter_map(|folder| files::read_text(&folder.join(file)).ok()).collect();
        let own: Vec<_> = own.iter().map(|text| Verdicts::of(text)).collect();
        for change in changes.iter_mut().filter(|change| !change.grounds.is_judged) {
            let found = own.iter().find_map(|verdicts| verdicts.get(change, self.account));
            if let Some(stored) = found.or_else(|| shipped(self.shipped()).get(change, self.account)) {
                stored.put_on(change);
            }
        }
    }

    /// Adds the words of the notes to each change, if the notes are at hand.
    pub fn quote_notes(&self, changes: &mut [Change]) -> Result<()> {
        let Some(oldest) = changes.iter().filter_map(|change| change.first_seen.clone()).min() else { return Ok(()) };
        let notes = self.notes_at_hand(self.given_notes()?, &oldest);
        let reader = Reader { product: self.product(), account: self.account, model: None };
        // A detail's nearest entry would be about something else.
        let is_worth_it =
            |change: &&mut Change| change.grounds.note.is_some() || catalog::weight(&change.key) != Weight::Detail;
        for change in changes.iter_mut().filter(is_worth_it) {
            change.grounds.quote = notes.quote(change, reader).map(Box::new);
        }
        Ok(())
    }

    /// Brings a snapshot folder's verdicts up to date. None is ever replaced by one that knows less.
    pub fn store_verdicts(&self, folder: &Path) -> Result<()> {
        let files = store::versioned_files(folder, "json")?;
        let snapshots: Vec<_> = files.into_iter().filter_map(|(_, path)| store::read_snapshot(&path).ok()).collect();
        let notes = self.notes_at_hand(self.given_notes()?, &semver::Version::new(0, 0, 0));
        let own = files::read_text(&folder.join(VERDICTS_FILE)).unwrap_or_default();
        let (in_folder, shipped) = (Verdicts::of(&own), (!self.options.fresh).then(|| self.shipped().verdicts()));
        let mut logs = Vec::new();
        for account in self.every_account() {
            let mut history = History::empty(self.vendor.shipped(account));
            snapshots.iter().for_each(|snapshot| history.put(snapshot.clone()));
            let mut changes = history.log(&[]);
            judge(&mut changes, &history, &notes);
            for change in &mut changes {
                let stored = [in_folder.get(change, account), shipped.and_then(|own| own.get(change, account))]
                    .into_iter()
                    .flatten();
                let better = stored.filter(|stored| stored.verdict < change.notes || !change.grounds.is_judged);
                better.min_by_key(|stored| stored.verdict.clone()).into_iter().for_each(|stored| stored.put_on(change));
            }
            logs.push((account, changes));
        }
        let text = Verdicts::render(&logs);
        if own == text { Ok(()) } else { files::write_atomically(&folder.join(VERDICTS_FILE), text) }
    }

    fn given_notes(&self) -> Result<Notes> {
        let mut notes = Notes::default();
        for source in &self.options.notes {
            let address = if source == "official" { self.official_address() } else { source };
            ensure!(
                !address.is_empty(),
                "{} has no official notes in one file; give a file of them",
                self.product().name
            );
            let text = match address.starts_with("https://") || address.starts_with("http://") {
                true => self.own_registry()?.text(address).context("cannot get the release notes")?,
                false => files::read_text(source.as_ref())?,
            };
            ensure!(notes.add(&text), "{source} has no heading such as `## 2.1.318`, so it is not a changelog");
        }
        Ok(notes)
    }

    fn official_address(&self) -> &str {
        let product = self.product();
        self.host.variable("AGENTDIFF_NOTES").filter(|_| product.is_first).unwrap_or(product.notes_address)
    }

    /// Adds the official changelog, and the notes found in releases from `oldest` on.
    fn notes_at_hand(&self, mut notes: Notes, oldest: &semver::Version) -> Notes {
        let folder = self.cache.notes_folder();
        // An answer that is at hand never waits for the network; one that took a run can.
        if self.has_examined.swap(false, Relaxed) && self.official_address().starts_with("http") {
            match self.own_registry().and_then(|registry| registry.text_if_quick(self.official_address())) {
                Ok(text) => drop(files::write_atomically(&folder.join(OFFICIAL_COPY), text)),
                Err(why) => self.progress.detail(&format!("no official release notes: {why:#}")),
            }
        }
        let embedded = store::versioned_files(&folder, "md")
            .unwrap_or_default()
            .into_iter()
            .filter(|(version, _)| version >= oldest);
        // Entries are counted in the order of the first notes that have them.
        for path in [folder.join(OFFICIAL_COPY)].into_iter().chain(embedded.map(|(_, path)| path).rev()) {
            notes.add(&files::read_text(&path).unwrap_or_default());
        }
        notes
    }
}

fn judge(changes: &mut [Change], history: &History, notes: &Notes) {
    for change in changes.iter_mut().filter(|change| !change.grounds.is_judged && !notes.is_empty()) {
        let before = change.after.as_ref().or_else(|| history.before(change.first_seen.as_ref()?));
        let reader =
            Reader { product: history.product(), account: history.track().account, model: model_of(change, history) };
        if let Some(finding) = before.and_then(|before| notes.judge(change, before, reader)) {
            finding.put_on(change);
        }
    }
}

/// The model that the subject of a change runs on with it, if the fact goes with the model.
fn model_of<'h>(change: &Change, history: &'h History) -> Option<&'h str> {
    let key::Parts { topic, name, .. } = key::parts(&change.key);
    let release = change.first_seen.as_ref().filter(|_| catalog::kind(&change.key).follows == Follows::Model)?;
    history.value(&key::in_use(if topic == "session" { key::MAIN } else { name }, "model"), release)?.as_str()
}
