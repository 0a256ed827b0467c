//! Gathers what a release needs in order to load the user's plugins: registries, manifests, agents and skills.

use super::agent_file::Source;
use super::collect::Collector;
use super::places::{self, Place, Project};
use crate::explain::{AgentFile, Plugin, Scope};
use crate::files;
use crate::files::exists;
use anyhow::Result;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const CATALOGUE: &str = ".claude-plugin/marketplace.json";
const MOVED: &str = "CLAUDE_CODE_PLUGIN_CACHE_DIR";
const SEEDS: &str = "CLAUDE_CODE_PLUGIN_SEED_DIR";
const FOLDERS: &str = "CLAUDE_CODE_PLUGIN_DIRS";

fn each(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn folders_in(folder: &Place) -> Vec<Place> {
    let entries = folder.real.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    let names: BTreeSet<_> = entries.map(|entry| entry.file_name()).collect();
    names.iter().filter(|name| !name.to_string_lossy().starts_with('.')).map(|name| folder.join(name)).collect()
}

/// A path in a manifest, unless it leads out of its folder.
fn inside(path: &Value) -> Option<&str> {
    path.as_str().filter(|path| files::stays_inside(Path::new(path)))
}

impl Collector<'_> {
    fn keep_name(&mut self, name: &str) {
        self.config.layout.links.insert(name.into(), name.into());
    }

    /// The place of a folder that a file or a variable names. The copy of that file then names the place.
    fn place_of(&mut self, path: &str, known: &[Place]) -> Place {
        let real = self.host.folder.join(self.host.expand_home(path));
        let within = known.iter().find_map(|folder| {
            Some(folder.join(real.strip_prefix(&folder.real).ok().filter(|rest| files::stays_inside(rest))?))
        });
        let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let place = within.unwrap_or_else(|| Place {
            mirrored: format!("elsewhere/{}/{name}", &files::fingerprint(path)[..8]),
            real,
        });
        self.config.layout.links.insert(path.into(), place.in_run());
        place
    }

    /// The folders that a variable lists. The run's variable then lists their places.
    fn folders_from(&mut self, variable: &str) -> Vec<Place> {
        let listed = self.variables.get(variable).cloned().unwrap_or_default();
        let paths = std::env::split_paths(&listed).filter(|path| *path != PathBuf::new());
        let places: Vec<_> = paths.map(|path| self.place_of(&path.to_string_lossy(), &[])).collect();
        if !places.is_empty() {
            let separator = if cfg!(windows) { ";" } else { ":" };
            let value = places.iter().map(Place::in_run).collect::<Vec<_>>().join(separator);
            self.config.layout.variables.insert(variable.into(), value);
        }
        places
    }

    /// `entry` is what its marketplace says of it. Returns whether the folder is there.
    fn add_plugin(&mut self, root: &Place, name: &str, entry: &Value) -> Result<bool> {
        if !exists(&root.real)? {
            return Ok(false);
        }
        self.config.layout.markers.insert(root.join(".agentdiff").mirrored, String::new());
        let manifest = self.add_json(Scope::Plugin, &root.join(MANIFEST))?;
        let name = manifest["name"].as_str().unwrap_or(name);
        self.keep_name(name);
        let settings = self.add_json(Scope::Plugin, &root.join("settings.json"))?;
        for agent in [&settings, &manifest["settings"]].into_iter().filter_map(|settings| settings["agent"].as_str()) {
            self.keep_name(agent);
            self.config.layout.main_agents.extend([agent.into(), format!("{name}:{agent}")]);
        }
        for dependency in each(&manifest["dependencies"]).iter().chain(each(&entry["dependencies"])) {
            dependency.as_str().or(dependency["name"].as_str()).into_iter().for_each(|name| self.keep_name(name));
        }
        for (kind, holds_skills) in [("agents", false), ("skills", true), ("commands", true)] {
            let source =
                Source { scope: Scope::Plugin, name: "plugins".into(), plugin: Some(name.into()), holds_skills };
            let named: Vec<_> = each(&manifest[kind]).iter().chain(each(&entry[kind])).filter_map(inside).collect();
            named.iter().for_each(|path| self.keep_name(path));
            for path in named.into_iter().chain([kind]) {
                self.add_agents(&source, &root.join(path))?;
            }
        }
        Ok(true)
    }

    fn add_unlisted_plugin(&mut self, root: &Place) -> Result<()> {
        let before = self.config.agents.len();
        self.add_plugin(root, &root.real.file_name().unwrap_or_default().to_string_lossy(), &Value::Null)?;
        if let Some(name) = self.config.agents.get(before).and_then(AgentFile::plugin) {
            let plugin = Plugin { id: name.into(), file: self.shown(&root.real), is_installed: true };
            self.config.remarks.plugins.push(plugin);
        }
        Ok(())
    }

    /// The plugins that a folder's registries list. Returns the ids of those that are on the disk.
    fn add_registered(&mut self, root: &Place, project: &Project) -> Result<Vec<String>> {
        let installed = self.add_json(Scope::Plugin, &root.join("installed_plugins.json"))?;
        let markets = self.add_json(Scope::Plugin, &root.join("known_marketplaces.json"))?;
        let listed = installed["plugins"].as_object().into_iter().flatten().map(|(id, _)| id);
        let mut ids: BTreeSet<_> = listed.chain(self.plugins.keys()).cloned().collect();
        ids.retain(|id| self.plugins.get(id).is_none_or(|(is_enabled, _)| *is_enabled));
        let (known, mut found, mut last) = (std::slice::from_ref(root), Vec::new(), (String::new(), Value::Null));
        let mut ids: Vec<_> = ids.iter().filter_map(|id| Some((id.rsplit_once('@')?, id))).collect();
        ids.retain(|((name, market), _)| [name, market].iter().all(|part| files::stays_inside(Path::new(part))));
        ids.sort_by_key(|((_, market), _)| *market);
        for ((name, market), id) in ids {
            [id, name, market].into_iter().for_each(|name| self.keep_name(name));
            let (record, usual) = (&markets[market], root.join("marketplaces").join(market));
            let local = record["source"]["path"].as_str().filter(|path| Path::new(path).is_absolute());
            let stated = record["installLocation"].as_str().map(|path| self.place_of(path, known));
            let mut folder = stated.filter(|folder| folder.real.exists()).unwrap_or(usual);
            local.into_iter().for_each(|path| drop(self.place_of(path, known)));
            if last.0 != market {
                let file = if folder.real.is_file() { folder.clone() } else { folder.join(CATALOGUE) };
                last = (market.into(), self.add_json(Scope::Plugin, &file)?);
            }
            let entry = each(&last.1["plugins"]).iter().find(|entry| entry["name"] == name).unwrap_or(&Value::Null);
            let mut roots = self.installs(each(&installed["plugins"][id]), known, project);
            let is_recorded = !roots.is_empty();
            if !is_recorded {
                roots = folders_in(&root.join("cache").join(market).join(name));
            }
            if let Some(source) = inside(&entry["source"]) {
                if let Some(base) = inside(&last.1["metadata"]["pluginRoot"]) {
                    self.keep_name(base);
                    folder = if source.starts_with('.') { folder } else { folder.join(base) };
                }
                self.keep_name(source);
                roots.extend((local.is_some() || !is_recorded).then(|| folder.join(source)));
            }
            for root in roots {
                found.extend(self.add_plugin(&root, name, entry)?.then(|| id.clone()));
            }
        }
        Ok(found)
    }

    /// The folders of a plugin's installs that are not another project's.
    fn installs(&mut self, records: &[Value], known: &[Place], project: &Project) -> Vec<Place> {
        let mut roots = Vec::new();
        for record in records {
            if let Some(path) = record["projectPath"].as_str() {
                let own = project.all().find(|folder| folder.real == Path::new(path));
                self.config.layout.links.extend(own.map(|own| (path.into(), own.in_run())));
            }
            record["version"].as_str().into_iter().for_each(|version| self.keep_name(version));
            roots.extend(record["installPath"].as_str().map(|path| self.place_of(path, known)));
        }
        roots
    }
}

