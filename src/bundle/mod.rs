//! Opens a release in any of its forms and hands out its JavaScript modules.

mod bun;
mod contents;
mod executable;
mod strings;
mod tarball;

pub use contents::Contents;
pub use executable::is_executable;
pub use tarball::{create_program, find_in_tarball, unpack};

use crate::files;
use anyhow::{Context, Result, bail, ensure};
use executable::Executable;
use semver::Version;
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

impl Runtime {
    /// The platform; a script is the same on all of them.
    pub fn platform(&self) -> &str {
        match self {
            Self::Node => "script",
            Self::Native(platform) => platform,
        }
    }
}

pub struct Module {
    pub name: String,
    pub range: Range<u64>,
}

/// How a product's programs are recognised.
pub struct Recogniser {
    /// Its releases are JavaScript, as a script or as Bun packs it. Otherwise they are plain executables.
    pub is_javascript: bool,
    /// Finds its version in a file's modules or, if it has none, in its payload. Fails on any other file.
    pub version: fn(&Contents, &[Module], &Range<u64>) -> Result<Version>,
}

/// A release's program: a script, an executable that Bun made of one, or a plain executable.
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
    pub fn open(path: &Path, product: &str, recogniser: &Recogniser) -> Result<Self> {
        let path = dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))?;
        let contents = Contents(files::open(&path)?);
        let identity = files::identity(&path)?;
        let recognise = || -> Result<_> {
            let size = contents.0.metadata()?.len();
            ensure!(size > 0, "it is empty");
            ensure!(size <= MAX_RELEASE_BYTES, "it is over the limit of {} GiB", MAX_RELEASE_BYTES >> 30);
            let head = contents.read(0..size.min(4096))?;
            let (runtime, payload, modules) = if is_executable(&head) {
                let Executable { platform, constants } = Executable::read(&contents, size)?;
                let graph = recogniser.is_javascript.then(|| bun::Graph::read(&contents, size)).transpose()?;
                let (payload, modules) = graph.map_or((constants, Vec::new()), |graph| (graph.payload, graph.modules));
                (Runtime::Native(platform), payload, modules)
            } else if !recogniser.is_javascript {
                bail!("it is no executable");
            } else if head.contains(&0) {
                bail!("it is neither JavaScript nor an executable");
            } else {
                (Runtime::Node, 0..size, vec![Module { name: "cli.js".into(), range: 0..size }])
            };
            let source: u64 = modules.iter().map(|module| module.range.end - module.range.start).sum();
            ensure!(source <= MAX_SOURCE_BYTES, "its source is over the limit of {} GiB", MAX_SOURCE_BYTES >> 30);
            let version = (recogniser.version)(&contents, &modules, &payload)?;
            Ok((runtime, payload, modules, version))
        };
        let (runtime, payload, modules, version) = recognise().map_err(|why| {
            anyhow::anyhow!(
                "{} is not a usable {product} release: {why:#}. Give its executable, {}package folder or npm tarball, or a version number",
                path.display(),
                if recogniser.is_javascript { "cli.js, " } else { "" }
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

    /// Shows `look` each short string of a compiled release's string table, and returns whether there is one.
    /// `landmark` is text with which many of the strings begin.
    pub fn each_string(&self, landmark: &str, look: impl FnMut(&[u8])) -> std::io::Result<bool> {
        strings::each(&self.contents, &self.payload, landmark, look)
    }

    /// Shows `look` the whole payload; see [`Contents::each_window`].
    pub fn each_window(&self, look: impl FnMut(&[u8], Range<usize>)) -> std::io::Result<()> {
        self.contents.each_window(self.payload.clone(), look)
    }

    pub fn each_window_of_module(&self, index: usize, look: impl FnMut(&[u8], Range<usize>)) -> std::io::Result<()> {
        self.contents.each_window(self.modules[index].range.clone(), look)
    }

    pub fn holds(&self, text: &str) -> std::io::Result<bool> {
        let finder = memchr::memmem::Finder::new(text);
        Ok(self.contents.search(self.payload.clone(), |_, window| finder.find(window))?.is_some())
    }

    /// The bytes that begin with the first `start` in the payload, and whatever follows them.
    pub fn bytes_from(&self, start: &[u8], max_bytes: u64) -> std::io::Result<Option<Vec<u8>>> {
        let finder = memchr::memmem::Finder::new(start);
        let found = self.contents.search(self.payload.clone(), |at, window| Some(at + finder.find(window)? as u64))?;
        found.map(|at| self.contents.read(at..self.payload.end.min(at + max_bytes))).transpose()
    }

    /// The same for UTF-16 text.
    pub fn wide_text_from(&self, start: &str, max_bytes: u64) -> Result<Option<String>> {
        let needle: Vec<u8> = start.encode_utf16().flat_map(u16::to_le_bytes).collect();
        Ok(self.bytes_from(&needle, max_bytes)?.map(|bytes| encoding_rs::UTF_16LE.decode(&bytes).0.into_owned()))
    }

    /// Fails if the file is no longer the one that was opened, since the facts could mix two releases.
    pub fn ensure_unchanged(&self) -> Result<()> {
        let same = files::identity(&self.path).is_ok_and(|now| now == self.identity);
        ensure!(same, "{} changed while it was being read; run the command again", self.path.display());
        Ok(())
    }
}
