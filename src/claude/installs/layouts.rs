//! Where each way of installing puts Claude Code. Every system's layouts are tried on every system,
//! so that a mounted disk can be searched.

use crate::host::Host;
use std::path::{Path, PathBuf};

pub const PACKAGE: &str = "node_modules/@anthropic-ai/claude-code";

/// A kind of install and its patterns. `~` is the home folder, `/` the system's root, `$NAME` a
/// folder from [`base`], and `PKG` the npm package.
const LAYOUTS: &[(&str, &[&str])] = &[
    ("native", &["$XDG_DATA_HOME/claude/versions/*", "~/.local/share/claude/versions/*", "~/.local/bin/claude.exe"]),
    ("local", &["$CLAUDE_CONFIG_DIR/local/PKG", "~/.claude/local/PKG"]),
    (
        "npm",
        &[
            "$NPM_CONFIG_PREFIX/lib/PKG",
            "$NPM_CONFIG_PREFIX/PKG",
            "$npm_config_prefix/lib/PKG",
            "~/.npm-global/lib/PKG",
            "~/.npm-packages/lib/PKG",
            "~/.npm/lib/PKG",
            "~/.local/lib/PKG",
            "/usr/lib/PKG",
            "/usr/local/lib/PKG",
            "/opt/homebrew/lib/PKG",
            "/opt/local/lib/PKG",
            "/home/linuxbrew/.linuxbrew/lib/PKG",
            "$APPDATA/npm/PKG",
            "~/scoop/persist/nodejs*/bin/PKG",
        ],
    ),
    (
        "pnpm",
        &[
            "$PNPM_HOME/global/*/PKG",
            "$PNPM_HOME/global/*/*/PKG",
            "~/Library/pnpm/global/*/PKG",
            "~/Library/pnpm/global/*/*/PKG",
            "$LOCALAPPDATA/pnpm/global/*/PKG",
            "$LOCALAPPDATA/pnpm/global/*/*/PKG",
        ],
    ),
    ("yarn", &["~/.config/yarn/global/PKG", "$LOCALAPPDATA/Yarn/Data/global/PKG"]),
    ("bun", &["$BUN_INSTALL/install/global/PKG", "$BUN_INSTALL/install/cache/@anthropic-ai/claude-code*@@@*"]),
    (
        "volta",
        &[
            "$VOLTA_HOME/tools/image/packages/@anthropic-ai/claude-code/lib/PKG",
            "$LOCALAPPDATA/Volta/tools/image/packages/@anthropic-ai/claude-code/PKG",
        ],
    ),
    (
        "nvm",
        &[
            "$NVM_DIR/versions/node/*/lib/PKG",
            "/usr/local/share/nvm/versions/node/*/lib/PKG",
            "$APPDATA/nvm/*/PKG",
            "/nvm4w/nodejs/PKG",
        ],
    ),
    (
        "fnm",
        &[
            "$FNM_DIR/node-versions/*/installation/lib/PKG",
            "$XDG_DATA_HOME/fnm/node-versions/*/installation/lib/PKG",
            "~/Library/Application Support/fnm/node-versions/*/installation/lib/PKG",
            "$APPDATA/fnm/node-versions/*/installation/PKG",
        ],
    ),
    (
        "mise",
        &[
            "$MISE_DATA_DIR/installs/*claude*/*/bin/claude",
            "$MISE_DATA_DIR/installs/*claude*/*/bin/claude.exe",
            "$MISE_DATA_DIR/installs/*claude*/*/claude",
            "$MISE_DATA_DIR/installs/*claude*/*/claude.exe",
            "$MISE_DATA_DIR/installs/*claude*/*/lib/PKG",
            "$MISE_DATA_DIR/installs/node/*/lib/PKG",
            "$LOCALAPPDATA/mise/installs/*claude*/*/bin/claude.exe",
            "$LOCALAPPDATA/mise/installs/*claude*/*/claude.exe",
        ],
    ),
    ("scoop", &["$SCOOP/apps/claude-code*/*/claude.exe", "/ProgramData/scoop/apps/claude-code*/*/claude.exe"]),
    ("asdf", &["$ASDF_DATA_DIR/installs/nodejs/*/lib/PKG"]),
    (
        "homebrew",
        &[
            "/opt/homebrew/Caskroom/claude-code*/*/claude",
            "/usr/local/Caskroom/claude-code*/*/claude",
            "/home/linuxbrew/.linuxbrew/Caskroom/claude-code*/*/claude",
        ],
    ),
    ("winget", &["$LOCALAPPDATA/Microsoft/WinGet/Packages/Anthropic.ClaudeCode_*/claude.exe"]),
    ("nix", &["/nix/store/*-claude-code*/bin/.claude-*wrapped", "/nix/store/*-claude-code*/lib/PKG"]),
    ("system", &["/usr/bin/claude"]),
    (
        "editor",
        &[
            "$EDITOR_ROOT/extensions/anthropic.claude-code-*/resources/native-binary/claude",
            "$EDITOR_ROOT/extensions/anthropic.claude-code-*/resources/native-binary/claude.exe",
            "$EDITOR_ROOT/extensions/anthropic.claude-code-*/resources/claude-code/cli.js",
        ],
    ),
    (
        "desktop",
        &[
            "~/Library/Application Support/Claude/claude-code/*/claude.app/Contents/MacOS/claude",
            "~/Library/Application Support/Claude/claude-code/*/*/claude.app/Contents/MacOS/claude",
            "$APPDATA/Claude/claude-code/*/claude.exe",
            "$APPDATA/Claude/claude-code/*/*/claude.exe",
            "$LOCALAPPDATA/Packages/Claude_*/LocalCache/Roaming/Claude/claude-code/*/claude.exe",
            "$LOCALAPPDATA/Packages/Claude_*/LocalCache/Roaming/Claude/claude-code/*/*/claude.exe",
        ],
    ),
    ("project", &["$PROJECT/PKG"]),
    (
        "sdk",
        &[
            "$SDK_ROOT/node_modules/@anthropic-ai/claude-agent-sdk/cli.js",
            "$SDK_ROOT/node_modules/@anthropic-ai/claude-agent-sdk-*/claude*",
            "$SDK_ROOT/node_modules/@anthropic-ai/claude-agent-sdk/node_modules/@anthropic-ai/claude-agent-sdk-*/claude*",
            "$PYTHON_ROOT/lib/python*/*-packages/claude_agent_sdk/_bundled/claude*",
            "$PYTHON_ROOT/Lib/site-packages/claude_agent_sdk/_bundled/claude*",
        ],
    ),
];

