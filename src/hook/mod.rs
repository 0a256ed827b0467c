//! The hook that Claude Code runs: installing it, and what it says as a session starts.
//!
//! A project's files are anyone's, so the hook never uses the network.

mod news;
mod policy;
mod preparation;
mod settings;

pub use preparation::prepare;
pub use settings::{Installation, LEDGER_EVENTS, START_EVENT, edited, events_in};

use crate::bundle::Bundle;
use crate::facts::Snapshot;
use crate::host::Host;
use crate::releases::{Releases, Resolved};
use crate::{files, locate};
use anyhow::{Context, Result, ensure};
use policy::Policy;
use std::path::Path;

/// How many changes or violations are named.
const MOST_LINES: usize = 4;
/// How a release that has it describes a hook that is started without a shell.
const EXEC_FORM: &str = "exec form";

impl Installation {
    pub fn for_host(host: &Host, ledger: bool, policy: Option<String>) -> Result<Self> {
        let program = match host.programs("agentdiff").is_empty() {
            // The plain name holds on any machine, so a team can commit the file.
            false => "agentdiff",
            true => host.executable.to_str().context("agentdiff's own path is not Unicode")?,
        };
        // Git Bash, which runs the shell form on Windows, would take backslashes for escapes.
        let program = if cfg!(windows) { program.replace('\\', "/") } else { program.to_owned() };
        let release = locate::current(host).and_then(|(path, _)| Bundle::open(&path));
        let has_exec_form = release.is_ok_and(|release| release.holds(EXEC_FORM).unwrap_or(false));
        Ok(Self { program, has_exec_form, ledger, policy })
    }
}

/// What a start-up comes to.
#[derive(Default)]
pub struct Answer {
    pub lines: Vec<String>,
    /// Whether [`prepare`] should now run in the background.
    pub needs_preparing: bool,
}

/// `releases` must neither fetch nor run, since the session waits. A compaction does not repeat the policy.
pub fn at_start(releases: &Releases, named_policy: Option<&Path>, is_compaction: bool) -> Result<Answer> {
    let policy = if is_compaction { Policy::default() } else { Policy::find(releases.host, named_policy) };
    answer(releases, &policy).or_else(|why| match policy.is_empty() {
        true => Err(why),
        false => Ok(Answer { lines: policy.unenforced(&format!("{why:#}")), needs_preparing: false }),
    })
}

fn answer(releases: &Releases, policy: &Policy) -> Result<Answer> {
    let installed = installed(releases.host)?;
    let (identity, told) = (releases.identity(&installed)?, releases.host.state.join("told"));
    let is_news = files::read(&told).ok().as_deref() != Some(identity.as_bytes());
    if !is_news && policy.is_empty() {
        return Ok(Answer::default());
    }
    let snapshot = releases.stored(&installed)?;
    let mut is_ready = snapshot.as_ref().is_some_and(is_whole);
    let mut lines = if is_news { news::tell(releases, &installed, snapshot.as_ref())? } else { Vec::new() };
    if is_news && is_ready {
        files::write_atomically(&told, &identity)?;
    }
    let setback = preparation::recent_setback(releases.host, &identity, policy);
    match snapshot {
        Some(snapshot) => {
            let verdict = policy.check(releases, installed, snapshot, setback.as_deref())?;
            lines.extend(verdict.lines);
            is_ready &= verdict.lacking.is_none();
        }
        None => lines.extend(policy.unenforced(setback.as_deref().unwrap_or(policy::EXAMINING))),
    }
    Ok(Answer { lines, needs_preparing: !is_ready && setback.is_none() })
}

fn is_whole(snapshot: &Snapshot) -> bool {
    snapshot.witnesses.values().all(|record| record.revision.is_some() && !record.failed)
}

/// With no `claude` on PATH the newest install stands in, but never one that the project brings.
fn installed(host: &Host) -> Result<Resolved> {
    let (path, guess) = locate::current(host)?;
    let project = dunce::canonicalize(&host.folder)?;
    let is_projects = path.starts_with(&project) && !dunce::canonicalize(&host.home)?.starts_with(&project);
    ensure!(guess.is_none() || !is_projects, "there is no `claude` on PATH");
    Ok(Resolved::File(path))
}
