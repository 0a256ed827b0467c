//! Reading and writing files, the same way everywhere.

use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// The largest text file that is read whole: a document, a snapshot, settings or release notes.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;
const EDIT_ATTEMPTS: usize = 5;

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

/// Replaces `path` in one step, through a link if it is one, keeping its owner and permissions.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_if(path, contents.as_ref(), || true).map(drop)
}

/// Replaces a file with what `change` makes of it; one that is not there is empty. If someone else writes
/// it meanwhile, `change` is given their text. Returns whether anything changed.
pub fn edit(path: &Path, mut change: impl FnMut(&[u8]) -> Result<Vec<u8>>) -> Result<bool> {
    let current = || if path.exists() { read(path) } else { Ok(Vec::new()) };
    for _ in 0..EDIT_ATTEMPTS {
        let before = current()?;
        let after = change(&before)?;
        if after == before {
            return Ok(false);
        }
        if replace_if(path, &after, || current().is_ok_and(|now| now == before))? {
            return Ok(true);
        }
    }
    bail!("{} keeps changing, and is left as it is; run the command again", path.display())
}

/// `is_wanted` is asked last, when only the renaming is left.
fn replace_if(path: &Path, contents: &[u8], is_wanted: impl FnOnce() -> bool) -> Result<bool> {
    let dangling = |_| fs::read_link(path).map(|target| path.with_file_name("").join(target));
    let target = dunce::canonicalize(path).or_else(dangling).unwrap_or_else(|_| path.to_owned());
    let write = || -> Result<bool> {
        let target = std::path::absolute(&target)?;
        let folder = target.parent().unwrap_or(&target);
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        // The file itself or, for a new one, the nearest folder.
        let model = target.ancestors().find_map(|path| fs::metadata(path).ok());
        fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().prefix(".agentdiff-").make_in(folder, |path| File::create_new(path))?;
        if let Some(model) = model {
            for made in missing.into_iter().chain([draft.path()]) {
                take_owner(made, &model);
            }
            if model.is_file() {
                draft.as_file().set_permissions(model.permissions())?;
            }
        }
        draft.write_all(contents)?;
        draft.as_file().sync_data()?;
        if !is_wanted() {
            return Ok(false);
        }
        draft.persist(&target).map_err(|refused| refused.error)?;
        Ok(true)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Under `sudo`, what is written must stay its user's. Anyone but root can at most keep the group.
#[cfg(unix)]
fn take_owner(path: &Path, model: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, lchown};
    if lchown(path, Some(model.uid()), Some(model.gid())).is_err() && model.is_file() {
        let _ = lchown(path, None, Some(model.gid()));
    }
}

#[cfg(not(unix))]
fn take_owner(_: &Path, _: &fs::Metadata) {}

/// Changes whenever the file is replaced or written to, without reading it.
pub fn identity(path: &Path) -> Result<String> {
    let file = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
    let nanoseconds = |time: std::io::Result<SystemTime>| {
        time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_nanos())
    };
    #[cfg(unix)]
    let place = {
        use std::os::unix::fs::MetadataExt;
        format!("{}:{} {}.{}", file.dev(), file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let place = format!("{} {}", dunce::canonicalize(path)?.display(), nanoseconds(file.created()));
    Ok(format!("{place} {} {}", file.len(), nanoseconds(file.modified())))
}

/// A short, stable name for `text`, fit for a file name.
pub fn fingerprint(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether a path, joined to any folder, names something in that folder.
pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// A file that cannot be looked at must not pass for one that is not there.
pub fn exists(path: &Path) -> Result<bool> {
    match path.try_exists() {
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false),
        answer => answer.with_context(|| format!("cannot read {}", path.display())),
    }
}

const MAX_FILES_UNDER: usize = 5_000;

/// Those with this extension, in order of name.
pub fn under(folder: &Path, extension: &str, depth: usize) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name().into_iter();
    let wanted = entries.filter(|entry| match entry {
        Ok(entry) => entry.file_type().is_file() && entry.path().extension().is_some_and(|own| own == extension),
        Err(error) => error.io_error().is_some_and(|error| error.kind() == ErrorKind::PermissionDenied),
    });
    let paths: Vec<_> = wanted
        .map(|entry| entry.map(walkdir::DirEntry::into_path))
        .take(MAX_FILES_UNDER + 1)
        .collect::<Result<_, _>>()?;
    ensure!(paths.len() <= MAX_FILES_UNDER, "{} holds over {MAX_FILES_UNDER} .{extension} files", folder.display());
    Ok(paths)
}

/// That of a linked git worktree.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let record = root.join(read_text(&root.join(".git")).ok()?.strip_prefix("gitdir:")?.trim());
    let common = dunce::canonicalize(record.join(read_text(&record.join("commondir")).ok()?.trim())).ok()?;
    common.ends_with(".git").then(|| common.parent().map(Path::to_owned))?
}
