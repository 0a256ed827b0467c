//! Codex's rollouts: one file a thread. They are only read, and no message text leaves this module.

use super::vocabulary::DEFAULT_ROLE;
use super::{Codex, user_folder};
use crate::audit::{
    Context, MODELS_EFFORT, Thread, Tokens, Transcripts, Turn, Usage, digest, each_line, in_batches, json_lines_under,
    number, seconds,
};
use crate::facts::key::MAIN;
use crate::host::Host;
use anyhow::Result;
use rayon::prelude::*;
use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A shorter id of a turn is a counter, which other threads have too.
const SHORTEST_UNIQUE_ID: usize = 32;

#[derive(Deserialize)]
struct Record {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    ordinal: Option<u64>,
    payload: Payload,
}

/// The members that are of use, of every kind of record.
#[derive(Deserialize)]
struct Payload {
    id: Option<String>,
    cli_version: Option<String>,
    cwd: Option<String>,
    source: Option<Value>,
    subagent_history_start_ordinal: Option<u64>,
    turn_id: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    info: Option<Info>,
}

#[derive(Deserialize)]
struct Info {
    total_token_usage: Option<Counts>,
    last_token_usage: Option<Counts>,
}

/// The input includes what was read from the cache or written to it.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Counts {
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

impl Counts {
    fn since(self, earlier: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_sub(earlier.cached_input_tokens),
            cache_write_input_tokens: self.cache_write_input_tokens.saturating_sub(earlier.cache_write_input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
        }
    }

    fn tokens(self) -> Tokens<u32> {
        let narrow = |count: u64| count.try_into().unwrap_or(u32::MAX);
        let cached = self.cached_input_tokens.saturating_add(self.cache_write_input_tokens);
        Tokens {
            input_tokens: narrow(self.input_tokens.saturating_sub(cached)),
            output_tokens: narrow(self.output_tokens),
            cache_read_tokens: narrow(self.cached_input_tokens),
            cache_write_tokens: narrow(self.cache_write_input_tokens),
            ..Tokens::default()
        }
    }
}

#[derive(Default)]
struct Rollout {
    id: String,
    parent: Option<String>,
    /// Nothing for a conversation of the user's.
    agent: Option<String>,
    depth: u32,
    turns: Vec<(Context, Turn)>,
    skipped_lines: u64,
    is_unreadable: bool,
}

#[derive(Default)]
struct Reader {
    rollout: Rollout,
    has_begun: bool,
    /// Records before this ordinal are the parent's.
    own_from: u64,
    context: Context,
    /// The turn or else the thread that the next records were first written for. A fork copies it with them.
    origin: String,
    total: Counts,
}

impl Transcripts for Codex {
    fn folders(&self, host: &Host) -> Vec<PathBuf> {
        ["sessions", "archived_sessions"].map(|name| user_folder(host).join(name)).into()
    }

    fn read(&self, folders: &[PathBuf], take: &mut dyn FnMut(Usage) -> Result<()>) -> Result<()> {
        let (mut unreadable, mut parents) = (0, FxHashMap::default());
        let paths: Vec<_> = folders.iter().flat_map(|own| json_lines_under(own, &mut unreadable)).collect();
        // They are in order of time, so a parent comes no later than its children.
        for batch in in_batches(paths.into_iter().map(|path| vec![path])) {
            let rollouts: Vec<_> = batch.par_iter().filter_map(|path| read(path)).collect();
            parents.extend(rollouts.iter().filter_map(|own| Some((own.id.clone(), own.parent.clone()?))));
            let mut usage = join(rollouts, &parents);
            usage.read.unreadable_files += std::mem::take(&mut unreadable);
            take(usage)?;
        }
        Ok(())
    }
}

fn join(rollouts: Vec<Rollout>, parents: &FxHashMap<String, String>) -> Usage {
    let (mut usage, mut contexts) = (Usage::default(), FxHashMap::default());
    for Rollout { id, agent, depth, turns, skipped_lines, is_unreadable, .. } in rollouts {
        let ancestors = std::iter::successors(Some(&id), |id| parents.get(*id));
        let session = ancestors.take(parents.len() + 1).last().cloned().unwrap_or_default();
        let thread = agent.as_ref().map_or(0, |_| digest(&id));
        for (context, turn) in turns {
            let context = number(context, &mut contexts, &mut usage.contexts);
            usage.turns.push(Turn { thread: usage.threads.len() as u32, context, ..turn });
        }
        usage.threads.push(Thread { session, thread, agent: agent.unwrap_or(MAIN.into()), depth, siblings: 0 });
        usage.read.files += 1;
        usage.read.skipped_lines += skipped_lines;
        usage.read.unreadable_files += u64::from(is_unreadable);
    }
    usage
}

