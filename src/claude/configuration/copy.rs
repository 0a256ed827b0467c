//! A configuration as the files, variables and arguments of a run.

use super::json_file::Copier;
use super::mask::{Knows, Mask};
use super::{agent_file, places};
use crate::claude::observed::{NO_HOOKS, Rig, SYNCS_PLUGINS, Setup};
use crate::explain::{Config, Item, Scope, Surroundings};
use crate::facts::{Account, Payment};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

pub fn surrounded(surroundings: &Surroundings, account: &'static Account) -> Setup {
    let Surroundings { flags, variables, has_custom_address, .. } = surroundings.clone();
    Setup { flags, variables, has_custom_address, ..Setup::of(account) }
}

/// Where the sandbox cannot show managed files in their place, the next strongest place stands in.
pub fn setup(config: &Config, account: &'static Account, rig: &Rig, can_mount: bool, knows: Knows) -> Setup {
    let (mut setup, layout) = (surrounded(&config.surroundings, account), &config.layout);
    setup.folder = places::folder(layout).into();
    setup.files.extend(layout.markers.clone());
    setup.variables.extend(layout.variables.clone());
    if account.payment == Payment::Plan && rig.mentions(SYNCS_PLUGINS) {
        setup.arguments.extend(layout.synced_plugins.iter().flat_map(|folder| ["--plugin-dir".into(), folder.clone()]));
    }
    let mut given = json!({});
    let mut by_place = BTreeMap::<String, Vec<&Item>>::new();
    for item in &config.items {
        match item.scope {
            Scope::Shell | Scope::Plugin => drop(setup.variables.insert(item.name(), item.text())),
            Scope::State => put(item, &mut setup.state),
            Scope::Managed if !can_mount => put(item, &mut given),
            _ => by_place.entry(place_of(item, config)).or_default().push(item),
        }
    }
    let mut copier = Copier { mask: Mask::new(knows), links: &layout.links };
    for file in config.files.iter().filter(|file| can_mount || file.scope != Scope::Managed) {
        let items = by_place.remove(&file.place).unwrap_or_default();
        setup.add_file(&file.place, copier.copy(&file.original.text, file.scope, &items), file.original.encoding);
    }
    for (place, items) in by_place {
        setup.files.insert(place, copier.copy("{}", Scope::User, &items));
    }
    let managed = config.agents.iter().filter(|file| file.scope == Scope::Managed && !can_mount);
    let managed: BTreeSet<_> = managed.map(|file| &file.agent).collect();
    for (number, file) in config.agents.iter().enumerate() {
        let is_chosen = config.items.iter().any(|item| item.path == ["agent"] && item.value == *file.agent);
        let is_main = is_chosen || layout.main_agents.contains(&file.agent);
        let place = match file.place.strip_prefix(places::MANAGED).filter(|_| !can_mount) {
            Some(inside) => format!("{}{}", setup.folder, inside.replacen("/agents/", "/agents/agentdiff-managed/", 1)),
            // A managed agent that stands among the project's would not win by itself.
            None if managed.contains(&file.agent) => continue,
            None => file.place.clone(),
        };
        let (text, encoding) = agent_file::copy(file, number, is_main, knows);
        setup.add_file(&place, text, encoding);
    }
    // This option takes the settings that count only where they are managed, and no others.
    if given != json!({}) && rig.mentions("--managed-settings") {
        setup.arguments.extend(["--managed-settings".into(), given.to_string()]);
    }
    // A hook in an agent's file has lost its words, but not its punctuation, which a shell could act on.
    if rig.mentions(NO_HOOKS) && !config.agents.is_empty() {
        given[NO_HOOKS] = true.into();
    }
    if given != json!({}) {
        setup.arguments.extend(["--settings".into(), given.to_string()]);
    }
    // The user's own mode may block agents.
    if rig.mentions("--permission-mode") {
        setup = if config.is_planning {
            setup.with_arguments(&["--permission-mode", "plan"])
        } else {
            setup.accepting_edits()
        };
    }
    setup.arguments.extend(config.parent.iter().map(|parent| format!("--model={parent}")));
    setup
}

/// A setting that a remedy adds may be for a file that is not there yet.
fn place_of(item: &Item, config: &Config) -> String {
    let folder = places::folder(&config.layout);
    match (config.files.iter().find(|file| item.file.as_ref() == Some(&file.shown)), item.scope) {
        (Some(file), _) => file.place.clone(),
        (_, Scope::Local) => format!("{folder}/.claude/settings.local.json"),
        (_, Scope::Project) => format!("{folder}/.claude/settings.json"),
        _ => format!("{}/settings.json", places::USER),
    }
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
