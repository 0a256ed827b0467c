//! Joins each subagent to the call that started it, across files, to learn its type and depth.

use super::transcript::{PartialThread, Spawn, Transcript};
use crate::audit::{Context, Thread, Turn, UNATTRIBUTED, Usage};
use crate::facts::key::MAIN;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

const MAX_DEPTH: usize = 1_000;

/// A spawn, with the thread that made it.
type MadeBy<'t> = (&'t Spawn, &'t PartialThread);

#[derive(Default)]
struct SpawnIndex<'t> {
    by_id: FxHashMap<u64, MadeBy<'t>>,
    by_agent: FxHashMap<u64, u64>,
    /// Nothing where one prompt went to agents of different types.
    by_prompt: FxHashMap<(&'t str, u64), Option<MadeBy<'t>>>,
    per_reply: FxHashMap<u64, u32>,
}

impl<'t> SpawnIndex<'t> {
    fn index(transcripts: &'t [Transcript]) -> Self {
        let mut calls = Self::default();
        for transcript in transcripts {
            calls.by_agent.extend(transcript.results.iter().copied());
            for spawn in &transcript.spawns {
                let maker = &transcript.threads[spawn.thread as usize];
                // A fork repeats its parent's calls; the main conversation's own is the original.
                let known = calls.by_id.entry(spawn.call).or_insert((spawn, maker));
                if maker.id == 0 {
                    *known = (spawn, maker);
                }
                if let Some(prompt) = spawn.prompt {
                    let same = calls.by_prompt.entry((&maker.session, prompt)).or_insert(Some((spawn, maker)));
                    same.take_if(|(other, _)| other.agent != spawn.agent);
                }
            }
        }
        // A call that was refused started nothing, so subagents are counted and not calls.
        let mut counted = rustc_hash::FxHashSet::default();
        for thread in
            transcripts.iter().flat_map(|transcript| &transcript.threads).filter(|thread| counted.insert(thread.id))
        {
            if let Some((spawn, _)) = calls.that_started(thread) {
                *calls.per_reply.entry(spawn.reply).or_default() += 1;
            }
        }
        calls
    }

    fn that_started(&self, thread: &PartialThread) -> Option<MadeBy<'t>> {
        let call = thread.call.or_else(|| self.by_agent.get(&thread.id).copied());
        let by_prompt = || *self.by_prompt.get(&(thread.session.as_str(), thread.prompt?))?;
        call.and_then(|call| self.by_id.get(&call).copied()).or_else(by_prompt).filter(|_| thread.id != 0)
    }

    fn complete(&self, thread: &PartialThread) -> Thread {
        let call = self.that_started(thread);
        let agent = thread
            .stated_agent
            .as_deref()
            .or(call.map(|(spawn, _)| spawn.agent.as_str()))
            .unwrap_or(if thread.id == 0 { MAIN } else { UNATTRIBUTED });
        let maker = |thread: &&PartialThread| {
            self.that_started(thread).map(|(_, maker)| maker).filter(|maker| maker.id != thread.id)
        };
        let levels = std::iter::successors(Some(thread), |thread| maker(thread))
            .take(MAX_DEPTH)
            .filter(|thread| thread.id != 0)
            .count();
        Thread {
            session: thread.session.clone(),
            thread: thread.id,
            agent: agent.into(),
            depth: thread.stated_depth.unwrap_or(levels as u32),
            siblings: call.and_then(|(spawn, _)| self.per_reply.get(&spawn.reply).copied()).unwrap_or(0),
        }
    }
}

/// A line has the folder that the session was in just then. The outermost one that the session has been in is its project.
fn name_projects(transcripts: &mut [Transcript]) {
    let session = |transcript: &Transcript| transcript.threads.first().map(|thread| thread.session.clone());
    let mut folders = FxHashMap::<_, BTreeSet<String>>::default();
    for transcript in transcripts.iter() {
        let own = transcript.contexts.iter().map(|context| context.project.clone()).filter(|folder| !folder.is_empty());
        folders.entry(session(transcript)).or_default().extend(own);
    }
    for transcript in transcripts {
        let folders = &folders[&session(transcript)];
        for Context { project, .. } in &mut transcript.contexts {
            let mut outer = project.match_indices(['/', '\\']).map(|(at, _)| &project[..at]);
            if let Some(outermost) = outer.find_map(|folder| folders.get(folder)) {
                project.clone_from(outermost);
            }
        }
    }
}

pub fn join(mut transcripts: Vec<Transcript>) -> Usage {
    name_projects(&mut transcripts);
    let calls = SpawnIndex::index(&transcripts);
    let threads =
        transcripts.iter().flat_map(|transcript| &transcript.threads).map(|thread| calls.complete(thread)).collect();
    let mut usage = Usage { threads, ..Usage::default() };
    usage.read.files = transcripts.len() as u64;
    usage.turns.reserve(transcripts.iter().map(|transcript| transcript.turns.len()).sum());
    let mut first_thread = 0;
    for transcript in transcripts {
        let first_context = usage.contexts.len() as u32;
        let renumbered =
            |turn: Turn| Turn { thread: turn.thread + first_thread, context: turn.context + first_context, ..turn };
        usage.turns.extend(transcript.turns.into_iter().map(renumbered));
        usage.compactions.extend(transcript.compactions.into_iter().map(renumbered));
        usage.contexts.extend(transcript.contexts);
        usage.read.skipped_lines += transcript.skipped_lines;
        usage.read.unreadable_files += u64::from(transcript.is_unreadable);
        first_thread += transcript.threads.len() as u32;
    }
    usage
}
