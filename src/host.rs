//! The machine, as the command line found it. Nothing else reads the environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
pub struct Host {
    pub variables: BTreeMap<String, String>,
    pub home: PathBuf,
    pub folder: PathBuf,
    /// agentdiff's own cache and state folders.
    pub cache: PathBuf,
    pub state: PathBuf,
    /// agentdiff itself.
    pub executable: PathBuf,
}

impl Host {
    /// A variable that is set and not empty. Windows ignores the case of names.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let same = |own: &String| if cfg!(windows) { own.eq_ignore_ascii_case(name) } else { own == name };
        self.variables.iter().find(|(own, value)| same(own) && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// The folder that a variable names, or `default` under the home folder.
    pub fn folder_from(&self, variable: &str, default: &str) -> PathBuf {
        self.variable(variable).map_or_else(|| self.home.join(default), PathBuf::from)
    }

    /// A system-wide path, under `AGENTDIFF_ROOT` if that is set.
    pub fn system_path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let relative = path.components().filter(|part| matches!(part, std::path::Component::Normal(_)));
        match self.variable("AGENTDIFF_ROOT") {
            Some(root) => Path::new(root).join(relative.collect::<PathBuf>()),
            None => path.to_owned(),
        }
    }

    /// Every program of this name on PATH, the one that would start first.
    pub fn programs(&self, name: &str) -> Vec<PathBuf> {
        which::which_in_all(name, self.variable("PATH"), &self.folder).into_iter().flatten().collect()
    }

    /// A path from a configuration file, where `~/` is the home folder.
    pub fn expand_home(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/").or(path.strip_prefix("~\\")) {
            Some(inside) => self.home.join(inside),
            None => PathBuf::from(path),
        }
    }

    /// From the working folder if the path lies in a project there, and else as [`Self::shorten`] gives it.
    pub fn shorten_in_project(&self, path: &Path) -> String {
        let inside =
            path.strip_prefix(&self.folder).ok().filter(|_| self.folder != self.home && self.folder.parent().is_some());
        inside.map_or_else(|| self.shorten(path), |inside| inside.display().to_string())
    }

    /// A path as its owner would write it.
    pub fn shorten(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(inside) if self.home.parent().is_some() => Path::new("~").join(inside).display().to_string(),
            _ => path.display().to_string(),
        }
    }
}

pub const PLATFORMS: [&str; 8] = [
    "linux-x64",
    "linux-arm64",
    "linux-x64-musl",
    "linux-arm64-musl",
    "darwin-x64",
    "darwin-arm64",
    "win32-x64",
    "win32-arm64",
];

/// The name of the build that runs here, such as `linux-x64`.
pub fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    // What counts is the system's C library, not the one that agentdiff was built with.
    let musl = Path::new(&format!("/lib/ld-musl-{}.so.1", std::env::consts::ARCH)).exists()
        && !Path::new("/etc/ld.so.cache").exists();
    format!("{system}-{processor}{}", if musl { "-musl" } else { "" })
}

/// How many bytes of memory a program may use here, if that can be measured.
pub fn memory_bytes() -> Option<u64> {
    #[cfg(unix)]
    {
        // SAFETY: sysconf only reads system constants.
        let bytes = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 };
        let allowed =
            std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|limit| limit.trim().parse().ok());
        Some(bytes.min(allowed.unwrap_or(u64::MAX)))
    }
    #[cfg(not(unix))]
    None
}
