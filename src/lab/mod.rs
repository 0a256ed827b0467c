//! Runs a release, confined, against a stand-in for its vendor's API.
//!
//! What to ask of it is the vendor's business; this module knows only processes, requests and replies.

mod certificate;
pub mod confine;
pub mod findings;
mod fixed_folder;
mod node;
mod run;
mod stand_in;
pub mod wire;

pub use certificate::Certificate;
pub use fixed_folder::FixedFolder;
pub use run::{Event, Prepared, Run};
pub use stand_in::Pending;
pub use wire::{Reply, Request, TokenCounts, Tool, ToolResult};

use crate::bundle::{Bundle, Runtime};
use crate::facts::{Conditions, Login, Memory, Platform, RemoteFlags, Testimony};
use crate::host::Host;
use crate::progress::{Progress, Scratch, ensure_not_interrupted};
use anyhow::{Context, Result};
use confine::{Launch, Sandbox};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once, PoisonError};
use std::time::Duration;

/// Set in every run, so that agentdiff's own hook never starts an observation from inside one.
pub const OBSERVING: &str = "AGENTDIFF_OBSERVING";

// A run ends before an optimising compiler pays for itself.
const BUN_UNOPTIMISED: (&str, &str) = ("BUN_JSC_useDFGJIT", "0");

/// What this machine offers for running releases.
pub struct Facilities {
    sandbox: Sandbox,
    /// For one run.
    timeout: Duration,
    /// What every run gets: the few variables that the system and the runtime need, and [`OBSERVING`].
    variables: BTreeMap<String, String>,
}

impl Facilities {
    pub fn new(host: &Host, sandbox: Sandbox, timeout: Duration) -> Self {
        let mut variables =
            BTreeMap::from([(OBSERVING, "1"), BUN_UNOPTIMISED].map(|(name, value)| (name.into(), value.into())));
        for name in ["SystemRoot", "windir"] {
            if let Some(value) = host.variable(name).filter(|_| cfg!(windows)) {
                variables.insert(name.into(), value.into());
            }
        }
        Self { sandbox, timeout, variables }
    }
}

/// Why a run established nothing. The reason goes into snapshots, so it names no path and no time.
#[derive(Clone, Debug)]
pub struct Failure {
    pub why: String,
    /// Trying again would give the same.
    pub lasting: bool,
    /// What a release that ended early wrote to standard error, without the run's folder.
    pub complaint: String,
}

impl Failure {
    pub fn lasting(why: impl Into<String>) -> Self {
        Self { why: why.into(), lasting: true, complaint: String::new() }
    }

    pub fn passing(why: impl Into<String>) -> Self {
        Self { why: why.into(), lasting: false, complaint: String::new() }
    }

    pub fn blame(&self, patterns: &[&str], out: &mut Testimony) {
        patterns.iter().for_each(|pattern| out.gap(*pattern, &self.why));
        if !self.lasting && !out.record.failed {
            (out.record.failed, out.record.failed_at) = (true, patterns.first().map(ToString::to_string));
        }
    }
}

/// One release, ready to be run again and again in throwaway folders.
pub struct Lab<'l> {
    pub bundle: &'l Bundle,
    pub progress: &'l dyn Progress,
    /// Holds each run's folder, and whatever runs share.
    pub scratch: Scratch,
    pub open_file_limit: u64,
    facilities: &'l Facilities,
    command: Vec<String>,
    readable: Vec<PathBuf>,
    sandbox: Mutex<Sandbox>,
    /// Whether any run has reached the stand-in, which shows that the release starts in the sandbox.
    has_started: AtomicBool,
    compiles_all: AtomicBool,
    precompiled: Once,
}

impl<'l> Lab<'l> {
    /// Fails, with the reason, if this machine cannot run the release.
    pub fn new(
        bundle: &'l Bundle,
        facilities: &'l Facilities,
        node: impl FnOnce() -> Option<PathBuf>,
        progress: &'l dyn Progress,
    ) -> Result<Self> {
        let mut readable = vec![bundle.path.clone()];
        if bundle.runtime == Runtime::Node {
            readable.insert(0, node().context("it needs Node.js, and none is on PATH")?);
        }
        let command = readable.iter().map(|path| path.to_str().map(str::to_owned));
        let mut command: Vec<_> = command.collect::<Option<_>>().context("its path is not Unicode")?;
        if bundle.runtime == Runtime::Node {
            command.splice(1..1, node::options(&bundle.path));
            readable.extend(node::package_files(&bundle.path));
        }
        Ok(Self {
            bundle,
            progress,
            scratch: Scratch::new(&std::env::temp_dir())?,
            open_file_limit: confine::raise_open_file_limit(),
            facilities,
            command,
            readable,
            sandbox: Mutex::new(facilities.sandbox.clone()),
            has_started: AtomicBool::new(false),
            compiles_all: AtomicBool::new(false),
            precompiled: Once::new(),
        })
    }

    /// What a run on this machine holds under. No remote flags are served to it.
    pub fn conditions(login: Login) -> Conditions {
        let platform = Platform(crate::host::platform());
        Conditions { platform, memory: Memory::here(), login, remote_flags: RemoteFlags::AtFallbacks }
    }

    pub fn sandbox(&self) -> Sandbox {
        self.sandbox.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Makes an attempt in one sandbox after another, until the release starts or none is left.
    pub fn in_any_sandbox<T, E>(&self, attempt: impl Fn(&Sandbox) -> Result<T, E>) -> Result<T, E> {
        loop {
            let tried = self.sandbox();
            let result = attempt(&tried);
            let mut current = self.sandbox.lock().unwrap_or_else(PoisonError::into_inner);
            if result.is_ok() || ensure_not_interrupted().is_err() {
                return result;
            }
            // Another thread may have moved on already.
            if current.mechanism == tried.mechanism {
                match (!self.has_started.load(Relaxed)).then(|| tried.next()) {
                    Some(Ok(next)) => *current = next,
                    _ => return result,
                }
                self.progress.detail(&format!("{} does not start under {:?}", self.version(), tried.mechanism));
            }
        }
    }

    /// Has a script compiled whole, once for all runs. `fill` makes a run, and says whether Node.js kept its code.
    pub fn precompile(&self, fill: impl FnOnce() -> bool) {
        if self.bundle.runtime == Runtime::Node && node::is_worth_tuning(&self.bundle.path) {
            self.precompiled.call_once(|| {
                self.compiles_all.store(true, Relaxed);
                self.compiles_all.store(fill(), Relaxed);
            });
        }
    }

    pub fn is_foreign(bundle: &Bundle, host_platform: &str) -> bool {
        matches!(&bundle.runtime, Runtime::Native(platform) if platform != host_platform)
    }

    pub fn version(&self) -> &semver::Version {
        &self.bundle.version
    }

    /// Adds the program, and what it needs, to a launch that holds only its arguments.
    fn complete(&self, launch: &mut Launch) {
        launch.command.splice(0..0, self.command.iter().cloned());
        if self.compiles_all.load(Relaxed) {
            launch.command.insert(1, node::COMPILES_ALL.into());
        }
        launch.readable.extend(self.readable.iter().cloned());
        launch.variables.extend(self.facilities.variables.clone());
    }
}
