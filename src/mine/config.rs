//! The part of a user's configuration that bears on agents, and its copy for a run.

use super::AgentFile;
use super::allowlist::allows_variable;
use crate::facts::key::LIMIT_VARIABLES;
use crate::observed::Setup;
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A setting's value as a variable would hold it.
pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Where something is set, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Plugin,
    Shell,
    User,
    Project,
    Local,
    Managed,
}

/// One setting or variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub scope: Scope,
    /// As shown to the user; nothing for the shell.
    pub file: Option<String>,
    /// Its place in a settings file. A variable is under `env`, also one from the shell.
    pub path: Vec<String>,
    pub value: Value,
}

impl Item {
    pub fn name(&self) -> String {
        self.path.strip_prefix(&["env".to_owned()]).unwrap_or(&self.path).join(".")
    }

    pub fn described(&self) -> String {
        self.file.as_ref().map_or_else(|| format!("${}", self.name()), |file| format!("{} in {file}", self.name()))
    }

    pub fn text(&self) -> String {
        as_text(&self.value)
    }

    /// The key of the limit that it sets.
    pub fn limit(&self) -> Option<&'static str> {
        LIMIT_VARIABLES.iter().find(|(_, variable)| *variable == self.name()).map(|(key, _)| *key)
    }

    pub fn put_into(&self, settings: &mut Value) {
        let slot = self.path.iter().fold(settings, |parent, name| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[name]
        });
        *slot = self.value.clone();
    }
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub items: Vec<Item>,
    pub agents: Vec<AgentFile>,
    /// `bedrock`, `vertex` and so on, if not Anthropic's API is selected.
    pub provider: Option<String>,
    /// Files, or parts of them, that count for nothing, each with the reason.
    pub unusable: Vec<(String, String)>,
    /// The user's settings file and agents folder, as shown.
    pub user_settings: String,
    pub user_agents: String,
    /// The main model, as `--model` would set it.
    pub parent: Option<String>,
}

impl Config {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.agents.is_empty()
    }

    /// Tries `NAME=value` in place of wherever that variable is set now. An empty value unsets it.
    pub fn try_variable(&mut self, assignment: &str) -> Result<()> {
        let Some((name, value)) = assignment.split_once('=') else { anyhow::bail!("--env takes NAME=value") };
        if let Some(provider) = super::collect::provider_chosen_by(name, value) {
            self.provider = Some(provider);
            return Ok(());
        }
        ensure!(
            allows_variable(name),
            "{name} is not passed to the release; --env takes variables for models, effort, agents and limits"
        );
        self.items.retain(|item| item.name() != name || item.scope == Scope::Managed);
        let item = Item { scope: Scope::Shell, file: None, path: vec!["env".into(), name.into()], value: value.into() };
        self.items.extend((!value.is_empty()).then_some(item));
        Ok(())
    }

    pub fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut config = self.clone();
        change(&mut config);
        config
    }

    /// Where the sandbox cannot show managed files in their place, the next strongest place stands in.
    pub(super) fn setup(&self, can_mount: bool) -> Setup {
        let mut setup = Setup::default();
        let mut files: BTreeMap<&str, Value> = BTreeMap::new();
        for item in &self.items {
            let file = match item.scope {
                Scope::Shell | Scope::Plugin => {
                    setup.variables.insert(item.name(), item.text());
                    continue;
                }
                Scope::User => "home/.claude/settings.json",
                Scope::Project => "project/.claude/settings.json",
                Scope::Local => "project/.claude/settings.local.json",
                Scope::Managed => "managed/managed-settings.json",
            };
            item.put_into(files.entry(file).or_default());
        }
        if !can_mount && let Some(managed) = files.remove("managed/managed-settings.json") {
            setup.arguments.extend(["--settings".into(), managed.to_string()]);
        }
        setup.files.extend(files.into_iter().map(|(file, settings)| (file.to_owned(), settings.to_string())));
        let mut plugins = Vec::new();
        for (number, agent) in self.agents.iter().enumerate() {
            let folder = match (&agent.plugin, agent.scope) {
                (Some(plugin), _) => {
                    let folder = format!("plugins/{}", crate::files::fingerprint(plugin));
                    setup
                        .files
                        .insert(format!("{folder}/.claude-plugin/plugin.json"), json!({"name": plugin}).to_string());
                    plugins.extend((!plugins.contains(&folder)).then(|| folder.clone()));
                    folder
                }
                (_, Scope::User) => "home/.claude".into(),
                (_, Scope::Managed) if can_mount => "managed/.claude".into(),
                _ => "project/.claude".into(),
            };
            // Project files come from several folders, so their names can clash.
            let own = if agent.plugin.is_some() { String::new() } else { format!("{number}-") };
            let file =
                agent.relative.with_file_name(own + &agent.relative.file_name().unwrap_or_default().to_string_lossy());
            let is_main = self.items.iter().any(|item| item.name() == "agent" && item.value == agent.agent());
            setup.files.insert(format!("{folder}/agents/{}", file.display()), agent.copy(number, is_main));
        }
        setup
            .arguments
            .extend(plugins.iter().flat_map(|folder| ["--plugin-dir".into(), format!("{}/{folder}", Setup::ROOT)]));
        setup.arguments.extend(self.parent.iter().map(|parent| format!("--model={parent}")));
        setup
    }
}
