//! Adds turns up as they are read. Of a single turn only its id is kept.

use super::Transcripts;
use super::ledger::Ledger;
use super::prices::{Cost, Prices};
use super::usage::{Context, MODELS_EFFORT, Reading, Thread, Tokens, Turn, Usage, number};
use crate::facts::model;
use crate::releases::Releases;
use anyhow::{Result, ensure};
use chrono::{DateTime, Days, NaiveDate};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

const SECONDS_A_DAY: u32 = 86_400;
/// For so long transcripts are kept by default.
const RECENT_DAYS: u64 = 30;

#[derive(Default)]
pub struct Selection<'s> {
    /// One for each developer or machine. With none, this machine's own transcripts are read.
    pub folders: &'s [PathBuf],
    /// Inclusive, in UTC.
    pub since: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
    /// Part of the project's path.
    pub project: Option<&'s str>,
    pub agent: Option<&'s str>,
}

/// The turns of one day that are alike in all that decides their price.
#[derive(Clone)]
pub struct Cell {
    pub day: Option<NaiveDate>,
    pub source: Rc<str>,
    pub agent: Rc<str>,
    pub context: Rc<Context>,
    /// The highest threshold of a long prompt, of any model, that their prompts are above.
    pub above: u32,
    pub turns: u64,
    pub tokens: Tokens<u64>,
    /// Nothing if they are unpriced.
    pub cost: Option<Cost>,
}

/// When a thread ran on one version.
pub struct Span {
    pub thread: Thread,
    pub version: String,
    pub first: u32,
    pub last: u32,
}

pub struct Compaction {
    pub day: NaiveDate,
    pub source: usize,
    pub context: Context,
    pub tokens: u32,
}

#[derive(Default)]
pub struct Tally {
    pub cells: Vec<Cell>,
    pub spans: Vec<Span>,
    /// Of main conversations.
    pub compactions: Vec<Compaction>,
    pub read: Reading,
    /// All that were read, selected or not.
    pub agents: BTreeSet<String>,
}

pub fn day_of(time: u32) -> Option<NaiveDate> {
    DateTime::from_timestamp(time.into(), 0).filter(|_| time > 0).map(|time| time.date_naive())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    day: u32,
    source: usize,
    agent: u32,
    context: u32,
    above: u32,
}

#[derive(Default)]
struct Counter {
    tally: Tally,
    thresholds: Vec<u32>,
    /// The output that has been counted for each id, which takes less room as bytes.
    seen: FxHashMap<[u8; 8], u32>,
    /// Copies whose originals may be in a later batch, each with its source.
    copies: Vec<(usize, Usage)>,
    sums: FxHashMap<Key, (u64, Tokens<u64>)>,
    agents: (FxHashMap<String, u32>, Vec<String>),
    contexts: (FxHashMap<Context, u32>, Vec<Context>),
}

impl Tally {
    pub fn read(
        transcripts: &dyn Transcripts,
        releases: &Releases,
        prices: &Prices,
        selection: &Selection,
    ) -> Result<Self> {
        let (host, state) = (releases.host, releases.product().folder_in(&releases.host.state));
        let mut counter = Counter { thresholds: prices.thresholds(), ..Counter::default() };
        let mut sources: Vec<_> = selection.folders.iter().map(|folder| Some(folder.as_path())).collect();
        sources.extend(sources.is_empty().then_some(None));
        for (source, given) in sources.iter().enumerate() {
            let folders = given.map_or_else(|| transcripts.folders(host), |folder| vec![folder.to_owned()]);
            let (mut ledger, mut is_empty) = (Ledger::open(&state, *given, &mut counter.tally.read)?, true);
            transcripts.read(&folders, &mut |mut usage| {
                is_empty &= usage.read.files == 0;
                ledger.complete(&mut usage).map(|()| counter.add(usage, source, selection))
            })?;
            for usage in ledger.rest() {
                let usage = usage?;
                is_empty &= usage.turns.is_empty();
                counter.add(usage, source, selection);
            }
            ensure!(
                !is_empty,
                "there are no transcripts in {}; give the folder that holds them",
                host.shorten(&folders[0])
            );
        }
        for (source, copies) in std::mem::take(&mut counter.copies) {
            counter.count(&copies, source, selection);
        }
        Ok(counter.finish(&source_names(selection.folders), prices))
    }

    pub fn last_day(&self) -> Option<NaiveDate> {
        self.cells.iter().filter_map(|cell| cell.day).max()
    }

    /// Keeps the 30 days up to today or, if nothing ran in those, up to the last turn. Returns the first and the last.
    /// A turn with no date, or with one to come, may be of those days.
    pub fn keep_recent(&mut self) -> [NaiveDate; 2] {
        let (today, earlier) = (chrono::Utc::now().date_naive(), Days::new(RECENT_DAYS - 1));
        let last = self.last_day().filter(|last| *last < today - earlier).unwrap_or(today);
        self.cells.retain(|cell| cell.day.is_none_or(|day| day >= last - earlier));
        self.spans.retain(|span| day_of(span.last).is_none_or(|day| day >= last - earlier));
        [last - earlier, last]
    }
}

/// Each folder's own name or, where those repeat, the paths as given.
fn source_names(folders: &[PathBuf]) -> Vec<Rc<str>> {
    let names = |name: fn(&Path) -> &Path| folders.iter().map(|own| name(own).to_string_lossy().into()).collect();
    let short: Vec<Rc<str>> = names(|folder| folder.file_name().map_or(folder, Path::new));
    match short.iter().collect::<BTreeSet<_>>().len() {
        0 => vec!["this machine".into()],
        distinct if distinct == folders.len() => short,
        _ => names(|folder| folder),
    }
}

