//! Gathers the user's configuration: every file that a release may read for it. Files are only read.

use super::agent_file::{self, Source};
use super::places::{self, Place, Project};
use super::{allowlist, json_file, login, plugins};
use crate::claude::observed::SYNCS_PLUGINS;
use crate::explain::{Config, CopiedFile, Item, Original, Scope, as_text};
use crate::files::{self, exists};
use crate::host::Host;
use anyhow::{Result, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

const MAX_SETTINGS: usize = 2_000;
const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";

pub fn try_variable(config: &mut Config, assignment: &str) -> Result<()> {
    let Some((name, value)) = assignment.split_once('=') else { anyhow::bail!("--env takes NAME=value") };
    if login::try_variable(config, name, value) {
        return Ok(());
    }
    ensure!(
        allowlist::allows_variable(name),
        "{name} is not passed to the release; --env takes variables for models, effort, agents, limits, the provider and its region"
    );
    config.items.retain(|item| item.name() != name || item.scope == Scope::Managed);
    let item = Item { scope: Scope::Shell, file: None, path: vec!["env".into(), name.into()], value: value.into() };
    config.remarks.variables.retain(|(own, _)| own != name);
    if !value.is_empty() {
        config.remarks.variables.push((name.into(), None));
        config.items.push(item);
    }
    Ok(())
}

/// Those that a release is documented to read, weakest first.
fn settings_files(host: &Host, project: &Project) -> Result<Vec<(Scope, Place)>> {
    let (own, managed) = (&project.folders[0], places::managed(host));
    let mut settings = vec![
        (Scope::User, places::user(host).join("settings.json")),
        (Scope::Project, own.join(SHARED)),
        (Scope::Local, own.join(LOCAL)),
    ];
    settings.extend(project.root().filter(|_| !cfg!(windows)).map(|root| (Scope::Local, root.join(LOCAL))));
    settings.push((Scope::Managed, managed.join("managed-settings.json")));
    let additions = managed.join("managed-settings.d");
    for path in files::under(&additions.real, "json", 1)? {
        settings.push((Scope::Managed, additions.join(path.file_name().unwrap_or_default())));
    }
    Ok(settings)
}

/// The content of each of those that is strict JSON.
pub fn settings(host: &Host) -> Result<Vec<Value>> {
    let mut contents = Vec::new();
    for (_, file) in settings_files(host, &Project::of(host))? {
        if exists(&file.real)? {
            contents.extend(files::read_text(&file.real)?.parse::<Value>().ok());
        }
    }
    Ok(contents)
}

pub struct Collector<'c> {
    pub host: &'c Host,
    pub config: Config,
    /// Those of the shell, under those of the settings.
    pub variables: BTreeMap<String, String>,
    /// Whether each plugin is enabled, with the file that says so last.
    pub plugins: BTreeMap<String, (bool, String)>,
    pub syncs_plugins: bool,
    /// A file can be reached twice, through a link or from the home folder.
    seen: HashSet<PathBuf>,
}

pub fn collect(host: &Host) -> Result<Config> {
    let (user, managed, project) = (places::user(host), places::managed(host), Project::of(host));
    let mut collector = Collector {
        host,
        config: Config::default(),
        variables: BTreeMap::new(),
        plugins: BTreeMap::new(),
        syncs_plugins: true,
        seen: HashSet::new(),
    };
    collector.config.remarks.user_settings = host.shorten(&user.real.join("settings.json"));
    collector.config.remarks.project_settings = ".claude/settings.json".into();
    collector.config.remarks.user_agents = host.shorten(&user.real.join("agents"));
    let names = user.real.join("agents").read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    collector.config.remarks.user_agent_files = names.map(|name| name.to_string_lossy().into_owned()).collect();
    project.lay_out(&mut collector.config.layout);
    let shell = host.variables.iter().map(|(name, value)| (name.clone(), value.as_str().into()));
    collector.add_variables(Scope::Shell, None, shell.filter(|(_, value)| value != "").collect());
    let (state, variables) = login::variables_in_state(host);
    collector.add_variables(Scope::State, Some(host.shorten(&state)), variables);
    for (scope, file) in settings_files(host, &project)? {
        collector.add_settings(scope, &file)?;
    }
    // Whether these count is for the release to say.
    let (variables, plugins) = (collector.variables.clone(), collector.plugins.clone());
    for folder in project.all() {
        collector.add_settings(Scope::Project, &folder.join(SHARED))?;
        collector.add_settings(Scope::Local, &folder.join(LOCAL))?;
    }
    (collector.variables, collector.plugins) = (variables, plugins);
    ensure!(
        collector.config.items.len() <= MAX_SETTINGS,
        "over {MAX_SETTINGS} settings bear on agents; remove those not in use"
    );
    let mut folders = vec![(Scope::Managed, managed.join(".claude")), (Scope::User, user.clone())];
    folders.extend(project.all().map(|folder| (Scope::Project, folder.join(".claude"))));
    for (scope, folder) in &folders {
        for (name, holds_skills) in [("agents", false), ("skills", true), ("commands", true)] {
            let source =
                Source { scope: *scope, name: collector.shown(&folder.real.join(name)), plugin: None, holds_skills };
            collector.add_agents(&source, &folder.join(name))?;
        }
        plugins::add_each_under(&mut collector, &folder.join("skills"))?;
    }
    plugins::add_all(&mut collector, &project)?;
    collector.note_policies(&user.real);
    Ok(collector.config)
}

