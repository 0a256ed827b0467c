//! A configuration as the files, variables and arguments of a run.

use super::agent_file;
use crate::claude::observed::Setup;
use crate::explain::{Config, Item, Scope, Surroundings};
use crate::facts::Account;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub fn surrounded(surroundings: &Surroundings, account: &'static Account) -> Setup {
    let Surroundings { flags, variables, has_custom_address, .. } = surroundings.clone();
    Setup { flags, variables, has_custom_address, ..Setup::of(account) }
}

/// Where the sandbox cannot show managed files in their place, the next strongest place stands in.
pub fn setup(config: &Config, account: &'static Account, can_mount: bool) -> Setup {
    let mut setup = surrounded(&config.surroundings, account);
    let mut files: BTreeMap<&str, Value> = BTreeMap::new();
    for item in &config.items {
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
        put(item, files.entry(file).or_default());
    }
    if !can_mount && let Some(managed) = files.remove("managed/managed-settings.json") {
        setup.arguments.extend(["--settings".into(), managed.to_string()]);
    }
    setup.files.extend(files.into_iter().map(|(file, settings)| (file.to_owned(), settings.to_string())));
    let mut plugins = Vec::new();
    for (number, agent) in config.agents.iter().enumerate() {
        let folder = match (&agent.plugin, agent.scope) {
            (Some(plugin), _) => {
                let folder = format!("plugins/{}", crate::files::fingerprint(plugin));
                setup.files.insert(format!("{folder}/.claude-plugin/plugin.json"), json!({"name": plugin}).to_string());
                if !plugins.contains(&folder) {
                    plugins.push(folder.clone());
                }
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
        let is_main = config.items.iter().any(|item| item.name() == "agent" && item.value == agent.agent());
        setup.files.insert(format!("{folder}/agents/{}", file.display()), agent_file::copy(agent, number, is_main));
    }
    setup
        .arguments
        .extend(plugins.iter().flat_map(|folder| ["--plugin-dir".into(), format!("{}/{folder}", Setup::ROOT)]));
    setup.arguments.extend(config.parent.iter().map(|parent| format!("--model={parent}")));
    setup
}

pub fn put(item: &Item, settings: &mut Value) {
    let slot = item.path.iter().fold(settings, |parent, name| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[name]
    });
    *slot = item.value.clone();
}
