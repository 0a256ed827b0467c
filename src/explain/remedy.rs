//! Changes of configuration that reach goals. Each is confirmed by a run, together with those before it.

use super::oracle::Oracle;
use super::outcome::shows;
use super::{Assignment, Cell, Config, Field, Goal, Item, Outcome, Scope, as_text};
use crate::facts::key::MAIN;
use crate::parallel::side_by_side;
use crate::render::Document;
use crate::render::words::{add_to_group, list, short_list};
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeSet;

/// More agent files than this are no remedy that anyone would paste.
const MOST_FILES: usize = 8;

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Remedy {
    pub action: String,
    /// What to put there.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Rows that it moves besides those of the goal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_moves: Vec<String>,
    /// The user's own settings that it takes the place of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
}

/// A configuration with some changes, and what it comes to.
#[derive(Clone)]
pub struct Way {
    pub config: Config,
    pub outcome: Outcome,
    settings: Vec<Item>,
    /// The agent files that are new or edited.
    pub files: BTreeSet<usize>,
}

/// Goals that are reached one after another.
pub struct Plan<'p, 'o> {
    oracle: &'p Oracle<'o>,
    start: Way,
    /// An outcome whose values other cells may also take without that counting against a remedy.
    acceptable: Option<&'p Outcome>,
    /// Whether a goal must also be met while the user plans.
    pub covers_planning: bool,
    /// Whose files a remedy is for: the user's or, for a team, the project's.
    pub scope: Scope,
    goals: Vec<Goal>,
    /// Each holds the changes of those before it.
    steps: Vec<Way>,
}

impl<'p, 'o> Plan<'p, 'o> {
    pub fn new(oracle: &'p Oracle<'o>, config: &Config, present: &Outcome, acceptable: Option<&'p Outcome>) -> Self {
        let start =
            Way { config: config.clone(), outcome: present.clone(), settings: Vec::new(), files: BTreeSet::new() };
        Self {
            oracle,
            start,
            acceptable,
            covers_planning: false,
            scope: Scope::User,
            goals: Vec::new(),
            steps: Vec::new(),
        }
    }

    pub fn now(&self) -> &Way {
        self.steps.last().unwrap_or(&self.start)
    }

    pub fn is_granted(&self, goal: &Goal, outcome: &Outcome) -> bool {
        let asked = as_text(&goal.value);
        let has = |value: Value| shows(self.oracle.product, &asked, &value);
        let has_in_plan_mode = |(name, field): &Cell| {
            let row = outcome.planning.get(name).filter(|_| self.covers_planning && *field == Field::Model);
            row.is_none_or(|row| has(row.model.as_str().into()))
        };
        goal.cells.iter().all(|cell| outcome.get(cell).is_some_and(has) && has_in_plan_mode(cell))
    }

    /// Adds the best way to the goal, unless an earlier step has reached it. Returns the step that does.
    pub fn reach(&mut self, goal: &Goal) -> Result<Option<Remedy>> {
        let mut way = None;
        if !self.is_granted(goal, &self.now().outcome) {
            // Replacing a built-in agent costs its prompt, so a setting that overreaches is preferred,
            // unless it overrides what the user's own agents say.
            let overrides_files = |way: &Way| self.side_effects(way, goal).iter().any(|cell| self.is_pinned(cell));
            way = match self.by_settings(goal)? {
                Some(way) if !overrides_files(&way) => Some(way),
                other => self.by_files(goal)?.or(other),
            };
            if way.is_none() {
                return Ok(None);
            }
        }
        self.take(goal, way);
        let place = self.steps.iter().position(|step| self.is_granted(goal, &step.outcome));
        let before = |place: usize| place.checked_sub(1).map_or(&self.start, |place| &self.steps[place]);
        Ok(place.map(|place| self.remedy(before(place), &self.steps[place], goal)))
    }

    pub fn take(&mut self, goal: &Goal, way: Option<Way>) {
        self.goals.push(goal.clone());
        self.steps.extend(way);
    }

    /// All steps as one.
    pub fn whole(&self) -> Option<Remedy> {
        Some(self.remedy(&self.start, self.steps.last()?, self.goals.last()?))
    }

