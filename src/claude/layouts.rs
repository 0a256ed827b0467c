//! Where Claude Code is installed, besides the places that package managers choose.

use super::{PRODUCT, package, version, vocabulary};
use crate::bundle::Recogniser;
use crate::host::Host;
use crate::installs::{Layout, Packaging};
use crate::pins::Names;

pub static PACKAGING: Packaging = Packaging {
    product: &PRODUCT,
    names: Names {
        package: vocabulary::PACKAGE,
        tools: &[
            "claude",
            "claude-code",
            "npm:@anthropic-ai/claude-code",
            "aqua:anthropics/claude-code",
            "github:anthropics/claude-code",
            "http:claude",
        ],
        installers: &["claude.ai/install.sh", "claude.ai/install.ps1"],
    },
    layouts: LAYOUTS,
    places,
    program_in: package::program_in,
    recogniser: Recogniser { is_javascript: true, version: version::find },
};

const LAYOUTS: &[Layout] = &[
    ("native", &["$XDG_DATA_HOME/claude/versions/*", "~/.local/share/claude/versions/*", "~/.local/bin/claude.exe"]),
    ("local", &["$CLAUDE_CONFIG_DIR/local/PKG", "~/.claude/local/PKG"]),
    ("winget", &["$LOCALAPPDATA/Microsoft/WinGet/Packages/Anthropic.ClaudeCode_*/claude.exe"]),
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

fn places(host: &Host) -> String {
    format!(
        "in {}, and in the folders of npm, pnpm, Yarn, Bun, Node version managers, Homebrew, winget, Scoop, Nix, editors, the desktop app and the Agent SDK",
        host.shorten(&host.folder_from("XDG_DATA_HOME", ".local/share").join("claude/versions"))
    )
}
