//! What a release that is a script needs of Node.js.

use base64::prelude::{BASE64_STANDARD, Engine};
use std::path::{Path, PathBuf};

/// A run ends before an optimising compiler, or collecting garbage often, pays for itself.
const SHORT_LIVED: [&str; 4] = ["--no-opt", "--no-maglev", "--initial-old-space-size=512", "--min-semi-space-size=16"];
pub const COMPILES_ALL: &str = "--no-lazy";

/// Any such option makes Node.js compile its own library anew, which only a large script repays.
pub fn is_worth_tuning(script: &Path) -> bool {
    script.metadata().is_ok_and(|file| file.len() > 1 << 20)
}

pub fn options(script: &Path) -> Vec<String> {
    let prelude =
        format!("--import=data:text/javascript;base64,{}", BASE64_STANDARD.encode(include_str!("prelude.mjs")));
    let tuning = if is_worth_tuning(script) { &SHORT_LIVED[..] } else { &[] };
    tuning.iter().map(ToString::to_string).chain([prelude]).collect()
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
