use super::{Session, Status};
use crate::releases::Rel;
use anyhow::Result;

/// Show what each agent runs on under my configuration, and why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff explain
  agentdiff explain latest --env CLAUDE_CODE_SUBAGENT_MODEL=haiku
  agentdiff explain --parent opus,sonnet,haiku,fable")]
pub struct Arguments {
    /// A version, a tag, `current` or a path
    #[arg(value_name = "REL", default_value = "current")]
    release: Rel,
    /// Show each agent's model under each of these main models
    #[arg(long, value_name = "MODELS", value_delimiter = ',')]
    parent: Vec<String>,
    /// Try a variable without setting it; an empty value unsets it
    #[arg(long = "env", value_name = "K=V")]
    variables: Vec<String>,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let explainer = session.explainer();
    let mut config = explainer.config()?;
    for assignment in &arguments.variables {
        explainer.configuration.try_variable(&mut config, assignment)?;
    }
    let explained = explainer.explain(&session.releases.resolve(&arguments.release)?, config, &arguments.parent)?;
    session.output.emit(|| explained.json(), || explained.document())?;
    Ok(Status::Fine)
}
