//! Gathers the user's configuration. Files are only read.

use super::{agent_file, allowlist, login};
use crate::claude::user_folder;
use crate::explain::{AgentFile, Config, Frontmatter, Item, Scope};
use crate::files;
use crate::host::Host;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const MAX_AGENT_FILES: usize = 5_000;
const MAX_SETTINGS: usize = 200;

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
    if !value.is_empty() {
        config.items.push(item);
    }
    Ok(())
}

fn managed_folder(host: &Host) -> PathBuf {
    host.system_path(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    })
}

fn shown(host: &Host, path: &Path) -> String {
    let in_project =
        path.strip_prefix(&host.folder).ok().filter(|_| host.folder != host.home && host.folder.parent().is_some());
    in_project.map_or_else(|| host.shorten(path), |inside| inside.display().to_string())
}

fn repository(host: &Host) -> Option<&Path> {
    host.folder.ancestors().take_while(|folder| *folder != host.home).find(|folder| folder.join(".git").exists())
}

/// Weakest first.
fn settings_files(host: &Host) -> Result<Vec<(Scope, PathBuf)>> {
    let (user, managed, repository) = (user_folder(host), managed_folder(host), repository(host));
    let mut settings = vec![
        (Scope::User, user.join("settings.json")),
        (Scope::Project, host.folder.join(".claude/settings.json")),
        (Scope::Local, host.folder.join(".claude/settings.local.json")),
    ];
    if let Some(root) = repository.filter(|_| !cfg!(windows)) {
        settings.push((Scope::Local, root.join(".claude/settings.local.json")));
    }
    settings.push((Scope::Managed, managed.join("managed-settings.json")));
    settings.extend(
        files_under(&managed.join("managed-settings.d"), "json", 1)?.into_iter().map(|path| (Scope::Managed, path)),
    );
    settings.dedup_by(|later, earlier| later.1 == earlier.1);
    Ok(settings)
}

/// The content of each settings file that the release would take, weakest first.
pub fn settings(host: &Host) -> Result<Vec<Value>> {
    let read = |(_, path): (Scope, PathBuf)| read_json(host, &path, &mut Config::default()).transpose();
    settings_files(host)?.into_iter().filter_map(read).collect()
}

pub fn collect(host: &Host) -> Result<Config> {
    let (user, managed) = (user_folder(host), managed_folder(host));
    let repository = repository(host);
    let mut config = Config {
        user_settings: shown(host, &user.join("settings.json")),
        user_agents: shown(host, &user.join("agents")),
        ..Config::default()
    };
    for (name, value) in
        host.variables.iter().filter(|(name, value)| allowlist::allows_variable(name) && !value.is_empty())
    {
        config.items.push(Item {
            scope: Scope::Shell,
            file: None,
            path: vec!["env".into(), name.clone()],
            value: value.as_str().into(),
        });
    }
    let mut plugins = BTreeMap::new();
    for (scope, path) in settings_files(host)? {
        let Some(file) = read_json(host, &path, &mut config)? else { continue };
        let item = |(place, value)| Item { scope, file: Some(shown(host, &path)), path: place, value };
        config.items.extend(allowlist::settings(&file).into_iter().map(item));
        let names = [&file, &file["env"]].into_iter().filter_map(Value::as_object).flat_map(|entries| entries.keys());
        let slip = |name: &String| {
            Some((
                shown(host, &path),
                format!("`{name}` is no setting; did you mean `{}`?", allowlist::meant_by(name)?),
            ))
        };
        config.unusable.extend(names.filter_map(slip));
        plugins.extend(
            file["enabledPlugins"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(id, enabled)| (id.clone(), *enabled == true)),
        );
    }
    ensure!(
        config.items.len() <= MAX_SETTINGS,
        "over {MAX_SETTINGS} settings bear on agents, and each takes runs of its own; remove those not in use"
    );

    let projects = host
        .folder
        .ancestors()
        .take_while(|folder| *folder != host.home && repository.is_none_or(|root| folder.starts_with(root)));
    let mut folders: Vec<_> = projects.map(|folder| (Scope::Project, None, folder.join(".claude/agents"))).collect();
    folders.retain(|(_, _, folder)| *folder != user.join("agents"));
    folders.extend([(Scope::User, None, user.join("agents")), (Scope::Managed, None, managed.join(".claude/agents"))]);
    folders.extend(
        plugin_folders(host, &plugins, &mut config)?
            .into_iter()
            .map(|(plugin, folder)| (Scope::Plugin, Some(plugin), folder)),
    );
    for (scope, plugin, folder) in folders {
        add_agents(host, scope, plugin, &folder, &mut config)?;
    }
    Ok(config)
}

