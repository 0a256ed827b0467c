//! The commands and the options that they share.

use super::*;
use crate::facts::Range;
use crate::host::PLATFORMS;
use crate::lab::confine::Mechanism;
use crate::releases::{Options, Rel};
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// Tells which defaults of Claude Code or Codex changed between releases, and whether that was announced
#[derive(Parser)]
#[command(
    name = "agentdiff",
    version,
    max_term_width = 80,
    override_usage = "agentdiff <A> <B> [OPTIONS]\n       agentdiff <COMMAND> [OPTIONS]"
)]
#[command(after_help = "\
A release is a version (2.1.318), a tag (latest, stable), `current`, an npm
spec, a file that pins one (package.json, a lockfile, a Dockerfile, mise.toml,
.tool-versions), or an executable, package folder, npm tarball or snapshot.
For Codex, write codex@0.177.4, codex@latest or codex@current.

Exit status: 0 fine, 1 changed or violated, 2 error, 3 could not be established.

Examples:
  agentdiff current              what the last upgrade changed
  agentdiff 2.1.266 2.1.318      what the next one will
  agentdiff log 'limit.*'        when each limit moved")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    Current(current::Arguments),
    Diff(diff::Arguments),
    Show(show::Arguments),
    /// List every install on this machine, the active one marked
    #[command(after_help = "Examples:\n  agentdiff list\n  AGENTDIFF_ROOT=/mnt/image agentdiff list --format json")]
    List,
    Snapshot(snapshot::Arguments),
    Log(log::Arguments),
    Explain(explain::Arguments),
    Stamp(stamp::Arguments),
    Check(check::Arguments),
    Bump(bump::Arguments),
    Hook(hook::Arguments),
    Audit(audit::Arguments),
    Changelog(changelog::Arguments),
    Site(site::Arguments),
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  agentdiff completions zsh > ~/.zfunc/_agentdiff")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Examples:\n  agentdiff man | man -l -\n  agentdiff man --out ~/.local/share/man/man1")]
    Man {
        /// Write a page for each command into this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Atom,
    Github,
    Comment,
    Toml,
    Svg,
    Csv,
}

/// Whose defaults a command is about when no account is named.
#[derive(PartialEq)]
pub enum Readership {
    /// It prints no defaults, or finds its account by itself.
    Nobody,
    ThisMachine,
    /// What is published must not depend on the machine that made it.
    Everybody,
}

impl Command {
    pub fn readership(&self) -> Readership {
        match self {
            Self::List | Self::Hook(_) | Self::Completions { .. } | Self::Man { .. } => Readership::Nobody,
            Self::Snapshot(_) | Self::Changelog(_) | Self::Site(_) => Readership::Everybody,
            _ => Readership::ThisMachine,
        }
    }

    pub fn releases(&self) -> Vec<&Rel> {
        match self {
            Self::Diff(arguments) => vec![&arguments.old, &arguments.new],
            Self::Show(arguments) => vec![&arguments.release],
            Self::Stamp(arguments) => vec![&arguments.release],
            Self::Explain(arguments) => vec![&arguments.release],
            Self::Snapshot(arguments) => arguments.releases(),
            _ => Vec::new(),
        }
    }

