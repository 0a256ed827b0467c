use super::comparison::{Compared, Filter};
use super::{Session, Status};
use crate::releases::Rel;
use crate::render::facts;
use anyhow::Result;

/// Show what changed between two releases; `agentdiff A B` for short
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff 2.1.266 2.1.318
  agentdiff current latest --mine
  agentdiff 2.1.266 latest --key 'limit.*' --key '*.request.model' --exit-code")]
pub struct Arguments {
    /// The release that you have
    #[arg(value_name = "A")]
    old: Rel,
    /// The release that you move to
    #[arg(value_name = "B")]
    new: Rel,
    /// Compare what my own configuration does on each, and find the way back
    #[arg(long, conflicts_with = "silent")]
    mine: bool,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    if arguments.mine {
        let upgrade = session.explainer().upgrade(&arguments.old, &arguments.new, &arguments.filter.keys)?;
        session.output.emit(|| upgrade.json(), || upgrade.document())?;
        let diff = &upgrade.diff;
        return Ok(Status::of_comparison(!diff.changes.is_empty(), diff.conclusive, true, arguments.filter.exit_code));
    }
    let (old, new) = (session.releases.snapshot(&arguments.old)?, session.releases.snapshot(&arguments.new)?);
    let compared = Compared::new(session, &old, &new, &arguments.filter)?;
    session.output.emit(
        || compared.json(),
        || {
            let mut document = facts::opening(&[&old, &new]);
            document.title(compared.report().title(session.releases.product().name));
            compared.report().write(&mut document);
            document
        },
    )?;
    Ok(compared.status())
}
