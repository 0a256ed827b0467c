use super::comparison::{Compared, Filter};
use super::{Session, Status, joined};
use crate::audit::Forecast;
use crate::diff::Diff;
use crate::explain::{Explainer, Scope};
use crate::releases::Rel;
use crate::render::Document;
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::path::PathBuf;

/// Show what changed between two releases; `agentdiff A B` for short
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff 2.1.266 2.1.318
  agentdiff 2.1.266 2.1.318 --account all
  agentdiff codex@0.143.0 codex@0.144.0
  agentdiff current latest --mine
  agentdiff current latest --cost
  agentdiff current latest --text --key 'agent.Explore.*'
  agentdiff 2.1.266 latest --key 'limit.*' --key '*.request.model' --exit-code")]
pub struct Arguments {
    /// The release that you have
    #[arg(value_name = "A")]
    pub old: Rel,
    /// The release that you move to
    #[arg(value_name = "B")]
    pub new: Rel,
    /// Compare what my own configuration does on each, and find the way back
    #[arg(long, conflicts_with = "silent")]
    mine: bool,
    /// Show what changed in the words of prompts and tools, from runs on this machine
    #[arg(long, conflicts_with_all = ["silent", "mine"])]
    text: bool,
    /// Price my last 30 days under each, from this machine's transcripts or from those in DIR
    #[arg(long, value_name = "DIR", num_args = 0.., conflicts_with_all = ["silent", "mine", "text", "keys", "exit_code"])]
    cost: Option<Vec<PathBuf>>,
    /// For --cost: a JSON file of prices to use before those of the snapshots
    #[arg(long, value_name = "FILE", requires = "cost")]
    prices: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let Filter { keys, exit_code, .. } = &arguments.filter;
    if arguments.text {
        return super::text::run(session, &arguments.old, &arguments.new, keys, *exit_code);
    } else if arguments.mine {
        let (status, json, document) = mine(session, &arguments.old, &arguments.new, &arguments.filter, Scope::User)?;
        return session.output.emit(|| json, || document).map(|()| status);
    } else if let Some(folders) = &arguments.cost {
        return cost(session, arguments, folders);
    }
    answer(session, &arguments.old, &arguments.new, &arguments.filter, |compared| {
        session.output.emit(|| compared.json(), || compared.document())
    })
}

/// Compares the defaults, and lends the comparison to `report`.
pub fn answer(
    session: &Session,
    old: &Rel,
    new: &Rel,
    filter: &Filter,
    report: impl FnOnce(&Compared) -> Result<()>,
) -> Result<Status> {
    let releases = &session.releases;
    let (old, new) = (releases.snapshots(&releases.resolve(old)?)?, releases.snapshots(&releases.resolve(new)?)?);
    let pairs: Vec<_> = old
        .iter()
        .filter_map(|(account, old)| Some((*account, old, &new.iter().find(|(own, _)| own == account)?.1)))
        .collect();
    ensure!(!pairs.is_empty(), "none of these accounts can run both releases");
    let compared = Compared::new(session, pairs, filter)?;
    report(&compared)?;
    Ok(compared.status())
}

/// What an upgrade does under this machine's configuration.
pub fn mine(
    session: &Session,
    old: &Rel,
    new: &Rel,
    filter: &Filter,
    scope: Scope,
) -> Result<(Status, Value, Document)> {
    let (mut title, mut answers, mut statuses) = (String::new(), Vec::new(), Vec::new());
    for releases in &session.releases.of_each() {
        let upgrade = Explainer { releases, ..session.explainer() }.upgrade(old, new, &filter.keys, scope)?;
        title = format!("Your configuration: {} {} → {}", releases.product().name, upgrade.from, upgrade.to);
        answers.push((releases.account, upgrade.json(), upgrade.document()));
        let Diff { changes, conclusive, .. } = &upgrade.diff;
        statuses.push(Status::of_comparison(!changes.is_empty(), *conclusive, true, filter.exit_code));
    }
    let (json, document) = joined(&title, answers);
    Ok((Status::of_all(statuses), json, document))
}

fn cost(session: &Session, arguments: &Arguments, folders: &[PathBuf]) -> Result<Status> {
    let (mut title, mut answers, mut status) = (String::new(), Vec::new(), Status::Fine);
    for releases in &session.releases.of_each() {
        let in_force = |rel: &Rel| {
            let release = releases.resolve(rel)?;
            Explainer { releases, ..session.explainer() }.in_force(&release, &releases.snapshot_of(&release)?)
        };
        let (old, new) = (in_force(&arguments.old)?, in_force(&arguments.new)?);
        let forecast = Forecast::read(session.vendor, releases, folders, arguments.prices.as_deref(), [&old, &new])?;
        if !forecast.is_whole() {
            status = Status::NotEstablished;
        }
        title = format!("Your use under {} {} → {}", releases.product().name, old.version, new.version);
        answers.push((
            releases.account,
            json!({"from": old.version, "to": new.version, "cost": forecast}),
            forecast.document(),
        ));
    }
    session.emit_each(&title, answers)?;
    Ok(status)
}
