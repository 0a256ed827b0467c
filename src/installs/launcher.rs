//! Follows a command on PATH to the release that it starts: through links, scripts and shims.

use super::{Packaging, managers};
use crate::host::Host;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// Launchers are smaller than this, and real releases far larger.
const MAX_LAUNCHER_BYTES: u64 = 256 << 10;
const MAX_HOPS: usize = 8;

pub fn follow(launcher: &Path, packaging: &Packaging, host: &Host) -> Result<PathBuf> {
    let mut path = launcher.to_owned();
    for _ in 0..MAX_HOPS {
        let real = dunce::canonicalize((packaging.program_in)(&path)?)?;
        let manager = managers::behind(&path, &real);
        let is_small = real.metadata()?.len() <= MAX_LAUNCHER_BYTES;
        if manager.is_none() && (!is_small || packaging.open(&real).is_ok()) {
            return Ok(real);
        }
        let mut targets = match manager {
            Some(manager) => managers::installs(manager, packaging, host),
            None => named_in(&real, packaging.product.command, host)?,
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

/// The files of the product that a script, or a compiled Nix wrapper, names.
fn named_in(launcher: &Path, command: &str, host: &Host) -> Result<Vec<PathBuf>> {
    let folder = launcher.parent().unwrap_or(launcher);
    let hidden = ["unwrapped", "wrapped"].map(|mark| folder.join(format!(".{command}-{mark}")));
    if let Some(wrapped) = hidden.into_iter().find(|path| path.exists()) {
        return Ok(vec![wrapped]);
    }
    // Scoop's shim is one program for all, with its target in a file beside it.
    if let Ok(text) = crate::files::read_text(&launcher.with_extension("shim")) {
        let settings = text.lines().filter_map(|line| line.split_once('='));
        let targets = settings.filter(|(name, _)| name.trim() == "path").map(|(_, path)| path.trim().trim_matches('"'));
        return Ok(targets.map(PathBuf::from).collect());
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
            let path = host.expand_home(&word);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_release =
                name.contains(command) || name.starts_with("cli.") || name.parse::<semver::Version>().is_ok();
            if is_release && path.is_absolute() && path.is_file() {
                targets.extend(dunce::canonicalize(&path).ok().filter(|target| target != launcher));
            }
        }
    }
    Ok(targets)
}
