use super::{Session, Status};
use crate::explain::Explainer;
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
    let config = |explainer: Explainer| {
        let mut config = explainer.config()?;
        for assignment in &arguments.variables {
            explainer.configuration.try_variable(&mut config, assignment)?;
        }
        anyhow::Ok(config)
    };
    let tried = if arguments.variables.is_empty() { None } else { config(session.explainer())?.tried_account };
    let accounts = tried.map_or_else(|| session.releases.of_each(), |account| vec![session.releases.of(account)]);
    let (release, mut title, mut answers) = (session.releases.resolve(&arguments.release)?, String::new(), Vec::new());
    for releases in &accounts {
        let explainer = Explainer { releases, ..session.explainer() };
        let explained = explainer.explain(&release, config(explainer)?, &arguments.parent)?;
        title = format!("{} {} under your configuration", releases.product().name, explained.version());
        answers.push((releases.account, explained.json(), explained.document()));
    }
    session.emit_each(&title, answers)?;
    Ok(Status::Fine)
}
