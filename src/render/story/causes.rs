//! Which changes belong in one sentence: those that are alike, and those that only follow from them.

use crate::facts::key::{self, Parts};
use crate::facts::{Change, Follows, Kind, Weight, Wording, catalog};
use crate::render::words;

/// A change with what the catalog says of its key.
#[derive(Clone, Copy)]
pub struct Classified<'c> {
    pub change: &'c Change,
    /// As in a headless run, also for a change in a terminal.
    pub key: Parts<'c>,
    pub surface: Surface,
    pub kind: &'static Kind,
    pub weight: Weight,
}

/// Where a change shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Surface {
    Everywhere,
    Headless,
    Terminal,
}

/// Where a sentence stands in a report: by these, in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    weight: Weight,
    pub is_secondary: bool,
    is_conditional: bool,
    order: u8,
    subject: u8,
}

pub struct Group<'c> {
    /// The same step in the same release, for one subject each.
    pub leads: Vec<Classified<'c>>,
    pub followers: Vec<Classified<'c>>,
}

/// In the order of a report.
pub fn group(changes: &[Change], has_surfaces: bool) -> Vec<Group<'_>> {
    let mut all: Vec<_> = changes.iter().map(Classified::new).collect();
    if !has_surfaces {
        all.iter_mut().for_each(|own| own.surface = Surface::Everywhere);
    }
    let twins = pair_surfaces(&mut all);
    let causes: Vec<_> = twins.into_iter().zip(direct_causes(&all)).map(|(twin, cause)| twin.or(cause)).collect();
    let mut leads: Vec<_> = (0..all.len()).filter(|index| causes[*index].is_none()).collect();
    leads.sort_by_key(|index| all[*index].place());
    let (mut groups, mut group_of): (Vec<Group>, _) = (Vec::new(), vec![0; all.len()]);
    for index in leads {
        let lead = all[index];
        let alike = match lead.weight {
            Weight::Detail => None,
            _ => groups.iter().rposition(|group| group.leads[0].shares_sentence_with(&lead)),
        };
        group_of[index] = alike.unwrap_or(groups.len());
        match alike {
            Some(group) => groups[group].leads.push(lead),
            None => groups.push(Group { leads: vec![lead], followers: Vec::new() }),
        }
    }
    for (index, follower) in all.iter().enumerate().filter(|(index, _)| causes[*index].is_some()) {
        let first_cause = std::iter::successors(Some(index), |own| causes[*own]).last().unwrap_or(index);
        groups[group_of[first_cause]].followers.push(*follower);
    }
    groups
}

/// For each change in a terminal, the position of the same change in a headless run. The two then count as one.
fn pair_surfaces(all: &mut [Classified]) -> Vec<Option<usize>> {
    let headless: Vec<_> = (0..all.len()).filter(|index| all[*index].surface == Surface::Headless).collect();
    let mut twins = vec![None; all.len()];
    for index in 0..all.len() {
        let own = all[index];
        let is_twin = |other: &&usize| {
            let other = &all[**other];
            other.key == own.key && other.weight == own.weight && other.moves_like(&own)
        };
        if own.surface == Surface::Terminal
            && let Some(twin) = headless.iter().find(is_twin)
        {
            twins[index] = Some(*twin);
            all[*twin].surface = Surface::Everywhere;
        }
    }
    twins
}

/// For each change, the position of the one that it follows from.
fn direct_causes(all: &[Classified]) -> Vec<Option<usize>> {
    let mut candidates: Vec<_> = (0..all.len()).filter(|index| all[*index].can_cause()).collect();
    // An agent's coming explains more than anything else about it.
    candidates.sort_by_key(|index| match all[*index].kind.wording {
        Wording::Existence => 0,
        Wording::Offer => 1,
        _ => 2,
    });
    let cause_of = |change: &Classified| {
        // Most changes are of variables, which follow from nothing.
        if change.key.topic == "env" && change.kind.follows == Follows::Nothing {
            return None;
        }
        candidates.iter().copied().find(|index| change.follows_from(&all[*index]))
    };
    all.iter().map(cause_of).collect()
}

impl<'c> Classified<'c> {
    fn new(change: &'c Change) -> Self {
        let (mut key, kind) = (key::parts(&change.key), catalog::kind(&change.key));
        if key.topic == "session" {
            (key.name, key.field) = ("", change.key.split_once('.').unwrap_or_default().1);
        }
        let in_terminal = key.field.strip_prefix(key::INTERACTIVE).and_then(|field| field.strip_prefix('.'));
        key.field = in_terminal.unwrap_or(key.field);
        let surface = match in_terminal {
            Some(_) => Surface::Terminal,
            None if kind.differs_by_surface => Surface::Headless,
            None => Surface::Everywhere,
        };
        // What comes or goes with its model or its tool has not changed for anyone.
        let is_of_subject =
            key.topic == "model" || key.topic == "tool" && key.name != "spawn" && key.field != "fork_model";
        let is_minor = match kind.wording {
            Wording::Size => !catalog::is_jump(&change.from, &change.to),
            _ => is_of_subject && (change.from.is_null() || change.to.is_null()),
        };
        Self { change, key, surface, kind, weight: if is_minor { Weight::Detail } else { kind.weight } }
    }

