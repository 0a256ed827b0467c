//! Hears the witnesses on a release that is on disk.

use super::accounts::Part;
use super::{Inspection, Opened, Releases, Thoroughness, Unsupported, shared};
use crate::bundle::Bundle;
use crate::facts::{Account, Snapshot, Testimony, Track, Witness};
use crate::files;
use crate::lab::confine::Sandbox;
use crate::lab::{Facilities, Lab};
use crate::parallel::{both, side_by_side};
use crate::progress::ensure_not_interrupted;
use crate::registry::Supplier;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::LazyLock;

/// What a run showed for an account, or why there can be none.
type Seen = (&'static Account, Result<Testimony, &'static str>);

impl Releases<'_> {
    fn is_current(&self, snapshot: &Snapshot, witness: Witness) -> bool {
        self.vendor.revision(witness).is_none_or(|revision| snapshot.is_current(witness, revision))
    }

    fn is_inspected(&self, snapshot: &Snapshot) -> bool {
        self.is_current(snapshot, Witness::Declared) && self.is_current(snapshot, Witness::Named)
    }

    /// Whether hearing the witnesses again could add nothing.
    pub(super) fn is_final(&self, snapshot: &Snapshot) -> bool {
        self.is_inspected(snapshot) && (self.options.no_run || self.is_current(snapshot, Witness::Observed))
    }

    /// Makes a snapshot for the first account and for each of `accounts`, which must be in the product's order.
    /// Only the stale parts of what `earlier` gives are redone.
    pub(super) fn examine(
        &self,
        opened: &Opened,
        accounts: &[&'static Account],
        earlier: impl Fn(&'static Account) -> Option<Snapshot>,
    ) -> Result<Vec<(&'static Account, Part)>> {
        let (bundle, first) = (&opened.bundle, self.product().first_account());
        self.has_examined
            .store(!self.options.no_run || opened.download.is_some(), std::sync::atomic::Ordering::Relaxed);
        // A file that cannot be read is refused before anything is run.
        let inspection = self.inspect(opened)?;
        // With no run to be had, a stale observation is still better than none.
        let kept = |account| {
            let is_kept = |earlier: &Snapshot| self.is_current(earlier, Witness::Observed) || self.options.no_run;
            earlier(account).filter(is_kept).map(|earlier| earlier.testimony(Witness::Observed))
        };
        let further = accounts.iter().filter(|account| **account != first).map(|account| (*account, kept(account)));
        let seen = self.observe(bundle, kept(first), further.collect());
        ensure_not_interrupted()?;
        bundle.ensure_unchanged()?;
        let snapshot = |account, observed| {
            let mut snapshot = (inspection.snapshot_with)(account, observed);
            snapshot.product = self.product().stated();
            snapshot.account = Track { account, ..self.track() }.stated();
            snapshot.mark_what_is_taken_over();
            self.withhold_what_varies(bundle, &mut snapshot);
            if let Some(origin) = opened.download.as_ref().map(|download| download.label.origin.clone()) {
                (snapshot.package, snapshot.published, snapshot.previous) =
                    (Some(origin.package), origin.published, origin.previous);
            }
            snapshot
        };
        let part = |(account, seen): Seen| {
            let unsupported = |why: &str| Unsupported { version: bundle.version.clone(), account, why: why.into() };
            (account, seen.map(|observed| snapshot(account, observed)).map_err(unsupported))
        };
        Ok(seen.into_iter().map(part).collect())
    }

    /// Also keeps the release notes that the release embeds, for checking changes against.
    pub(super) fn inspect(&self, opened: &Opened) -> Result<Inspection> {
        let path = self.cache.notes_folder().join(format!("{}.md", opened.bundle.version));
        // The notes are kept for every project, so none may supply them.
        let is_projects =
            opened.download.as_ref().is_some_and(|own| matches!(own.label.supplier, Supplier::Project(_)));
        let wants_notes = !is_projects && !path.exists();
        let inspection =
            self.vendor.inspect(&opened.bundle, self.of(self.product().first_account()).history()?, wants_notes)?;
        if let Some(notes) = inspection.notes.as_ref().filter(|_| wants_notes) {
            let _ = files::write_atomically(&path, notes);
        }
        Ok(inspection)
    }

    /// Observes each account that has no testimony yet.
    fn observe(
        &self,
        bundle: &Bundle,
        first: Option<Testimony>,
        further: Vec<(&'static Account, Option<Testimony>)>,
    ) -> Vec<Seen> {
        let observer = LazyLock::new(|| self.lab(bundle).and_then(|lab| self.vendor.observer(lab)));
        let observe = |account, thoroughness: Thoroughness| match &*observer {
            Ok(observer) => observer.observe(account, thoroughness),
            Err(why) => self.not_run(bundle, why),
        };
        let first_account = self.product().first_account();
        let first = LazyLock::new(|| first.unwrap_or_else(|| observe(first_account, Thoroughness::Full)));
        // What does not start with a key does not start at all.
        let is_hopeless = |first: &Testimony| first.record.gaps.contains_key("*");
        let beside = |(account, kept): &(&'static Account, Option<Testimony>)| match kept {
            Some(kept) => (*account, Ok(kept.clone())),
            None if let Some(why) = observer.as_ref().ok().and_then(|own| own.obstacle(account)) => {
                (*account, Err(why))
            }
            None if LazyLock::get(&first).is_some_and(is_hopeless) => (*account, Ok(first.clone())),
            None => {
                let own = observe(account, Thoroughness::Beside(&first));
                (*account, Ok(if is_hopeless(&first) { first.clone() } else { own }))
            }
        };
        // Accounts of one kind take turns, so that a later one can use what an earlier one found.
        let kinds: Vec<_> = further.chunk_by(|(one, _), (next, _)| one.payment == next.payment).collect();
        let further = || side_by_side(&kinds, |kind| kind.iter().map(beside).collect::<Vec<_>>());
        let (further, first) = both(further, || first.clone());
        std::iter::once((first_account, Ok(first))).chain(further.into_iter().flatten()).collect()
    }

    fn not_run(&self, bundle: &Bundle, why: &anyhow::Error) -> Testimony {
        let mut testimony = Testimony::unheard(format!("the release was not run: {why}"));
        if !self.options.no_run {
            self.progress.detail(&format!("{} was not run: {why:#}", bundle.version));
            // Another platform's build is read as far as it can be; nothing went wrong.
            testimony.record.failed = !Lab::is_foreign(bundle, &self.vendor.platform());
        }
        testimony
    }

    pub fn lab<'l>(&'l self, bundle: &'l Bundle) -> Result<Lab<'l>> {
        ensure!(!self.options.no_run, "--no-run is given");
        let platform = self.vendor.platform();
        ensure!(!Lab::is_foreign(bundle, &platform), "it is built for another platform than {platform}");
        let facilities = shared(self.facilities.get_or_init(|| {
            let (host, options) = (self.host, &self.options);
            let sandbox = Sandbox::detect(&host.executable, &host.home, options.sandbox, options.unconfined)?;
            Ok(Facilities::new(host, sandbox, options.timeout))
        }))?;
        Lab::new(bundle, facilities, || self.node.get_or_init(|| self.find_node()).clone(), self.progress)
    }

    /// `node` on PATH may be a version manager's shim, which would not work in the sandbox.
    fn find_node(&self) -> Option<PathBuf> {
        let mut node = std::process::Command::new(self.host.programs("node").first()?);
        let answer = node.args(["-p", "process.execPath"]).stdin(std::process::Stdio::null()).output().ok()?;
        dunce::canonicalize(String::from_utf8(answer.stdout).ok()?.trim()).ok()
    }
}
