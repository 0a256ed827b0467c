use super::{Session, Status};
use crate::explain::{Explainer, Question, Want};
use crate::releases::Rel;
use anyhow::Result;

/// Show what each agent runs on under my configuration, and why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff explain
  agentdiff explain --want Explore=haiku
  agentdiff explain --agent 'review*'
  agentdiff explain latest --env CLAUDE_CODE_SUBAGENT_MODEL=haiku
  agentdiff explain --parent opus,sonnet,haiku,fable")]
pub struct Arguments {
    /// A version, a tag, `current` or a path
    #[arg(value_name = "REL", default_value = "current")]
    pub release: Rel,
    /// Show only these agents, one a row; `*` stands for any text
    #[arg(long = "agent", value_name = "NAMES", value_delimiter = ',')]
    agents: Vec<String>,
    /// Find the narrowest way to give an agent, or `main`, a model or an effort
    #[arg(long = "want", value_name = "AGENT=VALUE", value_delimiter = ',', conflicts_with_all = ["agents", "parent"])]
    wants: Vec<Want>,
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
    let tried = if arguments.variables.is_empty() { None } else { config(session.explainer())?.remarks.tried_account };
    let accounts = tried.map_or_else(|| session.releases.of_each(), |account| vec![session.releases.of(account)]);
    let (release, mut title, mut answers) = (session.releases.resolve(&arguments.release)?, String::new(), Vec::new());
    let (question, mut status) =
        (Question { parents: arguments.parent.clone(), agents: arguments.agents.clone() }, Status::Fine);
    for releases in &accounts {
        let explainer = Explainer { releases, ..session.explainer() };
        let (version, json, document) = if arguments.wants.is_empty() {
            let explained = explainer.explain(&release, config(explainer)?, &question)?;
            (explained.version().clone(), explained.json(), explained.document())
        } else {
            let granted = explainer.grant(&release, &config(explainer)?, &arguments.wants)?;
            if !granted.is_reached() {
                status = Status::Changed;
            }
            (granted.version.clone(), serde_json::json!(granted), granted.document())
        };
        title = format!("{} {version} under your configuration", releases.product().name);
        answers.push((releases.account, json, document));
    }
    session.emit_each(&title, answers)?;
    Ok(status)
}