/// Nothing for a file of another kind.
fn read(path: &Path) -> Option<Rollout> {
    let mut reader = Reader { origin: path.to_string_lossy().into(), ..Reader::default() };
    (reader.context.model, reader.context.version) = ("unknown".into(), "unknown".into());
    let outcome = std::fs::File::open(path).and_then(|file| each_line(file, |line| reader.line(line)));
    let rollout = Rollout { is_unreadable: outcome.is_err(), ..reader.rollout };
    (reader.has_begun || rollout.is_unreadable || rollout.skipped_lines > 0 || !rollout.turns.is_empty())
        .then_some(rollout)
}

impl Reader {
    fn line(&mut self, line: Option<&[u8]>) {
        static OF_INTEREST: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""(?:session_meta|turn_context|token_count|task_started)""#).expect("a valid pattern")
        });
        let Some(line) = line.map(|line| line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii()) else {
            return self.rollout.skipped_lines += 1;
        };
        if line.is_empty() || line.starts_with(b"{") && line.ends_with(b"}") && !OF_INTEREST.is_match(line) {
            return;
        }
        match serde_json::from_slice(line) {
            Ok(record) => self.record(record),
            Err(_) => self.rollout.skipped_lines += 1,
        }
    }

    fn record(&mut self, Record { kind, timestamp, ordinal, payload }: Record) {
        if let Some(turn) = payload.turn_id.clone().filter(|id| id.len() >= SHORTEST_UNIQUE_ID) {
            self.origin = turn;
        }
        match (kind.as_str(), &payload.info) {
            ("session_meta", _) => {
                self.origin = payload.id.clone().unwrap_or_default();
                if !std::mem::replace(&mut self.has_begun, true) {
                    self.begin(payload);
                }
            }
            ("turn_context", _) => {
                (self.context.model, self.context.effort) =
                    (payload.model.unwrap_or("unknown".into()), payload.effort.or(Some(MODELS_EFFORT.into())));
            }
            ("event_msg", Some(info)) => self.count(info, timestamp, ordinal.is_some_and(|own| own < self.own_from)),
            _ => {}
        }
    }

    fn begin(&mut self, meta: Payload) {
        let subagent = meta.source.as_ref().map_or(&Value::Null, |source| &source["subagent"]);
        let spawn = &subagent["thread_spawn"];
        self.rollout.id = meta.id.unwrap_or_default();
        self.rollout.parent = spawn["parent_thread_id"].as_str().map(str::to_owned);
        // Reviews and other errands of the release's own are named by their source.
        let name = [&spawn["agent_role"], subagent, &subagent["other"]].into_iter().find_map(Value::as_str);
        self.rollout.agent = (!subagent.is_null()).then(|| name.unwrap_or(DEFAULT_ROLE).into());
        self.rollout.depth = spawn["depth"].as_u64().map_or(u32::from(!subagent.is_null()), |depth| depth as u32);
        self.own_from = meta.subagent_history_start_ordinal.unwrap_or_default();
        self.context.version = meta.cli_version.unwrap_or("unknown".into());
        self.context.project = meta.cwd.unwrap_or_default();
    }

    /// The totals are written again with each notice of a rate limit, and at the start of a turn.
    fn count(&mut self, info: &Info, timestamp: Option<String>, is_copy: bool) {
        let Some(total) = info.total_token_usage else { return };
        let earlier = std::mem::replace(&mut self.total, total);
        let tokens = info.last_token_usage.unwrap_or(total.since(earlier)).tokens();
        if total.tokens() == earlier.tokens() || tokens == Tokens::default() {
            return;
        }
        let id = digest(&format!("{} {} {}", self.origin, total.input_tokens, total.output_tokens));
        let turn = Turn { id, time: timestamp.as_deref().map_or(0, seconds), tokens, is_copy, ..Turn::default() };
        self.rollout.turns.push((self.context.clone(), turn));
    }
}
