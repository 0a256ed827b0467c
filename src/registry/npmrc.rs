//! npm's configuration files and variables: the user's own, and those of the project at hand.

use crate::files;
use crate::host::Host;
use anyhow::Result;
use base64::prelude::*;
use reqwest::Url;
use std::path::{Path, PathBuf};

/// These decide who can read and alter a request on its way, so a project has no say in them.
const ROUTE_KEYS: [&str; 6] = ["proxy", "https-proxy", "noproxy", "strict-ssl", "ca", "cafile"];

#[derive(Clone, PartialEq)]
pub struct Setting {
    pub key: String,
    pub value: String,
    /// The first variable whose value went into it.
    pub variable: Option<String>,
}

/// Settings in order of strength. A key may repeat, as `ca[]` does.
#[derive(Clone, Default)]
pub struct Npmrc(pub Vec<Setting>);

/// npm's layers, strongest first. Anyone can write a project's, so it is kept apart.
#[derive(Default)]
pub struct Layers {
    pub variables: Npmrc,
    pub project: Npmrc,
    pub project_file: PathBuf,
    /// The keys that the project sets and may not.
    pub ignored: Vec<String>,
    /// The user's file, then the global one.
    pub files: Npmrc,
}

impl Layers {
    pub fn load(host: &Host) -> Result<Self> {
        let project_file = project_root(&host.folder).join(".npmrc");
        let real = |path: &Path| dunce::canonicalize(path).ok();
        let is_users_file = real(&project_file) == real(&host.home.join(".npmrc"));
        let mut project = if is_users_file { Npmrc::default() } else { Npmrc::read(host, &project_file)? };
        let mut variables = Npmrc::from_variables(host);
        if host.variable("npm_execpath").is_some() {
            // npm hands a project's settings to what it starts, as variables.
            variables.0.retain(|setting| project.get(&setting.key).is_none());
        }
        let mut files = Npmrc::read(host, &variables.path(host, "userconfig").unwrap_or(host.home.join(".npmrc")))?;
        let own = variables.followed_by(&files);
        let beside_node =
            || Some(host.programs("node").first()?.ancestors().nth(if cfg!(windows) { 1 } else { 2 })?.to_owned());
        let in_prefix = || Some(own.path(host, "prefix").or_else(beside_node)?.join("etc/npmrc"));
        if let Some(global) = own.path(host, "globalconfig").or_else(in_prefix) {
            files.0.extend(Npmrc::read(host, &global)?.0);
        }
        let routes = project.0.extract_if(.., |setting| ROUTE_KEYS.iter().any(|key| setting.is(key)));
        let ignored = routes.map(|setting| setting.key).collect();
        Ok(Self { variables, project, project_file, ignored, files })
    }

    pub fn own(&self) -> Npmrc {
        self.variables.followed_by(&self.files)
    }

    pub fn all(&self) -> Npmrc {
        self.variables.followed_by(&self.project).followed_by(&self.files)
    }
}

/// The nearest package, or the root of the workspace that it is a member of.
fn project_root(folder: &Path) -> &Path {
    let is_package = |folder: &&Path| folder.join("package.json").exists() || folder.join("node_modules").is_dir();
    let Some(package) = folder.ancestors().find(is_package) else { return folder };
    package.ancestors().skip(1).find(|root| has_member(root, package)).unwrap_or(package)
}