pub fn native_folder(host: &Host) -> PathBuf {
    host.folder_from("XDG_DATA_HOME", ".local/share").join("claude/versions")
}

fn base(name: &str, host: &Host) -> Vec<PathBuf> {
    let in_home = |folders: &[&str]| folders.iter().map(|folder| host.home.join(folder)).collect::<Vec<_>>();
    let default = match name {
        "EDITOR_ROOT" => {
            return in_home(&[".vscode", ".vscode-server", ".vscode-insiders", ".cursor", ".local/share/code-server"]);
        }
        "PROJECT" => return vec![host.folder.clone()],
        "SDK_ROOT" => {
            return [
                in_home(&[".npm-global/lib"]),
                vec![host.folder.clone(), host.system_path("/usr/lib"), host.system_path("/usr/local/lib")],
            ]
            .concat();
        }
        "PYTHON_ROOT" => {
            let near = vec![host.folder.join(".venv"), host.folder.join("venv"), host.system_path("/usr/local")];
            return [base("VIRTUAL_ENV", host), in_home(&[".local"]), near].concat();
        }
        "XDG_DATA_HOME" => ".local/share",
        "APPDATA" => "AppData/Roaming",
        "LOCALAPPDATA" => "AppData/Local",
        "PNPM_HOME" => ".local/share/pnpm",
        "BUN_INSTALL" => ".bun",
        "VOLTA_HOME" => ".volta",
        "NVM_DIR" => ".nvm",
        "FNM_DIR" => ".fnm",
        "MISE_DATA_DIR" if host.variable(name).is_none() => {
            return vec![host.folder_from("XDG_DATA_HOME", ".local/share").join("mise")];
        }
        "SCOOP" => "scoop",
        "ASDF_DATA_DIR" => ".asdf",
        _ => return host.variable(name).map(PathBuf::from).into_iter().collect(),
    };
    vec![host.folder_from(name, default)]
}

/// Each kind and path that matches a layout.
pub fn search(host: &Host) -> Vec<(&'static str, PathBuf)> {
    LAYOUTS.iter().flat_map(|(kind, _)| of_kind(kind, host).into_iter().map(|path| (*kind, path))).collect()
}

pub fn of_kind(kind: &str, host: &Host) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for pattern in LAYOUTS.iter().filter(|(own, _)| *own == kind).flat_map(|(_, patterns)| *patterns) {
        let (start, rest) = pattern.split_once('/').unwrap_or_default();
        let bases = match start {
            "" => vec![host.system_path("/")],
            "~" => vec![host.home.clone()],
            variable => base(&variable[1..], host),
        };
        for base in bases {
            let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(rest.replace("PKG", PACKAGE));
            found.extend(glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten());
        }
    }
    // An update leaves empty, old and half-written files behind.
    found.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_leftover = [".old.", ".new.", ".tmp"].iter().any(|mark| name.contains(mark));
        !is_leftover && path.metadata().is_ok_and(|file| file.is_dir() || file.len() > 0)
    });
    found
}

/// The kind of an install that is on PATH but in no known place.
pub fn kind_of(path: &Path) -> &'static str {
    let has = |folder: &str| path.iter().any(|part| part == folder);
    [("Caskroom", "homebrew"), ("nix", "nix"), ("node_modules", "npm")]
        .into_iter()
        .find(|(folder, _)| has(folder))
        .map_or("native", |(_, kind)| kind)
}