    fn can_cause(&self) -> bool {
        self.kind.weight != Weight::Detail && self.kind.wording != Wording::Size
    }

    /// Whether it hits the main conversation, the busiest agent, or all agents alike.
    fn is_foremost(&self) -> bool {
        let is_busy = |name: &str| name == key::MAIN || catalog::BUSIEST_AGENTS.contains(&name);
        match self.kind.wording {
            Wording::Reach => words::gained_and_lost(&self.change.from, &self.change.to)
                .is_some_and(|(gained, lost)| gained.iter().chain(&lost).any(|name| is_busy(name))),
            _ => {
                ["session", "limit", "precedence"].contains(&self.key.topic)
                    || is_busy(self.key.name)
                    || self.change.key == key::SPAWNS_BY_DEFAULT
            }
        }
    }

    /// Sorts sentences, and the subjects in a sentence.
    pub fn place(&self) -> Place {
        // A conditional rule belongs to an agent that few people meet.
        let is_conditional = self.change.to.get("one_of").is_some();
        let is_foremost = self.is_foremost();
        let subject = match self.key.topic {
            "session" => 0,
            _ if is_foremost => 1,
            "alias" | "helper" => 3,
            _ => 2,
        };
        Place { weight: self.weight, is_secondary: !is_foremost, is_conditional, order: self.kind.order, subject }
    }

    fn shares_sentence_with(&self, other: &Self) -> bool {
        let measures_the_same = match self.kind.wording {
            wording @ (Wording::Field | Wording::RequestField) => {
                other.kind.wording == wording && self.key.field == other.key.field
            }
            _ => !self.kind.label.is_empty() && self.kind.label == other.kind.label,
        };
        measures_the_same && self.moves_like(other)
    }

    fn moves_like(&self, other: &Self) -> bool {
        let grows = |own: &Self| own.change.to.as_f64() > own.change.from.as_f64();
        self.change.first_seen == other.change.first_seen
            && match self.kind.wording {
                Wording::Size => grows(self) == grows(other),
                _ => words::step(self.change) == words::step(other.change),
            }
    }

    /// Whether it was absent before, and whether it is now.
    fn absences(&self) -> (bool, bool) {
        (self.change.from.is_null(), self.change.to.is_null())
    }

    fn comes_or_goes(&self) -> bool {
        self.absences() != (false, false)
    }

    fn follows_from(&self, cause: &Self) -> bool {
        let is_at_once = self.change.first_seen == cause.change.first_seen;
        let is_new_model = cause.kind.wording == Wording::ModelInUse && is_at_once;
        if self.kind.follows == Follows::Agent && cause.key.topic == "agent" {
            let is_arrival = matches!(cause.kind.wording, Wording::Existence | Wording::Offer) && cause.comes_or_goes();
            let (gained, lost) = words::gained_and_lost(&self.change.from, &self.change.to).unwrap_or_default();
            return (is_arrival || is_new_model) && [gained, lost].concat() == [key::name_of(cause.key.name)];
        }
        // A release with no subagents has no limits on them, which is not the same as having none in force.
        if cause.change.key == key::SPAWNS_BY_DEFAULT && cause.comes_or_goes() {
            let is_of_subagents =
                ["limit", "precedence"].contains(&self.key.topic) || self.change.key.starts_with("tool.spawn.");
            return is_of_subagents
                && is_at_once
                && self.change.key != cause.change.key
                && self.absences() == cause.absences();
        }
        if (self.key.topic, self.key.name) != (cause.key.topic, cause.key.name) || self.key.field == cause.key.field {
            return false;
        }
        if is_new_model {
            return self.kind.follows == Follows::Model && [Surface::Everywhere, self.surface].contains(&cause.surface);
        }
        if (cause.key.field, self.key.field) == ("effort", "request.effort") && self.moves_like(cause) {
            return true;
        }
        let goes_along = self.absences() == cause.absences();
        match (cause.kind.wording, self.kind.follows) {
            (Wording::Existence, _) => goes_along,
            // Also when only one surface begins or ceases to offer it.
            (Wording::Offer, _) => {
                self.kind.wording != Wording::Existence
                    && (goes_along && cause.comes_or_goes() || self.comes_or_goes() && is_at_once)
            }
            (_, Follows::Field(field)) => cause.key.field == field,
            (_, Follows::FieldAtOnce(field)) => cause.key.field == field && is_at_once,
            _ => false,
        }
    }
}
