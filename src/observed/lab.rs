//! One release, ready to be run again and again in throwaway homes.

use crate::bundle::{Bundle, Runtime};
use crate::confine::{Launch, Sandbox};
use crate::facts::{Conditions, Testimony};
use crate::progress::{Progress, Scratch, ensure_not_interrupted};
use anyhow::{Context, Result};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const DUMMY_KEY: &str = "sk-ant-api03-agentdiff-stand-in-not-a-real-key";
/// Words whose absence from the source spares a run; see [`Lab::mentions`].
const WORDS: [&str; 10] = [
    super::fixed_folder::WORD,
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_SUBAGENT_EFFORT",
    "CLAUDE_CODE_EFFORT_LEVEL",
    "--effort <",
    "effortLevel",
    "claude-fable",
    "--output-format",
    "ASSUME_FIRST_PARTY_BASE_URL",
];

/// What this machine offers for running releases.
pub struct Bench {
    pub sandbox: Sandbox,
    pub conditions: Conditions,
    /// For one run.
    pub timeout: Duration,
    /// The few variables that the system itself needs, such as `SystemRoot`.
    pub system_variables: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Surface {
    #[default]
    Headless,
    Terminal,
}

/// How one run differs from a first start with nothing configured.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub surface: Surface,
    pub is_long: bool,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// By path under the run's folder, which holds `home`, `project` and `managed`.
    pub files: BTreeMap<String, String>,
    /// Further folders of the host that the release may use, for keeping what it writes.
    pub writable: Vec<PathBuf>,
}

impl Setup {
    /// Stands for the run's folder in arguments and files.
    pub const ROOT: &str = "{{agentdiff-run}}";

    pub fn with_arguments(&self, arguments: &[&str]) -> Self {
        let mut setup = self.clone();
        setup.arguments.extend(arguments.iter().map(ToString::to_string));
        setup
    }

    pub fn with_variable(&self, name: &str, value: &str) -> Self {
        let mut setup = self.clone();
        setup.variables.insert(name.into(), value.into());
        setup
    }

    /// Adds a custom agent with one tool and a one-line prompt. `fields` are whole lines of frontmatter.
    pub(super) fn with_probe_agent(&self, name: &str, fields: &str) -> Self {
        let file = format!("---\nname: {name}\ndescription: A probe\ntools: Read\n{fields}---\nAnswer in one word.\n");
        self.with_file(&format!("home/.claude/agents/{name}.md"), file)
    }

    pub fn with_file(&self, path: &str, contents: impl ToString) -> Self {
        let mut setup = self.clone();
        setup.files.insert(path.into(), contents.to_string());
        setup
    }
}

/// Why a run established nothing. The reason goes into snapshots, so it names no path and no time.
#[derive(Clone, Debug)]
pub struct Failure {
    pub why: String,
    /// Trying again would give the same.
    pub lasting: bool,
}

impl Failure {
    pub fn lasting(why: impl Into<String>) -> Self {
        Self { why: why.into(), lasting: true }
    }

    pub fn passing(why: impl Into<String>) -> Self {
        Self { why: why.into(), lasting: false }
    }

    pub fn blame(&self, patterns: &[&str], out: &mut Testimony) {
        patterns.iter().for_each(|pattern| out.gap(*pattern, &self.why));
        out.record.failed |= !self.lasting;
    }
}

pub struct Lab<'l> {
    pub bench: &'l Bench,
    pub progress: &'l dyn Progress,
    bundle: &'l Bundle,
    command: Vec<String>,
    readable: Vec<PathBuf>,
    /// Nothing for a compiled release, whose text cannot be relied on.
    words: Option<BTreeSet<Vec<u8>>>,
    pub(super) scratch: Scratch,
    sandbox: Mutex<Sandbox>,
    /// Whether any run has reached the stand-in, which shows that the release starts in the sandbox.
    pub(super) has_started: AtomicBool,
    pub(super) open_file_limit: u64,
}

impl<'l> Lab<'l> {
    /// Fails, with the reason, if this machine cannot run the release.
    pub fn new(
        bundle: &'l Bundle,
        bench: &'l Bench,
        node: impl FnOnce() -> Option<PathBuf>,
        progress: &'l dyn Progress,
    ) -> Result<Self> {
        let mut readable = vec![bundle.path.clone()];
        if bundle.runtime == Runtime::Node {
            readable.insert(0, node().context("it needs Node.js, and none is on PATH")?);
        }
        let command = readable
            .iter()
            .map(|path| path.to_str().map(str::to_owned))
            .collect::<Option<_>>()
            .context("its path is not Unicode")?;
        if bundle.runtime == Runtime::Node {
            readable.extend(package_files(&bundle.path));
        }
        let words = (!bundle.is_compiled()).then(|| words_in(bundle)).transpose()?;
        Ok(Self {
            bench,
            progress,
            bundle,
            command,
            readable,
            words,
            scratch: Scratch::new(&std::env::temp_dir())?,
            sandbox: Mutex::new(bench.sandbox.clone()),
            has_started: AtomicBool::new(false),
            open_file_limit: crate::confine::raise_open_file_limit(),
        })
    }

