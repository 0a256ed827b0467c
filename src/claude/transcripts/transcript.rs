//! Reads one transcript file: its turns, its threads, and the calls that spawn subagents.

use super::fields::{AboutAgent, Compacted, ContentBlock, LogLine, part, text, without_prose};
use super::iterations::{self, Sampling};
use crate::audit::{Context, Service, Tokens, Turn, digest, each_line, number, seconds};
use crate::claude::vocabulary;
use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use std::path::Path;
use std::sync::LazyLock;

/// A line says what kind it is within so many bytes, if it has no message.
const ENVELOPE_BYTES: usize = 1024;

static PROMPT: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"prompt\""));

/// A thread as far as its own file tells.
#[derive(Clone, Default)]
pub struct PartialThread {
    pub session: String,
    /// A digest of the subagent's id, or of its first line's; 0 for the main conversation.
    pub id: u64,
    pub stated_agent: Option<String>,
    pub stated_depth: Option<u32>,
    /// Digests of the call that started it, and of its first prompt.
    pub call: Option<u64>,
    pub prompt: Option<u64>,
}

pub struct Spawn {
    pub call: u64,
    pub prompt: Option<u64>,
    pub agent: String,
    /// The reply that made the call, and its thread.
    pub reply: u64,
    pub thread: u32,
}

#[derive(Default)]
pub struct Transcript {
    pub turns: Vec<Turn>,
    pub compactions: Vec<Turn>,
    pub contexts: Vec<Context>,
    pub threads: Vec<PartialThread>,
    pub spawns: Vec<Spawn>,
    /// A subagent's id, and the call that returned it.
    pub results: Vec<(u64, u64)>,
    pub skipped_lines: u64,
    pub is_unreadable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    tool_use_id: Option<String>,
    spawn_depth: Option<u32>,
}

#[derive(Default)]
struct Reader {
    transcript: Transcript,
    /// For a subagent's own file: its id, and what the file beside it says.
    own: Option<PartialThread>,
    threads: FxHashMap<(u64, String), u32>,
    contexts: FxHashMap<Context, u32>,
    /// Old releases put subagents inline, known only by their chain of lines: each line's root.
    roots: Option<FxHashMap<u64, (u64, Option<u64>)>>,
    has_inline_sidechains: bool,
    file_name: String,
    line_number: u64,
    short_line: Vec<u8>,
}

pub fn read(path: &Path) -> Transcript {
    let file_name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let own = file_name.strip_prefix("agent-").map(|id| {
        let meta: Meta = crate::files::read_text(&path.with_extension("meta.json"))
            .ok()
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        PartialThread {
            id: digest(id),
            stated_agent: meta.agent_type,
            stated_depth: meta.spawn_depth,
            call: meta.tool_use_id.as_deref().map(digest),
            ..PartialThread::default()
        }
    });
    let pass = |roots| {
        let mut reader = Reader { own: own.clone(), file_name: file_name.clone(), roots, ..Reader::default() };
        let outcome = std::fs::File::open(path).and_then(|file| each_line(file, |line| reader.line(line)));
        reader.transcript.is_unreadable = outcome.is_err();
        reader
    };
    // Most lines need not be parsed at all, unless chains have to be followed.
    let quick = pass(None);
    if quick.has_inline_sidechains { pass(Some(FxHashMap::default())).transcript } else { quick.transcript }
}

/// Whether a line has token counts, a compaction, or a result that names a subagent.
fn is_of_interest(line: &[u8]) -> bool {
    static FIELDS: LazyLock<[Finder; 4]> =
        LazyLock::new(|| ["\"usage\"", "\"agentId\"", "\"toolUseResult\"", "\"compact_boundary\""].map(Finder::new));
    let [usage, agent, result, compaction] = &*FIELDS;
    usage.find(line).is_some()
        || agent.find_iter(line).last().is_some_and(|at| result.find(&line[..at]).is_some())
        || compaction.find(&line[..line.len().min(ENVELOPE_BYTES)]).is_some()
}

fn prompt_of(entry: &LogLine) -> Option<u64> {
    let content = entry.message.as_ref()?.content?;
    let last_block = || part::<Vec<ContentBlock>>(Some(content)).iter().rev().find_map(|block| block.text);
    Some(digest(if content.get().starts_with('"') { content } else { last_block()? }.get()))
}

