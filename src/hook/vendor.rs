//! What must be known about a vendor's hooks to take part in them.

use crate::audit::Usage;
use crate::host::Host;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub trait Hooks {
    /// One session with its subagents, of which one may have just ended.
    fn read_session(&self, main: &Path, subagent: Option<&Path>) -> Usage;
    /// The user's own file.
    fn settings_file(&self, host: &Host) -> PathBuf;
    /// `settings` with the hook installed or, given nothing, taken out.
    fn edit_settings(&self, host: &Host, settings: &str, installation: Option<&Installation>) -> Result<String>;
    /// The names of the events on which `settings` have the hook.
    fn events_in(&self, settings: &str) -> Vec<&'static str>;
    /// The folder of a project that holds its settings, and may hold its policy.
    fn project_folder(&self) -> &'static str;
    /// What the hook is being called for, and in which folder.
    fn parse_call(&self, input: &[u8]) -> Result<(Occasion, Option<PathBuf>)>;
    /// The output that shows `message` to the user.
    fn reply(&self, message: &str) -> String;
}

pub enum Occasion {
    Start,
    /// The session goes on with a shortened context.
    Compaction,
    /// The session or one of its subagents has ended. The paths are of their transcripts.
    End {
        main: PathBuf,
        subagent: Option<PathBuf>,
    },
    Other,
}

/// What to install. Whatever an earlier installation or the user has set besides stays.
pub struct Installation {
    pub program: String,
    pub ledger: bool,
    pub policy: Option<String>,
}

impl Installation {
    pub fn for_host(host: &Host, ledger: bool, policy: Option<String>) -> Result<Self> {
        let program = match host.programs("agentdiff").is_empty() {
            // The plain name holds on any machine, so a team can commit the file.
            false => "agentdiff",
            true => host.executable.to_str().context("agentdiff's own path is not Unicode")?,
        };
        // Git Bash, which runs the shell form on Windows, would take backslashes for escapes.
        let program = if cfg!(windows) { program.replace('\\', "/") } else { program.to_owned() };
        Ok(Self { program, ledger, policy })
    }
}
