//! What a release says that it loaded.

use super::collect::invalid_json;
use super::{json_file, login};
use crate::explain::{Config, CopiedFile, Scope, as_text};
use serde_json::Value;
use std::collections::BTreeMap;

/// The settings files that it refuses whole, each with the reason. `answer` is its answer on settings.
pub fn skipped_files(config: &Config, answer: &Value) -> BTreeMap<String, String> {
    let skipped = |file: &CopiedFile| {
        let is_about_it = |error: &&Value| {
            let path = error["file"].as_str().unwrap_or_default().replace('\\', "/");
            path.ends_with(&file.place.replacen("managed/", "claude-code/", 1))
        };
        let error =
            answer["errors"].as_array()?.iter().find(is_about_it).filter(|_| !is_taken(file, config, answer))?;
        let content = json_file::content(&file.original.text).ok()?;
        // The rest of its message, and of the path, would be about the masked copy.
        let member =
            error["path"].as_str().and_then(|path| path.split('.').next()).filter(|name| content.get(name).is_some());
        let why = match (json_file::faulty_line(&file.original.text), member) {
            (_, Some(name)) => format!("this release refuses the value of `{name}`, so the whole file is skipped"),
            (Some(line), _) => invalid_json(line),
            _ => "this release refuses it, so the whole file is skipped".into(),
        };
        let variables = content["env"].as_object().into_iter().flatten();
        let chooses = variables.filter_map(|(name, value)| login::chooses(name, &as_text(value))).next();
        let doubt =
            chooses.map(|provider| format!(", and with it the choice of {provider}; mend it, or give your --account"));
        Some((file.shown.clone(), why + &doubt.unwrap_or_default()))
    };
    config.files.iter().filter(|file| file.scope != Scope::Plugin).filter_map(skipped).collect()
}

/// A release can complain of a part of a file and take the rest.
fn is_taken(file: &CopiedFile, config: &Config, answer: &Value) -> bool {
    let name = match file.scope {
        Scope::User => "userSettings",
        Scope::Project => "projectSettings",
        Scope::Local => "localSettings",
        _ => "policySettings",
    };
    let source = answer["sources"].as_array().into_iter().flatten().find(|source| source["source"] == name);
    let items: Vec<_> = config.items.iter().filter(|item| item.file.as_ref() == Some(&file.shown)).collect();
    let has = |source: &Value, path: &[String]| {
        !path.iter().fold(&source["settings"], |parent, name| &parent[name]).is_null()
    };
    source.is_some_and(|source| items.is_empty() || items.iter().any(|item| has(source, &item.path)))
}

/// The ids of its plugins, from its `init` event; nothing if it names them otherwise.
pub fn plugins(init: &Value) -> Option<Vec<String>> {
    init["plugins"].as_array()?.iter().map(|plugin| plugin["source"].as_str().map(str::to_owned)).collect()
}
