//! The narrowest way to give an agent a model or an effort, and what can still outrank it.

use super::explanation::Ineffective;
use super::oracle::Oracle;
use super::remedy::{Plan, Remedy, Way};
use super::report::{WITHOUT_EFFECT, ineffective_lines, write_unexamined};
use super::skipped;
use super::trials::Bench;
use super::{Config, Field, Goal, Item, Outcome, Scope, as_text};
use crate::facts::Product;
use crate::facts::key::MAIN;
use crate::parallel::{both, side_by_side};
use crate::render::Document;
use crate::render::words::{list, short_list, value_of};
use anyhow::{Result, bail};
use semver::Version;
use serde::Serialize;

/// `AGENT=VALUE`, where the value is an effort level or else a model.
#[derive(Clone, Debug, Serialize)]
pub struct Want {
    pub agent: String,
    pub value: String,
}

impl std::str::FromStr for Want {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').map(|(agent, value)| (agent.trim(), value.trim()));
        let (agent, value) = parts
            .filter(|(agent, value)| !agent.is_empty() && !value.is_empty())
            .ok_or("write AGENT=MODEL or AGENT=EFFORT")?;
        Ok(Self { agent: agent.into(), value: value.into() })
    }
}

impl Want {
    /// Fails if there is no such agent, or if the value is a slip of the pen.
    pub(super) fn goal(&self, product: &Product, outcome: &Outcome) -> Result<Goal> {
        let mut names = outcome.rows.keys();
        let Some(name) = names
            .clone()
            .find(|name| **name == self.agent)
            .or(names.find(|name| name.eq_ignore_ascii_case(&self.agent)))
        else {
            bail!("{}", no_such_agent(&self.agent, outcome));
        };
        let word = self.value.to_lowercase();
        let (field, value) = match word.as_str() {
            level if product.efforts.contains(&level) => (Field::Effort, word),
            family if product.families.contains(&family) => (Field::Model, word),
            word if word.bytes().all(|byte| byte.is_ascii_alphabetic()) => bail!(
                "`{}` is no model and no effort; give a model's id, or one of {}",
                self.value,
                list(product.families.iter().chain(product.efforts))
            ),
            _ => (Field::Model, self.value.clone()),
        };
        Ok(Goal { cells: vec![(name.clone(), field)], value: value.into() })
    }
}

pub fn no_such_agent(name: &str, outcome: &Outcome) -> String {
    let mut names = crate::facts::key::suggestions(name, outcome.rows.keys().map(String::as_str));
    if names.is_empty() {
        names = outcome.rows.keys().map(String::as_str).collect();
    }
    format!("this release offers no agent `{name}` under your configuration; it has {}", short_list(&names, 8))
}

#[derive(Serialize)]
pub struct Answer {
    pub version: Version,
    wants: Vec<Granted>,
    /// Nothing if all is so already, or if no way was found.
    remedy: Option<Remedy>,
    /// Keeps the built-in agents, and moves more.
    alternative: Option<Remedy>,
    /// The settings files that count for nothing, and so cannot hold a remedy.
    ineffective: Vec<Ineffective>,
    unexamined: Vec<String>,
}

#[derive(Serialize)]
struct Granted {
    agent: String,
    field: Field,
    value: String,
    /// What it is without the remedy.
    now: String,
    is_reached: bool,
    /// Each confirmed by a run.
    outranked_by: Vec<String>,
}

pub fn answer(
    oracle: &Oracle,
    version: &Version,
    config: &Config,
    present: &Outcome,
    goals: &[Goal],
) -> Result<Answer> {
    let planned = |takes_files: bool, covers_planning: bool| {
        let mut plan = Plan::new(oracle, config, present, None);
        plan.covers_planning = covers_planning;
        for goal in goals {
            if plan.is_granted(goal, &plan.now().outcome) {
                plan.take(goal, None);
                continue;
            }
            let (settings, files) = both(|| plan.by_settings(goal), || takes_files.then(|| plan.by_files(goal)));
            let ways = settings?.into_iter().chain(files.transpose()?.flatten());
            if let Some(way) = ways.min_by_key(|way| plan.side_effects(way, goal).len()) {
                plan.take(goal, Some(way));
            }
        }
        anyhow::Ok(plan)
    };
    let reaches = |plan: &Plan, goal: &Goal| plan.is_granted(goal, &plan.now().outcome);
    // A release may plan on a dearer model whatever is set, which is then named as a rival.
    let mut plan = planned(true, !present.planning.is_empty())?;
    if plan.covers_planning && !goals.iter().all(|goal| reaches(&plan, goal)) {
        plan = planned(true, false)?;
    }
    let replaces_built_in = plan.now().config.agents.len() > config.agents.len();
    let alternative = replaces_built_in.then(|| planned(false, plan.covers_planning)).transpose()?;
    let alternative =
        alternative.filter(|other| goals.iter().all(|goal| reaches(other, goal) || !reaches(&plan, goal)));
    let granted = |goal: &Goal| {
        let (cell, is_reached) = (&goal.cells[0], reaches(&plan, goal));
        let now = present.get(cell).unwrap_or_default();
        let planning = present.planning.get(&cell.0).filter(|_| cell.1 == Field::Model);
        Ok(Granted {
            agent: cell.0.clone(),
            field: cell.1,
            value: as_text(&goal.value),
            now: value_of(&Outcome::key(cell), &now)
                + &planning.map(|row| format!(", and {} in plan mode", row.model)).unwrap_or_default(),
            is_reached,
            outranked_by: if is_reached { rivals(oracle, &plan, goal)? } else { Vec::new() },
        })
    };
    Ok(Answer {
        version: version.clone(),
        wants: side_by_side(goals, granted).into_iter().collect::<Result<_>>()?,
        remedy: plan.whole(),
        ineffective: skipped::settings(Bench { oracle, config, outcome: present }),
        unexamined: config.remarks.unexamined.clone(),
        alternative: alternative.and_then(|other| other.whole()),
    })
}

