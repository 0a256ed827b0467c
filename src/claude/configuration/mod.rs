//! Claude Code's settings, variables and agent files.

mod agent_file;
mod allowlist;
mod collect;
mod copy;
mod frontmatter;
mod json_file;
mod known_words;
mod loaded;
mod login;
mod mask;
mod places;
mod plugins;
mod probe;
mod roles;

use super::Claude;
use super::observed::Rig;
use crate::explain::{
    AgentFile, Assignment, Config, Configuration, Goal, Item, Mend, Outcome, Prober, Role, Scope, Surroundings,
};
use crate::facts::{Account, Snapshot};
use crate::host::Host;
use crate::lab::Lab;
use crate::releases::Audience;
use anyhow::Result;

impl Configuration for Claude {
    fn collect(&self, host: &Host) -> Result<Config> {
        collect::collect(host)
    }

    fn audience(&self, host: &Host) -> Result<Audience> {
        login::audience(host)
    }

    fn surroundings(&self, host: &Host, account: &Account) -> Result<Surroundings> {
        login::surroundings(host, account)
    }

    fn try_variable(&self, config: &mut Config, assignment: &str) -> Result<()> {
        collect::try_variable(config, assignment)
    }

    fn role(&self, item: &Item) -> Role {
        roles::role(item)
    }

    fn has_limits_by_model(&self) -> bool {
        false
    }

    fn tell_mend(&self, mend: Mend, file: &AgentFile) -> (&'static str, &'static str) {
        agent_file::told(mend, file)
    }

    fn defers(&self, value: &str) -> bool {
        roles::defers(value)
    }

    fn settings_for(&self, goal: &Goal, present: &Outcome) -> Vec<Vec<Assignment>> {
        roles::settings_for(goal, present)
    }

    fn settings_text(&self, items: &[Item]) -> String {
        let mut settings = serde_json::Value::Null;
        items.iter().for_each(|item| copy::put(item, &mut settings));
        settings.to_string()
    }

    fn new_agent_file(&self, config: &Config, name: &str, scope: Scope) -> AgentFile {
        agent_file::new(config, name, scope)
    }

    fn agent_text(&self, file: &AgentFile, is_new: bool) -> String {
        agent_file::advice(file, is_new)
    }

    fn prober<'l>(&self, lab: Lab<'l>, account: &'static Account, defaults: &Snapshot) -> Result<Box<dyn Prober + 'l>> {
        Ok(Box::new(probe::Probe::new(Rig::new(lab)?, account, defaults)))
    }
}
