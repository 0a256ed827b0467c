//! Starts Claude Code in the lab: a throwaway home, a made-up login, and the stand-in as its only way out.

use super::login;
use super::service::{self, HOSTS, Service};
use super::setup::{Setup, Surface};
use crate::bundle::Bundle;
use crate::claude::vocabulary::CONCURRENCY_VARIABLE;
use crate::explain::Encoding;
use crate::lab::confine::{Launch, Sandbox};
use crate::lab::{Certificate, Event, Failure, FixedFolder, Lab, Prepared, Run};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// As the source spells it in releases that ignore `TMPDIR`, and keep their subagents' output there.
const FIXED_PLACE: &str = "\"/tmp/claude/\"";
/// The control request for the settings that a release accepted.
pub const ASKS_SETTINGS: &str = "get_settings";
pub const SYNCS_PLUGINS: &str = "syncClaudeAiPlugins";
pub const NO_HOOKS: &str = "disableAllHooks";
/// Words whose absence from the source spares a run; see [`Rig::mentions`].
const WORDS: &[&str] = &[
    FIXED_PLACE,
    CONCURRENCY_VARIABLE,
    ASKS_SETTINGS,
    NO_HOOKS,
    SYNCS_PLUGINS,
    "--managed-settings",
    "--permission-mode",
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_SUBAGENT_EFFORT",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "--effort <",
    "effortLevel",
    "claude-fable",
    "--output-format",
    super::errands::ASKS_USAGE,
    super::classifier::HAS_AUTO_MODE,
    "modelSettings",
    "alwaysThinkingEnabled",
    "showThinkingSummaries",
    "ultracode",
    "CLAUDE_CODE_FORK_SUBAGENT",
    "CLAUDE_CODE_WEB_FETCH_AGENT",
    "CLAUDE_CODE_COORDINATOR_MODE",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_SKIP_VERTEX_AUTH",
    "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
    "--allowedTools",
    "cachedGrowthBookFeatures",
    login::TELLS_PLANS,
    login::USES_PROXY,
];

pub struct Rig<'l> {
    pub lab: Lab<'l>,
    /// Nothing for a compiled release, whose text cannot be relied on.
    words: Option<BTreeSet<Vec<u8>>>,
    certificate: Arc<Certificate>,
}

impl<'l> Rig<'l> {
    pub fn new(lab: Lab<'l>) -> Result<Self> {
        let words = if lab.bundle.is_compiled() { None } else { Some(words_in(lab.bundle)?) };
        Ok(Self { lab, words, certificate: Certificate::new(&HOSTS)?.into() })
    }

