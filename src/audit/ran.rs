//! What ran, as values of the keys that a claim can be about.

use super::tally::{Cell, Selection, Tally};
use super::totals::{Records, Sum, grouped, in_order};
use super::{Prices, Transcripts};
use crate::facts::{key, model};
use crate::releases::Releases;
use crate::render::words;
use anyhow::{Result, ensure};
use semver::Version;
use serde_json::Value;

/// The agent that a model's turns count under while another consults it.
const ADVISOR: &str = "advisor";

/// One value that a key had on one version.
pub struct Seen {
    pub key: String,
    /// Nothing if the transcripts do not say.
    pub value: Option<Value>,
    pub version: Option<Version>,
    pub turns: u64,
    /// For a limit, the session that set the record.
    pub session: Option<String>,
}

pub struct Ran {
    pub seen: Vec<Seen>,
    /// How many turns, and when.
    pub extent: String,
    /// Why more may have run than was seen.
    pub doubt: Option<String>,
}

impl Ran {
    /// The keys besides the limits.
    pub const PATTERNS: [&str; 4] =
        ["session.model", "session.effort", "agent.*.request.model", "agent.*.request.effort"];

    /// Without a first day, it is the last 30 days'.
    pub fn read(transcripts: &dyn Transcripts, releases: &Releases, selection: &Selection) -> Result<Self> {
        let source = Prices::source(releases);
        let prices = Prices::new(&source, None)?;
        let mut tally = Tally::read(transcripts, releases, &prices, selection)?;
        if selection.since.is_none() {
            tally.keep_recent();
        }
        ensure!(!tally.cells.is_empty(), "the transcripts have no turn in that period and project");
        let mut seen = Vec::new();
        let alike = grouped(&tally.cells, |Cell { agent, context, .. }| {
            (
                if context.service.is_advice { ADVISOR } else { agent },
                model::canonical(&context.model),
                &context.effort,
                in_order(&context.version).0,
            )
        });
        for ((agent, id, effort, version), cells) in alike {
            // No effort is logged by older releases, and for a model that takes none.
            let takes_none = |version| {
                prices.history.value(&key::in_use(agent, "effort"), version).is_some_and(Value::is_null)
                    && prices
                        .history
                        .value(&key::in_use(agent, "model"), version)
                        .and_then(Value::as_str)
                        .map(model::canonical)
                        == Some(id)
            };
            let is_logged = || {
                tally
                    .cells
                    .iter()
                    .any(|own| own.context.effort.is_some() && own.context.version == cells[0].context.version)
            };
            let effort = effort
                .clone()
                .map(Value::from)
                .or_else(|| (is_logged() || version.as_ref().is_some_and(takes_none)).then_some(Value::Null));
            let turns = Sum::of(cells).turns;
            for (what, value) in [("model", Some(id.into())), ("effort", effort)] {
                seen.push(Seen {
                    key: key::in_use(agent, what),
                    value,
                    version: version.clone(),
                    turns,
                    session: None,
                });
            }
        }
        for (version, text) in grouped(&tally.cells, |cell| in_order(&cell.context.version)).into_keys() {
            let Records { widest, at_once, busiest, deepest } =
                Records::of(tally.spans.iter().filter(|span| span.version == text));
            let most = widest.into_iter().chain(at_once).max_by_key(|record| record.count);
            for (key, record) in [(key::SPAWN_DEPTH, deepest), (key::CONCURRENT, most), (key::PER_SESSION, busiest)] {
                let (count, session) = record.map_or((0, None), |record| (record.count, Some(record.session)));
                seen.push(Seen {
                    key: key.into(),
                    value: Some(count.into()),
                    version: version.clone(),
                    turns: 0,
                    session,
                });
            }
        }
        let days = || tally.cells.iter().filter_map(|cell| cell.day);
        let period = days().min().zip(days().max()).map(|(first, last)| format!(" from {first} to {last}"));
        let extent = words::count(Sum::of(&tally.cells).turns as usize, "turn") + &period.unwrap_or_default();
        let (lines, files) = (tally.read.skipped_lines as usize, tally.read.unreadable_files as usize);
        let unread =
            format!("{} and {} could not be read", words::count(lines, "line"), words::count(files, "transcript"));
        Ok(Self { seen, extent, doubt: (lines + files > 0).then_some(unread) })
    }
}