/// Claude Code skips a malformed file, so it is named and left out. One that cannot be read is an error.
fn read_json(host: &Host, path: &Path, config: &mut Config) -> Result<Option<Value>> {
    let text = if exists(path)? { files::read_text(path)? } else { String::new() };
    Ok(match serde_json::from_str(&text) {
        Ok(file) => Some(file),
        Err(_) if text.trim().is_empty() => None,
        Err(fault) => {
            config.unusable.push((
                shown(host, path),
                format!("line {} is not valid JSON, so the whole file is skipped", fault.line()),
            ));
            None
        }
    })
}

/// A file that cannot be looked at must not pass for one that is not there.
pub fn exists(path: &Path) -> Result<bool> {
    match path.try_exists() {
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false),
        answer => answer.with_context(|| format!("cannot read {}", path.display())),
    }
}

fn files_under(folder: &Path, extension: &str, depth: usize) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name().into_iter();
    let wanted = entries.filter(|entry| match entry {
        Ok(entry) => entry.file_type().is_file() && entry.path().extension().is_some_and(|own| own == extension),
        Err(error) => error.io_error().is_some_and(|error| error.kind() == ErrorKind::PermissionDenied),
    });
    let paths: Vec<_> = wanted
        .map(|entry| entry.map(walkdir::DirEntry::into_path))
        .take(MAX_AGENT_FILES + 1)
        .collect::<Result<_, _>>()?;
    ensure!(paths.len() <= MAX_AGENT_FILES, "{} holds over {MAX_AGENT_FILES} .{extension} files", folder.display());
    Ok(paths)
}

fn plugin_folders(
    host: &Host,
    enabled: &BTreeMap<String, bool>,
    config: &mut Config,
) -> Result<Vec<(String, PathBuf)>> {
    let installed =
        read_json(host, &user_folder(host).join("plugins/installed_plugins.json"), config)?.unwrap_or_default();
    let each = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let mut folders = Vec::new();
    for id in enabled.iter().filter(|(_, enabled)| **enabled).map(|(id, _)| id) {
        let applies =
            |install: &Value| install["projectPath"].as_str().is_none_or(|project| host.folder.starts_with(project));
        let Some(root) = each(&installed["plugins"][id])
            .into_iter()
            .find(applies)
            .and_then(|install| install["installPath"].as_str().map(PathBuf::from))
        else {
            continue;
        };
        let manifest = read_json(host, &root.join(".claude-plugin/plugin.json"), config)?.unwrap_or_default();
        let name = manifest["name"].as_str().or(id.split('@').next()).unwrap_or(id);
        let places = each(manifest.get("agents").unwrap_or(&"agents".into()));
        folders.extend(places.iter().filter_map(Value::as_str).map(|place| (name.to_owned(), root.join(place))));
    }
    Ok(folders)
}

fn add_agents(host: &Host, scope: Scope, plugin: Option<String>, folder: &Path, config: &mut Config) -> Result<()> {
    let nearer = config.agents.len();
    for path in files_under(folder, "md", 32)? {
        let bytes = files::read(&path)?;
        let Some(fields) = agent_file::frontmatter(&encoding_rs::UTF_8.decode(&bytes).0)
            .or(plugin.as_ref().map(|_| Frontmatter::default()))
        else {
            continue;
        };
        let relative = path
            .strip_prefix(folder)
            .ok()
            .filter(|inside| *inside != Path::new(""))
            .or(path.file_name().map(Path::new));
        let file = AgentFile {
            scope,
            fields,
            shown: shown(host, &path),
            plugin: plugin.clone(),
            relative: relative.unwrap_or(&path).to_owned(),
            has_byte_order_mark: encoding_rs::Encoding::for_bom(&bytes).is_some(),
        };
        // A run has one project folder, so which of several is nearest must be settled here.
        let hides = |other: &&AgentFile| {
            scope == Scope::Project && other.fields.has_description && other.fields.name == file.fields.name
        };
        match config.agents[..nearer].iter().find(hides) {
            Some(other) => {
                config.unusable.push((file.shown, format!("{} is nearer and has the same name", other.shown)))
            }
            None => config.agents.push(file),
        }
    }
    Ok(())
}
