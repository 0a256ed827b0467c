//! The command line: arguments, output and exit status. Only this module prints or reads the environment.

mod arguments;
mod audit;
mod changelog;
mod check;
mod comparison;
mod current;
mod diff;
mod explain;
mod hook;
mod list;
mod log;
mod manual;
mod output;
mod show;
mod site;
mod snapshot;
mod stamp;

use crate::claude::Claude;
use crate::explain::Explainer;
use crate::host::Host;
use crate::releases::Releases;
use anyhow::{Context, Result};
use arguments::{Cli, Command};
use etcetera::BaseStrategy;
use output::{Console, Output};
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Fine = 0,
    Changed = 1,
    Error = 2,
    NotEstablished = 3,
}

/// What every command works with.
struct Session<'s> {
    vendor: &'s Claude,
    releases: Releases<'s>,
    output: Output,
}

pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    #[cfg(unix)]
    if let [_, first, order] = &arguments[..]
        && first == crate::lab::confine::HELPER_ARGUMENT
    {
        return crate::lab::confine::serve(&order.to_string_lossy())
            .map(|status| ExitCode::from(status as u8))
            .unwrap_or_else(|why| {
                eprintln!("{why:#}");
                ExitCode::FAILURE
            });
    }
    let cli = Cli::read(arguments);
    let console = Console::new(cli.common.verbose);
    let _ = ctrlc::set_handler(|| {
        crate::progress::interrupt();
        std::process::exit(INTERRUPTED.into());
    });
    let must_not_fail = matches!(&cli.command, Command::Hook(hook) if hook.is_event());
    let result = run(cli, &console);
    if crate::progress::ensure_not_interrupted().is_err() {
        return ExitCode::from(INTERRUPTED);
    }
    ExitCode::from(result.unwrap_or_else(|why| {
        console.error(&format!("{why:#}"));
        match why.is::<crate::explain::NotObserved>() {
            _ if must_not_fail => Status::Fine,
            true => Status::NotEstablished,
            false => Status::Error,
        }
    }) as u8)
}

const INTERRUPTED: u8 = 130;

fn run(cli: Cli, console: &Console) -> Result<Status> {
    let host = host()?;
    let output = Output::new(cli.common.format, cli.command.formats())?;
    let vendor = &Claude;
    let session =
        Session { vendor, releases: Releases::new(vendor, &host, cli.common.options(&host)?, console), output };
    match cli.command {
        Command::Current(arguments) => current::run(&session, &arguments),
        Command::Diff(arguments) => diff::run(&session, &arguments),
        Command::Show(arguments) => show::run(&session, &arguments),
        Command::List => list::run(&session),
        Command::Snapshot(arguments) => snapshot::run(&session, &arguments),
        Command::Log(arguments) => log::run(&session, &arguments),
        Command::Explain(arguments) => explain::run(&session, &arguments),
        Command::Stamp(arguments) => stamp::run(&session, &arguments),
        Command::Check(arguments) => check::run(&session, &arguments),
        Command::Hook(arguments) => hook::run(&session, &arguments),
        Command::Audit(arguments) => audit::run(&session, &arguments),
        Command::Changelog(arguments) => changelog::run(&session, &arguments),
        Command::Site(arguments) => site::run(&session, &arguments),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { out } => manual::pages(out.as_deref()),
    }
}

fn host() -> Result<Host> {
    let folders = etcetera::base_strategy::Xdg::new().context("cannot find your home folder; set HOME")?;
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Ok(Host {
        variables: variables.collect(),
        home: folders.home_dir().to_owned(),
        folder: std::env::current_dir().context("the current folder no longer exists")?,
        cache: folders.cache_dir().join("agentdiff"),
        state: folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("agentdiff"),
        executable: std::env::current_exe()?,
    })
}

impl Session<'_> {
    fn explainer(&self) -> Explainer<'_> {
        Explainer { releases: &self.releases, configuration: self.vendor }
    }
}

impl Status {
    /// Without `--exit-code`, a comparison fails only if it has nothing at all to report.
    pub fn of_comparison(changed: bool, conclusive: bool, has_facts: bool, is_gate: bool) -> Self {
        match is_gate {
            true if changed => Self::Changed,
            true if !conclusive => Self::NotEstablished,
            _ if !has_facts => Self::NotEstablished,
            _ => Self::Fine,
        }
    }
}
