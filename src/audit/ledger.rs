//! Raw counts that outlive the transcripts: a file a session, a line a reply, no text and no prices.

use super::lines;
use super::usage::{Context, Reading, Thread, Tokens, Turn, UNATTRIBUTED, Usage, number};
use crate::files;
use anyhow::{Context as _, Result};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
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
    #[serde(default)]
    is_part: bool,
    #[serde(default)]
    is_split: bool,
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
    for mut turn in usage.turns {
        let mut thread = usage.threads[turn.thread as usize].clone();
        if let Some(earlier) = records.remove(&turn.id) {
            turn.absorb(&earlier.tokens, earlier.is_split);
            thread = if thread.agent == UNATTRIBUTED { earlier.thread } else { thread };
        }
        let Turn { id, time, context, tokens, is_copy, is_part, is_split, .. } = turn;
        let (folder, context) = (source.clone(), usage.contexts[context as usize].clone());
        records.insert(
            id,
            LedgerLine { schema: SCHEMA, id, time, folder, thread, context, tokens, is_copy, is_part, is_split },
        );
    }
    lines.extend(records.values().map(serde_json::to_vec).collect::<Result<Vec<_>, _>>()?);
    files::write_atomically(&path, [lines.join(&b'\n'), vec![b'\n']].concat())
}

/// The files that have not been read yet, by session.
pub struct Ledger(BTreeMap<String, Vec<PathBuf>>);

impl Ledger {
    /// With `only`, it has the records of transcripts that were under that folder.
    pub fn open(state: &Path, only: Option<&Path>, read: &mut Reading) -> Result<Self> {
        let (only, mut sessions) = (only.map(dunce::canonicalize), BTreeMap::<_, Vec<_>>::new());
        for path in lines::json_lines_under(&state.join(FOLDER), &mut read.unreadable_files) {
            let file = std::fs::File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let mut lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
            let first = lines.find_map(|line| serde_json::from_slice::<LedgerLine>(&line).ok());
            let is_under = |only: &PathBuf| first.as_ref().is_none_or(|first| first.folder.starts_with(only));
            if only.as_ref().is_none_or(|only| only.as_ref().is_ok_and(is_under)) {
                sessions.entry(first.map(|first| first.thread.session).unwrap_or_default()).or_default().push(path);
            }
        }
        Ok(Self(sessions))
    }

    /// Adds the records of the sessions that `usage` has, so that each fills the other's gaps.
    pub fn complete(&mut self, usage: &mut Usage) -> Result<()> {
        let paths: Vec<_> =
            usage.threads.iter().filter_map(|thread| self.0.remove(&thread.session)).flatten().collect();
        add(&paths, usage)
    }

    /// The sessions whose transcripts are gone.
    pub fn rest(self) -> impl Iterator<Item = Result<Usage>> {
        lines::in_batches(self.0.into_values()).into_iter().map(|paths| {
            let mut usage = Usage::default();
            add(&paths, &mut usage).map(|()| usage)
        })
    }
}

fn add(paths: &[PathBuf], usage: &mut Usage) -> Result<()> {
    let (mut threads, mut contexts) = (FxHashMap::default(), FxHashMap::default());
    for path in paths {
        let others =
            read(path, |LedgerLine { id, time, thread, context, tokens, is_copy, is_part, is_split, .. }| {
                let thread = number(thread, &mut threads, &mut usage.threads);
                let context = number(context, &mut contexts, &mut usage.contexts);
                usage.turns.push(Turn { id, time, thread, context, tokens, is_copy, is_part, is_split });
            });
        usage.read.skipped_lines += others.with_context(|| format!("cannot read {}", path.display()))?.len() as u64;
    }
    Ok(())
}