    /// The settings that reach the goal and move the least else.
    pub fn by_settings(&self, goal: &Goal) -> Result<Option<Way>> {
        let tries = self.oracle.configuration.settings_for(goal, &self.now().outcome);
        let tried = |settings: &Vec<Assignment>| {
            // The release may not read the file that seems best.
            let mut files = self.files_for(settings).into_iter();
            files.find_map(|file| self.confirmed(self.with_settings(settings, file), goal).transpose()).transpose()
        };
        let cost = |way: &Way| (self.side_effects(way, goal).len(), self.replaced(self.now(), way).len());
        let (first, others) = tries.split_at(tries.len().min(1));
        let mut ways: Vec<_> = first.first().map(tried).transpose()?.flatten().into_iter().collect();
        if !ways.iter().any(|way| cost(way) == (0, 0)) {
            ways.extend(side_by_side(others, tried).into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
        }
        Ok(ways.into_iter().min_by_key(cost))
    }

    /// A file for each agent, or a line in the file that it has.
    pub fn by_files(&self, goal: &Goal) -> Result<Option<Way>> {
        let mut way = self.now().clone();
        let is_open = |cell: &&Cell| {
            !self.is_granted(&Goal { cells: vec![(*cell).clone()], ..goal.clone() }, &self.now().outcome)
        };
        for (name, field) in goal.cells.iter().filter(is_open) {
            let Some(row) = way.outcome.rows.get(name).filter(|_| name != MAIN && !goal.value.is_null()) else {
                return Ok(None);
            };
            let number = row.file.unwrap_or(way.config.agents.len());
            // An update would undo the edit, or the user may not make it.
            if way.config.agents.get(number).is_some_and(|file| [Scope::Plugin, Scope::Managed].contains(&file.scope)) {
                return Ok(None);
            }
            if row.file.is_none() {
                let mut file = self.oracle.configuration.new_agent_file(&way.config, name, self.scope);
                // Without a model of its own, the file would move a cheap agent to the main conversation's.
                if row.model != way.outcome.rows[MAIN].model {
                    file.edits.insert(Field::Model, row.model.clone());
                }
                way.config.agents.push(file);
            }
            way.config.agents[number].edits.insert(*field, as_text(&goal.value));
            way.files.insert(number);
        }
        if way.files.len() > MOST_FILES { Ok(None) } else { self.confirmed(way, goal) }
    }

    /// Whether the outcome to go back to has other models while the user plans.
    fn plans_apart(&self) -> bool {
        self.acceptable.is_some_and(|old| !old.planning.is_empty())
    }

    /// Runs the way, and keeps it if it reaches the goal and undoes no earlier one.
    fn confirmed(&self, mut way: Way, goal: &Goal) -> Result<Option<Way>> {
        let cells = self.goals.iter().chain([goal]).flat_map(|goal| &goal.cells);
        let mut limits: Vec<_> = cells.filter(|cell| cell.1 == Field::Limit).map(|cell| cell.0.as_str()).collect();
        limits.extend(way.settings.iter().flat_map(|item| self.oracle.limits_at_stake(item)));
        let observe =
            if self.covers_planning || self.plans_apart() { Oracle::observe_planning } else { Oracle::observe_with };
        let mut outcome = observe(self.oracle, &way.config, &limits)?;
        outcome.limits = way.outcome.limits.into_iter().chain(outcome.limits).collect();
        way.outcome = outcome;
        Ok(self.goals.iter().chain([goal]).all(|goal| self.is_granted(goal, &way.outcome)).then_some(way))
    }

    /// The user's file, after a stronger file of theirs that already sets the same thing, or after the project's
    /// if only that sets anything or the remedy is for a team.
    fn files_for(&self, settings: &[Assignment]) -> Vec<(Scope, Option<String>)> {
        let Way { config, outcome, .. } = &self.start;
        let is_live = |item: &&Item| item.file.as_ref().is_some_and(|file| !outcome.skipped_files.contains_key(file));
        let live = || config.items.iter().filter(is_live);
        let is_stronger = |item: &&Item| [Scope::Project, Scope::Local].contains(&item.scope);
        let rivals = live().filter(is_stronger).filter(|item| settings.iter().any(|(path, _)| *path == item.path));
        let shared = live().find(|item| item.scope == Scope::Project && live().all(|item| item.scope != Scope::User));
        let rival = rivals.max_by_key(|item| item.scope).or(shared).map(|item| (item.scope, item.file.clone()));
        let for_team =
            (self.scope == Scope::Project).then(|| (Scope::Project, Some(config.remarks.project_settings.clone())));
        rival.or(for_team).into_iter().chain([(Scope::User, Some(config.remarks.user_settings.clone()))]).collect()
    }

    fn with_settings(&self, settings: &[Assignment], (scope, file): (Scope, Option<String>)) -> Way {
        let mut way = self.now().clone();
        for (path, value) in settings.iter().cloned() {
            let item = Item { scope, file: file.clone(), path, value };
            for items in [&mut way.config.items, &mut way.settings] {
                items.retain(|other| (&other.file, &other.path) != (&item.file, &item.path));
                items.push(item.clone());
            }
        }
        way
    }

    /// The cells that move though no goal asks for it.
    pub fn side_effects(&self, way: &Way, goal: &Goal) -> Vec<Cell> {
        self.moved_between(self.now(), way, goal)
    }

    fn moved_between(&self, before: &Way, after: &Way, goal: &Goal) -> Vec<Cell> {
        let wanted: BTreeSet<_> = self.goals.iter().chain([goal]).flat_map(|goal| &goal.cells).collect();
        let is_unwanted = |cell: &Cell| {
            !wanted.contains(cell) && self.acceptable.is_none_or(|old| old.get(cell) != after.outcome.get(cell))
        };
        let is_moved = |cell: &Cell| cell.1 == Field::Model && before.outcome.get(cell) != after.outcome.get(cell);
        let in_plan_mode = before.outcome.planning_cells().filter(|cell| self.plans_apart() && is_moved(cell));
        before.outcome.moved_in(&after.outcome).into_iter().chain(in_plan_mode).filter(is_unwanted).collect()
    }

    fn is_pinned(&self, (name, field): &Cell) -> bool {
        let file = self.start.outcome.rows.get(name).and_then(|row| self.start.config.agents.get(row.file?));
        file.and_then(|file| file.value(*field)).is_some_and(|value| !self.oracle.configuration.defers(value))
    }

    /// What the user has written that the changes between two ways overwrite or outrank.
    fn replaced(&self, before: &Way, after: &Way) -> Vec<String> {
        let own = &self.start.config;
        let is_replaced = |item: &&Item| {
            let mut added = after.settings.iter().filter(|new| !before.settings.contains(new));
            let role = |item| self.oracle.configuration.role(item);
            added.any(|new| (new.path == item.path || role(new).rivals(&role(item))) && new.text() != item.text())
        };
        let settings =
            own.items.iter().filter(is_replaced).map(|item| format!("`{}` of {}", item.text(), item.described()));
        let mut replaced: Vec<_> = settings.collect();
        for (number, file) in own.agents.iter().enumerate().filter(|(number, _)| after.files.contains(number)) {
            let edits = after.config.agents[number].edits.iter();
            for (field, _) in edits.filter(|(field, _)| !before.config.agents[number].edits.contains_key(field)) {
                replaced
                    .extend(file.value(*field).map(|value| format!("`{}: {value}` in {}", field.name(), file.shown)));
            }
        }
        replaced
    }

    /// The changes between two ways, as the user would make them.
    pub fn remedy(&self, before: &Way, after: &Way, goal: &Goal) -> Remedy {
        let (configuration, mut by_file) = (self.oracle.configuration, Vec::new());
        for item in after.settings.iter().filter(|item| !before.settings.contains(item)) {
            add_to_group(&mut by_file, item.file.clone().unwrap_or_default(), item.clone());
        }
        let is_changed = |number: &&usize| {
            before.config.agents.get(**number).is_none_or(|old| old.edits != after.config.agents[**number].edits)
        };
        let files = after.files.iter().filter(is_changed);
        let files: Vec<_> =
            files.map(|number| (&after.config.agents[*number], *number >= self.start.config.agents.len())).collect();
        let built_in: Vec<_> = files.iter().filter(|(_, is_new)| *is_new).map(|(file, _)| &file.agent).collect();
        let mut actions = Vec::new();
        if !by_file.is_empty() {
            actions.push(format!("set in {}", list(by_file.iter().map(|(file, _)| file))));
        }
        if !files.is_empty() {
            let which = if files.len() == 1 { "this agent file" } else { "these agent files" };
            actions.push(match built_in.is_empty() {
                true => format!("edit {which}"),
                false => format!("write {which}, in place of the prompt and tools of the built-in {}", list(built_in)),
            });
        }
        let is_alone = by_file.len() + files.len() == 1;
        let settings = by_file.iter().map(|(file, items)| match configuration.settings_text(items) {
            text if is_alone => text,
            text => format!("# {file}\n{text}"),
        });
        let texts: Vec<_> =
            settings.chain(files.iter().map(|(file, is_new)| configuration.agent_text(file, *is_new))).collect();
        let mut also_moves: Vec<_> = self.moved_between(before, after, goal).into_iter().map(|(row, _)| row).collect();
        also_moves.sort_by_key(|row| before.outcome.rows.get(row).is_some_and(|row| row.file.is_some()));
        Remedy {
            action: actions.join(", and "),
            text: texts.join("\n\n"),
            also_moves,
            replaces: self.replaced(before, after),
        }
    }
}

impl Remedy {
    /// `lead` is followed by the action.
    pub fn write(&self, lead: &str, document: &mut Document) {
        document.paragraph(format!("{lead} {} (confirmed by a run):", self.action));
        document.verbatim(&self.text);
        let mut cautions = Vec::new();
        if !self.replaces.is_empty() {
            cautions.push(format!("That replaces your {}.", list(&self.replaces)));
        }
        if !self.also_moves.is_empty() {
            cautions.push(format!("It also moves {}.", short_list(&self.also_moves, 6)));
        }
        if !cautions.is_empty() {
            document.paragraph(cautions.join(" "));
        }
    }
}
