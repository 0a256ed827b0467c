//! The lines of a large file, without holding it in memory.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// A longer line is skipped. Real ones, with images, reach tens of megabytes.
const MAX_LINE_BYTES: usize = 128 << 20;
const FILES_AT_ONCE: usize = 128;

/// Calls `visit` with each line, or with nothing for one that is over the limit.
pub fn each_line(file: impl Read, mut visit: impl FnMut(Option<&[u8]>)) -> std::io::Result<()> {
    let (mut reader, mut partial, mut is_too_long) = (BufReader::with_capacity(128 << 10, file), Vec::new(), false);
    loop {
        let (block, mut start) = (reader.fill_buf()?, 0);
        let at_end = block.is_empty().then_some(0);
        for end in memchr::memchr_iter(b'\n', block).chain(at_end) {
            if partial.is_empty() {
                visit(Some(&block[start..end]));
            } else {
                partial.extend_from_slice(&block[start..end]);
                visit((!std::mem::take(&mut is_too_long)).then_some(&partial));
                partial.clear();
            }
            start = end + 1;
        }
        if at_end.is_some() {
            return Ok(());
        }
        is_too_long |= partial.len() > MAX_LINE_BYTES;
        if !is_too_long {
            partial.extend_from_slice(&block[start..]);
        }
        let length = block.len();
        reader.consume(length);
    }
}

/// Every `.jsonl` file under a folder. What cannot be looked at is counted in `unreadable`.
pub fn json_lines_under(folder: &Path, unreadable: &mut u64) -> Vec<PathBuf> {
    let entries =
        walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_map(|entry| {
            entry.inspect_err(|error| *unreadable += u64::from(error.loop_ancestor().is_none() && folder.exists())).ok()
        });
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.file_type().is_file() && entry.path().extension().is_some_and(|own| own.eq_ignore_ascii_case("jsonl"))
    };
    entries.filter(is_wanted).map(walkdir::DirEntry::into_path).collect()
}

/// Joins groups of files into batches, each large enough to read side by side and small enough to hold.
pub fn in_batches(groups: impl IntoIterator<Item = Vec<PathBuf>>) -> Vec<Vec<PathBuf>> {
    let mut batches = vec![Vec::new()];
    for group in groups {
        match batches.last_mut().filter(|batch| batch.len() < FILES_AT_ONCE) {
            Some(batch) => batch.extend(group),
            None => batches.push(group),
        }
    }
    batches
}
