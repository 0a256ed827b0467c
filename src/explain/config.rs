//! The part of a user's configuration that bears on agents.

use crate::facts::Account;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A setting's value as a variable would hold it.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What a setting can decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Model,
    Effort,
    Limit,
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

    pub fn is_variable(&self) -> bool {
        self.path[0] == "env"
    }

    pub fn described(&self) -> String {
        self.file.as_ref().map_or_else(|| format!("${}", self.name()), |file| format!("{} in {file}", self.name()))
    }

    pub fn text(&self) -> String {
        as_text(&self.value)
    }
}

/// What a run takes from the machine that is no choice of a model, an effort or a limit.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Surroundings {
    /// The remote flags that the release has cached.
    pub flags: BTreeMap<String, Value>,
    /// The provider's region, and whatever makes the release ignore remote flags.
    pub variables: BTreeMap<String, String>,
    /// Why the flags could not be read, if so.
    pub unreadable: Option<String>,
    /// Requests go to a gateway.
    pub has_custom_address: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub items: Vec<Item>,
    pub agents: Vec<AgentFile>,
    pub surroundings: Surroundings,
    /// The provider that a variable which is only being tried would choose.
    pub tried_account: Option<&'static Account>,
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

    pub fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut config = self.clone();
        change(&mut config);
        config
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frontmatter {
    pub name: Option<String>,
    pub has_description: bool,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The line, and what is wrong there. Never any of the file's text.
    pub fault: Option<(usize, &'static str)>,
}

impl Frontmatter {
    /// Its model or its effort.
    pub fn field(&mut self, field: Field) -> &mut Option<String> {
        if field == Field::Model { &mut self.model } else { &mut self.effort }
    }
}

#[derive(Clone, Debug)]
pub struct AgentFile {
    pub scope: Scope,
    /// As shown to the user.
    pub shown: String,
    /// Under its scope's `agents` folder.
    pub relative: PathBuf,
    pub plugin: Option<String>,
    pub fields: Frontmatter,
    /// Kept in the copy, because some releases skip a file that has one.
    pub has_byte_order_mark: bool,
}

impl AgentFile {
    /// The name under which it would be offered.
    pub fn agent(&self) -> String {
        let name = self
            .fields
            .name
            .clone()
            .unwrap_or_else(|| self.relative.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let folders = self.relative.parent().into_iter().flatten().map(|folder| folder.to_string_lossy().into_owned());
        match &self.plugin {
            Some(plugin) => std::iter::once(plugin.clone()).chain(folders).chain([name]).collect::<Vec<_>>().join(":"),
            None => name,
        }
    }
}