impl Reader {
    fn line(&mut self, line: Option<&[u8]>) {
        self.line_number += 1;
        let Some(line) = line.map(|line| line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii()) else {
            return self.transcript.skipped_lines += 1;
        };
        let awaits_prompt =
            self.own.as_ref().is_some_and(|own| own.prompt.is_none()) && self.transcript.turns.is_empty();
        if line.is_empty()
            || line.starts_with(b"{")
                && line.ends_with(b"}")
                && self.roots.is_none()
                && !awaits_prompt
                && !is_of_interest(line)
        {
            return;
        }
        // Prompts tie subagents to their calls.
        if self.roots.is_none() && !awaits_prompt && PROMPT.find(line).is_none() {
            let mut short = std::mem::take(&mut self.short_line);
            without_prose(line, &mut short);
            let entry = str::from_utf8(&short).ok().and_then(|text| serde_json::from_str(text).ok());
            let is_read = entry.inspect(|entry| self.entry(entry)).is_some();
            self.short_line = short;
            if is_read {
                return;
            }
        }
        let decoded = encoding_rs::UTF_8.decode_without_bom_handling(line).0;
        let entry = serde_json::from_str(&decoded).ok().or_else(|| {
            self.transcript.skipped_lines += 1;
            // A write that was cut short can have the next record on the same line.
            serde_json::from_str(&decoded[decoded.rfind("{\"parentUuid\"").filter(|at| *at > 0)?..]).ok()
        });
        entry.inspect(|entry| self.entry(entry));
    }

    fn entry(&mut self, entry: &LogLine) {
        let root = self.follow_chain(entry);
        if let Some(own) = self.own.as_mut().filter(|own| own.prompt.is_none() && text(&entry.kind) == Some("user")) {
            own.prompt = prompt_of(entry);
        }
        match text(&entry.kind) {
            Some("progress") => {
                let data: AboutAgent = part(entry.data);
                if let Some(agent) = text(&data.agent_id) {
                    let thread = PartialThread {
                        id: digest(agent),
                        prompt: data.prompt.map(|prompt| digest(prompt.get())),
                        ..PartialThread::default()
                    };
                    self.reply(&part(data.message), entry, thread, true);
                }
            }
            Some("system") => self.compaction(entry),
            Some("user") => {
                let result: AboutAgent = part(entry.tool_use_result);
                let blocks = text(&result.agent_id)
                    .map(|_| part::<Vec<ContentBlock>>(entry.message.as_ref().and_then(|message| message.content)));
                let call = blocks.iter().flatten().find_map(|block| text(&block.tool_use_id)).map(digest);
                self.transcript.results.extend(text(&result.agent_id).map(digest).zip(call));
            }
            _ => {
                let is_sidechain = entry.is_sidechain == Some(true);
                let thread = match (&self.own, text(&entry.agent_id)) {
                    (Some(own), _) => own.clone(),
                    (None, agent) if is_sidechain => {
                        self.has_inline_sidechains = true;
                        let (root, prompt) = root.unwrap_or((1, None));
                        PartialThread { id: agent.map_or(root, digest), prompt, ..PartialThread::default() }
                    }
                    _ => PartialThread::default(),
                };
                self.reply(entry, entry, thread, entry.forked_from.is_some());
            }
        }
    }

    fn follow_chain(&mut self, entry: &LogLine) -> Option<(u64, Option<u64>)> {
        let roots = self.roots.as_mut().filter(|_| entry.is_sidechain == Some(true))?;
        let own = digest(text(&entry.uuid)?);
        let inherited = text(&entry.parent_uuid).and_then(|parent| roots.get(&digest(parent)).copied());
        Some(*roots.entry(own).or_insert(inherited.unwrap_or_else(|| (own, prompt_of(entry)))))
    }

