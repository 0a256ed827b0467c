//! The few fields of a transcript's line that are read.

use crate::audit::{Service, Tokens};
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
    pub compact_metadata: Option<&'l RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'l"))]
pub struct Message<'l> {
    pub id: Option<Text<'l>>,
    pub model: Option<Text<'l>>,
    pub usage: Option<Counts<'l>>,
    pub content: Option<&'l RawValue>,
}

/// The usage of a reply, or of one of its iterations.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'l"))]
pub struct Counts<'l> {
    #[serde(rename = "type")]
    pub kind: Option<Text<'l>>,
    pub model: Option<Text<'l>>,
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerTools>,
    speed: Option<Text<'l>>,
    inference_geo: Option<Text<'l>>,
    pub iterations: Option<&'l RawValue>,
}

impl Counts<'_> {
    pub fn tokens(&self) -> Tokens<u32> {
        Tokens {
            input_tokens: self.input_tokens.unwrap_or(0),
            output_tokens: self.output_tokens.unwrap_or(0),
            cache_read_tokens: self.cache_read_input_tokens.unwrap_or(0),
            cache_write_tokens: self.cache_creation_input_tokens.unwrap_or(0),
            cache_write_1h_tokens: self
                .cache_creation
                .as_ref()
                .and_then(|own| own.ephemeral_1h_input_tokens)
                .unwrap_or(0),
            web_searches: self.server_tool_use.as_ref().and_then(|own| own.web_search_requests).unwrap_or(0),
        }
    }

    pub fn service(&self) -> Service {
        Service {
            is_fast: text(&self.speed) == Some("fast"),
            is_regional: text(&self.inference_geo) == Some("us"),
            is_advice: false,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerTools {
    web_search_requests: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compacted {
    pub trigger: String,
    pub pre_tokens: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u32>,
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

/// No name or id is longer, but a folder's.
const LONGEST_NAME: usize = 256;

/// Copies a line with its long strings emptied. A parser stops at each of their escapes, and this only at quotes.
pub fn without_prose(line: &[u8], short: &mut Vec<u8>) {
    let is_bare = |at: &usize| line[..*at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0;
    let (mut quotes, mut copied) = (memchr::memchr_iter(b'"', line).filter(is_bare), 0);
    short.clear();
    while let (Some(open), Some(close)) = (quotes.next(), quotes.next()) {
        if close - open > LONGEST_NAME && !line[..open].trim_ascii_end().ends_with(b"\"cwd\":") {
            short.extend_from_slice(&line[copied..=open]);
            copied = close;
        }
    }
    short.extend_from_slice(&line[copied..]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn only_long_prose_is_lost(text in r#"["\\a{}:,\n]{0,300}"#) {
            let mut short = Vec::new();
            without_prose(json!({"text": text, "cwd": text, "n": 1}).to_string().as_bytes(), &mut short);
            let kept = if json!(text).to_string().len() - 1 > LONGEST_NAME { "" } else { &text };
            prop_assert_eq!(serde_json::from_slice::<Value>(&short).unwrap(), json!({"text": kept, "cwd": text, "n": 1}));
        }
    }
}
