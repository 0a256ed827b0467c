//! The arguments, variables and files of one run.

use super::spawn::spawn_tool;
use crate::explain::Encoding;
use crate::facts::Account;
use crate::lab::Request;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) const SETTINGS: &str = "home/.claude/settings.json";
const NO_BACKGROUND: &str = "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS";
const MODE_OPTION: &str = "--permission-mode";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Surface {
    #[default]
    Headless,
    /// Headless, and listening for control requests.
    Controlled,
    Terminal,
}

/// How one run differs from a first start with nothing configured.
#[derive(Clone, Debug)]
pub struct Setup {
    pub account: &'static Account,
    /// Whether the release knows that it is not at Anthropic's own address, as behind a gateway.
    pub has_custom_address: bool,
    /// Remote flags, as the release caches them.
    pub flags: BTreeMap<String, Value>,
    /// Lets the release hold tools back until they are asked for, as it does by default.
    pub defers_tools: bool,
    pub surface: Surface,
    /// Asks a controlled release for the settings that it accepted.
    pub asks_settings: bool,
    /// Other work waits for this run, so it does not queue for a core.
    pub is_awaited: bool,
    /// See [`Setup::sparing_the_classifier`].
    pub spares_classifier: bool,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// By path under the run's folder, which holds `home`, `project` and `managed`.
    pub files: BTreeMap<String, String>,
    /// Of those files that are not in UTF-8.
    pub encodings: BTreeMap<String, Encoding>,
    /// Where the release starts, under the run's folder.
    pub folder: String,
    /// Further members of `.claude.json`.
    pub state: Value,
    /// Further folders of the host that the release may use, for keeping what it writes.
    pub writable: Vec<PathBuf>,
}

impl Setup {
    /// Stands for the run's folder in arguments and files.
    pub const ROOT: &str = "{{agentdiff-run}}";

    pub fn of(account: &'static Account) -> Self {
        Self {
            account,
            has_custom_address: false,
            flags: BTreeMap::new(),
            defers_tools: false,
            surface: Surface::Headless,
            asks_settings: false,
            is_awaited: false,
            spares_classifier: false,
            arguments: Vec::new(),
            variables: BTreeMap::new(),
            files: BTreeMap::new(),
            encodings: BTreeMap::new(),
            folder: "project".into(),
            state: json!({}),
            writable: Vec::new(),
        }
    }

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

    pub fn add_file(&mut self, path: &str, contents: String, encoding: Encoding) {
        self.files.insert(path.into(), contents);
        self.encodings.insert(path.into(), encoding);
    }

    /// Releases withhold some agents from the entry points of the SDK, of which `-p` is one, so
    /// another is named. Agents run in the foreground, which saves the turns that announce them.
    pub fn with_every_agent(&self) -> Self {
        self.with_variable("CLAUDE_CODE_ENTRYPOINT", "agentdiff").in_foreground()
    }

    pub(super) fn in_foreground(&self) -> Self {
        self.with_variable(NO_BACKGROUND, "1")
    }

    pub(super) fn allows_background(&self) -> bool {
        !self.variables.contains_key(NO_BACKGROUND)
    }

    /// Spares the release its telemetry, which makes a run quicker. It would then ignore remote flags too.
    pub fn quiet(&self) -> Self {
        if self.flags.is_empty() {
            self.with_variable("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        } else {
            self.clone()
        }
    }

    /// Leaves the mode in which a classifier judges each spawn, where that is the default.
    pub fn accepting_edits(&self) -> Self {
        self.with_arguments(&[MODE_OPTION, "acceptEdits"])
    }

    pub(super) fn chooses_mode(&self) -> bool {
        self.arguments.iter().any(|argument| argument == MODE_OPTION)
    }

    /// Lets spawning through without leaving that mode, in which agents have other tools. A hook allows the calls of
    /// `main`'s spawn tool, and of no other, since a tool with a hook can lose parameters.
    pub(super) fn sparing_the_classifier(&self, main: &Request) -> Self {
        let Some(tool) = spawn_tool(main) else { return self.clone() };
        let verdict = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}});
        Self { spares_classifier: true, ..self.with_hook("PreToolUse", &tool.name, &format!("echo '{verdict}'")) }
    }

    pub(super) fn with_hook(&self, event: &str, matcher: &str, command: &str) -> Self {
        let mut hooks = self.settings()["hooks"].take();
        hooks[event] = json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]);
        self.with_setting("hooks", hooks)
    }

    /// Adds to the user's own settings.
    pub(super) fn with_setting(&self, name: &str, value: Value) -> Self {
        let mut settings = self.settings();
        settings[name] = value;
        self.with_file(SETTINGS, settings)
    }

    fn settings(&self) -> Value {
        self.files.get(SETTINGS).and_then(|text| text.parse().ok()).unwrap_or_default()
    }
}