    /// `envelope` is the line itself, which differs from `entry` when that is nested in a progress line.
    fn reply(&mut self, entry: &LogLine, envelope: &LogLine, mut thread: PartialThread, is_copy: bool) {
        let Some((message, counts)) =
            entry.message.as_ref().and_then(|message| Some((message, message.usage.as_ref()?)))
        else {
            return;
        };
        let model = text(&message.model).unwrap_or("unknown");
        if model == "<synthetic>" {
            return;
        }
        let id = text(&message.id)
            .or(text(&entry.uuid))
            .map_or_else(|| digest(&format!("{} {}", self.file_name, self.line_number)), digest);
        thread.stated_agent =
            thread.stated_agent.or(text(&entry.attribution_agent).filter(|_| thread.id != 0).map(str::to_owned));
        let thread = self.thread(thread, text(&envelope.session_id));
        for block in
            part::<Vec<ContentBlock>>(message.content.filter(|content| PROMPT.find(content.get().as_bytes()).is_some()))
        {
            if let (Some(call), Some("Task" | "Agent")) = (text(&block.id), text(&block.name)) {
                let input: AboutAgent = part(block.input);
                let agent = text(&input.subagent_type).unwrap_or(vocabulary::GENERAL_AGENT).to_owned();
                self.transcript.spawns.push(Spawn {
                    call: digest(call),
                    prompt: input.prompt.map(|prompt| digest(prompt.get())),
                    agent,
                    reply: id,
                    thread,
                });
            }
        }
        let (tokens, further) = iterations::split(counts);
        let time = text(&envelope.timestamp).map_or(0, seconds);
        let effort = entry.effort.map(|effort| effort.get().trim_matches('"')).filter(|effort| effort.len() <= 16);
        let turn = Turn {
            id,
            time,
            thread,
            context: self.context(model, effort, counts.service(), envelope),
            tokens,
            is_copy,
            is_part: false,
            is_split: further.iter().any(|own| own.model.is_none()),
        };
        match self.transcript.turns.last_mut().filter(|last| last.id == id && last.thread == thread) {
            // Only the last line of a reply is sure to say how it was served.
            Some(last) => {
                last.absorb(&tokens, turn.is_split);
                last.context = turn.context;
            }
            None => self.transcript.turns.push(turn),
        }
        for (place, Sampling { model: advisor, service, tokens }) in further.into_iter().enumerate() {
            let context = self.context(
                advisor.as_deref().unwrap_or(model),
                effort.filter(|_| advisor.is_none()),
                service,
                envelope,
            );
            let id = digest(&format!("{id} {place}"));
            self.transcript.turns.push(Turn { id, context, tokens, is_part: advisor.is_none(), ..turn });
        }
    }

    /// It is put down to the thread and the model of the turn before it.
    fn compaction(&mut self, entry: &LogLine) {
        let Compacted { trigger, pre_tokens } = part(entry.compact_metadata);
        if let Some(last) = self.transcript.turns.last().filter(|_| trigger == "auto" && pre_tokens > 0) {
            let id = text(&entry.uuid).map_or(!last.id, digest);
            let (time, tokens) =
                (text(&entry.timestamp).map_or(0, seconds), Tokens { input_tokens: pre_tokens, ..Tokens::default() });
            self.transcript.compactions.push(Turn { id, time, tokens, ..*last });
        }
    }

    fn thread(&mut self, thread: PartialThread, session: Option<&str>) -> u32 {
        let (threads, session) = (&mut self.transcript.threads, session.unwrap_or(&self.file_name).to_owned());
        *self.threads.entry((thread.id, session)).or_insert_with_key(|(_, session)| {
            threads.push(PartialThread { session: session.clone(), ..thread });
            threads.len() as u32 - 1
        })
    }

    fn context(&mut self, model: &str, effort: Option<&str>, service: Service, envelope: &LogLine) -> u32 {
        let (version, project) =
            (text(&envelope.version).unwrap_or("unknown"), text(&envelope.cwd).unwrap_or_default());
        let Transcript { contexts, turns, .. } = &mut self.transcript;
        let is_same = |last: &u32| {
            let last = &contexts[*last as usize];
            (&*last.model, last.effort.as_deref(), &*last.version, &*last.project, last.service)
                == (model, effort, version, project, service)
        };
        turns.last().map(|turn| turn.context).filter(is_same).unwrap_or_else(|| {
            let (model, effort) = (model.into(), effort.map(str::to_owned));
            number(
                Context { model, effort, version: version.into(), project: project.into(), service },
                &mut self.contexts,
                contexts,
            )
        })
    }
}
