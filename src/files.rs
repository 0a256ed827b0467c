//! Reading and writing files, the same way everywhere.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

/// The largest text file that is read whole: a document, a snapshot, settings or release notes.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Opens a regular file. Opening a pipe or a device could block for ever, so those are refused.
pub fn open(path: &Path) -> Result<File> {
    let cannot_read = || format!("cannot read {}", path.display());
    let kind = fs::metadata(path).with_context(cannot_read)?;
    let what = if kind.is_dir() { "a folder" } else { "a pipe or a device" };
    ensure!(kind.is_file(), "{} is {what}; give a regular file", path.display());
    File::open(path).with_context(cannot_read)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let file = open(path)?;
    let size = file.metadata()?.len();
    ensure!(size <= MAX_TEXT_BYTES, "{} is over the limit of {} MiB", path.display(), MAX_TEXT_BYTES >> 20);
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_TEXT_BYTES).read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// A text file in UTF-8, or in the encoding that its byte order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read(path)?).0.into_owned())
}

/// Replaces `path` in one step, through a link if it is one, keeping its permissions.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let dangling = |_| fs::read_link(path).map(|target| path.with_file_name("").join(target));
    let target = dunce::canonicalize(path).or_else(dangling).unwrap_or_else(|_| path.to_owned());
    let write = || -> Result<()> {
        let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().prefix(".agentdiff-").make_in(folder, |path| File::create_new(path))?;
        if let Ok(existing) = fs::metadata(&target) {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.write_all(contents.as_ref())?;
        draft.as_file().sync_data()?;
        draft.persist(&target).map_err(|refused| refused.error)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Changes whenever the file is replaced or written to, without reading it.
pub fn identity(path: &Path) -> Result<String> {
    let file = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    #[cfg(unix)]
    let place = {
        use std::os::unix::fs::MetadataExt;
        (file.dev(), file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let place = (dunce::canonicalize(path)?, file.created().ok());
    Ok(format!("{place:?} {} {:?}", file.len(), file.modified().ok()))
}

/// A short, stable name for `text`, fit for a file name.
pub fn fingerprint(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
