//! Follows `claude` on PATH to the release that it starts: through links, scripts and shims.

use super::layouts;
use crate::bundle::{Bundle, program_in};
use crate::host::Host;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// Launchers are smaller than this, and real releases far larger.
const MAX_LAUNCHER_BYTES: u64 = 256 << 10;
const MAX_HOPS: usize = 8;

pub fn follow(launcher: &Path, host: &Host) -> Result<PathBuf> {
    let mut path = launcher.to_owned();
    for _ in 0..MAX_HOPS {
        let real = dunce::canonicalize(program_in(&path)?)?;
        let manager = version_manager(&path, &real);
        let is_small = real.metadata()?.len() <= MAX_LAUNCHER_BYTES;
        if manager.is_none() && (!is_small || Bundle::open(&real).is_ok()) {
            return Ok(real);
        }
        let mut targets = match manager {
            Some(manager) => managed_installs(manager, host),
            None => named_in(&real, host)?,
        };
        targets.sort();
        targets.dedup();
        path = match &targets[..] {
            [only] => only.clone(),
            _ => break,
        };
    }
    bail!(
        "cannot tell which release {} starts without running it; see `agentdiff list`, and give that release's path",
        launcher.display()
    )
}

/// A version manager's shim is the same file for every program, so it names no target.
fn version_manager(path: &Path, real: &Path) -> Option<&'static str> {
    let in_shims = path.parent().is_some_and(|folder| folder.ends_with("shims"));
    let names = |name: &str| [path, real].iter().any(|path| path.to_string_lossy().to_lowercase().contains(name));
    if real.file_stem().is_some_and(|name| name == "volta-shim")
        || path.parent().is_some_and(|folder| folder.ends_with("Volta/bin"))
    {
        Some("volta")
    } else {
        ["mise", "asdf"].into_iter().find(|manager| in_shims && names(manager))
    }
}

/// The manager's installs; of several, those under the Node version that a `.tool-versions` file pins.
fn managed_installs(manager: &str, host: &Host) -> Vec<PathBuf> {
    let mut installs: Vec<_> =
        layouts::of_kind(manager, host).iter().filter_map(|path| dunce::canonicalize(path).ok()).collect();
    let pinned = host.folder.ancestors().chain([host.home.as_path()]).find_map(|folder| {
        let text = crate::files::read_text(&folder.join(".tool-versions")).ok()?;
        text.lines()
            .find_map(|line| Some(line.strip_prefix("nodejs ").or(line.strip_prefix("node "))?.trim().to_owned()))
    });
    if let Some(pinned) = pinned.filter(|_| installs.len() > 1) {
        installs.retain(|path| path.iter().any(|part| *part == *pinned));
    }
    installs
}

/// The Claude Code files that a script, or a compiled Nix wrapper, names.
fn named_in(launcher: &Path, host: &Host) -> Result<Vec<PathBuf>> {
    let folder = launcher.parent().unwrap_or(launcher);
    let hidden = [".claude-unwrapped", ".claude-wrapped"].map(|name| folder.join(name));
    if let Some(wrapped) = hidden.into_iter().find(|path| path.exists()) {
        return Ok(vec![wrapped]);
    }
    let (here, home) = (folder.to_string_lossy(), host.home.to_string_lossy());
    let mut targets = Vec::new();
    let text = String::from_utf8_lossy(&crate::files::read(launcher)?).into_owned();
    for line in
        text.split(['\n', '\0']).filter(|line| !line.trim_start().starts_with('#') || line.contains("makeCWrapper"))
    {
        let own_folder = [
            "$(dirname \"$0\")",
            "$(dirname $0)",
            "${0%/*}",
            "${basedir}",
            "$basedir",
            "%dp0%",
            "%~dp0",
            "$PSScriptRoot",
        ];
        let line = own_folder.iter().fold(line.replace('\\', "/"), |line, spelling| line.replace(spelling, "\u{1}/"));
        for word in shlex::Shlex::new(line.trim_start_matches(['#', '@'])) {
            let word = word.rsplit_once('=').map_or(&*word, |(_, value)| value).replace('\u{1}', &here);
            let word =
                ["${HOME}", "$HOME", "%USERPROFILE%"].iter().fold(word, |word, spelling| word.replace(spelling, &home));
            let path = word.strip_prefix("~/").map_or(PathBuf::from(&word), |inside| host.home.join(inside));
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_release =
                name.contains("claude") || name.starts_with("cli.") || name.parse::<semver::Version>().is_ok();
            if is_release && path.is_absolute() && path.is_file() {
                targets.extend(dunce::canonicalize(&path).ok().filter(|target| target != launcher));
            }
        }
    }
    Ok(targets)
}
