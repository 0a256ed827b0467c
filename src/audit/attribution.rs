//! Joins each subagent to the call that started it, across files, to learn its type and depth.

use super::transcript::{Spawn, Strand, Transcript};
use super::usage::{MAIN, Thread, Turn, UNATTRIBUTED, Usage};
use rustc_hash::FxHashMap;

const MAX_DEPTH: usize = 1_000;

/// A spawn, with the strand that made it.
type Call<'t> = (&'t Spawn, &'t Strand);

#[derive(Default)]
struct Calls<'t> {
    by_id: FxHashMap<u64, Call<'t>>,
    by_agent: FxHashMap<u64, u64>,
    /// Nothing where one prompt went to agents of different types.
    by_prompt: FxHashMap<(&'t str, u64), Option<Call<'t>>>,
    per_reply: FxHashMap<u64, u32>,
}

impl<'t> Calls<'t> {
    fn index(transcripts: &'t [Transcript]) -> Self {
        let mut calls = Self::default();
        for transcript in transcripts {
            calls.by_agent.extend(transcript.results.iter().copied());
            for spawn in &transcript.spawns {
                let maker = &transcript.strands[spawn.strand as usize];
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
        for strand in
            transcripts.iter().flat_map(|transcript| &transcript.strands).filter(|strand| counted.insert(strand.id))
        {
            if let Some((spawn, _)) = calls.that_started(strand) {
                *calls.per_reply.entry(spawn.reply).or_default() += 1;
            }
        }
        calls
    }

    fn that_started(&self, strand: &Strand) -> Option<Call<'t>> {
        let call = strand.call.or_else(|| self.by_agent.get(&strand.id).copied());
        let by_prompt = || *self.by_prompt.get(&(strand.session.as_str(), strand.prompt?))?;
        call.and_then(|call| self.by_id.get(&call).copied()).or_else(by_prompt).filter(|_| strand.id != 0)
    }

    fn thread(&self, strand: &Strand) -> Thread {
        let call = self.that_started(strand);
        let agent = strand
            .stated_agent
            .as_deref()
            .or(call.map(|(spawn, _)| spawn.agent.as_str()))
            .unwrap_or(if strand.id == 0 { MAIN } else { UNATTRIBUTED });
        let maker =
            |strand: &&Strand| self.that_started(strand).map(|(_, maker)| maker).filter(|maker| maker.id != strand.id);
        let levels = std::iter::successors(Some(strand), |strand| maker(strand))
            .take(MAX_DEPTH)
            .filter(|strand| strand.id != 0)
            .count();
        Thread {
            session: strand.session.clone(),
            thread: strand.id,
            agent: agent.into(),
            depth: strand.stated_depth.unwrap_or(levels as u32),
            siblings: call.and_then(|(spawn, _)| self.per_reply.get(&spawn.reply).copied()).unwrap_or(0),
        }
    }
}

pub fn join(transcripts: Vec<Transcript>) -> Usage {
    let calls = Calls::index(&transcripts);
    let threads =
        transcripts.iter().flat_map(|transcript| &transcript.strands).map(|strand| calls.thread(strand)).collect();
    let mut usage = Usage { threads, files: transcripts.len() as u64, ..Usage::default() };
    usage.turns.reserve(transcripts.iter().map(|transcript| transcript.turns.len()).sum());
    let mut first_thread = 0;
    for transcript in transcripts {
        let first_context = usage.contexts.len() as u32;
        let renumbered =
            |turn: Turn| Turn { thread: turn.thread + first_thread, context: turn.context + first_context, ..turn };
        usage.turns.extend(transcript.turns.into_iter().map(renumbered));
        usage.contexts.extend(transcript.contexts);
        usage.skipped_lines += transcript.skipped_lines;
        usage.unreadable_files += u64::from(transcript.is_unreadable);
        first_thread += transcript.strands.len() as u32;
    }
    usage
}
