//! How long work reports itself, and how it is told to stop.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

pub trait Progress: Sync {
    /// Starts showing a task of `total` steps or bytes. Dropping the result ends it.
    fn task(&self, name: &str, total: Total) -> Box<dyn Task>;
    fn warn(&self, message: &str);
    /// Something only a person chasing a fault wants to see.
    fn detail(&self, message: &str);
}

#[derive(Clone, Copy)]
pub enum Total {
    Steps(u64),
    /// Steps that are not counted in advance.
    Open,
    Bytes(Option<u64>),
}

pub trait Task: Send + Sync {
    fn advance(&self, amount: u64);
}

pub struct Quiet;

impl Progress for Quiet {
    fn task(&self, _: &str, _: Total) -> Box<dyn Task> {
        Box::new(Quiet)
    }
    fn warn(&self, _: &str) {}
    fn detail(&self, _: &str) {}
}

impl Task for Quiet {
    fn advance(&self, _: u64) {}
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static SCRATCH_FOLDERS: AtomicUsize = AtomicUsize::new(0);

/// Tells all work to stop, and waits until it has cleaned up after itself.
pub fn interrupt() {
    INTERRUPTED.store(true, SeqCst);
    let deadline = Instant::now() + Duration::from_secs(5);
    while SCRATCH_FOLDERS.load(SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn ensure_not_interrupted() -> Result<()> {
    ensure!(!INTERRUPTED.load(SeqCst), "interrupted");
    Ok(())
}

/// A private folder that is removed when dropped, also on Ctrl-C.
pub struct Scratch(std::path::PathBuf);

impl Scratch {
    pub fn new(parent: &Path) -> Result<Self> {
        ensure_not_interrupted()?;
        let create = || {
            std::fs::create_dir_all(parent)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            dunce::canonicalize(builder.prefix("agentdiff-").tempdir_in(parent)?.keep())
        };
        let folder = create().with_context(|| format!("cannot make a scratch folder in {}", parent.display()))?;
        SCRATCH_FOLDERS.fetch_add(1, SeqCst);
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
        SCRATCH_FOLDERS.fetch_sub(1, SeqCst);
    }
}