impl Selection<'_> {
    fn takes(&self, thread: &Thread, context: &Context) -> bool {
        self.agent.is_none_or(|agent| thread.agent.eq_ignore_ascii_case(agent))
            && self.project.is_none_or(|part| context.project.contains(part))
    }

    fn covers(&self, time: u32) -> bool {
        self.since.is_none_or(|since| day_of(time) >= Some(since))
            && self.until.is_none_or(|until| day_of(time) <= Some(until))
    }
}

/// What a turn adds. One that was counted from another file may have been written there before its output was whole.
fn uncounted(turn: &Turn, seen: &mut FxHashMap<[u8; 8], u32>) -> Option<Turn> {
    let (id, output) = (turn.id.to_le_bytes(), turn.tokens.output_tokens);
    let new = match seen.get(&id) {
        None => *turn,
        Some(counted) if *counted >= output => return None,
        Some(counted) => {
            Turn { tokens: Tokens { output_tokens: output - counted, ..Tokens::default() }, is_part: true, ..*turn }
        }
    };
    seen.insert(id, output);
    Some(new)
}

impl Counter {
    fn add(&mut self, mut usage: Usage, source: usize, selection: &Selection) {
        usage.count_each_reply_once();
        self.tally.read.add(usage.read);
        let copies: Vec<_> = usage
            .turns
            .extract_if(.., |turn| turn.is_copy)
            .filter(|turn| self.seen.get(&turn.id.to_le_bytes()) < Some(&turn.tokens.output_tokens))
            .collect();
        self.count(&usage, source, selection);
        for Turn { id, time, thread, context, tokens, .. } in usage.compactions.drain(..) {
            let (thread, context) = (&usage.threads[thread as usize], &usage.contexts[context as usize]);
            let is_wanted = thread.thread == 0 && selection.takes(thread, context) && selection.covers(time);
            if let Some(day) = day_of(time).filter(|_| self.seen.insert(id.to_le_bytes(), 0).is_none() && is_wanted) {
                self.tally.compactions.push(Compaction {
                    day,
                    source,
                    context: context.clone(),
                    tokens: tokens.input_tokens,
                });
            }
        }
        if !copies.is_empty() {
            self.copies.push((source, Usage { turns: copies, ..usage }));
        }
    }

    fn count(&mut self, usage: &Usage, source: usize, selection: &Selection) {
        let (Self { agents, contexts, .. }, Usage { threads, .. }) = (&mut *self, usage);
        let agents: Vec<_> =
            threads.iter().map(|own| number(own.agent.clone(), &mut agents.0, &mut agents.1)).collect();
        let contexts: Vec<_> =
            usage.contexts.iter().map(|own| number(own.clone(), &mut contexts.0, &mut contexts.1)).collect();
        let mut spans = FxHashMap::default();
        for turn in &usage.turns {
            let Some(new) = uncounted(turn, &mut self.seen).filter(|_| selection.covers(turn.time)) else { continue };
            let (thread, context) = (turn.thread as usize, turn.context as usize);
            if !selection.takes(&threads[thread], &usage.contexts[context]) {
                continue;
            }
            let above =
                self.thresholds.iter().copied().rfind(|own| turn.tokens.prompt() > u64::from(*own)).unwrap_or(0);
            let day = if turn.time == 0 { 0 } else { turn.time / SECONDS_A_DAY * SECONDS_A_DAY };
            let key = Key { day, source, agent: agents[thread], context: contexts[context], above };
            let (turns, tokens) = self.sums.entry(key).or_default();
            *turns += u64::from(!new.is_part);
            tokens.combine(&new.tokens, u64::saturating_add);
            let (first, last) = spans.entry((thread, context)).or_insert((turn.time, turn.time));
            (*first, *last) = (turn.time.min(*first), turn.time.max(*last));
        }
        let span = |((thread, context), (first, last)): ((usize, usize), _)| Span {
            thread: threads[thread].clone(),
            version: usage.contexts[context].version.clone(),
            first,
            last,
        };
        self.tally.spans.extend(spans.into_iter().map(span));
    }

    fn finish(self, sources: &[Rc<str>], prices: &Prices) -> Tally {
        let agents: Vec<Rc<str>> = self.agents.1.iter().map(|name| name.as_str().into()).collect();
        let resolved = |mut context: Context| {
            if context.effort.as_deref() == Some(MODELS_EFFORT) {
                let (key, version) = (model::key(&context.model, "default_effort"), context.version.parse().ok());
                context.effort =
                    version.and_then(|version| Some(prices.history.value(&key, &version)?.as_str()?.into()));
            }
            Rc::new(context)
        };
        let (contexts, mut sums) =
            (self.contexts.1.into_iter().map(resolved).collect::<Vec<_>>(), Vec::from_iter(self.sums));
        // Dollars add up to the same only in the same order.
        sums.sort_unstable_by_key(|(key, _)| *key);
        let cell = |(Key { day, source, agent, context, above }, (turns, tokens))| {
            let (source, agent, context) =
                (sources[source].clone(), agents[agent as usize].clone(), contexts[context as usize].clone());
            let cell = Cell { day: day_of(day), source, agent, context, above, turns, tokens, cost: None };
            Cell { cost: prices.cost(&cell, &cell.context.model, &cell.context.version), ..cell }
        };
        Tally { cells: sums.into_iter().map(cell).collect(), agents: self.agents.1.into_iter().collect(), ..self.tally }
    }
}
