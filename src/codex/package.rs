//! Where Codex is installed, and which file of a package is its program.

use super::{PRODUCT, version, vocabulary};
use crate::bundle::Recogniser;
use crate::host::Host;
use crate::installs::{Layout, Packaging};
use crate::pins::Names;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub static PACKAGING: Packaging = Packaging {
    product: &PRODUCT,
    names: Names {
        package: vocabulary::PACKAGE,
        tools: &["codex", "npm:@openai/codex", "aqua:openai/codex", "github:openai/codex"],
        installers: &[],
    },
    layouts: LAYOUTS,
    places,
    program_in,
    recogniser: Recogniser { is_javascript: false, version: version::find },
};

const LAYOUTS: &[Layout] = &[
    ("standalone", &["$CODEX_HOME/packages/standalone/current", "~/.codex/packages/standalone/current"]),
    (
        "homebrew",
        &[
            "/opt/homebrew/Caskroom/codex/[0-9]*",
            "/usr/local/Caskroom/codex/[0-9]*",
            "/home/linuxbrew/.linuxbrew/Caskroom/codex/[0-9]*",
        ],
    ),
    (
        "editor",
        &[
            "$EDITOR_ROOT/extensions/openai.chatgpt-*/bin/*/codex",
            "$EDITOR_ROOT/extensions/openai.chatgpt-*/bin/*/codex.exe",
        ],
    ),
    (
        "desktop",
        &[
            "/Applications/ChatGPT.app/Contents/Resources/codex",
            "/Applications/Codex.app/Contents/Resources/codex",
            "~/Applications/ChatGPT.app/Contents/Resources/codex",
            "~/Applications/Codex.app/Contents/Resources/codex",
            "/Program Files/WindowsApps/OpenAI.*/app/resources/codex.exe",
        ],
    ),
];

fn places(host: &Host) -> String {
    format!(
        "in {}, and in the folders of npm, pnpm, Yarn, Bun, Node version managers, Homebrew, Scoop, Nix, editors and the desktop app",
        host.shorten(&super::user_folder(host).join("packages"))
    )
}

/// Linux builds are static, so one serves every C library.
pub fn platform() -> String {
    crate::host::platform().trim_end_matches("-musl").into()
}

/// The file that a package folder, or npm's launcher in one, starts. Any other path is returned as it is.
fn program_in(path: &Path) -> Result<PathBuf> {
    let real = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = match real.ancestors().nth(2) {
        Some(package) if real.ends_with("bin/codex.js") => package,
        _ if real.is_dir() => &real,
        _ => return Ok(path.to_owned()),
    };
    // An optional dependency lies inside the package, or beside it.
    let build = format!("{}-{}", vocabulary::PACKAGE, platform());
    let beside = folder.parent().filter(|_| folder.ends_with(vocabulary::PACKAGE)).and_then(Path::parent);
    let places = [folder.to_owned(), folder.join("node_modules").join(&build), folder.join("package")];
    places.into_iter().chain(beside.map(|modules| modules.join(&build))).find_map(|place| executable_in(&place)).with_context(|| {
        format!(
            "the folder {} holds no codex executable; give a Codex package folder, or reinstall with optional dependencies",
            folder.display()
        )
    })
}

/// Older packages hold every platform's build, of which this machine's is taken.
fn executable_in(folder: &Path) -> Option<PathBuf> {
    let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    let patterns = ["codex", "bin/codex", "codex-*-*-*", "vendor/*/codex/codex", "vendor/*/bin/codex"];
    let escaped = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    let patterns = patterns.iter().flat_map(|own| [own.to_string(), format!("{own}.exe")]);
    let found =
        patterns.filter_map(|pattern| glob::glob(&escaped.join(pattern).to_string_lossy()).ok()).flatten().flatten();
    let is_foreign = |path: &PathBuf| {
        let inside = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
        inside.starts_with("vendor") && !(inside.contains(system) && inside.contains(std::env::consts::ARCH))
    };
    // A file that is named after its target, and not one of the program's helpers.
    let is_program = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        path.is_file()
            && (name == "codex" || ["codex-x86_64-", "codex-aarch64-"].iter().any(|own| name.starts_with(own)))
    };
    found.filter(is_program).min_by_key(is_foreign)
}

/// What the program may start or read from beside itself. Its folder is not shown whole: it may be the user's home.
pub fn companions(program: &Path) -> Vec<PathBuf> {
    let folders = program.ancestors().skip(1).take(2).filter_map(|folder| folder.read_dir().ok());
    let is_companion = |entry: &std::fs::DirEntry| {
        let names = ["codex-code-mode-host", "codex-package.json", "codex-resources", "codex-path"];
        names.iter().any(|name| entry.file_name() == *name) && entry.file_type().is_ok_and(|kind| !kind.is_symlink())
    };
    folders.flatten().flatten().filter(is_companion).map(|entry| entry.path()).collect()
}