/// Each folder that has a manifest.
pub fn add_each_under(collector: &mut Collector, folder: &Place) -> Result<()> {
    for root in folders_in(folder).iter().filter(|root| root.real.join(MANIFEST).exists()) {
        collector.add_unlisted_plugin(root)?;
    }
    Ok(())
}

pub fn add_all(collector: &mut Collector, project: &Project) -> Result<()> {
    let usual = places::user(collector.host).join("plugins");
    let own = collector.folders_from(MOVED).pop().unwrap_or(usual.clone());
    let mut found = Vec::new();
    for root in [own].into_iter().chain(collector.folders_from(SEEDS)) {
        found.extend(collector.add_registered(&root, project)?);
    }
    for folder in collector.folders_from(FOLDERS) {
        collector.add_unlisted_plugin(&folder)?;
        add_each_under(collector, &folder)?;
    }
    // A release takes these only with the login that they were synced for, so a run is handed them.
    for root in folders_in(&usual.join("synced")).iter().flat_map(folders_in) {
        let name = root.real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let place = collector.place_of(&root.real.to_string_lossy(), &[]);
        if collector.syncs_plugins
            && collector.plugins.get(&format!("{name}@synced")).is_none_or(|(is_enabled, _)| *is_enabled)
        {
            collector.add_unlisted_plugin(&place)?;
            collector.config.layout.synced_plugins.push(place.in_run());
        }
    }
    let is_listed =
        |id: &str| !["@synced", "@builtin", "@inline", "@skills-dir"].iter().any(|source| id.ends_with(source));
    for (id, (_, file)) in collector.plugins.iter().filter(|(id, (is_enabled, _))| *is_enabled && is_listed(id)) {
        collector.config.remarks.plugins.push(Plugin {
            id: id.clone(),
            file: file.clone(),
            is_installed: found.contains(id),
        });
    }
    Ok(())
}
