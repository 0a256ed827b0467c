//! Finds the installs of Claude Code on this machine, without executing any of them.

mod launcher;
mod layouts;
mod managers;

use crate::claude::{open, program_in};
use crate::host::Host;
use crate::releases::Install;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// The active install or, if there is no `claude` on PATH, the only or newest one, with a remark on that.
pub fn current(host: &Host) -> Result<(PathBuf, Option<String>)> {
    if let Some(launcher) = host.programs("claude").first() {
        return Ok((launcher::follow(launcher, host)?, None));
    }
    let Some(newest) =
        installs(host).into_iter().filter(|install| install.version.is_some()).max_by(|a, b| a.version.cmp(&b.version))
    else {
        bail!("{}", nothing_found(host));
    };
    let remark = format!("there is no `claude` on PATH, so the newest install is used: {}", host.shorten(&newest.path));
    Ok((newest.path, Some(remark)))
}

pub fn nothing_found(host: &Host) -> String {
    format!(
        "Claude Code was not found. Looked for `claude` on PATH, in {}, and in the folders of npm, pnpm, Yarn, Bun, Node version managers, Homebrew, winget, Scoop, Nix, editors, the desktop app and the Agent SDK. Try `agentdiff show PATH` with its path, or `agentdiff show latest`",
        host.shorten(&layouts::native_folder(host))
    )
}

pub fn installs(host: &Host) -> Vec<Install> {
    let laid_out = layouts::search(host).into_iter().map(|(kind, path)| (kind, program_in(&path), path));
    let on_path: Vec<_> =
        host.programs("claude").into_iter().map(|path| ("path", launcher::follow(&path, host), path)).collect();
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let active = on_path.first().map(|(_, program, launcher)| real(program.as_ref().unwrap_or(launcher)));
    let mut installs: Vec<Install> = Vec::new();
    for (kind, program, found_at) in laid_out.chain(on_path) {
        let path = real(program.as_ref().unwrap_or(&found_at));
        if installs.iter().all(|known| known.path != path) {
            let version = program.and_then(|program| Ok(open(&program)?.version));
            let kind = if kind == "path" { layouts::kind_of(&path) } else { kind };
            let problem = version.as_ref().err().map(|why| format!("{why:#}"));
            installs.push(Install {
                version: version.ok(),
                active: active.as_ref() == Some(&path),
                path,
                kind,
                problem,
            });
        }
    }
    installs.sort_by(|a, b| (b.active, &b.version, &a.path).cmp(&(a.active, &a.version, &b.path)));
    installs
}
