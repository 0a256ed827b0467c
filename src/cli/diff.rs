use super::comparison::{Compared, Filter};
use super::{Session, Status};
use crate::explain::Explainer;
use crate::releases::Rel;
use crate::render::facts;
use anyhow::{Result, ensure};

/// Show what changed between two releases; `agentdiff A B` for short
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff 2.1.266 2.1.318
  agentdiff 2.1.266 2.1.318 --account all
  agentdiff codex@0.143.0 codex@0.144.0
  agentdiff current latest --mine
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
    #[command(flatten)]
    filter: Filter,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let (releases, Filter { keys, exit_code, .. }) = (&session.releases, &arguments.filter);
    if arguments.text {
        return super::text::run(session, &arguments.old, &arguments.new, keys, *exit_code);
    } else if arguments.mine {
        return mine(session, arguments);
    }
    let old = releases.snapshots(&releases.resolve(&arguments.old)?)?;
    let new = releases.snapshots(&releases.resolve(&arguments.new)?)?;
    let pairs: Vec<_> = old
        .iter()
        .filter_map(|(account, old)| Some((*account, old, &new.iter().find(|(own, _)| own == account)?.1)))
        .collect();
    ensure!(!pairs.is_empty(), "none of these accounts can run both releases");
    let compared = Compared::new(session, pairs, &arguments.filter)?;
    session.output.emit(
        || compared.json(),
        || {
            let mut document = facts::opening(&compared.snapshots());
            document.title(compared.report().title());
            compared.report().write(&mut document);
            document
        },
    )?;
    Ok(compared.status())
}

fn mine(session: &Session, arguments: &Arguments) -> Result<Status> {
    let Filter { keys, exit_code, .. } = &arguments.filter;
    let (mut title, mut answers, mut statuses) = (String::new(), Vec::new(), Vec::new());
    for releases in &session.releases.of_each() {
        let upgrade = Explainer { releases, ..session.explainer() }.upgrade(&arguments.old, &arguments.new, keys)?;
        title = format!("Your configuration: {} {} → {}", releases.product().name, upgrade.from, upgrade.to);
        answers.push((releases.account, upgrade.json(), upgrade.document()));
        statuses.push(Status::of_comparison(
            !upgrade.diff.changes.is_empty(),
            upgrade.diff.conclusive,
            true,
            *exit_code,
        ));
    }
    session.emit_each(&title, answers)?;
    Ok(Status::of_all(statuses))
}
