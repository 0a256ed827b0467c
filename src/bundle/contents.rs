//! Reads parts of a large file.

use std::fs::File;
use std::ops::Range;

/// How much is searched at a time: small enough to stay in the processor's cache.
pub const WINDOW: u64 = 128 << 10;
const OVERLAP: u64 = 1 << 10;

/// A file read by position. Unlike a memory map, it survives the file being cut short.
pub struct Contents(pub File);

impl Contents {
    pub fn read(&self, range: Range<u64>) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(range, &mut bytes).map(|()| bytes)
    }

    pub fn read_into(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> std::io::Result<()> {
        let length = (range.end - range.start) as usize;
        if length > bytes.capacity() {
            // Fresh zeroed pages cost nothing until they are read into.
            *bytes = vec![0; length];
        }
        bytes.resize(length, 0);
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_exact_at(&self.0, bytes, range.start);
        #[cfg(windows)]
        match std::os::windows::fs::FileExt::seek_read(&self.0, bytes, range.start)? {
            read if read == length => Ok(()),
            _ => Err(std::io::ErrorKind::UnexpectedEof.into()),
        }
    }

    /// Shows `range` to `look` a window at a time, with a margin on either side and the window's place within.
    pub fn each_window(&self, range: Range<u64>, mut look: impl FnMut(&[u8], Range<usize>)) -> std::io::Result<()> {
        let mut text = Vec::new();
        for start in range.clone().step_by(WINDOW as usize) {
            let margin = OVERLAP.min(start - range.start);
            self.read_into(start - margin..range.end.min(start + WINDOW + OVERLAP), &mut text)?;
            look(&text, margin as usize..(margin + WINDOW) as usize);
        }
        Ok(())
    }

    /// Shows `range` to `look` in overlapping windows, each with its offset, until it finds something.
    pub fn search<T>(
        &self,
        range: Range<u64>,
        mut look: impl FnMut(u64, &[u8]) -> Option<T>,
    ) -> std::io::Result<Option<T>> {
        let mut window = Vec::new();
        for start in range.clone().step_by(WINDOW as usize) {
            self.read_into(start..range.end.min(start + WINDOW + OVERLAP), &mut window)?;
            if let Some(found) = look(start, &window) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}
