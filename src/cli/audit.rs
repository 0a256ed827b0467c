use super::{Session, Status};
use crate::audit::{self, Audit, Prices, Selection};
use anyhow::{Result, ensure};
use chrono::NaiveDate;
use std::path::PathBuf;

/// Show what really ran, from my transcripts, and what each upgrade changed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff audit
  agentdiff audit --since 2026-12-01 --agent Explore --all
  agentdiff audit ~/backup/projects --prices prices.json --format json")]
pub struct Arguments {
    /// A folder of transcripts; by default the product's own, and the ledger
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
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

fn day(text: &str) -> Result<NaiveDate> {
    text.parse().map_err(|_| anyhow::anyhow!("give a day as YYYY-MM-DD"))
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    // Prices are the same for all, and the first account has the longest history.
    let first = session.releases.of(session.releases.product().first_account());
    let (host, history) = (session.releases.host, first.history()?);
    ensure!(
        arguments.since.zip(arguments.until).is_none_or(|(since, until)| since <= until),
        "--since is after --until"
    );
    let prices = Prices::new(history, arguments.prices.as_deref())?;
    let usage = audit::read(session.vendor, host, &first.state, arguments.folder.as_deref())?;
    let selection = Selection {
        since: arguments.since,
        until: arguments.until,
        project: arguments.project.as_deref(),
        agent: arguments.agent.as_deref(),
    };
    let audit = Audit::of(usage, &selection, &prices, &session.releases)?;
    session.output.emit(|| audit.json(), || audit.document(arguments.all))?;
    Ok(if audit.is_unreadable() { Status::NotEstablished } else { Status::Fine })
}
