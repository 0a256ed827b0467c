//! The hook that a vendor's tool runs: what it says as a session starts, and what it records as one ends.
//!
//! A project's files are anyone's, so the hook never uses the network.

mod mine;
mod news;
mod policy;
mod preparation;
mod start;
mod vendor;

pub use vendor::{Hooks, Installation, Occasion};

use crate::audit::{self, Transcripts};
use crate::check::Policy;
use crate::explain::{Configuration, Explainer};
use crate::facts::{Product, Snapshot};
use crate::host::Host;
use crate::progress::Quiet;
use crate::releases::{Audience, Options, Releases, Resolved};
use crate::render::Line;
use crate::text::plain;
use anyhow::{Result, ensure};
use start::Greeting;
use std::path::{Path, PathBuf};

/// How many changes or violations are named, and how long a line may be.
const MOST_LINES: usize = 4;
const MOST_BYTES: usize = 300;

pub struct Hook<'h> {
    /// Lends the vendor, the host and the options; the hook makes its own, which stay offline.
    pub releases: &'h Releases<'h>,
    pub hooks: &'h dyn Hooks,
    pub configuration: &'h dyn Configuration,
    pub transcripts: &'h dyn Transcripts,
    /// All that a policy may make claims about, the hook's own first.
    pub products: &'h [&'h Product],
    /// The accounts that the user named. Without any, they are told in each project.
    pub audience: Option<&'h Audience>,
    /// The policy's file, if not one of the usual.
    pub policy: Option<&'h Path>,
}

#[derive(Default)]
pub struct Answer {
    /// For standard output.
    pub reply: String,
    /// The project in which [`Hook::prepare`] should now run, in the background.
    pub prepare_in: Option<PathBuf>,
}

impl Hook<'_> {
    pub fn answer(&self, input: &[u8]) -> Result<Answer> {
        let (occasion, folder) = self.hooks.parse_call(input)?;
        let mut host = self.releases.host.clone();
        if let Some(folder) = folder.filter(|folder| folder.is_dir()) {
            host.folder = folder;
        }
        // Start-up waits for this answer, so nothing may be fetched or run.
        let options = Options { offline: true, no_run: true, fresh: false, ..self.releases.options.clone() };
        let policy = match occasion {
            Occasion::Start => self.find_policy(&host),
            // The policy was told of when the session began.
            Occasion::Compaction => Policy::default(),
            Occasion::End { main, subagent } => {
                audit::record(self.hooks.read_session(&main, subagent.as_deref()), &main, &host.state)?;
                return Ok(Answer::default());
            }
            Occasion::Other => return Ok(Answer::default()),
        };
        let greeting = self.releases_on(&host, options).and_then(|releases| {
            start::greet(
                Explainer { releases: &releases, configuration: self.configuration },
                self.transcripts,
                &policy,
                !self.releases.options.no_run,
            )
        });
        let greeting = match greeting {
            // Where there is a policy, even a failure must say that it is not being enforced.
            Err(why) if !policy.is_empty() => {
                Greeting { lines: policy.unenforced(&format!("{why:#}")), needs_preparing: false }
            }
            greeting => greeting?,
        };
        let lines: Vec<_> =
            greeting.lines.iter().map(|line| plain(&line[..line.floor_char_boundary(MOST_BYTES)])).collect();
        Ok(Answer {
            reply: if lines.is_empty() { String::new() } else { self.hooks.reply(&lines.join("\n")) },
            prepare_in: greeting.needs_preparing.then(|| host.folder.clone()),
        })
    }

    /// Fills the caches that the next start-up answers from.
    pub fn prepare(&self) -> Result<()> {
        let options = Options { offline: true, ..self.releases.options.clone() };
        let releases = self.releases_on(self.releases.host, options)?;
        preparation::prepare(
            Explainer { releases: &releases, configuration: self.configuration },
            &self.find_policy(releases.host),
        )
    }

    fn releases_on<'r>(&'r self, host: &'r Host, options: Options) -> Result<Releases<'r>> {
        let audience = self.audience.cloned().map_or_else(|| self.configuration.audience(host), Ok)?;
        Ok(Releases::new(self.releases.vendor, audience, host, options, &Quiet))
    }

    fn find_policy(&self, host: &Host) -> Policy {
        Policy::find(host, self.releases.product(), self.products, self.hooks.project_folder(), self.policy)
    }
}

/// With none on PATH the newest install stands in, but never one that the project brings.
fn installed(releases: &Releases) -> Result<Resolved> {
    let host = releases.host;
    let (path, guess) = releases.vendor.packaging().current(host)?;
    let project = dunce::canonicalize(&host.folder)?;
    let is_projects = path.starts_with(&project) && !dunce::canonicalize(&host.home)?.starts_with(&project);
    ensure!(guess.is_none() || !is_projects, "there is no `{}` on PATH", releases.product().command);
    Ok(Resolved::File(path))
}

/// Changes whenever there may be something to tell: with the installed file, and with the remote flags.
fn identity(explainer: Explainer, installed: &Resolved) -> Result<String> {
    let releases = &explainer.releases.of(explainer.flag_holder());
    Ok(format!(
        "{} {}",
        releases.identity(installed)?,
        Explainer { releases, ..explainer }.surroundings()?.fingerprint()
    ))
}

/// Gives the line on what an upgrade does to the user's cost, from what each agent ran on before and after it.
type Costing<'c> = &'c dyn Fn([&Snapshot; 2]) -> Option<String>;

/// A heading and the first few lines, or nothing if there are none.
fn notice(heading: String, lines: impl IntoIterator<Item = Line>) -> Vec<String> {
    let bullets: Vec<_> = lines.into_iter().take(MOST_LINES).map(|line| format!("- {}", line.unstyled())).collect();
    if bullets.is_empty() { bullets } else { [vec![heading], bullets].concat() }
}
