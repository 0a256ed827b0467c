//! What recent turns would cost under two releases, with those that ran on a default moved to the new one.

use super::findings::keys;
use super::tally::{Cell, Selection, Tally};
use super::totals::{dollars, grouped};
use super::why::signed;
use super::{Prices, Transcripts};
use crate::facts::key::{self, MAIN};
use crate::facts::{Snapshot, model::canonical};
use crate::files;
use crate::releases::Releases;
use crate::render::{Document, Line, words};
use anyhow::Result;
use chrono::NaiveDate;
use semver::Version;
use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const MOST_AGENTS: usize = 12;

#[derive(Serialize)]
pub struct Forecast {
    #[serde(skip)]
    versions: [Version; 2],
    /// The first and the last day.
    days: [NaiveDate; 2],
    from_usd: f64,
    to_usd: f64,
    /// The largest change first.
    agents: Vec<OfAgent>,
    /// They change how many tokens there are, which cannot be foreseen.
    efforts: Vec<EffortChange>,
    /// Their turns are in neither total.
    unpriced_models: BTreeSet<String>,
    /// Agents whose default is not known on one of the two. Their turns keep their model.
    unknown: Vec<String>,
}

#[derive(Default, Serialize)]
struct OfAgent {
    agent: String,
    turns: u64,
    moved_turns: u64,
    /// The models that those turns move to.
    moved_to: BTreeSet<String>,
    /// Its definition is not at hand, and it ran on its parent's model.
    is_taken_to_inherit: bool,
    from_usd: f64,
    to_usd: f64,
}

#[derive(Serialize)]
struct EffortChange {
    agents: Vec<String>,
    from: Value,
    to: Value,
}

/// Which model each turn would have on the new release.
struct Mover<'m> {
    old: &'m Snapshot,
    new: &'m Snapshot,
    /// The models of the main conversation on each day of each project.
    parents: BTreeMap<Occasion<'m>, Vec<&'m Cell>>,
}

type Occasion<'c> = (Option<NaiveDate>, &'c str, &'c str);

fn occasion(cell: &Cell) -> Occasion<'_> {
    (cell.day, &cell.source, &cell.context.project)
}

impl<'m> Mover<'m> {
    /// Whether either release says what this agent runs on. One of another project or developer is known to neither.
    fn knows(&self, agent: &str) -> bool {
        [self.old, self.new].iter().any(|side| side.facts.contains_key(&key::in_use(agent, "model")))
    }

    /// The new default of `agent`, on the surface where the old one is the cell's model.
    fn default_after(&self, agent: &str, cell: &Cell) -> Option<&'m str> {
        let is_on_it = |key: &&String| self.old.get(key).text().map(canonical) == Some(canonical(&cell.context.model));
        keys(agent, "model").iter().filter(is_on_it).find_map(|key| self.new.get(key).text())
    }

    /// Nothing if it ran on no default.
    fn model_after(&self, cell: &Cell) -> Option<&'m str> {
        let as_main = self.default_after(MAIN, cell);
        let is_alike = |parent: &&Cell| canonical(&parent.context.model) == canonical(&cell.context.model);
        let is_parents = self.parents.get(&occasion(cell)).map(|parents| parents.iter().any(is_alike));
        let is_pinned = self.old.get(&key::agent(&cell.agent, "model")).text().is_some_and(|rule| rule != "inherit");
        match is_parents {
            _ if cell.context.service.is_advice => None,
            _ if !self.knows(&cell.agent) => as_main.filter(|_| is_parents == Some(true)),
            // It would have inherited another model, so the call named this one.
            Some(false) if as_main.is_some() && !is_pinned => None,
            _ => self.default_after(&cell.agent, cell),
        }
    }
}

