//! Turns and their token counts, as transcripts have them.

use chrono::{DateTime, NaiveDateTime};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const UNATTRIBUTED: &str = "(unattributed)";
/// Stands for an effort that a transcript says was left to the model.
pub const MODELS_EFFORT: &str = "(the model's)";

/// The position of `item` in `all`, to which it is added if `numbers` has not met it.
pub fn number<T: Clone + Eq + std::hash::Hash>(item: T, numbers: &mut FxHashMap<T, u32>, all: &mut Vec<T>) -> u32 {
    *numbers.entry(item).or_insert_with_key(|item| {
        all.push(item.clone());
        all.len() as u32 - 1
    })
}

/// A short stand-in for an id or a prompt. It is stored in the ledger, so it must never change.
pub fn digest(text: &str) -> u64 {
    u64::from_be_bytes(Sha256::digest(text).as_chunks::<8>().0[0])
}

/// A timestamp as seconds since 1970, or 0. One with no offset is in UTC.
pub fn seconds(timestamp: &str) -> u32 {
    // The strict form is the usual one, and far quicker to parse.
    let time = DateTime::parse_from_rfc3339(timestamp).or_else(|_| timestamp.parse()).map(|own| own.to_utc());
    let time = time.or_else(|_| timestamp.parse().map(|own: NaiveDateTime| own.and_utc()));
    time.ok().and_then(|time| time.timestamp().try_into().ok()).unwrap_or(0)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens<N> {
    pub input_tokens: N,
    pub output_tokens: N,
    pub cache_read_tokens: N,
    pub cache_write_tokens: N,
    /// The part of the writes that is kept for an hour, and costs more.
    pub cache_write_1h_tokens: N,
    #[serde(default)]
    pub web_searches: N,
}

impl<N: Copy> Tokens<N> {
    pub fn combine<M: Copy + Into<N>>(&mut self, other: &Tokens<M>, operation: fn(N, N) -> N) {
        self.input_tokens = operation(self.input_tokens, other.input_tokens.into());
        self.output_tokens = operation(self.output_tokens, other.output_tokens.into());
        self.cache_read_tokens = operation(self.cache_read_tokens, other.cache_read_tokens.into());
        self.cache_write_tokens = operation(self.cache_write_tokens, other.cache_write_tokens.into());
        self.cache_write_1h_tokens = operation(self.cache_write_1h_tokens, other.cache_write_1h_tokens.into());
        self.web_searches = operation(self.web_searches, other.web_searches.into());
    }
}

impl<N: Copy + Into<u64>> Tokens<N> {
    pub fn prompt(&self) -> u64 {
        self.input_tokens.into() + self.cache_read_tokens.into() + self.cache_write_tokens.into()
    }

    pub fn total(&self) -> u64 {
        self.prompt() + self.output_tokens.into()
    }
}

/// What many turns have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Context {
    pub model: String,
    pub effort: Option<String>,
    pub version: String,
    pub project: String,
    #[serde(default, flatten)]
    pub service: Service,
}

/// How the API says that it served a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Service {
    pub is_fast: bool,
    /// Inference was kept to one country.
    pub is_regional: bool,
    /// Another model consulted this one during its turn.
    pub is_advice: bool,
}

/// The main conversation of a session, or one subagent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Thread {
    pub session: String,
    /// Tells a subagent from the others of its session; 0 for the main conversation.
    pub thread: u64,
    pub agent: String,
    pub depth: u32,
    /// How many subagents the reply that started it started in all.
    pub siblings: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Turn {
    pub id: u64,
    /// Seconds since 1970; 0 if not logged.
    pub time: u32,
    pub thread: u32,
    pub context: u32,
    pub tokens: Tokens<u32>,
    /// It stands in a fork, or in a progress line, as well as where it was made.
    pub is_copy: bool,
    /// It is a further sampling of the turn before it, with a prompt of its own.
    pub is_part: bool,
    /// Its tokens are those of its first sampling, and parts have the rest.
    pub is_split: bool,
}

impl Turn {
    /// Takes in another record of the same reply. Output grows from line to line, so the largest counts hold.
    /// Those of a whole reply would count its parts twice.
    pub fn absorb(&mut self, tokens: &Tokens<u32>, is_split: bool) {
        match (self.is_split, is_split) {
            (true, false) => {}
            (false, true) => (self.tokens, self.is_split) = (*tokens, true),
            _ => self.tokens.combine(tokens, u32::max),
        }
    }
}

/// The records of some sessions.
#[derive(Default)]
pub struct Usage {
    pub turns: Vec<Turn>,
    /// Each time that a conversation was compacted unasked. Its size is given as input.
    pub compactions: Vec<Turn>,
    pub threads: Vec<Thread>,
    pub contexts: Vec<Context>,
    pub read: Reading,
}

/// How much was read, and how much could not be.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Reading {
    pub files: u64,
    pub skipped_lines: u64,
    pub unreadable_files: u64,
}

impl Reading {
    pub fn add(&mut self, more: Self) {
        self.files += more.files;
        self.skipped_lines += more.skipped_lines;
        self.unreadable_files += more.unreadable_files;
    }
}

impl Usage {
    /// A reply spans several lines, and forks and side questions copy it. The original keeps it.
    pub(super) fn count_each_reply_once(&mut self) {
        let ranks: Vec<_> = self.threads.iter().map(|thread| (thread.agent == UNATTRIBUTED, thread.depth)).collect();
        self.turns.par_sort_unstable_by_key(|turn| {
            (turn.id, turn.is_copy, ranks[turn.thread as usize], turn.time, turn.thread)
        });
        self.turns.dedup_by(|copy, original| {
            let is_same = copy.id == original.id;
            if is_same {
                original.absorb(&copy.tokens, copy.is_split);
            }
            is_same
        });
    }
}
