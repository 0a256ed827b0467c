//! Finds the program in an npm package.

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// Until npm runs the install script, `bin/claude.exe` is a placeholder below this size.
const STUB_BYTES: u64 = 4096;

/// The file that a package folder starts. Any other path is returned as it is.
pub fn program_in(path: &Path) -> Result<PathBuf> {
    if let Some(package) = package_of_stub(path) {
        return program_in(&package);
    }
    if !path.is_dir() {
        return Ok(path.to_owned());
    }
    let direct = |folder: &Path| {
        let script = ["cli.js", "cli.mjs"].map(|name| folder.join(name)).into_iter().find(|file| file.is_file());
        let binaries = ["claude", "claude.exe", "bin/claude.exe"].map(|name| folder.join(name));
        script.or_else(|| binaries.into_iter().find(|file| file.is_file() && package_of_stub(file).is_none()))
    };
    let found = direct(path).or_else(|| platform_packages(path).iter().find_map(|folder| direct(folder)));
    found.or_else(|| direct(&path.join("package"))).with_context(|| {
        if path.join("bin/claude.exe").is_file() {
            format!("{} is npm's placeholder, and its platform package is not installed; reinstall with optional dependencies, or give the version number", path.display())
        } else {
            format!("the folder {} holds no cli.js or claude executable; give a Claude Code package folder", path.display())
        }
    })
}

fn package_of_stub(file: &Path) -> Option<PathBuf> {
    let file = dunce::canonicalize(file).ok().filter(|file| file.ends_with("bin/claude.exe"))?;
    let head =
        (file.metadata().ok().filter(|file| file.is_file())?.len() < STUB_BYTES).then(|| fs::read(&file))?.ok()?;
    file.ancestors().nth(2).filter(|_| !crate::bundle::is_executable(&head)).map(Path::to_owned)
}

/// The installed platform packages, at the versions that the wrapper asks for.
fn platform_packages(wrapper: &Path) -> Vec<PathBuf> {
    let manifest = |folder: &Path| -> serde_json::Value {
        let text = crate::files::read_text(&folder.join("package.json")).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    };
    let wrapper = dunce::canonicalize(wrapper).unwrap_or_else(|_| wrapper.to_owned());
    let mut found = Vec::new();
    for (name, version) in manifest(&wrapper)["optionalDependencies"].as_object().into_iter().flatten() {
        let folders = wrapper.ancestors().map(|above| above.join("node_modules").join(name));
        found.extend(folders.filter(|folder| manifest(folder)["version"] == *version));
    }
    found
}
