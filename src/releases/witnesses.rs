//! Hears the witnesses on a release that is on disk.

use super::{Opened, Releases, shared};
use crate::bundle::Bundle;
use crate::confine::Sandbox;
use crate::facts::{Conditions, Snapshot, Testimony, Witness};
use crate::named::{self, Leads, Names};
use crate::observed::{self, Bench, Lab};
use crate::progress::ensure_not_interrupted;
use crate::registry::Source;
use crate::{declared, files, host};
use anyhow::{Result, ensure};
use std::path::PathBuf;

/// More than a compiled release's notes take, as UTF-16.
const NOTES_BYTES: u64 = 512 << 10;

pub(super) struct Read {
    declared: Testimony,
    names: Option<Names>,
    leads: Leads,
}

impl Read {
    pub(super) fn with(self, bundle: &Bundle, mut observed: Testimony) -> Snapshot {
        observed::withdraw_estimates(&mut observed);
        let mut snapshot = Snapshot::merge(bundle.version.clone(), self.declared, observed);
        named::testify(self.names.as_ref(), &self.leads, &mut snapshot);
        snapshot
    }
}

impl Releases<'_> {
    /// Whether hearing the witnesses again could add nothing.
    pub(super) fn is_final(&self, snapshot: &Snapshot) -> bool {
        snapshot.is_current(Witness::Declared, declared::REVISION)
            && snapshot.is_current(Witness::Named, named::REVISION)
            && (self.options.no_run || snapshot.is_current(Witness::Observed, observed::REVISION))
    }

    /// Makes a snapshot, redoing only the parts of `earlier` that are stale.
    pub(super) fn examine(&self, opened: &Opened, earlier: Option<&Snapshot>) -> Result<Snapshot> {
        let bundle = &opened.bundle;
        self.has_examined
            .store(!self.options.no_run || opened.download.is_some(), std::sync::atomic::Ordering::Relaxed);
        let is_kept = |witness, revision| earlier.is_some_and(|earlier| earlier.is_current(witness, revision));
        let is_read = is_kept(Witness::Declared, declared::REVISION) && is_kept(Witness::Named, named::REVISION);
        // A file that cannot be read is refused before anything is run.
        let read = if is_read { None } else { Some(self.read(opened)?) };
        let observed = match earlier {
            // With no run to be had, a stale observation is still better than none.
            Some(earlier) if is_kept(Witness::Observed, observed::REVISION) || self.options.no_run => {
                earlier.testimony(Witness::Observed)
            }
            _ => self.observe(bundle),
        };
        ensure_not_interrupted()?;
        let read = match (read, earlier) {
            (Some(read), _) => read,
            (None, Some(earlier)) if earlier.testimony(Witness::Observed) == observed => return Ok(earlier.clone()),
            (None, _) => self.read(opened)?,
        };
        bundle.ensure_unchanged()?;
        let mut snapshot = read.with(bundle, observed);
        self.withhold_what_varies(bundle, &mut snapshot);
        if let Some(origin) = opened.download.as_ref().map(|download| download.label.origin.clone()) {
            (snapshot.package, snapshot.published, snapshot.previous) =
                (Some(origin.package), origin.published, origin.previous);
        }
        Ok(snapshot)
    }

    /// Hears the witnesses that run nothing.
    pub(super) fn read(&self, opened: &Opened) -> Result<Read> {
        let bundle = &opened.bundle;
        let scan = || -> Result<_> {
            let leads = self.leads(bundle)?;
            Ok((Names::scan(bundle, leads.words())?, leads))
        };
        let (declared, scanned) = rayon::join(|| declared::read(bundle), scan);
        let (declared, (names, leads)) = (declared?, scanned?);
        // The notes are kept for every project.
        if !opened.download.as_ref().is_some_and(|download| matches!(download.label.source, Source::Project(_))) {
            self.keep_notes(bundle, declared.notes);
        }
        Ok(Read { declared: declared.testimony, names, leads })
    }

    fn leads(&self, bundle: &Bundle) -> Result<Leads> {
        let history = self.history()?;
        let source = if bundle.is_compiled() { history.source_before(&bundle.version) } else { None };
        Ok(Leads { subjects: history.subjects_before(&bundle.version), source })
    }

    fn observe(&self, bundle: &Bundle) -> Testimony {
        match self.lab(bundle) {
            Ok(lab) => observed::observe(&lab),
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
        let bench = shared(self.bench.get_or_init(|| {
            let (host, options) = (self.host, &self.options);
            let conditions = Conditions {
                platform,
                memory: host::memory_class().into(),
                login: "an API key at a custom address".into(),
                remote_flags: "at their fallbacks".into(),
            };
            let needed = ["SystemRoot", "windir"].into_iter().filter(|_| cfg!(windows));
            Ok(Bench {
                sandbox: Sandbox::detect(&host.executable, &host.home, options.sandbox, options.unconfined)?,
                conditions,
                timeout: options.timeout,
                system_variables: needed
                    .filter_map(|name| Some((name.to_owned(), host.variable(name)?.to_owned())))
                    .collect(),
            })
        }))?;
        Lab::new(bundle, bench, || self.node.get_or_init(|| self.find_node()).clone(), self.progress)
    }

    /// `node` on PATH may be a version manager's shim, which would not work in the sandbox.
    fn find_node(&self) -> Option<PathBuf> {
        let mut node = std::process::Command::new(self.host.programs("node").first()?);
        let answer = node.args(["-p", "process.execPath"]).stdin(std::process::Stdio::null()).output().ok()?;
        dunce::canonicalize(String::from_utf8(answer.stdout).ok()?.trim()).ok()
    }

    /// Keeps the release notes that a release embeds, for checking changes against.
    fn keep_notes(&self, bundle: &Bundle, from_source: Option<String>) {
        let path = self.cache.notes_folder().join(format!("{}.md", bundle.version));
        let heading = format!("## {}.{}.", bundle.version.major, bundle.version.minor);
        let from_pool = || {
            bundle
                .is_compiled()
                .then(|| Some(crate::notes::leading_notes(&bundle.wide_text_from(&heading, NOTES_BYTES).ok()??)))?
        };
        if !path.exists()
            && let Some(notes) = from_source.or_else(from_pool)
        {
            let _ = files::write_atomically(&path, notes);
        }
    }
}
