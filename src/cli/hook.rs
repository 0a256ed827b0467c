use super::{Session, Status, output};
use crate::claims::Standing;
use crate::facts::Snapshot;
use crate::hook::{self, LEDGER_EVENTS, START_EVENT};
use crate::observed::spawn::OBSERVING;
use crate::progress::Quiet;
use crate::releases::{Checker, Options, Paper, Rel, Releases, Resolved};
use crate::render::story::{self, Weight};
use crate::render::{Document, plain, words};
use crate::{audit, files, store};
use anyhow::{Context, Result};
use serde_json::json;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

const POLICIES: [&str; 4] = ["AGENTDIFF.md", "agentdiff.toml", ".claude/agentdiff.md", ".claude/agentdiff.toml"];
const MOST_LINES: usize = 4;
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
            let options: Vec<_> = policy.iter().flat_map(|policy| ["--policy", policy]).collect();
            let events = [&[START_EVENT][..], if *ledger { &LEDGER_EVENTS } else { &[] }].concat();
            edit(session, target, &hook::command(&host.executable, &options)?, &events)
        }
        Some(Action::Uninstall(target)) => edit(session, target, "", &[]),
        None if host.variable(OBSERVING).is_some() => Ok(()),
        None if arguments.prepare => prepare(&session.releases, arguments),
        None if std::io::stdin().is_terminal() => {
            output::print("This command is for Claude Code to run. Set it up with `agentdiff hook install`.\n")
        }
        None => answer(session, arguments),
    }?;
    Ok(Status::Fine)
}