fn has_member(root: &Path, package: &Path) -> bool {
    let text = files::read_text(&root.join("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    let patterns = manifest["workspaces"].as_array().or(manifest["workspaces"]["packages"].as_array());
    let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
    let mut is_member = false;
    for pattern in patterns.into_iter().flatten().filter_map(|pattern| pattern.as_str()) {
        let folders =
            glob::Pattern::new(pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/'));
        if folders
            .is_ok_and(|folders| folders.matches_path_with(package.strip_prefix(root).unwrap_or(package), options))
        {
            is_member = !pattern.starts_with('!');
        }
    }
    is_member
}

/// What proves to a server who is asking.
#[derive(Default, PartialEq)]
pub struct Credentials {
    pub authorization: Option<String>,
    /// The files of a client certificate and of its key.
    pub certificate: Option<[String; 2]>,
}

impl Npmrc {
    fn from_variables(host: &Host) -> Self {
        let setting = |(name, value): (&String, &String)| {
            let key = name.get(11..).filter(|_| name[..11].eq_ignore_ascii_case("npm_config_") && !value.is_empty())?;
            let key = if key.starts_with("//") { key.to_owned() } else { key.to_lowercase().replace('_', "-") };
            Some(Setting { key, value: value.clone(), variable: None })
        };
        Self(host.variables.iter().filter_map(setting).collect())
    }

    fn read(host: &Host, path: &Path) -> Result<Self> {
        let text = if path.is_file() { files::read_text(path)? } else { String::new() };
        Ok(Self::parse(&text, |name| host.variable(name)))
    }

    pub fn parse<'v>(text: &str, variable: impl Fn(&str) -> Option<&'v str>) -> Self {
        let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.starts_with([';', '#']));
        let mut settings = Vec::new();
        for (key, value) in lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('=')) {
            let (value, used) = expand(&unquote(value), &variable);
            settings.push(Setting { key: expand(&unquote(key), &variable).0, value, variable: used });
        }
        // Within a file the last line counts.
        settings.reverse();
        Self(settings)
    }

    pub fn followed_by(&self, weaker: &Self) -> Self {
        Self([&self.0[..], &weaker.0].concat())
    }

    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.is(key))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |setting| setting.is(key)).map(|setting| setting.value.as_str())
    }

    pub fn path(&self, host: &Host, key: &str) -> Option<PathBuf> {
        self.get(key).map(|path| host.expand_home(path))
    }

    pub fn registry(&self, package: &str) -> Option<&Setting> {
        let scope = package.split('/').next().unwrap_or_default();
        self.setting(&format!("{scope}:registry")).or(self.setting("registry"))
    }

    pub fn proxy(&self) -> Option<&Setting> {
        self.setting("https-proxy").or(self.setting("proxy")).filter(|proxy| proxy.value != "false")
    }

    /// Whether a registry or a credential is set for the host and port of `url`.
    pub fn names_host(&self, url: &Url) -> bool {
        // Unless it is asked for by name, plain HTTP on its usual port would show a token to the network.
        let is_downgrade = url.scheme() == "http" && url.port().is_none();
        let has_scope = |key: &str| {
            key.strip_prefix(&host_scope(url)).is_some_and(|rest| rest.starts_with('/') || rest.starts_with(":_"))
        };
        self.0.iter().any(|Setting { key, value, .. }| {
            key.ends_with("registry") && Url::parse(value).is_ok_and(|own| own.origin() == url.origin())
                || has_scope(key) && !is_downgrade
        })
    }

    /// Those of the longest matching path on the same host and port.
    pub fn credentials(&self, url: &Url) -> Credentials {
        let mut scope = host_scope(url) + url.path();
        while scope.len() > 2 {
            for prefix in [format!("{scope}/:"), format!("{scope}:")] {
                let credentials = self.credentials_under(&prefix);
                if credentials != Credentials::default() {
                    return credentials;
                }
            }
            scope.truncate(scope.rfind('/').unwrap_or_default());
        }
        Credentials::default()
    }

    fn credentials_under(&self, prefix: &str) -> Credentials {
        let get = |key: &str| self.get(&format!("{prefix}{key}"));
        let from_password = || {
            let password = BASE64_STANDARD.decode(get("_password")?).ok()?;
            Some(BASE64_STANDARD.encode([get("username")?.as_bytes(), b":", &password].concat()))
        };
        let basic = || get("_auth").map(str::to_owned).or_else(from_password).map(|pair| format!("Basic {pair}"));
        Credentials {
            authorization: get("_authToken").map(|token| format!("Bearer {token}")).or_else(basic),
            certificate: get("certfile").zip(get("keyfile")).map(|(certificate, key)| [certificate.into(), key.into()]),
        }
    }
}

impl Setting {
    fn is(&self, key: &str) -> bool {
        self.key.trim_end_matches("[]") == key && !matches!(self.value.as_str(), "" | "null")
    }
}

/// `//host` or `//host:port`.
fn host_scope(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("//{}{port}", url.host_str().unwrap_or_default())
}

fn unquote(text: &str) -> String {
    let text = text.trim();
    let single = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\''));
    let bare = || text.split([';', '#']).next().unwrap_or_default().trim().to_owned();
    serde_json::from_str(text).ok().or(single.map(str::to_owned)).unwrap_or_else(bare)
}

/// Replaces each `${NAME}` that is set, and each `${NAME?}` in any case. Also gives the first name that was set.
fn expand<'v>(text: &str, variable: &impl Fn(&str) -> Option<&'v str>) -> (String, Option<String>) {
    let mut pieces = text.split("${");
    let (mut done, mut first_used) = (pieces.next().unwrap_or_default().to_owned(), None);
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or_default();
        match variable(name.trim_end_matches('?')).filter(|_| !name.is_empty()) {
            Some(value) => {
                first_used.get_or_insert(name.trim_end_matches('?').to_owned());
                done = done + value + rest;
            }
            None if name.ends_with('?') => done += rest,
            None => done = done + "${" + piece,
        }
    }
    (done, first_used)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_its_host_and_path() {
        let text = "; note\r\n//a.test/:_authToken=wide\n//a.test/deep/:_authToken = \"${T}\"\n@x:registry=http://a.test/ # why\n";
        let config = Npmrc::parse(text, |name| (name == "T").then_some("narrow"));
        let header = |url: &str| config.credentials(&url.parse().unwrap()).authorization;
        assert_eq!(header("https://a.test/deep/p").as_deref(), Some("Bearer narrow"));
        assert_eq!(header("https://a.test/deeper").as_deref(), Some("Bearer wide"));
        assert_eq!((header("https://a.test:8443/p"), header("https://a.test.evil.test/")), (None, None));
        assert_eq!(config.get("@x:registry"), Some("http://a.test/"));
    }

    #[test]
    fn an_optional_variable_that_is_unset_is_empty() {
        let config = Npmrc::parse("a=<${T?}|${U?}|${U}>", |name| (name == "T").then_some("t"));
        assert_eq!(config.get("a"), Some("<t||${U}>"));
    }
}
