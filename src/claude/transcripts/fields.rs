//! The few fields of a transcript's line that are read.

use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// Text that is borrowed where it has no escapes. A bare `Option<Cow>` would always be copied.
#[derive(Deserialize)]
pub struct Text<'l>(#[serde(borrow)] pub Cow<'l, str>);

pub fn text<'t>(field: &'t Option<Text>) -> Option<&'t str> {
    field.as_ref().map(|text| &*text.0)
}

/// Message text is never decoded, so a lone surrogate in it does no harm.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'l"))]
pub struct LogLine<'l> {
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
pub struct ContentBlock<'l> {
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
