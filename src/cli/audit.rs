use super::arguments::Format;
use super::{Session, Status, output};
use crate::audit::{Audit, Dimension, Prices, Question, Selection, Tally};
use anyhow::{Result, ensure};
use chrono::NaiveDate;
use std::path::PathBuf;

/// Show what really ran, from my transcripts, and why its cost moved
#[derive(clap::Args)]
#[command(after_help = "\
Formats: text, json, markdown, csv.

Examples:
  agentdiff audit
  agentdiff audit --split 2026-12-15
  agentdiff audit ana bo --by source --format csv
  agentdiff audit --since 2026-12-01 --agent Explore --all
  agentdiff audit ~/backup/projects --prices prices.json --format json")]
pub struct Arguments {
    /// Folders of transcripts, one for each developer; by default this machine's, and the ledger
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Give a table of totals by this
    #[arg(long, value_name = "WHAT")]
    by: Option<Dimension>,
    /// Say why the cost moved between the time before this day and the rest
    #[arg(long, value_name = "DATE", value_parser = day)]
    split: Option<NaiveDate>,
    /// The first day to count, as YYYY-MM-DD in UTC
    #[arg(long, value_name = "DATE", value_parser = day)]
    since: Option<NaiveDate>,
    /// The last day to count
    #[arg(long, value_name = "DATE", value_parser = day)]
    until: Option<NaiveDate>,
    /// Count only projects whose path holds this text
    #[arg(long, value_name = "TEXT")]
    project: Option<String>,
    /// Count only this agent; the main conversation is `main`
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// A JSON file of prices to use before those of the snapshots
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// Give a row for each version, and every finding
    #[arg(long)]
    all: bool,
}

pub fn day(text: &str) -> Result<NaiveDate> {
    text.parse().map_err(|_| anyhow::anyhow!("give a day as YYYY-MM-DD"))
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    ensure!(
        arguments.since.zip(arguments.until).is_none_or(|(since, until)| since <= until),
        "--since is after --until"
    );
    let source = Prices::source(&session.releases);
    let selection = Selection {
        folders: &arguments.folders,
        since: arguments.since,
        until: arguments.until,
        project: arguments.project.as_deref(),
        agent: arguments.agent.as_deref(),
    };
    let tally = Tally::read(
        session.vendor,
        &session.releases,
        &Prices::new(&source, arguments.prices.as_deref())?,
        &selection,
    )?;
    if session.output.format == Format::Csv && tally.read.skipped_lines + tally.read.unreadable_files > 0 {
        session.releases.progress.warn("some lines or files could not be read; the text report counts them");
    }
    let audit =
        Audit::of(tally, &selection, &Question { by: arguments.by, split: arguments.split }, &session.releases)?;
    match session.output.format {
        Format::Csv => output::print(&audit.csv()?)?,
        _ => session.output.emit(|| audit.json(), || audit.document(arguments.all))?,
    }
    Ok(if audit.is_unreadable() { Status::NotEstablished } else { Status::Fine })
}
