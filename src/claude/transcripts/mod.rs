//! Claude Code's transcripts. They are only read, and no message text leaves this module.

mod attribution;
mod fields;
mod iterations;
mod transcript;

use super::{Claude, user_folder};
use crate::audit::{Transcripts, Usage, in_batches, json_lines_under};
use crate::host::Host;
use anyhow::Result;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

fn transcripts_under(folder: &Path, unreadable: &mut u64) -> Vec<PathBuf> {
    let mut paths = json_lines_under(folder, unreadable);
    paths.retain(|path| !path.ends_with("journal.jsonl"));
    paths
}

impl Transcripts for Claude {
    fn folders(&self, host: &Host) -> Vec<PathBuf> {
        vec![user_folder(host).join("projects"), host.folder_from("XDG_CONFIG_HOME", ".config").join("claude/projects")]
    }

    fn read(&self, folders: &[PathBuf], take: &mut dyn FnMut(Usage) -> Result<()>) -> Result<()> {
        let mut unreadable = 0;
        let paths: Vec<_> = folders.iter().flat_map(|folder| transcripts_under(folder, &mut unreadable)).collect();
        for batch in in_batches(by_session(paths)) {
            let mut usage =
                attribution::join(batch.par_iter().with_max_len(1).map(|path| transcript::read(path)).collect());
            usage.read.unreadable_files += std::mem::take(&mut unreadable);
            take(usage)?;
        }
        Ok(())
    }
}

/// A session's file with those of its subagents. Older releases put those beside all sessions, which then stay together.
fn by_session(paths: Vec<PathBuf>) -> impl Iterator<Item = Vec<PathBuf>> {
    let is_agents =
        |path: &&PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"));
    let mixed: HashSet<_> =
        paths.iter().filter(is_agents).filter_map(|path| path.parent()).map(Path::to_owned).collect();
    let mut sessions = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        let folder = path.ancestors().filter(|own| own.ends_with("subagents")).last().and_then(Path::parent);
        let session = folder.map_or_else(|| path.with_extension(""), Path::to_owned);
        let key = session.parent().filter(|project| mixed.contains(*project)).map(Path::to_owned);
        sessions.entry(key.unwrap_or(session)).or_default().push(path);
    }
    sessions.into_values()
}

pub fn read_session(main: &Path, subagent: Option<&Path>) -> Usage {
    let mut paths = transcripts_under(&main.with_extension(""), &mut 0);
    paths.extend([main].into_iter().chain(subagent).filter(|path| path.is_file()).map(Path::to_owned));
    attribution::join(paths.iter().map(|path| transcript::read(path)).collect())
}
