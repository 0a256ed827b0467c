//! Runs a program so that it can reach only its scratch folder and one loopback port.
//!
//! On Unix the program is started by a helper, which is agentdiff itself under a hidden argument.
//! The helper holds one end of a socket; when the other end closes, for whatever reason, it ends
//! the whole process tree.

#[cfg(unix)]
mod helper;
#[cfg(target_os = "linux")]
mod landlocked;
#[cfg(target_os = "linux")]
mod namespaces;
mod running;
#[cfg(unix)]
mod seatbelt;

#[cfg(unix)]
pub use helper::serve;
pub use running::Running;

use crate::progress::Scratch;
use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

/// The first argument that makes agentdiff act as the helper.
pub const HELPER_ARGUMENT: &str = "__confine";

/// Programs and libraries, and the few files of `/etc` that they need in order to start.
const SYSTEM_PATHS: [&str; 21] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/home/linuxbrew/.linuxbrew",
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/ssl/openssl.cnf",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/Library/Apple",
    "/opt/homebrew",
    "/private/var/db/timezone",
    "/private/var/select",
    "/private/etc/ssl",
];
#[cfg(unix)]
const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Mechanism {
    /// Linux user, mount, network and process namespaces
    Namespaces,
    /// Linux Landlock with seccomp
    Landlock,
    /// macOS sandbox-exec
    Seatbelt,
    #[value(skip)]
    Unconfined,
}

/// What to start. It gets exactly these variables.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    /// The program and its arguments. With none, the sandbox is only set up.
    pub command: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub folder: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Folders to show at other places, each with its place; see [`Sandbox::can_mount`].
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// Give it a terminal instead of pipes.
    pub terminal: bool,
    /// Keep its standard input open for [`Running::write`].
    pub takes_input: bool,
}

#[derive(Clone)]
pub struct Sandbox {
    helper: PathBuf,
    pub mechanism: Mechanism,
    /// What is left to try, strongest first.
    others: Vec<Mechanism>,
    system: Vec<PathBuf>,
}

impl Sandbox {
    /// The strongest mechanism that can be set up here, or only `wanted`. `home` is kept out of sight.
    pub fn detect(helper: &Path, home: &Path, wanted: Option<Mechanism>, allow_unconfined: bool) -> Result<Self> {
        let home = dunce::canonicalize(home).unwrap_or_else(|_| home.to_owned());
        let system = SYSTEM_PATHS.iter().flat_map(|path| without(Path::new(path), &home)).collect();
        let mut others = match (wanted, std::env::consts::OS) {
            (Some(wanted), _) => vec![wanted],
            (None, "linux") => vec![Mechanism::Namespaces, Mechanism::Landlock],
            (None, "macos") => vec![Mechanism::Seatbelt],
            _ => Vec::new(),
        };
        if allow_unconfined {
            others.push(Mechanism::Unconfined);
        }
        Self { helper: helper.to_owned(), mechanism: Mechanism::Unconfined, others, system }.next()
    }

    /// The next mechanism that can be set up, for a program that does not start in this one.
    pub fn next(&self) -> Result<Self> {
        let mut refusals = Vec::new();
        for (index, mechanism) in self.others.iter().enumerate() {
            let sandbox = Self { mechanism: *mechanism, others: self.others[index + 1..].to_vec(), ..self.clone() };
            match sandbox.try_out() {
                Ok(()) => return Ok(sandbox),
                Err(why) => refusals.push(format!("{mechanism:?}: {why:#}")),
            }
        }
        Err(anyhow!("{}", refusals.join("; "))
            .context("no sandbox can be enforced here (--unconfined runs it without one)"))
    }

    pub fn can_mount(&self) -> bool {
        self.mechanism == Mechanism::Namespaces
    }

    /// Starts the program. The listener returned is the one that it reaches at `listener`'s port.
    pub fn start(&self, mut launch: Launch, listener: TcpListener) -> Result<(Running, TcpListener)> {
        launch.readable.splice(0..0, self.system.iter().cloned());
        Running::start(&self.helper, self.mechanism, launch, listener)
    }

    fn try_out(&self) -> Result<()> {
        if self.mechanism == Mechanism::Unconfined {
            return Ok(());
        }
        let scratch = Scratch::new(&std::env::temp_dir())?;
        let folder = scratch.path().to_owned();
        let launch = Launch { writable: vec![folder.clone()], folder, ..Launch::default() };
        self.start(launch, TcpListener::bind(("127.0.0.1", 0))?)?.0.finish()
    }
}

/// Raises the limit on open files as far as is allowed and useful, and returns it. macOS starts with 256.
pub fn raise_open_file_limit() -> u64 {
    /// The most that macOS grants, whatever the hard limit says.
    const ENOUGH: u64 = 10_240;
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(ENOUGH).min(ENOUGH);
        if limit.current.is_some_and(|current| current < wanted) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
        }
        getrlimit(Resource::Nofile).current.unwrap_or(ENOUGH)
    }
    #[cfg(not(unix))]
    ENOUGH
}

/// `path` if it exists, or the rest of it if the user's home lies inside, as in `/usr/home`.
fn without(path: &Path, home: &Path) -> Vec<PathBuf> {
    if !path.exists() || path == home {
        Vec::new()
    } else if home.starts_with(path) {
        path.read_dir().into_iter().flatten().flatten().flat_map(|entry| without(&entry.path(), home)).collect()
    } else {
        vec![path.to_owned()]
    }
}