impl Forecast {
    /// `old` and `new` say what each agent runs on, by default or under the user's configuration.
    pub fn read(
        transcripts: &dyn Transcripts,
        releases: &Releases,
        folders: &[PathBuf],
        prices: Option<&Path>,
        [old, new]: [&Snapshot; 2],
    ) -> Result<Self> {
        let source = Prices::source(releases);
        let prices = Prices::new(&source, prices)?.knowing(&[old, new]);
        let mut tally = Tally::read(transcripts, releases, &prices, &Selection { folders, ..Selection::default() })?;
        let (days, versions) = (tally.keep_recent(), [old.version.clone(), new.version.clone()]);
        let (agents, efforts, unpriced_models, unknown) = Default::default();
        let mut forecast =
            Self { versions, days, from_usd: 0.0, to_usd: 0.0, agents, efforts, unpriced_models, unknown };
        let mains = tally.cells.iter().filter(|cell| *cell.agent == *MAIN && !cell.context.service.is_advice);
        let (mover, mut efforts) = (Mover { old, new, parents: grouped(mains, occasion) }, Vec::new());
        for (agent, cells) in grouped(&tally.cells, |cell| &*cell.agent) {
            let [model, effort] =
                ["model", "effort"].map(|what| [old, new].map(|side| side.get(&key::in_use(agent, what)).known()));
            if model[0].is_some() != model[1].is_some() || agent == MAIN && model[0].is_none() {
                forecast.unknown.push(agent.into());
            }
            let ran_on =
                |from: &Value| cells.iter().any(|cell| cell.context.effort.as_deref().is_none_or(|own| *from == own));
            if let [Some(from), Some(to)] = effort
                && from != to
                && ran_on(from)
                && cells.iter().any(|cell| mover.model_after(cell).is_some())
            {
                words::add_to_group(&mut efforts, (from.clone(), to.clone()), agent.to_owned());
            }
            forecast.add(agent, &cells, &mover, &prices);
        }
        forecast.efforts = efforts.into_iter().map(|((from, to), agents)| EffortChange { agents, from, to }).collect();
        forecast
            .agents
            .sort_by(|one, other| (other.to_usd - other.from_usd).abs().total_cmp(&(one.to_usd - one.from_usd).abs()));
        Ok(forecast)
    }

    fn add(&mut self, agent: &str, cells: &[&Cell], mover: &Mover, prices: &Prices) {
        let (mut own, [from, to]) =
            (OfAgent { agent: agent.into(), ..OfAgent::default() }, self.versions.each_ref().map(Version::to_string));
        for cell in cells {
            let (had, gets) = (canonical(&cell.context.model), mover.model_after(cell).unwrap_or(&cell.context.model));
            let (Some(before), Some(after)) =
                (prices.cost(cell, &cell.context.model, &from), prices.cost(cell, gets, &to))
            else {
                self.unpriced_models.insert(if cell.cost.is_none() { had } else { canonical(gets) }.into());
                continue;
            };
            (own.turns, own.from_usd, own.to_usd) =
                (own.turns + cell.turns, own.from_usd + before.total(), own.to_usd + after.total());
            if canonical(gets) != had {
                own.moved_turns += cell.turns;
                own.is_taken_to_inherit = !mover.knows(agent);
                own.moved_to.insert(canonical(gets).into());
            }
        }
        (self.from_usd, self.to_usd) = (self.from_usd + own.from_usd, self.to_usd + own.to_usd);
        self.agents.extend((own.turns > 0).then_some(own));
    }

    /// Whether the totals cover all that may move.
    pub fn is_whole(&self) -> bool {
        !self.agents.is_empty() && self.unknown.is_empty() && self.unpriced_models.is_empty()
    }

    fn totals(&self) -> String {
        let [from, to] = &self.versions;
        let share = (self.from_usd > 0.0).then(|| format!(" ({:+.0}%)", (self.to_usd / self.from_usd - 1.0) * 100.0));
        format!(
            "{} under {from} and {} under {to}{}",
            dollars(self.from_usd),
            dollars(self.to_usd),
            share.unwrap_or_default()
        )
    }

