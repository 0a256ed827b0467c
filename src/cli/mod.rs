//! The command line: arguments, output and exit status. Only this module prints or reads the environment.

mod arguments;
mod audit;
mod bump;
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
mod products;
mod show;
mod site;
mod snapshot;
mod stamp;
mod text;

use crate::explain::Explainer;
use crate::facts::Account;
use crate::host::Host;
use crate::releases::{Audience, Releases};
use crate::render::{Document, words};
use anyhow::{Context, Result, anyhow, ensure};
use arguments::{Cli, Command, Readership};
use etcetera::BaseStrategy;
use output::{Console, Output};
use products::{Tool, Tools};
use serde_json::Value;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Fine = 0,
    Changed = 1,
    Error = 2,
    NotEstablished = 3,
}

/// The command, and the machine that it is given on.
#[derive(Clone, Copy)]
struct Invocation<'i> {
    cli: &'i Cli,
    host: &'i Host,
    tools: &'i Tools,
    console: &'i Console,
}

/// What a command works with for one product.
struct Session<'s> {
    invocation: Invocation<'s>,
    vendor: &'s dyn Tool,
    releases: Releases<'s>,
    output: Output,
    is_account_named: bool,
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
    let result = run(&cli, &console);
    if crate::progress::ensure_not_interrupted().is_err() {
        return ExitCode::from(INTERRUPTED);
    }
    ExitCode::from(result.unwrap_or_else(|why| {
        console.error(&format!("{why:#}"));
        if must_not_fail { Status::Fine } else { Status::of_error(&why) }
    }) as u8)
}

const INTERRUPTED: u8 = 130;

fn run(cli: &Cli, console: &Console) -> Result<Status> {
    let (host, tools) = (&host()?, &Tools::new(&cli.common));
    let invocation = Invocation { cli, host, tools, console };
    let session = || invocation.session(tools.of_command(cli, host)?);
    match &cli.command {
        Command::Current(arguments) => current::run(&session()?, arguments),
        Command::Diff(arguments) => diff::run(&session()?, arguments),
        Command::Show(arguments) => show::run(&session()?, arguments),
        Command::List => list::run(&session()?),
        Command::Snapshot(arguments) => snapshot::run(&session()?, arguments),
        Command::Log(arguments) => log::run(&session()?, arguments),
        Command::Explain(arguments) => explain::run(&session()?, arguments),
        Command::Stamp(arguments) => stamp::run(&session()?, arguments),
        Command::Check(arguments) => check::run(invocation, arguments),
        Command::Bump(arguments) => bump::run(invocation, arguments),
        Command::Hook(arguments) => hook::run(&session()?, arguments),
        Command::Audit(arguments) => audit::run(&session()?, arguments),
        Command::Changelog(arguments) => changelog::run(&session()?, arguments),
        Command::Site(arguments) => site::run(&session()?, arguments),
        Command::Completions { shell } => manual::completions(*shell),
        Command::Man { out } => manual::pages(out.as_deref()),
    }
}

impl<'i> Invocation<'i> {
    fn session(self, vendor: &'i dyn Tool) -> Result<Session<'i>> {
        self.session_for(vendor, audience(self.cli, vendor, self.host)?)
    }

    fn session_for(self, vendor: &'i dyn Tool, audience: Audience) -> Result<Session<'i>> {
        let Self { cli, host, console, .. } = self;
        let mut output = Output::new(cli.common.format, cli.command.formats())?;
        if cli.command.readership() != Readership::Nobody {
            output.answer_for(vendor.product(), &audience);
        }
        let releases = Releases::new(vendor, audience, host, cli.common.options(host, vendor)?, console);
        Ok(Session { invocation: self, vendor, releases, output, is_account_named: !cli.common.account.is_empty() })
    }
}

fn audience(cli: &Cli, vendor: &dyn Tool, host: &Host) -> Result<Audience> {
    let (product, named) = (vendor.product(), &cli.common.account);
    let accounts = match cli.command.readership() {
        _ if matches!(cli.command, Command::Snapshot(_) | Command::Site(_)) => {
            ensure!(
                product.accounts_named(named)?.len() % product.accounts.len() == 0,
                "this command covers every account; leave out --account"
            );
            product.accounts.iter().collect()
        }
        _ if !named.is_empty() => product.accounts_named(named)?,
        Readership::ThisMachine => {
            return vendor
                .audience(host)
                .map_err(|why| anyhow!("cannot tell your account: {why:#}; name it with --account"));
        }
        Readership::Everybody => product.accounts.iter().collect(),
        Readership::Nobody => vec![product.first_account()],
    };
    Ok(Audience { accounts, remark: None })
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

    fn emit_each(&self, title: &str, answers: Vec<(&'static Account, Value, Document)>) -> Result<()> {
        let (json, document) = joined(title, answers);
        self.output.emit(|| json, || document)
    }
}

/// One answer of those that each account gets apart. Accounts whose answers read the same share a section.
fn joined(title: &str, answers: Vec<(&'static Account, Value, Document)>) -> (Value, Document) {
    let (mut json, mut by_document) = (Value::Null, Vec::new());
    for (place, (account, own, document)) in answers.iter().enumerate() {
        if place == 0 {
            json = own.clone();
            json["account"] = account.name.into();
        }
        if answers.len() > 1 {
            json["by_account"][account.name] = own.clone();
        }
        words::add_to_group(&mut by_document, document, *account);
    }
    let mut whole = Document::default();
    for (document, accounts) in by_document {
        whole.title(format!("{title}, for {}", words::audience(&accounts)));
        whole.0.extend(document.0.iter().cloned());
    }
    (json, whole)
}

impl Status {
    fn of_error(error: &anyhow::Error) -> Self {
        if error.is::<crate::explain::NotObserved>() { Self::NotEstablished } else { Self::Error }
    }

    /// The status of several comparisons as one. A change counts for more than a doubt.
    fn of_all(statuses: impl IntoIterator<Item = Self>) -> Self {
        let statuses: Vec<_> = statuses.into_iter().collect();
        [Self::Error, Self::Changed, Self::NotEstablished]
            .into_iter()
            .find(|own| statuses.contains(own))
            .unwrap_or(Self::Fine)
    }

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
