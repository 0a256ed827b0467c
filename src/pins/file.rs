//! A file that is given in place of a release.

use super::{Format, Names, Pin};
use crate::files;
use anyhow::{Context, Result, bail};
use semver::Version;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How much of a file with an unusual name is looked at to tell its format.
const HEAD_BYTES: u64 = 64 << 10;

pub struct PinFile {
    path: PathBuf,
    format: Format,
    text: String,
}

impl PinFile {
    /// Nothing if it is a folder or another kind of file.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        if !path.is_file() {
            return Ok(None);
        }
        let mut head = Vec::new();
        files::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let format = Format::by_name(path).or_else(|| Format::by_content(&encoding_rs::UTF_8.decode(&head).0));
        format.map(|format| Ok(Self { path: path.to_owned(), format, text: files::read_text(path)? })).transpose()
    }

    /// Also if it is too damaged to tell how.
    pub fn names(&self, names: &Names) -> bool {
        !self.format.pins(&self.text, names).is_ok_and(|pins| pins.is_empty())
    }

    /// The one release that it pins.
    pub fn release(&self, names: &Names) -> Result<Version> {
        let only = || {
            let pins = self.format.pins(&self.text, names)?;
            match pins.iter().map(Pin::version).collect::<Result<Vec<_>>>()?[..] {
                [] => bail!("it does not name that package"),
                [only] => Ok(only.clone()),
                [first, second, ..] => bail!("it pins both {first} and {second}; give the version that you mean"),
            }
        };
        only().with_context(|| format!("cannot tell which {} {} pins", names.package, self.path.display()))
    }
}
