//! Unpacks an npm package.

use super::MAX_RELEASE_BYTES;
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

const MAX_ENTRIES: usize = 20_000;
/// Real packages grow about threefold when unpacked.
const MAX_EXPANSION: u64 = 100;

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

/// The first thing that `look` makes of the name of one of a tarball's files.
pub fn find_in_tarball<T>(tarball: impl Read, look: impl Fn(&Path) -> Option<T>) -> Option<T> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(tarball).take(MAX_RELEASE_BYTES));
    archive.entries().ok()?.take(MAX_ENTRIES).map_while(Result::ok).find_map(|entry| look(&entry.path().ok()?))
}

/// Creates a file that can be executed.
pub fn create_program(path: &Path) -> std::io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    options.write(true).create(true).truncate(true).open(path)
}
