//! The user's own files, of which a run gets masked copies.

use super::{Field, Scope};
use crate::files;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A file's text, with its byte order mark. It can hold secrets, so only its fingerprint is ever shown or stored.
#[derive(Clone, Serialize)]
pub struct Original {
    #[serde(skip)]
    pub text: Arc<str>,
    fingerprint: String,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Encoding {
    Utf8,
    Utf16Little,
    Utf16Big,
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16Little => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Big => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

impl Original {
    pub fn new(text: &str, encoding: Encoding) -> Self {
        Self { text: text.into(), fingerprint: files::fingerprint(text), encoding }
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let named = encoding_rs::Encoding::for_bom(bytes).map_or(encoding_rs::UTF_8, |(named, _)| named);
        let encoding = match named.name() {
            "UTF-16LE" => Encoding::Utf16Little,
            "UTF-16BE" => Encoding::Utf16Big,
            _ => Encoding::Utf8,
        };
        Self::new(&named.decode_without_bom_handling(bytes).0, encoding)
    }
}

impl std::fmt::Debug for Original {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.fingerprint)
    }
}

/// A settings file, or one that tells the release of plugins.
#[derive(Clone, Debug, Serialize)]
pub struct CopiedFile {
    /// [`Scope::Plugin`] unless it holds settings.
    pub scope: Scope,
    pub shown: String,
    /// Under a run's folder.
    pub place: String,
    pub original: Original,
}

/// What an agent file seems to say. Only a run shows what the release makes of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Frontmatter {
    pub name: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

/// A repair that is tried on the copy of an agent file, to establish why the release skips it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Mend {
    Encoding,
    ByteOrderMark,
    LineEnds,
    Start,
    Name,
    Description,
    Prompt,
    /// Writes the frontmatter anew, which includes all the others.
    Whole,
}

/// The file of an agent, or of a skill that runs as one.
#[derive(Clone, Debug, Serialize)]
pub struct AgentFile {
    pub scope: Scope,
    pub shown: String,
    /// Its folder as shown, or a word for all of its kind.
    #[serde(skip)]
    pub source: String,
    /// Under a run's folder.
    pub place: String,
    /// The name under which it would be offered. A skill's begins with a slash.
    pub agent: String,
    /// Up to the end of its frontmatter.
    pub original: Original,
    pub fields: Frontmatter,
    /// Files that have the same are read alike, whatever the parser. Nothing if that is in doubt.
    #[serde(skip)]
    pub likeness: Option<String>,
    /// The first line that cannot be parsed.
    #[serde(skip)]
    pub faulty_line: Option<usize>,
    /// The repairs that would change it.
    #[serde(skip)]
    pub possible_mends: Vec<Mend>,
    /// What its copy gets.
    pub mends: Vec<Mend>,
    pub edits: BTreeMap<Field, String>,
}

impl AgentFile {
    /// Its model or its effort.
    pub fn value(&self, field: Field) -> Option<&str> {
        let written = if field == Field::Model { &self.fields.model } else { &self.fields.effort };
        self.edits.get(&field).or(written.as_ref()).map(String::as_str)
    }

    /// The name of its plugin.
    pub fn plugin(&self) -> Option<&str> {
        self.agent.trim_start_matches('/').split(':').next().filter(|_| self.scope == Scope::Plugin)
    }

    pub fn is_skill(&self) -> bool {
        self.agent.starts_with('/')
    }
}
