//! Gathers the user's configuration: each layer of settings, with its roles. Files are only read.

use super::{copy, role_file, settings};
use crate::codex::observed::Setup;
use crate::codex::user_folder;
use crate::explain::{AgentFile, Config, CopiedFile, Item, Original, Scope};
use crate::facts::key::MAIN;
use crate::files;
use crate::host::Host;
use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use toml::Table;

pub const SETTINGS: &str = "config.toml";
pub const PROFILE_ENDING: &str = ".config.toml";

struct Collector<'c> {
    host: &'c Host,
    config: Config,
    /// The one that is named on the command line or, so far, in a file.
    profile: Option<String>,
    has_profile: bool,
    /// A role's file can be declared as well as found.
    seen: HashSet<PathBuf>,
}

pub fn collect(host: &Host, profile: Option<&str>) -> Result<Config> {
    let (user, profile) = (user_folder(host), profile.map(str::to_owned));
    let config = Config { profile: profile.clone(), ..Config::default() };
    let mut collector = Collector { host, config, profile, has_profile: false, seen: HashSet::new() };
    let remarks = &mut collector.config.remarks;
    (remarks.user_settings, remarks.user_agents) =
        (host.shorten(&user.join(SETTINGS)), host.shorten(&user.join("agents")));
    remarks.project_settings = format!(".codex/{SETTINGS}");
    let own = collector.add_layer(Scope::User, &user, Setup::USER_FOLDER)?;
    for path in files::under(&user, "toml", 1)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match name.strip_suffix(PROFILE_ENDING) {
            Some(own) if collector.config.profile.as_deref() == Some(own) => {
                collector.has_profile = true;
                collector.add_settings(Scope::Local, &path, format!("{}/{name}", Setup::USER_FOLDER))?;
            }
            Some(other) => collector.note_other_profile(other),
            None => {}
        }
    }
    collector.add_project(&own)?;
    for name in [SETTINGS, "managed_config.toml", "requirements.toml"] {
        if host.system_path("/etc/codex").join(name).exists() {
            collector.config.remarks.unexamined.push(format!("/etc/codex/{name}"));
        }
    }
    if let Some(name) = &collector.config.profile {
        ensure!(
            collector.has_profile,
            "you have no profile `{name}`: no {name}{PROFILE_ENDING} and no [profiles.{name}]"
        );
    }
    Ok(collector.config)
}

/// A file that cannot be read is reported where its settings are wanted.
pub fn has_custom_address(host: &Host) -> bool {
    let own =
        files::read_text(&user_folder(host).join(SETTINGS)).ok().and_then(|text| parse(&text).ok()).unwrap_or_default();
    let is_elsewhere = own.get("model_provider").is_some_and(|provider| provider.as_str() != Some("openai"));
    is_elsewhere || own.contains_key("openai_base_url") || host.variable("OPENAI_BASE_URL").is_some()
}

/// The error is the faulty line. A parser's own message could quote a secret.
pub fn parse(text: &str) -> Result<Table, usize> {
    let line = |at: usize| text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
    text.parse().map_err(|error: toml::de::Error| line(error.span().map_or(0, |span| span.start)))
}

fn tables<'t>(table: &'t Table, name: &str) -> impl Iterator<Item = (&'t String, &'t Table)> {
    let members = table.get(name).and_then(toml::Value::as_table).into_iter().flatten();
    members.filter_map(|(name, value)| Some((name, value.as_table()?)))
}

