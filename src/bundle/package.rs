//! npm packages: unpacking one, and finding the program in it.

use super::MAX_RELEASE_BYTES;
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

/// Until npm runs the install script, `bin/claude.exe` is a placeholder below this size.
const STUB_BYTES: u64 = 4096;
const MAX_ENTRIES: usize = 20_000;
/// Real packages grow about threefold when unpacked.
const MAX_EXPANSION: u64 = 100;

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
    file.ancestors().nth(2).filter(|_| !super::bun::is_executable(&head)).map(Path::to_owned)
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

/// Unpacks a gzipped npm tarball of `packed_bytes` into `folder`. Links are left out.
pub fn unpack(tarball: impl Read, packed_bytes: u64, folder: &Path) -> Result<()> {
    let limit = MAX_RELEASE_BYTES.min(packed_bytes.saturating_mul(MAX_EXPANSION).max(64 << 20));
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(tarball).take(limit + (1 << 20)));
    let damaged = "the tarball is truncated or damaged";
    let mut total = 0u64;
    for (count, entry) in archive.entries().context(damaged)?.enumerate() {
        let mut entry = entry.context(damaged)?;
        total = total.saturating_add(entry.size());
        ensure!(total <= limit, "the tarball unpacks to over {} MiB, which no release of its size does", limit >> 20);
        ensure!(count < MAX_ENTRIES, "the tarball holds over {MAX_ENTRIES} files");
        let name = entry.path().context(damaged)?.into_owned();
        if name.components().any(|part| !matches!(part, Component::Normal(_) | Component::CurDir)) {
            bail!("the tarball holds a path that leaves its folder: {}", name.display());
        }
        let inside: PathBuf = name.components().filter(|part| *part != Component::CurDir).skip(1).collect();
        if entry.header().entry_type().is_file() && inside != Path::new("") {
            let target = folder.join(inside);
            fs::create_dir_all(target.parent().unwrap_or(folder))?;
            let mut file = std::io::BufWriter::with_capacity(1 << 20, create_program(&target)?);
            let written = std::io::copy(&mut entry, &mut file).context("cannot unpack the tarball")?;
            ensure!(written == entry.size(), damaged);
            std::io::Write::flush(&mut file)?;
        }
    }
    Ok(())
}

/// Creates a file that can be executed.
pub fn create_program(path: &Path) -> std::io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    options.write(true).create(true).truncate(true).open(path)
}