/// Tries each thing that could give the agent another value, on top of the plan.
fn rivals(oracle: &Oracle, plan: &Plan, goal: &Goal) -> Result<Vec<String>> {
    let (Way { config, outcome, .. }, (name, field)) = (plan.now(), &goal.cells[0]);
    let other = Bench { oracle, config, outcome }.another(*field, &as_text(&goal.value));
    let mut tries = vec![("plan mode".to_owned(), config.changed(|config| config.is_planning = true))];
    if name == MAIN {
        tries.extend(
            (*field == Field::Model)
                .then(|| ("`--model`".into(), config.changed(|config| config.parent = Some(other.clone())))),
        );
    } else if !name.starts_with('/') {
        let named = if *field == Field::Model { "a model" } else { "an effort" };
        tries.push((
            format!("{named} named in the call"),
            config.changed(|config| config.call = Some((*field, other.clone()))),
        ));
        let mut file = oracle.configuration.new_agent_file(config, name, Scope::Project);
        file.edits.insert(*field, other.clone());
        tries.push(("a project's agent of the same name".into(), config.changed(|config| config.agents.push(file))));
    }
    let first_setting = tries.len();
    for settings in oracle.configuration.settings_for(&Goal { value: other.into(), ..goal.clone() }, outcome) {
        let item = |(path, value)| Item { scope: Scope::Local, file: None, path, value };
        let items: Vec<_> = settings.into_iter().map(item).collect();
        let names = list(items.iter().map(|item| format!("`{}`", item.name())));
        tries.push((names, config.changed(|config| config.items.extend(items))));
    }
    let outranks = |(_, config): &(String, Config)| {
        let outcome = oracle.rows(config)?;
        anyhow::Ok(outcome.rows.contains_key(name) && !plan.is_granted(goal, &outcome))
    };
    let mut found: Vec<String> = Vec::new();
    for (place, ((rival, _), outranks)) in tries.iter().zip(side_by_side(&tries, outranks)).enumerate() {
        // A pair of settings is no news if one of them is enough.
        if outranks? && !found.iter().any(|known| rival.contains(known.trim_end_matches(IN_A_PROJECT))) {
            found.push(format!("{rival}{}", if place < first_setting { "" } else { IN_A_PROJECT }));
        }
    }
    Ok(found)
}

const IN_A_PROJECT: &str = " in a project's settings";

impl Answer {
    pub fn is_reached(&self) -> bool {
        self.wants.iter().all(|want| want.is_reached)
    }

    pub fn document(&self) -> Document {
        let mut document = Document::default();
        let state = |want: &Granted| {
            let lack = if want.is_reached {
                String::new()
            } else {
                format!(" No setting or agent file was found that makes it {}.", want.value)
            };
            format!("The {} of {} is {}.{lack}", want.field.name(), want.agent, want.now)
        };
        document.paragraph(self.wants.iter().map(state).collect::<Vec<_>>().join(" "));
        let reached = list(
            self.wants.iter().filter(|want| want.is_reached).map(|want| format!("{} on {}", want.agent, want.value)),
        );
        match &self.remedy {
            Some(remedy) => remedy.write(&format!("To keep {reached},"), &mut document),
            None if self.is_reached() => document.paragraph("Nothing needs to change."),
            None => {}
        }
        if self.remedy.as_ref().is_some_and(|remedy| remedy.also_moves.is_empty()) {
            document.paragraph("It moves nothing else.");
        }
        for want in self.wants.iter().filter(|want| want.is_reached) {
            let heading = format!("What can still outrank {} for {}", want.value, want.agent);
            document.section(&heading, want.outranked_by.iter().map(Into::into).collect());
        }
        if let Some(alternative) = &self.alternative {
            alternative.write("To keep the built-in prompt and tools instead,", &mut document);
        }
        document.section(WITHOUT_EFFECT, ineffective_lines(&self.ineffective));
        write_unexamined(&self.unexamined, &mut document);
        document
    }
}
