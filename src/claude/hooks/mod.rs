//! Claude Code's hooks: where they are set, what they are told, and how they answer.

mod settings;

pub use settings::{CommandForm, as_input, edited};

use super::{Claude, layouts, open, user_folder};
use crate::audit::Usage;
use crate::hook::{Hooks, Installation, Occasion};
use crate::host::Host;
use anyhow::{Context, Result};
use serde::Deserialize;
use settings::{LEDGER_EVENTS, START_EVENT};
use std::path::{Path, PathBuf};

/// How a release that has it describes a hook that is started without a shell.
const EXEC_FORM: &str = "exec form";

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookInput {
    hook_event_name: String,
    source: String,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    agent_transcript_path: Option<PathBuf>,
}

/// The best form that the installed release understands.
fn form(host: &Host) -> CommandForm {
    let release = layouts::PACKAGING.current(host).and_then(|(path, _)| open(&path));
    if release.is_ok_and(|release| release.holds(EXEC_FORM).unwrap_or(false)) {
        CommandForm::Exec
    } else {
        CommandForm::Shell
    }
}

impl Hooks for Claude {
    fn read_session(&self, main: &Path, subagent: Option<&Path>) -> Usage {
        super::transcripts::read_session(main, subagent)
    }

    fn settings_file(&self, host: &Host) -> PathBuf {
        user_folder(host).join("settings.json")
    }

    fn edit_settings(&self, host: &Host, settings: &str, installation: Option<&Installation>) -> Result<String> {
        edited(settings, installation.map(|installation| (installation, form(host))))
    }

    fn events_in(&self, settings: &str) -> Vec<&'static str> {
        settings::events_in(settings)
    }

    fn project_folder(&self) -> &'static str {
        ".claude"
    }

    fn parse_call(&self, input: &[u8]) -> Result<(Occasion, Option<PathBuf>)> {
        let input: HookInput = serde_json::from_slice(input).unwrap_or_default();
        let occasion = match input.hook_event_name.as_str() {
            "" | START_EVENT if input.source == "compact" => Occasion::Compaction,
            "" | START_EVENT => Occasion::Start,
            event if LEDGER_EVENTS.contains(&event) => Occasion::End {
                main: input.transcript_path.context("the event names no transcript")?,
                subagent: input.agent_transcript_path,
            },
            _ => Occasion::Other,
        };
        Ok((occasion, input.cwd))
    }

    fn reply(&self, message: &str) -> String {
        format!("{}\n", serde_json::json!({"systemMessage": message}))
    }
}