fn edit(session: &Session, target: &Target, command: &str, events: &[&str]) -> Result<()> {
    let host = session.releases.host;
    let path = target.settings.clone().unwrap_or_else(|| host.claude_folder().join("settings.json"));
    let refusal = || format!("{} is left as it is", path.display());
    let before = if path.exists() {
        String::from_utf8(files::read(&path)?).context("it is not UTF-8").with_context(refusal)?
    } else {
        String::new()
    };
    let after = hook::edited(&before, command, events).with_context(refusal)?;
    if after != before {
        files::write_atomically(&path, &after)?;
    }
    session.output.emit(
        || json!({"settings": path.to_string_lossy(), "events": events, "changed": after != before}),
        || {
            let mut document = Document::default();
            document.paragraph(match (events.is_empty(), after == before) {
                (true, true) => format!("The hook is not in {}.", host.shorten(&path)),
                (true, false) => format!("Removed the hook from {}.", host.shorten(&path)),
                (false, _) => format!("The hook is in {}, on {}.", host.shorten(&path), words::list(events)),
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
    let installed = releases.resolve(&Rel::Current)?;
    let identity = releases.identity(&installed)?;
    let (told, policy) = (host.state.join("told"), policy(&host, arguments));
    let is_news = files::read(&told).ok().as_deref() != Some(identity.as_bytes());
    if !is_news && policy.is_none() {
        return Ok(());
    }
    let snapshot = releases.stored(&installed)?;
    let mut is_ready = snapshot
        .as_ref()
        .is_some_and(|snapshot| snapshot.witnesses.values().all(|record| record.revision.is_some() && !record.failed));
    let mut lines = if is_news { news(&releases, &installed, snapshot.as_ref())? } else { Vec::new() };
    if is_news && is_ready {
        files::write_atomically(&told, identity)?;
    }
    if let (Some(policy), Some(snapshot)) = (&policy, snapshot)
        && event.source != "compact"
    {
        let (violations, is_settled) = violations(&releases, installed, snapshot, policy)?;
        lines.extend(violations);
        is_ready &= is_settled;
    }
    if !is_ready {
        prepare_detached(session, &host.folder, arguments)?;
    }
    let short = |line: &String| plain(&line[..line.floor_char_boundary(MOST_CHARACTERS)]);
    let message = lines.iter().map(short).collect::<Vec<_>>().join("\n");
    if lines.is_empty() { Ok(()) } else { output::print(&format!("{}\n", json!({"systemMessage": message}))) }
}

fn policy(host: &crate::host::Host, arguments: &Arguments) -> Option<PathBuf> {
    let names: Vec<&Path> = arguments.policy.as_deref().map_or(POLICIES.map(Path::new).into(), |named| vec![named]);
    let root = host.folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&host.folder);
    let folders = host.folder.ancestors().take_while(|folder| folder.starts_with(root));
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).find(|path| path.is_file())
}

/// What changed since the release that the user was last told of. Until the installed file has been
/// examined, the published release of its version speaks for it; what the file adds is told later.
fn news(releases: &Releases, installed: &Resolved, snapshot: Option<&Snapshot>) -> Result<Vec<String>> {
    let last_told = releases.host.state.join("told.json");
    // A partial snapshot would hide changes, now and as the baseline for the next upgrade.
    let snapshot = snapshot.filter(|snapshot| {
        snapshot.known_facts() > 0
            && (snapshot.failure().is_none() || !releases.history().is_ok_and(|history| history.has(&snapshot.version)))
    });
    let published = || releases.history().ok()?.snapshot(&releases.open(installed, false).ok()?.bundle.version);
    let Some(new) = snapshot.cloned().or_else(published) else {
        return Ok(Vec::new());
    };
    let old = match store::read_snapshot(&last_told) {
        Err(newer) if newer.is::<crate::facts::NewerSchema>() => return Ok(Vec::new()),
        told => told.ok().or_else(|| store::Seen::read(&releases.host.state).ok()?.map(|seen| seen.current)),
    };
    store::Cache::keep(&last_told, &new)?;
    let Some(old) = old else { return Ok(Vec::new()) };
    let diff = releases.shifts(&old, &new, &[])?.diff;
    let mut entries = story::tell(&diff.changes, &|_, _| None);
    entries.retain(|entry| entry.weight <= Weight::Agents);
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let source = if snapshot.is_some() { "" } else { " (as published)" };
    let mut lines = vec![format!("agentdiff: Claude Code {} → {}{source} changed defaults:", old.version, new.version)];
    lines.extend(entries.iter().take(MOST_LINES).map(|entry| format!("- {}", entry.line(true).unstyled())));
    let more = entries
        .len()
        .checked_sub(MOST_LINES)
        .filter(|more| *more > 0)
        .map_or("Details".into(), |more| format!("{more} more"));
    lines.push(format!("{more}: agentdiff {} current (add --mine for your own setup)", old.version));
    Ok(lines)
}

/// The policy's broken claims and faults, and whether every claim could be decided.
fn violations(
    releases: &Releases,
    installed: Resolved,
    snapshot: Snapshot,
    policy: &Path,
) -> Result<(Vec<String>, bool)> {
    let paper = Paper::read(policy, true)?;
    let (name, version) = (policy.file_name().unwrap_or_default().display(), snapshot.version.clone());
    let mut checker = Checker::new(releases, installed, snapshot)?;
    let mut lines: Vec<_> = paper.faults.iter().map(|fault| format!("- line {}: {}", fault.line, fault.why)).collect();
    let mut is_settled = true;
    for (block, claim) in paper.blocks.iter().flat_map(|block| block.claims.iter().map(move |claim| (block, claim))) {
        if let Some(fault) = checker.key_fault(block, claim) {
            lines.push(format!("- line {}: {}", fault.line, fault.why));
            continue;
        }
        is_settled &= checker.facts(block.about, None).is_ok();
        let broken =
            checker.check(block, claim)?.into_iter().filter(|checked| checked.finding.standing == Standing::Broken);
        lines.extend(broken.map(|checked| format!("- line {}: {}", claim.line, checked.sentence().unstyled())));
    }
    let count = lines.len();
    lines.truncate(MOST_LINES);
    lines.splice(
        0..0,
        (count > 0)
            .then(|| format!("agentdiff: {name} has {} on Claude Code {version}:", words::count(count, "violation"))),
    );
    Ok((lines, is_settled))
}

fn prepare_detached(session: &Session, project: &Path, arguments: &Arguments) -> Result<()> {
    let (host, options) = (session.releases.host, &session.releases.options);
    let mut command = std::process::Command::new(&host.executable);
    let flags = [("--offline", options.offline), ("--no-run", options.no_run), ("--unconfined", options.unconfined)];
    command.args(["hook", "--prepare"]).args(flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag));
    command.args(arguments.policy.iter().flat_map(|policy| [Path::new("--policy"), policy]));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    // With our pipes it would keep Claude Code waiting.
    command.current_dir(project).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}

/// Fills the caches that the next start-up answers from. One runs at a time.
fn prepare(releases: &Releases, arguments: &Arguments) -> Result<()> {
    std::fs::create_dir_all(&releases.host.state)?;
    let lock = std::fs::File::create(releases.host.state.join("prepare.lock"))?;
    lock.try_lock()?;
    let installed = releases.resolve(&Rel::Current)?;
    let snapshot = releases.snapshot_of(&installed)?;
    policy(releases.host, arguments)
        .map(|policy| violations(releases, installed, snapshot, &policy))
        .transpose()
        .map(drop)
}
