//! The files that differ between two states of a git repository.

use crate::files;
use crate::host::Host;
use anyhow::{Context, Result, ensure};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::rc::Rc;

#[derive(Default)]
pub struct Repository {
    git: PathBuf,
    root: PathBuf,
    base: String,
    /// Nothing for the files as they are on disk.
    head: Option<String>,
    /// Their paths from the root.
    pub differing_files: Vec<String>,
    /// One lockfile serves many manifests, and both products.
    texts: RefCell<HashMap<(Side, String), Text>>,
}

/// Nothing where there is no such file.
type Text = Option<Rc<str>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Base,
    Head,
}

impl Repository {
    /// Compares from where `head` left `base`, so that what `base` has done since does not count.
    pub fn open(host: &Host, base: &str, head: Option<&str>) -> Result<Self> {
        let git = host.programs("git").into_iter().next().context("this command needs git, and none is on PATH")?;
        let mut repository = Self { git, root: host.folder.clone(), ..Self::default() };
        let root = repository.line(&["rev-parse", "--show-toplevel"]);
        repository.root = root.context("run this command in a checkout of the repository")?.into();
        let commit = |name: &str| {
            let found = repository.line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
            found.ok().with_context(|| format!("this checkout has no commit `{name}`; fetch it first"))
        };
        let (base, tip) = (commit(base)?, commit(head.unwrap_or("HEAD"))?);
        repository.base = repository
            .line(&["merge-base", &base, &tip])
            .ok()
            .context("this checkout lacks the commit at which the change left its base; run `git fetch --unshallow`")?;
        repository.head = head.map(|_| tip);
        repository.differing_files = repository.list_differing_files()?;
        Ok(repository)
    }

    fn list_differing_files(&self) -> Result<Vec<String>> {
        let mut arguments = vec!["diff", "--name-only", "--no-renames", "-z", &self.base];
        arguments.extend(self.head.as_deref());
        let mut listed = self.run(&[&arguments[..], &["--"]].concat())?;
        if self.head.is_none() {
            listed.extend(self.run(&["ls-files", "--others", "--exclude-standard", "-z"])?);
        }
        Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn text(&self, side: Side, path: &str) -> Result<Text> {
        let (mut texts, place) = (self.texts.borrow_mut(), (side, path.to_owned()));
        if !texts.contains_key(&place) {
            texts.insert(place.clone(), self.read(side, path)?.map(Rc::from));
        }
        Ok(texts[&place].clone())
    }

    fn read(&self, side: Side, path: &str) -> Result<Option<String>> {
        let commit = match (side, &self.head) {
            (Side::Base, _) => &self.base,
            (Side::Head, Some(head)) => head,
            (Side::Head, None) => {
                let path = self.root.join(path);
                return (files::exists(&path)? && !path.is_dir()).then(|| files::read_text(&path)).transpose();
            }
        };
        let entry = self.line(&["--literal-pathspecs", "ls-tree", commit, "--", path])?;
        let [_, "blob", id] = entry.split_whitespace().take(3).collect::<Vec<_>>()[..] else { return Ok(None) };
        Ok(Some(encoding_rs::UTF_8.decode(&self.run(&["cat-file", "blob", id])?).0.into_owned()))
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
