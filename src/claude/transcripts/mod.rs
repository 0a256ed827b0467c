//! Claude Code's transcripts. They are only read, and no message text leaves this module.

mod attribution;
mod fields;
mod transcript;

use super::{Claude, user_folder};
use crate::audit::{Transcripts, Usage, json_lines_under};
use crate::host::Host;
use rayon::prelude::*;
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

    fn read(&self, folders: &[PathBuf]) -> Usage {
        let mut unreadable = 0;
        let paths: Vec<_> = folders.iter().flat_map(|folder| transcripts_under(folder, &mut unreadable)).collect();
        let mut usage = attribution::join(paths.par_iter().map(|path| transcript::read(path)).collect());
        usage.unreadable_files += unreadable;
        usage
    }
}

pub fn read_session(main: &Path, subagent: Option<&Path>) -> Usage {
    let mut paths = transcripts_under(&main.with_extension(""), &mut 0);
    paths.extend([main].into_iter().chain(subagent).filter(|path| path.is_file()).map(Path::to_owned));
    attribution::join(paths.iter().map(|path| transcript::read(path)).collect())
}
