//! Finds documents, and reads the blocks of claims in them.

use super::{About, Block, Malformed, Syntax, find_blocks};
use crate::facts::Product;
use crate::files;
use crate::render::words;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 6] = ["md", "markdown", "mdx", "html", "htm", "toml"];
const SKIPPED_FOLDERS: [&str; 3] = [".git", "node_modules", "target"];

pub struct ClaimFile {
    pub path: PathBuf,
    /// Of the file as it was read; see [`files::identity`].
    pub identity: String,
    pub blocks: Vec<Block>,
    pub faults: Vec<Malformed>,
}

impl ClaimFile {
    /// `is_named` says that the user gave this very file, so that TOML in it must be claims.
    pub fn read(path: &Path, is_named: bool, products: &[&Product]) -> Result<Self> {
        let (identity, text) = (files::identity(path)?, files::read_text(path)?);
        let is_toml = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("toml"));
        let has_claims =
            || text.lines().any(|line| line.trim_start().trim_start_matches(['[', ' ']).starts_with("claims"));
        let is_ours = || {
            path.file_name().is_some_and(|name| name.to_string_lossy().contains("agentdiff"))
                || text.contains("agentdiff") && has_claims()
        };
        let found = match is_toml {
            true if is_named || is_ours() => find_blocks(&text, Syntax::Toml),
            true => Ok(Vec::new()),
            false => find_blocks(&text, Syntax::Prose),
        };
        let mut file = Self { path: path.to_owned(), identity, blocks: Vec::new(), faults: Vec::new() };
        for parsed in found.map_or_else(
            |fault| vec![Err(fault)],
            |found| found.iter().map(|found| Block::parse(found, products)).collect(),
        ) {
            match parsed {
                Ok(block) => file.blocks.push(block),
                Err(fault) => file.faults.push(fault),
            }
        }
        Ok(file)
    }

    /// The files given, and the documents in the folders given. Fails if none of them has claims.
    pub fn read_all(paths: &[PathBuf], products: &[&Product]) -> Result<Vec<Self>> {
        let read = |(is_named, path): &(bool, PathBuf)| {
            Self::read(path.strip_prefix(".").unwrap_or(path), *is_named, products)
        };
        let files: Vec<_> = documents(paths)?.par_iter().map(read).collect::<Result<_>>()?;
        ensure!(
            files.iter().any(Self::has_claims),
            "no claims were found in {}; `agentdiff stamp` prints a block to paste",
            words::count(files.len(), "file")
        );
        Ok(files)
    }

    pub fn keep_blocks_of(&mut self, product: &Product) {
        self.blocks.retain(|block| block.product == product.id);
    }

    pub fn are_only_of_what_ran(files: &[Self]) -> bool {
        let mut blocks = files.iter().flat_map(|file| &file.blocks).peekable();
        blocks.peek().is_some() && blocks.all(|block| block.about == About::Ran)
    }

    pub fn has_claims(&self) -> bool {
        !self.blocks.is_empty() || !self.faults.is_empty()
    }
}

fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// A link to nothing that is not named as a document is, or that an editor leaves as its lock on one.
fn is_stray_link(path: &Path) -> bool {
    let is_lock = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".#"));
    path.is_symlink() && !path.exists() && (is_lock || !is_document(path))
}

/// Each with whether it was given by name.
fn documents(paths: &[PathBuf]) -> Result<Vec<(bool, PathBuf)>> {
    let mut files = Vec::new();
    for path in paths {
        ensure!(path.exists(), "there is no file {}; a release to check against goes after --release", path.display());
        let is_searched = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name)
        };
        for entry in
            walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched)
        {
            let entry = match entry {
                Err(error) if error.loop_ancestor().is_some() || error.path().is_some_and(is_stray_link) => continue,
                entry => entry.map_err(|error| anyhow::anyhow!("{error}"))?,
            };
            if !entry.file_type().is_dir() && (entry.depth() == 0 || is_document(entry.path())) {
                files.push((entry.depth() == 0, entry.into_path()));
            }
        }
    }
    Ok(files)
}