impl Collector<'_> {
    pub fn shown(&self, path: &Path) -> String {
        self.host.shorten_in_project(path)
    }

    fn is_new(&mut self, path: &Path) -> bool {
        self.seen.insert(dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned()))
    }

    /// Takes a JSON file for copying, and returns its content. One that no reader could parse is named.
    pub fn add_json(&mut self, scope: Scope, file: &Place) -> Result<Value> {
        if !exists(&file.real)? {
            return Ok(Value::Null);
        }
        let (original, shown) = (Original::decode(&files::read(&file.real)?), self.shown(&file.real));
        let content = json_file::content(&original.text);
        if self.config.files.iter().all(|other| other.place != file.mirrored) {
            self.config
                .remarks
                .unusable
                .extend(content.as_ref().err().map(|line| (shown.clone(), invalid_json(*line))));
            self.config.files.push(CopiedFile { scope, shown, place: file.mirrored.clone(), original });
        }
        Ok(content.unwrap_or_default())
    }

    fn add_variables(&mut self, scope: Scope, file: Option<String>, variables: BTreeMap<String, Value>) {
        for (name, value) in variables {
            let remarks = &mut self.config.remarks;
            if file.is_some()
                || name.starts_with("CLAUDE_")
                || name.starts_with("ANTHROPIC_")
                || allowlist::allows_variable(&name)
            {
                remarks.variables.push((name.clone(), file.clone()));
            }
            if allowlist::is_unexamined(&name) && !remarks.unexamined.contains(&name) {
                remarks.unexamined.push(name.clone());
            }
            self.variables.insert(name.clone(), as_text(&value));
            if allowlist::allows_variable(&name) && !value.is_array() && !value.is_object() {
                self.config.items.push(Item { scope, file: file.clone(), path: vec!["env".into(), name], value });
            }
        }
    }

    fn add_settings(&mut self, scope: Scope, file: &Place) -> Result<()> {
        if !self.is_new(&file.real) {
            return Ok(());
        }
        let (content, shown) = (self.add_json(scope, file)?, self.shown(&file.real));
        let members = |value: &Value| value.as_object().cloned().unwrap_or_default();
        let settings = allowlist::settings(&content).into_iter().filter(|(path, _)| path[0] != "env");
        self.config.items.extend(settings.map(|(path, value)| Item { scope, file: Some(shown.clone()), path, value }));
        self.add_variables(scope, Some(shown.clone()), members(&content["env"]).into_iter().collect());
        let remarks = &mut self.config.remarks;
        for name in members(&content).keys().chain(members(&content["env"]).keys()) {
            let slip =
                allowlist::meant_by(name).map(|meant| format!("`{name}` is no setting; did you mean `{meant}`?"));
            remarks.unusable.extend(slip.map(|why| (shown.clone(), why)));
        }
        for (id, enabled) in members(&content["enabledPlugins"]) {
            self.config.layout.links.insert(id.clone(), id.clone());
            self.plugins.insert(id, (enabled != false, shown.clone()));
        }
        let mut hooks = content["hooks"]["PreToolUse"].as_array().into_iter().flatten();
        if hooks.any(|group| {
            group["matcher"].as_str().is_some_and(|tools| tools.contains("Agent") || tools.contains("Task"))
        }) {
            remarks.unexamined.push(format!("the hook on calls to agents in {shown}"));
        }
        self.syncs_plugins &= content[SYNCS_PLUGINS] != false;
        if content["fastMode"] == true {
            remarks.unexamined.push(format!("fastMode in {shown}"));
        }
        Ok(())
    }

    /// `folder` may also be one file.
    pub fn add_agents(&mut self, source: &Source, folder: &Place) -> Result<()> {
        let is_of_skills = source.holds_skills && !folder.real.ends_with("commands");
        for path in files::under(&folder.real, "md", if is_of_skills { 2 } else { 32 })? {
            let is_skill = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("skill"));
            if is_of_skills && !is_skill && path != folder.real || source.plugin.is_none() && !self.is_new(&path) {
                continue;
            }
            let inside = path.strip_prefix(&folder.real).unwrap_or(&path);
            let relative = if path == folder.real { Path::new(path.file_name().unwrap_or_default()) } else { inside };
            let place = folder.join(inside).mirrored;
            if self.seen.insert(PathBuf::from(&place)) {
                self.config.agents.extend(agent_file::read(
                    &files::read(&path)?,
                    source,
                    relative,
                    self.shown(&path),
                    place,
                ));
            }
        }
        Ok(())
    }

    /// Managed settings that are no file in their folder.
    fn note_policies(&mut self, user: &Path) {
        let served = files::read_text(&user.join("remote-settings.json")).unwrap_or_default();
        if served.parse::<Value>().is_ok_and(|settings| settings.as_object().is_some_and(|own| !own.is_empty())) {
            self.config.remarks.unexamined.push("the settings that your organisation serves".into());
        }
        if self.host.system_path("/Library/Managed Preferences/com.anthropic.claudecode.plist").exists() {
            self.config.remarks.unexamined.push("the settings of your Mac's profile".into());
        }
    }
}

pub fn invalid_json(line: usize) -> String {
    format!("line {line} is not valid JSON, so the whole file is skipped")
}
