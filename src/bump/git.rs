//! The files that differ between two states of a git repository.

use crate::files;
use crate::host::Host;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Repository {
    git: PathBuf,
    root: PathBuf,
    base: String,
    /// Nothing for the files as they are on disk.
    head: Option<String>,
}

/// A file that differs, by its path from the root.
pub struct Difference {
    pub path: String,
    is_new: bool,
    is_deleted: bool,
}

impl Repository {
    /// Compares from where `head` left `base`, so that what `base` has done since does not count.
    pub fn open(host: &Host, base: &str, head: Option<&str>) -> Result<Self> {
        let git = host.programs("git").into_iter().next().context("this command needs git, and none is on PATH")?;
        let mut repository = Self { git, root: host.folder.clone(), base: String::new(), head: None };
        let root = repository.line(&["rev-parse", "--show-toplevel"]);
        repository.root = root.context("run this command in a checkout of the repository")?.into();
        let commit = |name: &str| {
            let found = repository.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
            found.ok().with_context(|| format!("this checkout has no commit `{name}`; fetch it first"))
        };
        let (base, tip) = (commit(base)?, commit(head.unwrap_or("HEAD"))?);
        // A shallow checkout may lack the commits between the two.
        repository.base = repository.line(&["merge-base", &base, &tip]).unwrap_or(base);
        repository.head = head.map(|_| tip);
        Ok(repository)
    }

    pub fn differences(&self) -> Result<Vec<Difference>> {
        let mut arguments = vec!["diff", "--name-status", "--no-renames", "-z", &self.base];
        arguments.extend(self.head.as_deref());
        let listed = String::from_utf8_lossy(&self.run(&[&arguments[..], &["--"]].concat())?).into_owned();
        let fields: Vec<_> = listed.split('\0').collect();
        let difference =
            |pair: &[&str]| Difference { path: pair[1].into(), is_new: pair[0] == "A", is_deleted: pair[0] == "D" };
        Ok(fields.chunks_exact(2).map(difference).collect())
    }

    /// The text on the base and on the head; nothing where the file is not there.
    pub fn texts(&self, file: &Difference) -> Result<[Option<String>; 2]> {
        let committed = |commit: &str| {
            let bytes = self.run(&["cat-file", "blob", &format!("{commit}:{}", file.path)])?;
            Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        };
        let head = || self.head.as_deref().map_or_else(|| files::read_text(&self.root.join(&file.path)), committed);
        Ok([(!file.is_new).then(|| committed(&self.base)).transpose()?, (!file.is_deleted).then(head).transpose()?])
    }

    fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).trim_end().into())
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = Command::new(&self.git).args(arguments).current_dir(&self.root).stdin(Stdio::null()).output()?;
        ensure!(output.status.success(), "git says: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(output.stdout)
    }
}

impl Difference {
    pub fn folder(&self) -> &Path {
        Path::new(&self.path).parent().unwrap_or(Path::new(""))
    }
}