    /// The formats that the command can print, its default first.
    pub fn formats(&self) -> &'static [Format] {
        use Format::*;
        match self {
            Self::Stamp(_) => &[Markdown, Text, Json, Comment, Toml, Svg],
            Self::Audit(_) => &[Text, Json, Markdown, Csv],
            Self::Check(_) => &[Text, Json, Markdown, Github],
            Self::Changelog(_) if std::io::IsTerminal::is_terminal(&std::io::stdout()) => &[Text, Markdown, Json, Atom],
            Self::Changelog(_) => &[Markdown, Text, Json, Atom],
            _ => &[Text, Json, Markdown],
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// text, json or markdown; some commands have more
    #[arg(long, global = true, hide_possible_values = true)]
    pub format: Option<Format>,
    /// api, pro, max, team, team-premium, enterprise, bedrock, vertex, foundry or all; by default this machine's
    #[arg(long, global = true, value_name = "NAME", value_delimiter = ',')]
    pub account: Vec<String>,
    /// claude or codex, where no release tells; by default claude
    #[arg(long, global = true, value_name = "NAME")]
    pub product: Option<String>,
    /// The profile that you start Codex with
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true)]
    pub profile: Option<String>,
    /// Ignore cached and shipped snapshots
    #[arg(long, global = true)]
    fresh: bool,
    /// Execute no release
    #[arg(long, global = true)]
    no_run: bool,
    /// Use no network
    #[arg(long, global = true)]
    offline: bool,
    /// Add a folder of snapshots to the history
    #[arg(long, global = true, value_name = "DIR")]
    history: Vec<PathBuf>,
    /// Check changes against these release notes: a file, an address or `official`
    #[arg(long, global = true, value_name = "FILE")]
    notes: Vec<String>,
    /// The npm registry, instead of the one that npm is set to
    #[arg(long, global = true, value_name = "URL", hide_short_help = true)]
    registry: Option<String>,
    /// Download this platform's build instead of this machine's
    #[arg(long, global = true, value_parser = PLATFORMS, hide_short_help = true)]
    platform: Option<String>,
    /// Confine releases with this mechanism only
    #[arg(long, global = true, hide_short_help = true)]
    sandbox: Option<Mechanism>,
    /// Run a release even where no sandbox can be enforced
    #[arg(long, global = true, hide_short_help = true)]
    unconfined: bool,
    /// Give up on one run of a release, or on a silent server, after this long
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400), hide_short_help = true)]
    timeout: u64,
    /// Report each run of a release
    #[arg(long, short, global = true, hide_short_help = true)]
    pub verbose: bool,
}

impl Common {
    pub fn options(&self, host: &Host, vendor: &dyn Tool) -> Result<Options> {
        let product = vendor.product();
        let megabytes = host
            .variable("AGENTDIFF_CACHE_MB")
            .map_or(Ok(2048), str::parse::<u32>)
            .context("AGENTDIFF_CACHE_MB must be a whole number")?;
        let from_variable = host.variable("AGENTDIFF_HISTORY").into_iter().flat_map(std::env::split_paths);
        let part = |folder: PathBuf| Some(product.folder_in(&folder)).filter(|own| own.is_dir()).unwrap_or(folder);
        Ok(Options {
            fresh: self.fresh,
            no_run: self.no_run,
            offline: self.offline,
            unconfined: self.unconfined,
            sandbox: self.sandbox,
            timeout: Duration::from_secs(self.timeout),
            registry: self.registry.clone(),
            platform: self.platform.clone().unwrap_or_else(|| vendor.platform()),
            history: from_variable.chain(self.history.iter().cloned()).map(part).collect(),
            notes: self.notes.clone(),
            max_download_bytes: u64::from(megabytes) << 20,
        })
    }
}

impl Cli {
    /// Parses, taking `agentdiff A B` as `agentdiff diff A B`. Exits on an error or a request for help.
    pub fn read(arguments: Vec<OsString>) -> Self {
        let as_given = match Self::try_parse_from(&arguments) {
            Ok(cli) => return cli,
            Err(error) if !error.use_stderr() => error.exit(),
            Err(error) => error,
        };
        let words = || arguments.iter().skip(1).filter_map(|word| word.to_str());
        // `current` is both a command and a release.
        let names_command = words().any(|word| {
            word != "current" && Self::command().find_subcommand(word).is_some() && !std::path::Path::new(word).exists()
        });
        let first = words().next().unwrap_or_default();
        let names_release =
            first == "current" || first.starts_with('-') || first.contains(['.', '/']) || first.parse::<Rel>().is_ok();
        let is_range =
            |text: &&str| text.contains("..") && text.parse::<Range>().is_ok_and(|range| range.first != range.last);
        let ends = Some(first)
            .filter(is_range)
            .and_then(|range| range.split_once(".."))
            .map_or(vec![first], |(old, new)| vec![old, new]);
        if words().count() == 1 && ends.len() == 1 && first.parse::<Rel>().is_ok() && !names_command {
            let advice = format!("a diff takes two releases; `agentdiff show {first}` shows one");
            Self::command().error(clap::error::ErrorKind::MissingRequiredArgument, advice).exit();
        }
        let as_diff =
            ["agentdiff", "diff"].into_iter().chain(ends).map(OsString::from).chain(arguments.iter().skip(2).cloned());
        match Self::try_parse_from(as_diff) {
            Ok(cli) => cli,
            Err(as_diff)
                if names_release
                    && !names_command
                    && words().any(|word| word != "current" && !word.starts_with('-')) =>
            {
                as_diff.exit()
            }
            Err(_) => as_given.exit(),
        }
    }
}
