//! npm's configuration: where the registry is, and how to reach it.

use crate::files;
use crate::host::Host;
use anyhow::Result;
use base64::prelude::*;
use reqwest::Url;
use std::path::PathBuf;

/// Settings in order of strength. A key may repeat, as `ca[]` does.
#[derive(Default)]
pub struct Npmrc(Vec<(String, String)>);

impl Npmrc {
    pub fn load(host: &Host) -> Result<Self> {
        let from_variable = |(name, value): (&String, &String)| {
            let key = name.get(11..).filter(|_| name[..11].eq_ignore_ascii_case("npm_config_") && !value.is_empty())?;
            Some((
                if key.starts_with("//") { key.to_owned() } else { key.to_lowercase().replace('_', "-") },
                value.clone(),
            ))
        };
        let mut config = Self(host.variables.iter().filter_map(from_variable).collect());
        let project =
            host.folder.ancestors().find(|folder| folder.join("package.json").exists()).unwrap_or(&host.folder);
        config.add_file(host, Some(project.join(".npmrc")))?;
        config.add_file(host, config.get("userconfig").map(PathBuf::from).or(Some(host.home.join(".npmrc"))))?;
        let beside_node =
            || Some(host.programs("node").first()?.ancestors().nth(if cfg!(windows) { 1 } else { 2 })?.to_owned());
        let prefix = config.get("prefix").map(PathBuf::from).or_else(beside_node);
        config.add_file(
            host,
            config.get("globalconfig").map(PathBuf::from).or(prefix.map(|prefix| prefix.join("etc/npmrc"))),
        )?;
        Ok(config)
    }

    fn add_file(&mut self, host: &Host, path: Option<PathBuf>) -> Result<()> {
        if let Some(path) = path.filter(|path| path.is_file()) {
            self.0.extend(Self::parse(&files::read_text(&path)?, |name| host.variable(name)).0);
        }
        Ok(())
    }

    pub fn parse<'v>(text: &str, variable: impl Fn(&str) -> Option<&'v str>) -> Self {
        let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.starts_with([';', '#']));
        let entries = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
        let entries: Vec<_> = entries
            .map(|(key, value)| (expand(&unquote(key), &variable), expand(&unquote(value), &variable)))
            .collect();
        // Within a file the last line counts.
        Self(entries.into_iter().rev().collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(own, _)| own.trim_end_matches("[]") == key);
        named.map(|(_, value)| value.as_str()).filter(|value| !matches!(*value, "" | "null"))
    }

    /// The Authorization header for `url`: that of the longest matching path on the same host and port.
    pub fn authorization(&self, url: &Url) -> Option<String> {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let mut scope = format!("//{}{port}{}", url.host_str()?, url.path());
        while scope.len() > 2 {
            for prefix in [format!("{scope}/:"), format!("{scope}:")] {
                let get = |key: &str| self.get(&format!("{prefix}{key}"));
                if let Some(token) = get("_authToken") {
                    return Some(format!("Bearer {token}"));
                }
                let from_password = || {
                    let password = BASE64_STANDARD.decode(get("_password")?).ok()?;
                    Some(BASE64_STANDARD.encode([get("username")?.as_bytes(), b":", &password].concat()))
                };
                if let Some(pair) = get("_auth").map(str::to_owned).or_else(from_password) {
                    return Some(format!("Basic {pair}"));
                }
            }
            scope.truncate(scope.rfind('/')?);
        }
        None
    }
}

fn unquote(text: &str) -> String {
    let text = text.trim();
    let single = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\''));
    let bare = || text.split([';', '#']).next().unwrap_or_default().trim().to_owned();
    serde_json::from_str(text).ok().or(single.map(str::to_owned)).unwrap_or_else(bare)
}

/// Replaces each `${NAME}` that is set.
fn expand<'v>(text: &str, variable: &impl Fn(&str) -> Option<&'v str>) -> String {
    let mut pieces = text.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |done, piece| {
        match piece.split_once('}').and_then(|(name, rest)| Some((variable(name)?, rest))) {
            Some((value, rest)) => done + value + rest,
            None => done + "${" + piece,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_its_host_and_path() {
        let text = "; note\r\n//a.test/:_authToken=wide\n//a.test/deep/:_authToken = \"${T}\"\n@x:registry=http://a.test/ # why\n";
        let config = Npmrc::parse(text, |name| (name == "T").then_some("narrow"));
        let header = |url: &str| config.authorization(&url.parse().unwrap());
        assert_eq!(header("https://a.test/deep/p").as_deref(), Some("Bearer narrow"));
        assert_eq!(header("https://a.test/deeper").as_deref(), Some("Bearer wide"));
        assert_eq!((header("https://a.test:8443/p"), header("https://a.test.evil.test/")), (None, None));
        assert_eq!(config.get("@x:registry"), Some("http://a.test/"));
    }
}
