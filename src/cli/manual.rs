//! Shell completions and man pages, from the same definitions as `--help`.

use super::arguments::Cli;
use super::{Status, output};
use anyhow::{Context, Result};
use clap::CommandFactory;
use std::path::Path;

pub fn completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "agentdiff", &mut script);
    output::print(&String::from_utf8(script)?).map(|()| Status::Fine)
}

pub fn pages(folder: Option<&Path>) -> Result<Status> {
    if let Some(folder) = folder {
        let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
        return written.map(|()| Status::Fine).with_context(|| format!("cannot write to {}", folder.display()));
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command()).render(&mut page)?;
    output::print(&String::from_utf8(page)?).map(|()| Status::Fine)
}
