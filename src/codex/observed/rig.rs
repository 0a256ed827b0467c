//! Starts Codex in the lab: a throwaway home, a made-up key, and the stand-in as its only way out.

use crate::codex::catalog::Catalog;
use crate::codex::package;
use crate::codex::vocabulary::MODELS_CACHE;
use crate::lab::confine::Launch;
use crate::lab::wire::Responses;
use crate::lab::{Certificate, Failure, Lab, Prepared, Run};
use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use semver::Version;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

static SERVICE: Responses = Responses {
    beta_header: "x-codex-beta-features",
    ignored_fields: &["prompt_cache_key", "client_metadata", "stream"],
};

/// The settings and files of one run.
#[derive(Clone, Default)]
pub struct Setup {
    /// As `--config` takes them, which outranks every file.
    overrides: Vec<String>,
    /// By their path under the run's folder.
    pub files: BTreeMap<String, String>,
    /// Where the release starts, if not in an empty project.
    pub folder: Option<String>,
    pub arguments: Vec<String>,
    /// The models that a made-up login is served. With none, the run has a key.
    pub served: Vec<Value>,
}

impl Setup {
    /// Stands for the run's folder in a file or a setting.
    pub const ROOT: &str = "/agentdiff-root";
    pub const USER_FOLDER: &str = "home/.codex";

    pub fn with(&self, name: &str, value: impl Into<toml::Value>) -> Self {
        let mut setup = self.clone();
        setup.overrides.push(format!("{name}={}", value.into()));
        setup
    }

    /// A release takes them from its cache or from the stand-in, as it sees fit.
    fn with_login(mut self, version: &Version) -> Self {
        let claims = json!({"exp": 4_102_444_800_u64,
            "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a", "chatgpt_user_id": "u"}});
        let token =
            [json!({"alg": "none"}), claims, json!(0)].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let now = chrono::Utc::now().to_rfc3339();
        let login = json!({"last_refresh": now,
            "tokens": {"id_token": token, "access_token": token, "refresh_token": "none", "account_id": "a"}});
        let cache = json!({"fetched_at": now, "client_version": version, "models": self.served});
        for (name, content) in [("auth.json", login), (MODELS_CACHE, cache)] {
            self.files.insert(format!("{}/{name}", Self::USER_FOLDER), content.to_string());
        }
        self.with("features.enable_request_compression", false)
    }

    /// The feature has had both names, and a release ignores one that it does not know.
    pub fn with_subagents(&self) -> Self {
        self.with("features.collab", true).with("features.multi_agent", true)
    }
}

pub struct Rig<'l> {
    pub lab: Lab<'l>,
    pub catalog: Option<Catalog>,
    certificate: Arc<Certificate>,
}

impl<'l> Rig<'l> {
    pub fn new(lab: Lab<'l>) -> Result<Self> {
        // It is told the stand-in's address, and every other is refused.
        let certificate = Certificate::new(&["stand-in.invalid"])?.into();
        Ok(Self { catalog: Catalog::read(lab.bundle)?, lab, certificate })
    }

    /// `command` is its arguments, to which the settings are added.
    pub fn start(&self, setup: &Setup, command: &[&str]) -> Result<Run<'_>, Failure> {
        let has_login = !setup.served.is_empty();
        let setup = if has_login { &setup.clone().with_login(self.lab.version()) } else { setup };
        let served = has_login.then(|| ("/models", json!({"models": setup.served}).to_string()));
        Run::start(&self.lab, &SERVICE, &self.certificate, false, |root, port, _| {
            Ok(Prepared { launch: self.prepare(setup, command, root, port)?, fixed_folder: None, served })
        })
    }

    fn prepare(&self, setup: &Setup, command: &[&str], root: &Path, port: u16) -> Result<Launch> {
        let text = |path: &str| root.join(path).display().to_string();
        let rooted = |value: &String| value.replace(Setup::ROOT, &root.display().to_string().replace('\\', "/"));
        let project = setup.folder.as_deref().unwrap_or("project");
        for path in setup.files.keys().map(String::as_str).chain([project]) {
            // Some paths come from the user's files, and nothing confines these writes.
            ensure!(crate::files::stays_inside(Path::new(path)), "{path} would lie outside the run's folder");
        }
        for folder in [Setup::USER_FOLDER, project, "tmp"] {
            std::fs::create_dir_all(root.join(folder))?;
        }
        for (path, contents) in &setup.files {
            std::fs::create_dir_all(root.join(path).parent().unwrap_or(root))?;
            std::fs::write(root.join(path), rooted(contents))?;
        }
        let address = format!("http://127.0.0.1:{port}");
        let variables = [
            ("HOME", text("home")),
            ("USERPROFILE", text("home")),
            ("CODEX_HOME", text(Setup::USER_FOLDER)),
            ("TMPDIR", text("tmp")),
            ("PATH", text("tmp")),
            // Older releases take the address from this, newer ones from the setting.
            ("OPENAI_BASE_URL", format!("{address}/v1")),
            ("HTTPS_PROXY", address.clone()),
            ("NO_PROXY", "127.0.0.1".into()),
        ];
        let key = setup.served.is_empty().then(|| ("CODEX_API_KEY", "agentdiff-stand-in-not-a-real-key".into()));
        let setup =
            setup.with("openai_base_url", format!("{address}/v1")).with("chatgpt_base_url", format!("{address}/"));
        let settings = setup.overrides.iter().flat_map(|setting| ["--config".into(), rooted(setting)]);
        Ok(Launch {
            command: command.iter().map(ToString::to_string).chain(settings).chain(setup.arguments.clone()).collect(),
            variables: variables.into_iter().chain(key).map(|(name, value)| (name.to_owned(), value)).collect(),
            folder: root.join(project),
            readable: package::companions(&self.lab.bundle.path),
            writable: vec![root.to_owned()],
            ..Launch::default()
        })
    }
}
