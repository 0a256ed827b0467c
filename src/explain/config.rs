//! The part of a user's configuration that bears on agents.

use super::{AgentFile, CopiedFile};
use crate::facts::Account;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// A setting's value as a variable would hold it.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What a setting can decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    Model,
    Effort,
    Thinking,
    OutputCap,
    Advisor,
    Limit,
}

impl Field {
    /// What a request asks for besides a model and an effort.
    pub const EXTRAS: [Self; 3] = [Self::Thinking, Self::OutputCap, Self::Advisor];

    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Effort => "effort",
            Self::Thinking => "thinking",
            Self::OutputCap => "output cap",
            Self::Advisor => "advisor",
            Self::Limit => "limit",
        }
    }
}

/// Where something is set, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Scope {
    Plugin,
    Shell,
    /// The file in which the release keeps its own state.
    State,
    User,
    Project,
    Local,
    Managed,
}

/// One setting or variable.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    /// The region among `variables`, if the defaults are on record for another.
    #[serde(skip)]
    pub other_region: Option<String>,
}

/// How a run's folder mirrors the user's. Paths are under that folder.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Layout {
    /// Where the release starts, if not in an empty project.
    pub folder: Option<String>,
    /// Made-up files, such as those that mark a repository.
    pub markers: BTreeMap<String, String>,
    /// Variables that name folders.
    pub variables: BTreeMap<String, String>,
    /// The folders of the plugins that come with the login.
    pub synced_plugins: Vec<String>,
    /// The agents that a plugin may make the main conversation.
    pub main_agents: Vec<String>,
    /// Names and paths that link the files to each other, each with what stands for it in a copy.
    pub links: BTreeMap<String, String>,
}

/// A plugin that the user means to have.
#[derive(Clone, Debug)]
pub struct Plugin {
    /// Its name, and after an `@` its marketplace if it has one.
    pub id: String,
    /// The file that enables it, or its folder, as shown.
    pub file: String,
    pub is_installed: bool,
}

/// What is serialised is all that a run gets, and so what its answer is cached under.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Config {
    pub items: Vec<Item>,
    pub agents: Vec<AgentFile>,
    pub files: Vec<CopiedFile>,
    pub layout: Layout,
    pub surroundings: Surroundings,
    /// The named set of settings that the release is started with.
    pub profile: Option<String>,
    /// The main model, as `--model` would set it.
    pub parent: Option<String>,
    /// What each call to an agent names.
    pub call: Option<(Field, String)>,
    pub is_planning: bool,
    #[serde(skip)]
    pub remarks: Remarks,
}

/// What is known of a configuration without a run.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// The provider that a variable which is only being tried would choose.
    pub tried_account: Option<&'static Account>,
    /// Files, or parts of them, that count for nothing, each with the reason.
    pub unusable: Vec<(String, String)>,
    /// What may bear on agents, and cannot be given to a run.
    pub unexamined: Vec<String>,
    /// Whole sentences on what may keep the release from using the user's files.
    pub cautions: Vec<String>,
    /// The name of each variable that is meant for the release, with the file that sets it.
    pub variables: Vec<(String, Option<String>)>,
    pub plugins: Vec<Plugin>,
    /// The user's settings file and agents folder, as shown.
    pub user_settings: String,
    pub user_agents: String,
    /// The names of the files in that folder.
    pub user_agent_files: Vec<String>,
    /// The project's settings file, as shown.
    pub project_settings: String,
}

impl Config {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.agents.is_empty()
    }

    /// What the user has chosen, which stays the same while they edit prompts and permissions.
    pub fn choices(&self) -> String {
        let agents = self.agents.iter().map(|file| (&file.place, &file.fields));
        serde_json::json!([self.items, agents.collect::<Vec<_>>(), self.surroundings]).to_string()
    }

    pub fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut config = self.clone();
        change(&mut config);
        config
    }
}
