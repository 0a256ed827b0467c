//! Hears the witnesses on a release that is on disk.

use super::{Inspection, Opened, Releases, shared};
use crate::bundle::Bundle;
use crate::facts::{Snapshot, Testimony, Witness};
use crate::lab::confine::Sandbox;
use crate::lab::{Facilities, Lab};
use crate::progress::ensure_not_interrupted;
use crate::registry::Supplier;
use crate::{files, host};
use anyhow::{Result, ensure};
use std::path::PathBuf;

impl Releases<'_> {
    fn is_current(&self, snapshot: &Snapshot, witness: Witness) -> bool {
        snapshot.is_current(witness, self.vendor.revision(witness))
    }

    fn is_inspected(&self, snapshot: &Snapshot) -> bool {
        self.is_current(snapshot, Witness::Declared) && self.is_current(snapshot, Witness::Named)
    }

    /// Whether hearing the witnesses again could add nothing.
    pub(super) fn is_final(&self, snapshot: &Snapshot) -> bool {
        self.is_inspected(snapshot) && (self.options.no_run || self.is_current(snapshot, Witness::Observed))
    }

    /// Makes a snapshot, redoing only the parts of `earlier` that are stale.
    pub(super) fn examine(&self, opened: &Opened, earlier: Option<&Snapshot>) -> Result<Snapshot> {
        let bundle = &opened.bundle;
        self.has_examined
            .store(!self.options.no_run || opened.download.is_some(), std::sync::atomic::Ordering::Relaxed);
        let is_inspected = earlier.is_some_and(|earlier| self.is_inspected(earlier));
        // A file that cannot be read is refused before anything is run.
        let inspection = if is_inspected { None } else { Some(self.inspect(opened)?) };
        let observed = match earlier {
            // With no run to be had, a stale observation is still better than none.
            Some(earlier) if self.is_current(earlier, Witness::Observed) || self.options.no_run => {
                earlier.testimony(Witness::Observed)
            }
            _ => self.observe(bundle),
        };
        ensure_not_interrupted()?;
        let inspection = match (inspection, earlier) {
            (Some(inspection), _) => inspection,
            (None, Some(earlier)) if earlier.testimony(Witness::Observed) == observed => return Ok(earlier.clone()),
            (None, _) => self.inspect(opened)?,
        };
        bundle.ensure_unchanged()?;
        let mut snapshot = (inspection.into_snapshot)(observed);
        self.withhold_what_varies(bundle, &mut snapshot);
        if let Some(origin) = opened.download.as_ref().map(|download| download.label.origin.clone()) {
            (snapshot.package, snapshot.published, snapshot.previous) =
                (Some(origin.package), origin.published, origin.previous);
        }
        Ok(snapshot)
    }

    /// Also keeps the release notes that the release embeds, for checking changes against.
    pub(super) fn inspect(&self, opened: &Opened) -> Result<Inspection> {
        let path = self.cache.notes_folder().join(format!("{}.md", opened.bundle.version));
        // The notes are kept for every project, so none may supply them.
        let is_projects =
            opened.download.as_ref().is_some_and(|own| matches!(own.label.supplier, Supplier::Project(_)));
        let wants_notes = !is_projects && !path.exists();
        let inspection = self.vendor.inspect(&opened.bundle, self.history()?, wants_notes)?;
        if let Some(notes) = inspection.notes.as_ref().filter(|_| wants_notes) {
            let _ = files::write_atomically(&path, notes);
        }
        Ok(inspection)
    }

    fn observe(&self, bundle: &Bundle) -> Testimony {
        match self.lab(bundle).and_then(|lab| self.vendor.observe(lab)) {
            Ok(testimony) => testimony,
            Err(why) => {
                let mut testimony = Testimony::unheard(format!("the release was not run: {why}"));
                if !self.options.no_run {
                    self.progress.detail(&format!("{} was not run: {why:#}", bundle.version));
                    // Another platform's build is read as far as it can be; nothing went wrong.
                    testimony.record.failed = !Lab::is_foreign(bundle, &host::platform());
                }
                testimony
            }
        }
    }

    pub fn lab<'l>(&'l self, bundle: &'l Bundle) -> Result<Lab<'l>> {
        ensure!(!self.options.no_run, "--no-run is given");
        let platform = host::platform();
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