    /// What `current` and the hook say after an upgrade, unless nothing has run lately. It is worked out once a day.
    pub fn line(transcripts: &dyn Transcripts, releases: &Releases, sides: [&Snapshot; 2]) -> Option<String> {
        let (today, product) = (chrono::Utc::now().date_naive(), releases.product());
        let models = sides.map(|side| side.facts.iter().filter(|(own, _)| own.ends_with(".model")).collect::<Vec<_>>());
        let question = serde_json::json!([
            "cost",
            today,
            sides.map(|side| &side.version),
            models,
            transcripts.folders(releases.host)
        ]);
        let entry = releases.cache.answer_entry(&question.to_string());
        if let Some(line) = files::read_text(&entry).ok().filter(|_| !releases.options.fresh) {
            return Some(line);
        }
        let own = Self::read(transcripts, releases, &[], None, sides)
            .ok()
            .filter(|own| own.days[1] >= today && !own.agents.is_empty())?;
        let effort = if own.efforts.is_empty() { "" } else { ", before any change of effort" };
        let part = if own.is_whole() { "" } else { " as far as it can be priced" };
        let command =
            format!("agentdiff {} {} --cost", product.release(&own.versions[0]), product.release(&own.versions[1]));
        let line = format!(
            "At list price and with the same tokens, the use of your last 30 days{part} costs {}{effort}; see `{command}`.",
            own.totals()
        );
        let _ = files::write_atomically(&entry, &line);
        Some(line)
    }

    /// Without a title, since several accounts may share it.
    pub fn document(&self) -> Document {
        let (mut document, [from, to], [first, last]) = (Document::default(), &self.versions, self.days);
        document.paragraph(match self.agents.is_empty() {
            true => format!("No turn from {first} to {last} could be priced under both.").into(),
            false => Line::from(format!("Your turns from {first} to {last} cost ")).strong(self.totals()).plain("."),
        });
        let row = |own: &OfAgent| {
            let moved = (own.moved_turns > 0)
                .then(|| format!("{} of {} to {}", own.moved_turns, own.turns, words::list(&own.moved_to)));
            let costs = [dollars(own.from_usd), dollars(own.to_usd), signed(own.to_usd - own.from_usd)];
            [own.agent.clone()]
                .into_iter()
                .chain(costs)
                .chain([moved.unwrap_or("none".into())])
                .map(Line::from)
                .collect()
        };
        let rows = self.agents.iter().take(MOST_AGENTS).map(row).collect();
        document.table(&["Agent", &from.to_string(), &to.to_string(), "Change", "Turns that move"], rows);
        let presumed: Vec<_> = self.agents.iter().filter(|own| own.is_taken_to_inherit).map(|own| &own.agent).collect();
        if !presumed.is_empty() {
            let agents = words::short_list(&presumed, 4);
            document.paragraph(format!(
                "Taken to inherit, with no definition at hand, where it ran on its parent's model: {agents}."
            ));
        }
        let effort = |EffortChange { agents, from, to }: &EffortChange| {
            let [from, to] = [from, to].map(|own| words::value_of("session.effort", own));
            format!(
                "The effort of {} goes from {from} to {to}, which changes the tokens.",
                words::short_list(agents, 4)
            )
        };
        let mut left_out: Vec<_> = self.efforts.iter().map(effort).collect();
        let (unpriced, unknown) = (words::list(&self.unpriced_models), words::short_list(&self.unknown, 4));
        left_out.extend(
            (!unpriced.is_empty()).then(|| format!("Turns on {unpriced}, for which --prices can give a price.")),
        );
        left_out.extend(
            (!unknown.is_empty())
                .then(|| format!("Any move of {unknown}, whose default is unknown on one of the two.")),
        );
        document.section("Not priced", left_out.into_iter().map(Line::from).collect());
        document.remark(format!(
            "This assumes the same tokens, at list price. A turn moves if it ran on what {from} gives its agent under your configuration; the others keep their model."
        ));
        document
    }
}
