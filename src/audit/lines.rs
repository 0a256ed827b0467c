//! The lines of a transcript, and the few fields of each that are read.

use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

/// A longer line is skipped. Real ones, with images, reach tens of megabytes.
const MAX_LINE_BYTES: usize = 128 << 20;

/// Calls `visit` with each line, or with nothing for one that is over the limit.
pub fn each_line(file: impl Read, mut visit: impl FnMut(Option<&[u8]>)) -> std::io::Result<()> {
    let (mut reader, mut partial, mut is_too_long) = (BufReader::with_capacity(128 << 10, file), Vec::new(), false);
    loop {
        let (block, mut start) = (reader.fill_buf()?, 0);
        let at_end = block.is_empty().then_some(0);
        for end in memchr::memchr_iter(b'\n', block).chain(at_end) {
            if partial.is_empty() {
                visit(Some(&block[start..end]));
            } else {
                partial.extend_from_slice(&block[start..end]);
                visit((!std::mem::take(&mut is_too_long)).then_some(&partial));
                partial.clear();
            }
            start = end + 1;
        }
        if at_end.is_some() {
            return Ok(());
        }
        is_too_long |= partial.len() > MAX_LINE_BYTES;
        if !is_too_long {
            partial.extend_from_slice(&block[start..]);
        }
        let length = block.len();
        reader.consume(length);
    }
}

/// Text that is borrowed where it has no escapes. A bare `Option<Cow>` would always be copied.
#[derive(Deserialize)]
pub struct Text<'l>(#[serde(borrow)] pub Cow<'l, str>);

pub fn text<'t>(field: &'t Option<Text>) -> Option<&'t str> {
    field.as_ref().map(|text| &*text.0)
}

/// Message text is never decoded, so a lone surrogate in it does no harm.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'l"))]
pub struct Entry<'l> {
    #[serde(rename = "type")]
    pub kind: Option<Text<'l>>,
    pub uuid: Option<Text<'l>>,
    pub parent_uuid: Option<Text<'l>>,
    pub session_id: Option<Text<'l>>,
    pub agent_id: Option<Text<'l>>,
    pub attribution_agent: Option<Text<'l>>,
    pub is_sidechain: Option<bool>,
    pub forked_from: Option<&'l RawValue>,
    pub timestamp: Option<Text<'l>>,
    pub version: Option<Text<'l>>,
    pub cwd: Option<Text<'l>>,
    pub effort: Option<&'l RawValue>,
    pub message: Option<Message<'l>>,
    pub tool_use_result: Option<&'l RawValue>,
    pub data: Option<&'l RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'l"))]
pub struct Message<'l> {
    pub id: Option<Text<'l>>,
    pub model: Option<Text<'l>>,
    pub usage: Option<Counts>,
    pub content: Option<&'l RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub cache_read_input_tokens: Option<u32>,
    pub cache_creation_input_tokens: Option<u32>,
    pub cache_creation: Option<CacheCreation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CacheCreation {
    pub ephemeral_1h_input_tokens: Option<u32>,
}

/// A block of a message's content.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'l"))]
pub struct Block<'l> {
    pub id: Option<Text<'l>>,
    pub name: Option<Text<'l>>,
    pub tool_use_id: Option<Text<'l>>,
    pub text: Option<&'l RawValue>,
    pub input: Option<&'l RawValue>,
}

/// The input of a spawn, its result, or a progress line's data.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'l"))]
pub struct AboutAgent<'l> {
    pub subagent_type: Option<Text<'l>>,
    pub prompt: Option<&'l RawValue>,
    #[serde(rename = "agentId")]
    pub agent_id: Option<Text<'l>>,
    pub message: Option<&'l RawValue>,
}

pub fn part<'l, T: Deserialize<'l> + Default>(raw: Option<&'l RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}