    pub(super) fn start(&self, setup: &Setup, prompt: &str) -> Result<Run<'_>, Failure> {
        let mut run = Run::start(&self.lab, &Service, &self.certificate, setup.is_awaited, |root, port, sandbox| {
            let mut launch = self.prepare(setup.clone(), prompt, root, port)?;
            let served = (!setup.flags.is_empty()).then(|| service::flags_as_served(&setup.flags));
            Ok(Prepared { fixed_folder: self.grant_fixed_folder(sandbox, &mut launch), launch, served })
        })?;
        if setup.surface == Surface::Controlled {
            if setup.asks_settings {
                run.tell(&control_request(ASKS_SETTINGS));
            }
            run.tell(&json!({"type": "user", "message": {"role": "user", "content": prompt}}));
        }
        Ok(run)
    }

    /// Node.js keeps what it has compiled only if it ends by itself, which it does in no experiment.
    pub(super) fn fill_compile_cache(&self, setup: &Setup) {
        self.lab.precompile(|| {
            if let Ok(mut run) = self.start(&setup.with_arguments(&["--version"]), "") {
                while !matches!(run.next_event(), Ok(Event::Ended | Event::Request(_)) | Err(_)) {}
            }
            walkdir::WalkDir::new(self.compile_cache()).into_iter().flatten().any(|entry| entry.file_type().is_file())
        });
    }

    fn compile_cache(&self) -> PathBuf {
        self.lab.scratch.path().join("compile-cache")
    }

    /// The user's own sessions use the fixed place too. So where a sandbox cannot give a private `/tmp`, a run
    /// is granted only the one folder in it that is named after its own project.
    fn grant_fixed_folder(&self, sandbox: &Sandbox, launch: &mut Launch) -> Option<FixedFolder> {
        if sandbox.can_mount() || !self.source_has(FIXED_PLACE) {
            return None;
        }
        let place: PathBuf = Path::new(FIXED_PLACE.trim_matches('"')).components().collect();
        let name = launch.folder.to_str()?.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let folder = FixedFolder::make(&place, &name)?;
        launch.writable.push(dunce::canonicalize(folder.path()).ok()?);
        Some(folder)
    }

    /// Whether the release may know this word. It cannot react to a name that its source lacks.
    pub fn mentions(&self, word: &str) -> bool {
        !WORDS.contains(&word) || self.words.is_none() || self.source_has(word)
    }

    pub(super) fn source_has(&self, word: &str) -> bool {
        self.words.as_ref().is_some_and(|words| words.contains(word.as_bytes()))
    }

    /// Writes the run's files under `root`, and says how to start it.
    fn prepare(&self, mut setup: Setup, prompt: &str, root: &Path, port: u16) -> Result<Launch> {
        let text = |path: &Path| path.display().to_string();
        let (home, project, temporary) = (root.join("home"), root.join(&setup.folder), root.join("tmp"));
        let shared = self.compile_cache();
        let mut state = json!({"hasCompletedOnboarding": true, "theme": "dark", "autoUpdaterStatus": "disabled"});
        for folder in [&project, &root.join("project"), &root.join("checkout")] {
            state["projects"][text(folder)] =
                json!({"hasTrustDialogAccepted": true, "allowedTools": [], "history": []});
        }
        setup.state.as_object().into_iter().flatten().for_each(|(name, value)| state[name] = value.clone());
        if !setup.flags.is_empty() {
            state["cachedGrowthBookFeatures"] = json!(setup.flags);
        }
        let address = format!("http://127.0.0.1:{port}");
        login::add(self, &address, &mut setup, &mut state);
        setup.files.insert("home/.claude.json".into(), state.to_string());
        setup.files.insert("stand-in.pem".into(), self.certificate.pem.clone());
        let rooted = |value: &String| value.replace(Setup::ROOT, &text(root).replace('\\', "/"));
        for folder in [&home, &project, &temporary, &shared] {
            std::fs::create_dir_all(folder)?;
        }
        for (path, contents) in &setup.files {
            // Some paths come from the user's files, and nothing confines this write.
            ensure!(crate::files::stays_inside(Path::new(path)), "{path} would lie outside the run's folder");
            std::fs::create_dir_all(root.join(path).parent().unwrap_or(root))?;
            std::fs::write(
                root.join(path),
                setup.encodings.get(path).unwrap_or(&Encoding::Utf8).encode(&rooted(contents)),
            )?;
        }
        let shell = ["/bin/bash", "/bin/zsh"].into_iter().find(|shell| Path::new(shell).exists()).unwrap_or("/bin/sh");
        let fixed = [
            ("HOME", text(&home)),
            ("USERPROFILE", text(&home)),
            ("TMPDIR", text(&temporary)),
            ("CLAUDE_CODE_TMPDIR", text(&temporary)),
            ("PATH", text(&temporary)),
            ("SHELL", shell.into()),
            ("TERM", "xterm".into()),
            ("NODE_COMPILE_CACHE", text(&shared)),
            ("HTTPS_PROXY", address),
            ("NO_PROXY", "127.0.0.1".into()),
            ("NODE_EXTRA_CA_CERTS", text(&root.join("stand-in.pem"))),
            ("DISABLE_AUTOUPDATER", "1".into()),
        ];
        let mut variables: BTreeMap<_, _> =
            setup.variables.iter().map(|(name, value)| (name.clone(), rooted(value))).collect();
        if !setup.defers_tools {
            variables.insert("ENABLE_TOOL_SEARCH".into(), "false".into());
        }
        variables.extend(fixed.map(|(name, value)| (name.to_owned(), value)));
        let mode: &[&str] = match setup.surface {
            Surface::Terminal => &[prompt],
            Surface::Controlled => {
                &["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
            }
            Surface::Headless if self.prints_events() => &["-p", prompt, "--output-format", "stream-json", "--verbose"],
            Surface::Headless => &["-p", prompt],
        };
        let arguments = mode.iter().map(ToString::to_string).chain(setup.arguments.iter().map(rooted));
        let managed = root.join("managed");
        Ok(Launch {
            command: arguments.collect(),
            variables,
            folder: project,
            readable: Vec::new(),
            writable: [&[root.to_owned(), shared], &setup.writable[..]].concat(),
            mounts: if managed.exists() { vec![(managed, "/etc/claude-code".into())] } else { Vec::new() },
            terminal: setup.surface == Surface::Terminal,
            takes_input: setup.surface == Surface::Controlled,
        })
    }

    pub(super) fn prints_events(&self) -> bool {
        self.mentions("--output-format")
    }
}

/// Its response bears `subtype` as its id.
pub(super) fn control_request(subtype: &str) -> Value {
    json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}})
}

fn words_in(bundle: &Bundle) -> Result<BTreeSet<Vec<u8>>> {
    let any_word = regex::bytes::Regex::new(&WORDS.iter().copied().map(regex::escape).collect::<Vec<_>>().join("|"))?;
    let (mut found, mut text) = (BTreeSet::new(), Vec::new());
    for module in 0..bundle.modules.len() {
        bundle.read_module(module, &mut text)?;
        found.extend(any_word.find_iter(&text).map(|word| word.as_bytes().to_vec()));
    }
    Ok(found)
}
