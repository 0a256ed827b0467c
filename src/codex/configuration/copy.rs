//! A configuration as the files and arguments of a run.

use super::collect::{SETTINGS, parse};
use super::role_file::{self, Declaration};
use crate::codex::observed::Setup;
use crate::codex::vocabulary::MODEL;
use crate::explain::{Config, Item, Scope, Surroundings};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use toml::Table;

pub fn surrounded(surroundings: &Surroundings) -> Setup {
    let mut setup = Setup::default();
    setup.served = surroundings.flags.values().cloned().collect();
    setup
}

/// `knows` tells whether the release holds a word.
pub fn setup(config: &Config, knows: &dyn Fn(&str) -> bool) -> Setup {
    let (mut setup, layout) = (surrounded(&config.surroundings), &config.layout);
    setup.folder.clone_from(&layout.folder);
    setup.files.extend(layout.markers.clone());
    let mut settings = BTreeMap::<String, Table>::new();
    let mut add = |place: &str, path: &[String], value: &Value| {
        let marked = || layout.markers.get(place).and_then(|text| parse(text).ok()).unwrap_or_default();
        put(path, value, settings.entry(place.into()).or_insert_with(marked));
    };
    config.items.iter().for_each(|item| add(&place_of(item, config), &item.path, &item.value));
    for (number, file) in config.agents.iter().enumerate() {
        let declared = layout.links.get(&file.place).and_then(|text| serde_json::from_str::<Declaration>(text).ok());
        setup.files.insert(file.place.clone(), role_file::copy(file, number, declared.is_some(), knows));
        if let Some(Declaration { holder, name, has_description, has_file }) = declared {
            let mut table = json!({});
            if has_description {
                table["description"] = "A copy.".into();
            }
            if has_file {
                table["config_file"] = format!("{}/{}", Setup::ROOT, file.place).into();
            }
            add(&holder, &["agents".into(), name], &table);
        }
    }
    for file in &config.files {
        setup.files.entry(file.place.clone()).or_default();
    }
    setup.files.extend(settings.into_iter().map(|(place, table)| (place, table.to_string())));
    setup.arguments.extend(config.profile.iter().map(|name| format!("--profile={name}")));
    setup.arguments.extend(config.parent.iter().map(|name| format!("--{MODEL}={name}")));
    setup
}

/// A setting that is only being tried may be for a file that is not there.
fn place_of(item: &Item, config: &Config) -> String {
    match config.files.iter().find(|file| item.file.as_ref() == Some(&file.shown)) {
        Some(file) => file.place.clone(),
        None if item.scope == Scope::User => format!("{}/{SETTINGS}", Setup::USER_FOLDER),
        None => format!("{}/.codex/{SETTINGS}", config.layout.folder.as_deref().unwrap_or("project")),
    }
}

pub fn put(path: &[String], value: &Value, table: &mut Table) {
    match path {
        [name] => table.extend(toml::Value::try_from(value).ok().map(|value| (name.clone(), value))),
        [name, rest @ ..] => {
            if let toml::Value::Table(inner) = table.entry(name).or_insert(Table::new().into()) {
                put(rest, value, inner);
            }
        }
        [] => {}
    }
}