impl Collector<'_> {
    fn shown(&self, path: &Path) -> String {
        self.host.shorten_in_project(path)
    }

    fn note_other_profile(&mut self, name: &str) {
        self.config.remarks.unexamined.push(format!("--profile {name}"));
    }

    /// The folders from the repository's root down to the working one, and how far the user trusts each.
    fn add_project(&mut self, own: &Table) -> Result<()> {
        let host = self.host;
        let root = host.folder.ancestors().find(|folder| folder.join(".git").exists());
        let mut folders: Vec<_> =
            host.folder.ancestors().take_while(|own| own.starts_with(root.unwrap_or(&host.folder))).collect();
        let has_layer = |folder: &Path| folder.join(".codex").is_dir() && folder.join(".codex") != user_folder(host);
        if !folders.iter().any(|folder| has_layer(folder)) {
            return Ok(());
        }
        folders.reverse();
        let (mut place, mut trust, mut is_trusted) = ("project".to_owned(), Table::new(), false);
        let level = |folder: &Path| {
            let is_it = |(path, _): &(&String, _)| dunce::canonicalize(path).is_ok_and(|path| path == folder);
            tables(own, "projects").find(is_it).and_then(|(_, entry)| entry.get("trust_level")?.as_str())
        };
        let main_checkout = root.and_then(files::main_checkout);
        for folder in folders {
            let level = level(folder).or_else(|| level(main_checkout.as_deref().filter(|_| Some(folder) == root)?));
            if let Some(level) = level.filter(|level| level.ends_with("trusted")) {
                let path = ["projects".into(), format!("{}/{place}", Setup::ROOT), "trust_level".into()];
                copy::put(&path, &json!(level), &mut trust);
            }
            is_trusted = level.map_or(is_trusted, |level| level == "trusted");
            if has_layer(folder) {
                self.add_project_layer(folder, &place, is_trusted)?;
            }
            self.config.layout.folder = Some(place.clone());
            place += "/inner";
        }
        let markers = &mut self.config.layout.markers;
        markers.extend(root.map(|_| ("project/.git/HEAD".into(), "ref: refs/heads/main\n".into())));
        *markers.entry(format!("{}/{SETTINGS}", Setup::USER_FOLDER)).or_default() += &trust.to_string();
        Ok(())
    }

    fn add_project_layer(&mut self, folder: &Path, place: &str, is_trusted: bool) -> Result<()> {
        let layer = folder.join(".codex");
        let added = self.add_layer(Scope::Project, &layer, &format!("{place}/.codex"));
        if is_trusted {
            return added.map(drop);
        }
        let (shown, remarks) = (self.shown(&layer), &mut self.config.remarks);
        remarks.unusable.extend(added.err().map(|why| (shown.clone(), why.to_string())));
        remarks.cautions.push(format!(
            "You have not marked this project as trusted, which Codex asks for before it reads {shown}. Its `trust_level` goes under [projects] in {}.",
            remarks.user_settings
        ));
        Ok(())
    }

    fn add_role(&mut self, file: AgentFile) {
        let (table, unexamined) = (parse(&file.original.text).unwrap_or_default(), &mut self.config.remarks.unexamined);
        unexamined.extend(settings::unexamined(&table).map(|name| format!("{name} in {}", file.shown)));
        match file.agent.as_str() {
            MAIN => unexamined.push(format!("{}, whose role has the main conversation's name", file.shown)),
            _ => self.config.agents.push(file),
        }
    }

    fn add_layer(&mut self, scope: Scope, folder: &Path, place: &str) -> Result<Table> {
        let table = self.add_settings(scope, &folder.join(SETTINGS), format!("{place}/{SETTINGS}"))?;
        let (roles, source) = (folder.join("agents"), self.shown(&folder.join("agents")));
        for path in files::under(&roles, "toml", 32)? {
            let (number, name) = (self.config.agents.len(), path.file_stem().unwrap_or_default().to_string_lossy());
            if scope == Scope::User {
                self.config.remarks.user_agent_files.push(format!("{name}.toml"));
            }
            if self.seen.insert(dunce::canonicalize(&path)?) {
                let mut file = role_file::read(Original::decode(&files::read(&path)?), &name, scope, self.shown(&path));
                // Of two files with one name, a release takes the first.
                (file.place, file.source) = (format!("{place}/agents/{number:05}.toml"), source.clone());
                self.add_role(file);
            }
        }
        Ok(table)
    }

    fn add_settings(&mut self, scope: Scope, path: &Path, place: String) -> Result<Table> {
        if !files::exists(path)? {
            return Ok(Table::new());
        }
        let (original, shown) = (Original::decode(&files::read(path)?), self.shown(path));
        ensure!(
            original.encoding == crate::explain::Encoding::Utf8,
            "{shown} is in UTF-16, which Codex refuses; save it as UTF-8"
        );
        let table =
            parse(&original.text).map_err(|line| anyhow!("line {line} of {shown} is not valid TOML; mend it first"))?;
        let mut found = settings::of(&table);
        let mut unexamined: Vec<_> = settings::unexamined(&table).collect();
        self.profile = self.profile.take().or_else(|| Some(table.get("profile")?.as_str()?.into()));
        for (name, profile) in tables(&table, "profiles") {
            if self.profile.as_ref() != Some(name) {
                self.note_other_profile(name);
                continue;
            }
            self.has_profile = true;
            let (above, mut empty) = (["profiles".to_owned(), name.clone()], Table::new());
            found.extend(settings::of(profile).into_iter().map(|(path, value)| ([&above[..], &path].concat(), value)));
            unexamined.extend(settings::unexamined(profile));
            // It must be there even while its settings are taken away.
            copy::put(&above, &json!({}), &mut empty);
            *self.config.layout.markers.entry(place.clone()).or_default() += &empty.to_string();
        }
        self.config.remarks.unexamined.extend(unexamined.iter().map(|name| format!("{name} in {shown}")));
        self.config.items.extend(found.into_iter().map(|(path, value)| Item {
            scope,
            file: Some(shown.clone()),
            path,
            value,
        }));
        for (name, declaration) in tables(&table, "agents") {
            self.add_declared(name, declaration, (scope, path, &place))?;
        }
        self.config.files.push(CopiedFile { scope, shown, place, original });
        Ok(table)
    }

    fn add_declared(
        &mut self,
        name: &str,
        declaration: &Table,
        (scope, holder, place): (Scope, &Path, &str),
    ) -> Result<()> {
        let named = declaration.get("config_file").and_then(toml::Value::as_str);
        let path = named.map(|named| holder.with_file_name("").join(self.host.expand_home(named)));
        let bytes = match &path {
            Some(path) if !files::exists(path)? => {
                let why = format!("the `config_file` of the role {name} is not there");
                self.config.remarks.unusable.push((self.shown(holder), why));
                return Ok(());
            }
            Some(path) => {
                self.seen.insert(dunce::canonicalize(path)?);
                files::read(path)?
            }
            None => Vec::new(),
        };
        let mut file =
            role_file::read(Original::decode(&bytes), name, scope, self.shown(path.as_deref().unwrap_or(holder)));
        (file.place, file.source) = (format!("declared/{}.toml", self.config.agents.len()), self.shown(holder));
        let own = role_file::Declaration {
            holder: place.into(),
            name: name.into(),
            has_description: declaration.contains_key("description"),
            has_file: path.is_some(),
        };
        self.config.layout.links.insert(file.place.clone(), json!(own).to_string());
        self.add_role(file);
        Ok(())
    }
}
