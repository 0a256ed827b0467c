//! Finds the installs of a product on this machine, without executing any of them.

mod launcher;
mod layouts;
mod managers;

pub use layouts::Layout;

use crate::bundle::{Bundle, Recogniser};
use crate::facts::Product;
use crate::host::Host;
use crate::pins::Names;
use anyhow::{Result, bail};
use semver::Version;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// How a product lies on a disk.
pub struct Packaging {
    pub product: &'static Product,
    pub names: Names,
    /// Those that are its own, and no package manager's.
    pub layouts: &'static [Layout],
    /// Where it is looked for, as that stands in a sentence.
    pub places: fn(&Host) -> String,
    /// The file that a package folder starts. Any other path is returned as it is.
    pub program_in: fn(&Path) -> Result<PathBuf>,
    pub recogniser: Recogniser,
}

#[derive(Serialize)]
pub struct Install {
    /// Nothing if the install is broken.
    pub version: Option<Version>,
    pub path: PathBuf,
    pub kind: &'static str,
    pub active: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Packaging {
    /// Opens a program or a package folder, and fails unless it is this product's.
    pub fn open(&self, path: &Path) -> Result<Bundle> {
        Bundle::open(&(self.program_in)(path)?, self.product.name, &self.recogniser)
    }

    /// The active install or, if the command is not on PATH, the only or newest one, with a remark on that.
    pub fn current(&self, host: &Host) -> Result<(PathBuf, Option<String>)> {
        let command = self.product.command;
        if let Some(launcher) = host.programs(command).first() {
            return Ok((launcher::follow(launcher, self, host)?, None));
        }
        let whole = self.installs(host).into_iter().filter(|install| install.version.is_some());
        let Some(newest) = whole.max_by(|a, b| a.version.cmp(&b.version)) else { bail!(self.nothing_found(host)) };
        let place = host.shorten(&newest.path);
        Ok((newest.path, Some(format!("there is no `{command}` on PATH, so the newest install is used: {place}"))))
    }

    /// Whether it seems to be installed. No file is opened.
    pub fn is_on_path(&self, host: &Host) -> bool {
        !host.programs(self.product.command).is_empty()
    }

    pub fn nothing_found(&self, host: &Host) -> String {
        let Product { name, command, .. } = self.product;
        format!(
            "{name} was not found. Looked for `{command}` on PATH, {}. Try `agentdiff show PATH` with its path, or `agentdiff show {}`",
            (self.places)(host),
            self.product.release("latest")
        )
    }

    pub fn installs(&self, host: &Host) -> Vec<Install> {
        let laid_out =
            layouts::search(self, host).into_iter().map(|(kind, path)| (kind, (self.program_in)(&path), path));
        let launchers = host.programs(self.product.command).into_iter();
        let on_path: Vec<_> = launchers.map(|path| ("path", launcher::follow(&path, self, host), path)).collect();
        let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let active = on_path.first().map(|(_, program, launcher)| real(program.as_ref().unwrap_or(launcher)));
        let mut installs: Vec<Install> = Vec::new();
        for (kind, program, found_at) in laid_out.chain(on_path) {
            let path = real(program.as_ref().unwrap_or(&found_at));
            if installs.iter().all(|known| known.path != path) {
                let version = program.and_then(|program| Ok(self.open(&program)?.version));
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
}
