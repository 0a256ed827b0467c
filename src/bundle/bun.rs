//! The module graph that Bun embeds in a standalone executable.

use super::Module;
use super::contents::{Contents, WINDOW};
use anyhow::{Result, bail};
use std::ops::Range;

const TRAILER: &[u8] = b"\n---- Bun! ----\n";
/// The record before the trailer; older Bun has no argv pair in it.
const RECORD_SIZES: [u64; 2] = [32, 24];
/// A row of the module table, long and short. Its last four bytes are encoding, loader, format and side.
const ROW_SIZES: [usize; 2] = [52, 36];
const JAVASCRIPT_LOADER: u8 = 1;
const MAX_MODULES: u64 = 500_000;
const MAX_NAME_BYTES: u64 = 1024;
const MAX_TRAILERS_A_WINDOW: usize = 8;

pub struct Graph {
    pub payload: Range<u64>,
    /// JavaScript modules that have source, the entry point first.
    pub modules: Vec<Module>,
}

impl Graph {
    pub fn read(contents: &Contents, size: u64) -> Result<Self> {
        // The section that holds the payload is renamed now and then, so only the trailer is relied on.
        // Bun's own code has those bytes too, but no table before them.
        let mut end = size;
        while end > 0 {
            let start = end.saturating_sub(WINDOW);
            let window = contents.read(start..size.min(end + TRAILER.len() as u64 - 1))?;
            for at in memchr::memmem::rfind_iter(&window, TRAILER).take(MAX_TRAILERS_A_WINDOW) {
                let read = |record_size| read_table(contents, start + at as u64, record_size);
                if let Some((payload, modules)) = RECORD_SIZES.into_iter().find_map(read) {
                    return Ok(Self { payload, modules });
                }
            }
            end = start;
        }
        bail!("the executable holds no Bun payload, or a damaged one")
    }
}

fn word(bytes: &[u8], index: usize) -> u64 {
    u64::from(u32::from_le_bytes(bytes.as_chunks::<4>().0[index]))
}

/// The range named by the offset and length at word `index`, if it lies inside the payload.
fn pointer(bytes: &[u8], index: usize, payload: &Range<u64>) -> Option<Range<u64>> {
    let start = payload.start + word(bytes, index);
    Some(start..start + word(bytes, index + 1)).filter(|range| range.end <= payload.end)
}

fn read_table(contents: &Contents, trailer: u64, record_size: u64) -> Option<(Range<u64>, Vec<Module>)> {
    let end = trailer.checked_sub(record_size)?;
    let record = contents.read(end..trailer).ok()?;
    let payload = end.checked_sub(word(&record, 0) | word(&record, 1) << 32)?..end;
    let table = pointer(&record, 2, &payload).filter(|table| table.end - table.start <= MAX_MODULES * 52)?;
    let table = contents.read(table).ok().filter(|table| !table.is_empty())?;
    let entry = word(&record, 4) as usize;
    let read_rows = |row_size: usize| {
        let mut modules = Vec::new();
        for (index, row) in table.chunks_exact(row_size).enumerate() {
            let name = pointer(row, 0, &payload).filter(|name| name.end - name.start <= MAX_NAME_BYTES)?;
            let name = String::from_utf8(contents.read(name).ok()?).ok().filter(|name| name.contains("/root/"))?;
            let range = pointer(row, 2, &payload)?;
            if row[row_size - 3] == JAVASCRIPT_LOADER && !range.is_empty() {
                modules.insert(if index == entry { 0 } else { modules.len() }, Module { name, range });
            }
        }
        Some(modules)
    };
    // Some lengths divide by both row sizes; only the right one gives every row a name.
    let modules = ROW_SIZES.into_iter().filter(|size| table.len().is_multiple_of(*size)).find_map(read_rows)?;
    Some((payload, modules))
}
