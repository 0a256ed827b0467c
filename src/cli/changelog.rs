use super::arguments::Format;
use super::{Session, Status, output};
use crate::facts::{Range, Weight, catalog};
use crate::publish::{Changelog, Log};
use crate::releases::Lent;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::ops::RangeBounds;

/// Print the shifts of each release, newest first
#[derive(clap::Args)]
#[command(after_help = "\
Formats: markdown, text (the default in a terminal), json, atom.

Examples:
  agentdiff changelog 2.1.300..
  agentdiff changelog --format atom --url https://example.com/agentdiff")]
pub struct Arguments {
    /// A..B, inclusive; either end may be left off
    #[arg(value_name = "RANGE", default_value = "..")]
    range: Range,
    /// Include tools, variables, prompts and other details
    #[arg(long)]
    all: bool,
    /// Leave out changes that the notes announced
    #[arg(long)]
    silent: bool,
    /// Where the site is, for the feed's links
    #[arg(long, value_name = "URL", value_parser = site_address)]
    url: Option<String>,
}

pub fn site_address(text: &str) -> Result<String> {
    Ok(reqwest::Url::parse(&format!("{}/", text.trim_end_matches('/')))?.into())
}

/// Each account's changes that can stand in an entry of weight `least` or more.
pub fn logs<'l>(accounts: &'l [Lent], least: Weight) -> Result<Vec<Log<'l>>> {
    let patterns = if least == Weight::Detail { Vec::new() } else { catalog::headline_patterns() };
    let log = |releases: &'l Lent| Ok(Log { history: releases.history()?, changes: releases.log(&patterns)? });
    // Folders are read on the same threads, which must not be waiting for that.
    accounts[0].history()?;
    accounts.par_iter().map(log).collect()
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let history = session.releases.history()?;
    ensure!(
        history.versions().any(|version| arguments.range.contains(version)),
        "the history has no release in that range; `agentdiff snapshot` adds new ones"
    );
    let least = if arguments.all { Weight::Detail } else { Weight::Agents };
    let accounts = session.releases.of_each();
    let mut logs = logs(&accounts, least)?;
    for log in &mut logs {
        log.changes.retain(|change| {
            change.first_seen.as_ref().is_some_and(|release| arguments.range.contains(release))
                && (!arguments.silent || change.notes.may_be_unannounced())
        });
    }
    let is_feed = session.output.format == Format::Atom;
    let in_history =
        || if is_feed { Vec::new() } else { crate::publish::blind_spots(history, &arguments.range, least) };
    let (changelog, mut blind_spots) = rayon::join(|| Changelog::new(&logs, least), in_history);
    blind_spots.extend(session.releases.untracked(&arguments.range)?);
    match session.output.format {
        Format::Atom => output::print(&changelog.atom(arguments.url.as_deref())),
        _ => session.output.emit(|| changelog.json(&blind_spots), || changelog.document(&blind_spots)),
    }?;
    Ok(Status::Fine)
}
