//! Raw counts that outlive the transcripts: a file a session, a line a reply, no text and no prices.

use super::lines;
use super::usage::{Context, Thread, Tokens, Turn, UNATTRIBUTED, Usage, number};
use crate::files;
use anyhow::{Context as _, Result};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const FOLDER: &str = "ledger";
const SCHEMA: u32 = 1;

#[derive(Serialize, Deserialize)]
struct LedgerLine {
    schema: u32,
    /// A digest of the reply's id.
    id: u64,
    time: u32,
    /// Where the transcript was.
    folder: PathBuf,
    thread: Thread,
    context: Context,
    tokens: Tokens<u32>,
    is_copy: bool,
}

/// Hands each readable record to `visit`, and returns the other lines.
fn read(path: &Path, mut visit: impl FnMut(LedgerLine)) -> std::io::Result<Vec<Vec<u8>>> {
    let mut others = Vec::new();
    lines::each_line(std::fs::File::open(path)?, |line| {
        match line.map(|line| (line, serde_json::from_slice::<LedgerLine>(line))) {
            Some((_, Ok(record))) if record.schema <= SCHEMA => visit(record),
            Some((line, _)) if !line.is_empty() => others.push(line.to_vec()),
            _ => {}
        }
    })?;
    Ok(others)
}

/// Records the session whose transcript is `main`. The file is replaced in one step, under a lock, with all that it had.
pub fn record(mut usage: Usage, main: &Path, state: &Path) -> Result<()> {
    usage.count_each_reply_once();
    if usage.turns.is_empty() {
        return Ok(());
    }
    let folder = state.join(FOLDER);
    std::fs::create_dir_all(&folder)?;
    let lock = std::fs::File::create(folder.join("lock"))?;
    lock.lock()?;
    let (path, mut records) =
        (folder.join(format!("{}.jsonl", files::fingerprint(&main.to_string_lossy()))), BTreeMap::new());
    let mut lines =
        if path.exists() { read(&path, |record| drop(records.insert(record.id, record)))? } else { Vec::new() };
    let source = dunce::canonicalize(main.parent().unwrap_or(main))?;
    for Turn { id, time, thread, context, mut tokens, is_copy } in usage.turns {
        let (mut thread, context) = (usage.threads[thread as usize].clone(), usage.contexts[context as usize].clone());
        if let Some(earlier) = records.remove(&id) {
            tokens.combine(&earlier.tokens, u32::max);
            thread = if thread.agent == UNATTRIBUTED { earlier.thread } else { thread };
        }
        records.insert(
            id,
            LedgerLine { schema: SCHEMA, id, time, folder: source.clone(), thread, context, tokens, is_copy },
        );
    }
    lines.extend(records.values().map(serde_json::to_vec).collect::<Result<Vec<_>, _>>()?);
    files::write_atomically(&path, [lines.join(&b'\n'), vec![b'\n']].concat())
}

/// Adds the records of transcripts that were under `only`, or all of them.
pub fn add_to(usage: &mut Usage, state: &Path, only: Option<&[PathBuf]>) -> Result<()> {
    let only: Option<Vec<_>> =
        only.map(|folders| folders.iter().filter_map(|folder| dunce::canonicalize(folder).ok()).collect());
    let (mut threads, mut contexts) = (FxHashMap::default(), FxHashMap::default());
    for path in lines::json_lines_under(&state.join(FOLDER), &mut usage.unreadable_files) {
        let others = read(&path, |LedgerLine { id, time, folder, thread, context, tokens, is_copy, .. }| {
            if only.as_ref().is_none_or(|only| only.iter().any(|wanted| folder.starts_with(wanted))) {
                let (thread, context) = (
                    number(thread, &mut threads, &mut usage.threads),
                    number(context, &mut contexts, &mut usage.contexts),
                );
                usage.turns.push(Turn { id, time, thread, context, tokens, is_copy });
            }
        });
        usage.skipped_lines += others.with_context(|| format!("cannot read {}", path.display()))?.len() as u64;
    }
    Ok(())
}
