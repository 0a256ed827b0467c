use super::products::PRODUCTS;
use super::{Session, Status, output};
use crate::claude::Claude;
use crate::files;
use crate::hook::{Hook, Hooks, Installation};
use crate::lab::OBSERVING;
use crate::render::{Document, words};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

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
        target: SettingsFile,
        /// Also record token counts as subagents and sessions end, for `audit`
        #[arg(long)]
        ledger: bool,
        /// The policy document, relative to each project
        #[arg(long, value_name = "FILE")]
        policy: Option<String>,
    },
    /// Remove the hook from a settings file
    #[command(after_help = "Examples:\n  agentdiff hook uninstall")]
    Uninstall(SettingsFile),
}

#[derive(clap::Args)]
struct SettingsFile {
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
    let releases = &session.releases;
    ensure!(releases.product().is_first, "the hook is for Claude Code only; leave out --product");
    let (host, policy) = (releases.host, arguments.policy.as_deref());
    let audience = session.is_account_named.then_some(&releases.audience);
    let hook = Hook {
        releases,
        audience,
        hooks: &Claude,
        configuration: &Claude,
        transcripts: &Claude,
        products: &PRODUCTS,
        policy,
    };
    match &arguments.action {
        Some(Action::Install { target, ledger, policy }) => {
            edit(session, target, Some(&Installation::for_host(host, *ledger, policy.clone())?))
        }
        Some(Action::Uninstall(target)) => edit(session, target, None),
        None if host.variable(OBSERVING).is_some() => Ok(()),
        None if arguments.prepare => hook.prepare(),
        None if std::io::stdin().is_terminal() => {
            output::print("This command is for Claude Code to run. Set it up with `agentdiff hook install`.\n")
        }
        None => answer(&hook),
    }?;
    Ok(Status::Fine)
}

fn edit(session: &Session, target: &SettingsFile, installation: Option<&Installation>) -> Result<()> {
    let host = session.releases.host;
    let path = target.settings.clone().unwrap_or_else(|| Claude.settings_file(host));
    let mut events = Vec::new();
    let changed = files::edit(&path, |before| {
        let after = std::str::from_utf8(before)
            .context("it is not UTF-8")
            .and_then(|before| Claude.edit_settings(host, before, installation))
            .with_context(|| format!("{} is left as it is", path.display()))?;
        events = Claude.events_in(&after);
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

fn answer(hook: &Hook) -> Result<()> {
    let mut input = Vec::new();
    std::io::stdin().take(files::MAX_TEXT_BYTES).read_to_end(&mut input)?;
    let answer = hook.answer(&input)?;
    output::print(&answer.reply)?;
    answer.prepare_in.map_or(Ok(()), |project| prepare_detached(hook, &project))
}

/// Starts `agentdiff hook --prepare` with this command's options.
fn prepare_detached(hook: &Hook, project: &Path) -> Result<()> {
    let (host, options) = (hook.releases.host, &hook.releases.options);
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
    command.args(
        hook.audience.iter().flat_map(|named| &named.accounts).map(|account| format!("--account={}", account.name)),
    );
    command.args(hook.policy.iter().flat_map(|policy| [Path::new("--policy"), policy]));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    // With our pipes it would keep Claude Code waiting.
    command.current_dir(project).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}
