use super::{Session, Status, output};
use crate::hook::{self, Installation, LEDGER_EVENTS, START_EVENT};
use crate::observed::spawn::OBSERVING;
use crate::progress::Quiet;
use crate::releases::{Options, Releases};
use crate::render::{Document, words};
use crate::text::plain;
use crate::{audit, files};
use anyhow::{Context, Result};
use serde_json::json;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

const MOST_CHARACTERS: usize = 300;

/// Answer Claude Code's hooks: say once what an upgrade changed, and report policy violations
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  agentdiff hook install
  agentdiff hook install --ledger
  agentdiff hook uninstall --settings .claude/settings.local.json"
)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The project's policy document, if not AGENTDIFF.md or agentdiff.toml
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Do the slow work that a start-up left for later
    #[arg(long, hide = true)]
    prepare: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the hook to a settings file
    #[command(after_help = "Examples:\n  agentdiff hook install --ledger --policy docs/agents.md")]
    Install {
        #[command(flatten)]
        target: Target,
        /// Also record token counts as subagents and sessions end, for `audit`
        #[arg(long)]
        ledger: bool,
        /// The policy document, relative to each project
        #[arg(long, value_name = "FILE")]
        policy: Option<String>,
    },
    /// Remove the hook from a settings file
    #[command(after_help = "Examples:\n  agentdiff hook uninstall")]
    Uninstall(Target),
}

#[derive(clap::Args)]
struct Target {
    /// The settings file; by default your own settings.json
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl Arguments {
    /// Whether Claude Code is the caller, whose session must never fail.
    pub fn is_event(&self) -> bool {
        self.action.is_none()
    }
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let host = session.releases.host;
    match &arguments.action {
        Some(Action::Install { target, ledger, policy }) => {
            edit(session, target, Some(&Installation::for_host(host, *ledger, policy.clone())?))
        }
        Some(Action::Uninstall(target)) => edit(session, target, None),
        None if host.variable(OBSERVING).is_some() => Ok(()),
        None if arguments.prepare => {
            let options = Options { offline: true, ..session.releases.options.clone() };
            hook::prepare(&Releases::new(host, options, &Quiet), arguments.policy.as_deref())
        }
        None if std::io::stdin().is_terminal() => {
            output::print("This command is for Claude Code to run. Set it up with `agentdiff hook install`.\n")
        }
        None => answer(session, arguments),
    }?;
    Ok(Status::Fine)
}

fn edit(session: &Session, target: &Target, installation: Option<&Installation>) -> Result<()> {
    let host = session.releases.host;
    let path = target.settings.clone().unwrap_or_else(|| host.claude_folder().join("settings.json"));
    let mut events = Vec::new();
    let changed = files::edit(&path, |before| {
        let after = std::str::from_utf8(before)
            .context("it is not UTF-8")
            .and_then(|before| hook::edited(before, installation))
            .with_context(|| format!("{} is left as it is", path.display()))?;
        events = hook::events_in(&after);
        Ok(after.into_bytes())
    })?;
    session.output.emit(
        || json!({"settings": path.to_string_lossy(), "events": events, "changed": changed}),
        || {
            let mut document = Document::default();
            document.paragraph(match (events.is_empty(), changed) {
                (true, false) => format!("The hook is not in {}.", host.shorten(&path)),
                (true, true) => format!("Removed the hook from {}.", host.shorten(&path)),
                (false, _) => format!("The hook is in {}, on {}.", host.shorten(&path), words::list(&events)),
            });
            document
        },
    )
}

fn answer(session: &Session, arguments: &Arguments) -> Result<()> {
    let mut input = Vec::new();
    std::io::stdin().take(files::MAX_TEXT_BYTES).read_to_end(&mut input)?;
    let event: audit::HookEvent = serde_json::from_slice(&input).unwrap_or_default();
    let mut host = session.releases.host.clone();
    host.folder = event.cwd.clone().filter(|folder| folder.is_dir()).unwrap_or(host.folder);
    if LEDGER_EVENTS.contains(&event.hook_event_name.as_str()) {
        return audit::record(&event, &host.state);
    } else if !["", START_EVENT].contains(&event.hook_event_name.as_str()) {
        return Ok(());
    }
    // Start-up waits for this answer, so nothing may be fetched or run.
    let releases = Releases::new(
        &host,
        Options { offline: true, no_run: true, fresh: false, ..session.releases.options.clone() },
        &Quiet,
    );
    let answer = hook::at_start(&releases, arguments.policy.as_deref(), event.source == "compact")?;
    if !answer.lines.is_empty() {
        let short = |line: &String| plain(&line[..line.floor_char_boundary(MOST_CHARACTERS)]);
        let message = answer.lines.iter().map(short).collect::<Vec<_>>().join("\n");
        output::print(&format!("{}\n", json!({"systemMessage": message})))?;
    }
    if answer.needs_preparing { prepare_detached(session, &host.folder, arguments) } else { Ok(()) }
}

fn prepare_detached(session: &Session, project: &Path, arguments: &Arguments) -> Result<()> {
    let (host, options) = (session.releases.host, &session.releases.options);
    let mut command = std::process::Command::new(&host.executable);
    let flags = [("--no-run", options.no_run), ("--unconfined", options.unconfined)];
    command.args(["hook", "--prepare"]).args(flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag));
    command.args(
        options
            .sandbox
            .iter()
            .filter_map(clap::ValueEnum::to_possible_value)
            .map(|name| format!("--sandbox={}", name.get_name())),
    );
    command.args(arguments.policy.iter().flat_map(|policy| [Path::new("--policy"), policy]));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    // With our pipes it would keep Claude Code waiting.
    command.current_dir(project).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}
