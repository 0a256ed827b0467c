//! Opens a release in any of its forms and hands out its JavaScript modules.

mod bun;
mod package;
mod version;

pub use package::{create_program, program_in, unpack};

use crate::files;
use anyhow::{Context, Result, bail, ensure};
use semver::Version;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The largest release that is opened or unpacked. Real ones reach 430 MB.
pub const MAX_RELEASE_BYTES: u64 = 4 << 30;
/// The most JavaScript that one release may hold. Real ones reach 76 MB.
pub const MAX_SOURCE_BYTES: u64 = 1 << 30;

/// What a release needs in order to start.
#[derive(Clone, Debug, PartialEq)]
pub enum Runtime {
    Node,
    /// An executable for this platform, such as `linux-x64`.
    Native(String),
}

pub struct Module {
    pub name: String,
    range: Range<u64>,
}

/// A file recognised as Claude Code.
pub struct Bundle {
    pub path: PathBuf,
    pub version: Version,
    pub runtime: Runtime,
    /// Empty in a compiled release.
    pub modules: Vec<Module>,
    pub identity: String,
    contents: Contents,
    payload: Range<u64>,
}

impl Bundle {
    /// Opens an executable, a `cli.js` or a package folder.
    pub fn open(path: &Path) -> Result<Self> {
        let path = dunce::canonicalize(program_in(path)?).with_context(|| format!("cannot read {}", path.display()))?;
        let contents = Contents(files::open(&path)?);
        let identity = files::identity(&path)?;
        let recognise = || -> Result<_> {
            let size = contents.0.metadata()?.len();
            ensure!(size > 0, "it is empty");
            ensure!(size <= MAX_RELEASE_BYTES, "it is over the limit of {} GiB", MAX_RELEASE_BYTES >> 30);
            let head = contents.read(0..size.min(4096))?;
            let (runtime, payload, modules) = if bun::is_executable(&head) {
                let graph = bun::Graph::read(&contents, size)?;
                (Runtime::Native(graph.platform), graph.payload, graph.modules)
            } else if head.contains(&0) {
                bail!("it is neither JavaScript nor an executable");
            } else {
                (Runtime::Node, 0..size, vec![Module { name: "cli.js".into(), range: 0..size }])
            };
            let source: u64 = modules.iter().map(|module| module.range.end - module.range.start).sum();
            ensure!(source <= MAX_SOURCE_BYTES, "its source is over the limit of {} GiB", MAX_SOURCE_BYTES >> 30);
            let version = version::find(&contents, &modules, &payload)?;
            Ok((runtime, payload, modules, version))
        };
        let (runtime, payload, modules, version) = recognise().map_err(|why| {
            anyhow::anyhow!(
                "{} is not a usable Claude Code release: {why:#}. Give its executable, cli.js, package folder or npm tarball, or a version number",
                path.display()
            )
        })?;
        Ok(Self { path, version, runtime, modules, identity, contents, payload })
    }

    /// Compiled ahead of time, with no JavaScript left to read.
    pub fn is_compiled(&self) -> bool {
        self.modules.is_empty()
    }

    pub fn read_module(&self, index: usize, into: &mut Vec<u8>) -> std::io::Result<()> {
        self.contents.read_into(self.modules[index].range.clone(), into)
    }

    /// The UTF-16 text that begins with the first `start` in the payload, and whatever follows it.
    pub fn wide_text_from(&self, start: &str, max_bytes: u64) -> Result<Option<String>> {
        let needle: Vec<u8> = start.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let found = self
            .contents
            .search(self.payload.clone(), |at, window| Some(at + memchr::memmem::find(window, &needle)? as u64))?;
        let Some(at) = found else { return Ok(None) };
        let bytes = self.contents.read(at..self.payload.end.min(at + max_bytes))?;
        Ok(Some(encoding_rs::UTF_16LE.decode(&bytes).0.into_owned()))
    }

    /// Fails if the file is no longer the one that was opened, since the facts could mix two releases.
    pub fn ensure_unchanged(&self) -> Result<()> {
        let same = files::identity(&self.path).is_ok_and(|now| now == self.identity);
        ensure!(same, "{} changed while it was being read; run the command again", self.path.display());
        Ok(())
    }
}

/// A file read by position. Unlike a memory map, it survives the file being cut short.
struct Contents(File);

impl Contents {
    fn read(&self, range: Range<u64>) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(range, &mut bytes).map(|()| bytes)
    }

    fn read_into(&self, range: Range<u64>, bytes: &mut Vec<u8>) -> std::io::Result<()> {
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

    /// Shows `range` to `look` in overlapping windows, each with its offset, until it finds something.
    fn search<T>(
        &self,
        range: Range<u64>,
        mut look: impl FnMut(u64, &[u8]) -> Option<T>,
    ) -> std::io::Result<Option<T>> {
        const WINDOW: u64 = 128 << 10;
        const OVERLAP: u64 = 1 << 10;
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
