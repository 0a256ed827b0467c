//! What a release that is a script needs of Node.js.

use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::{Path, PathBuf};

/// A run ends before an optimising compiler, or collecting garbage often, pays for itself.
const SHORT_LIVED: [&str; 4] = ["--no-opt", "--no-maglev", "--initial-old-space-size=512", "--min-semi-space-size=16"];
pub const COMPILES_ALL: &str = "--no-lazy";

pub fn options() -> impl Iterator<Item = String> {
    let prelude =
        format!("--import=data:text/javascript;base64,{}", BASE64_STANDARD.encode(include_str!("prelude.mjs")));
    SHORT_LIVED.into_iter().map(str::to_owned).chain([prelude])
}

/// What a `cli.js` loads from beside itself. The folder is not shown whole: it may be the user's home.
pub fn package_files(script: &Path) -> Vec<PathBuf> {
    let beside = script.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let is_needed = |name: &str| ["package.json", "vendor", "node_modules"].contains(&name) || name.ends_with(".wasm");
    let is_plain = |entry: &std::fs::DirEntry| entry.file_type().is_ok_and(|kind| !kind.is_symlink());
    beside
        .filter(|entry| is_plain(entry) && entry.file_name().to_str().is_some_and(is_needed))
        .map(|entry| entry.path())
        .collect()
}