    pub fn sandbox(&self) -> Sandbox {
        self.sandbox.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Makes an attempt in one sandbox after another, until the release starts or none is left.
    pub fn in_any_sandbox<T, E>(&self, attempt: impl Fn(&Sandbox) -> Result<T, E>) -> Result<T, E> {
        loop {
            let tried = self.sandbox();
            let result = attempt(&tried);
            let mut current = self.sandbox.lock().unwrap_or_else(PoisonError::into_inner);
            if result.is_ok() || ensure_not_interrupted().is_err() {
                return result;
            }
            // Another thread may have moved on already.
            if current.mechanism == tried.mechanism {
                match (!self.has_started.load(Relaxed)).then(|| tried.next()) {
                    Some(Ok(next)) => *current = next,
                    _ => return result,
                }
                self.progress.detail(&format!("{} does not start under {:?}", self.version(), tried.mechanism));
            }
        }
    }

    pub fn is_foreign(bundle: &Bundle, host_platform: &str) -> bool {
        matches!(&bundle.runtime, Runtime::Native(platform) if platform != host_platform)
    }

    pub fn version(&self) -> &semver::Version {
        &self.bundle.version
    }

    /// Whether the release may know this word. It cannot react to a name that its source lacks.
    pub fn mentions(&self, word: &str) -> bool {
        !WORDS.contains(&word) || self.words.is_none() || self.source_has(word)
    }

    pub(super) fn source_has(&self, word: &str) -> bool {
        self.words.as_ref().is_some_and(|words| words.contains(word.as_bytes()))
    }

    /// Writes the run's files under `root`, and says how to start it.
    pub(super) fn prepare(&self, setup: &Setup, prompt: &str, root: &Path, port: u16) -> Result<Launch> {
        let text = |path: &Path| path.display().to_string();
        let (home, project, temporary) = (root.join("home"), root.join("project"), root.join("tmp"));
        let shared = self.scratch.path().join("compile-cache");
        let state = json!({
            "hasCompletedOnboarding": true, "theme": "dark", "autoUpdaterStatus": "disabled", "primaryApiKey": DUMMY_KEY,
            "customApiKeyResponses": {"approved": [DUMMY_KEY[DUMMY_KEY.len() - 20..]], "rejected": []},
            "projects": {text(&project): {"hasTrustDialogAccepted": true, "allowedTools": [], "history": []}},
        });
        let rooted = |value: &String| value.replace(Setup::ROOT, &text(root).replace('\\', "/"));
        for folder in [&home, &project, &temporary, &shared] {
            std::fs::create_dir_all(folder)?;
        }
        for (path, contents) in &setup.with_file("home/.claude.json", state).files {
            std::fs::create_dir_all(root.join(path).parent().unwrap_or(root))?;
            std::fs::write(root.join(path), rooted(contents))?;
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
            ("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{port}")),
            ("ANTHROPIC_API_KEY", DUMMY_KEY.into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ("DISABLE_AUTOUPDATER", "1".into()),
            // Lists deferred tools with the others, the spawn tool among them.
            ("ENABLE_TOOL_SEARCH", "false".into()),
            (crate::observed::spawn::OBSERVING, "1".into()),
        ];
        let mut variables = setup.variables.clone();
        variables.extend(fixed.map(|(name, value)| (name.to_owned(), value)));
        variables.extend(self.bench.system_variables.clone());
        let mode: &[&str] = match setup.surface {
            Surface::Terminal => &[prompt],
            Surface::Headless if self.prints_events() => &["-p", prompt, "--output-format", "stream-json", "--verbose"],
            Surface::Headless => &["-p", prompt],
        };
        let arguments = mode.iter().map(ToString::to_string).chain(setup.arguments.iter().map(rooted));
        Ok(Launch {
            command: self.command.iter().cloned().chain(arguments).collect(),
            variables,
            folder: project,
            readable: self.readable.clone(),
            writable: [&[root.to_owned(), shared], &setup.writable[..]].concat(),
            managed: Some(root.join("managed")).filter(|managed| managed.exists()),
            terminal: setup.surface == Surface::Terminal,
        })
    }

    pub(super) fn prints_events(&self) -> bool {
        self.mentions("--output-format")
    }
}

/// What a `cli.js` loads from beside itself. The folder is not shown whole: it may be the user's home.
fn package_files(script: &Path) -> Vec<PathBuf> {
    let beside = script.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let is_needed = |name: &str| ["package.json", "vendor", "node_modules"].contains(&name) || name.ends_with(".wasm");
    let is_plain = |entry: &std::fs::DirEntry| entry.file_type().is_ok_and(|kind| !kind.is_symlink());
    beside
        .filter(|entry| is_plain(entry) && entry.file_name().to_str().is_some_and(is_needed))
        .map(|entry| entry.path())
        .collect()
}

fn words_in(bundle: &Bundle) -> Result<BTreeSet<Vec<u8>>> {
    let any_word = regex::bytes::Regex::new(&WORDS.map(regex::escape).join("|"))?;
    let (mut found, mut text) = (BTreeSet::new(), Vec::new());
    for module in 0..bundle.modules.len() {
        bundle.read_module(module, &mut text)?;
        found.extend(any_word.find_iter(&text).map(|word| word.as_bytes().to_vec()));
    }
    Ok(found)
}
