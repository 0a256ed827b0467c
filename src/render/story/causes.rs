//! Which changes belong in one sentence: those that are alike, and those that only follow from them.

use crate::facts::key::{self, Parts};
use crate::facts::{Change, Follows, Kind, Weight, Wording, catalog};
use crate::render::words;

/// A change with what the catalog says of its key.
#[derive(Clone, Copy)]
pub struct Classified<'c> {
    pub change: &'c Change,
    pub key: Parts<'c>,
    pub kind: &'static Kind,
    pub weight: Weight,
}

pub struct Group<'c> {
    /// The same step in the same release, for one subject each.
    pub leads: Vec<Classified<'c>>,
    pub followers: Vec<Classified<'c>>,
}

/// In the order of a report.
pub fn group(changes: &[Change]) -> Vec<Group<'_>> {
    let all: Vec<_> = changes.iter().map(Classified::new).collect();
    let causes = direct_causes(&all);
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

/// For each change, the position of the one that it follows from.
fn direct_causes(all: &[Classified]) -> Vec<Option<usize>> {
    let mut candidates: Vec<_> = (0..all.len()).filter(|index| all[*index].kind.weight != Weight::Detail).collect();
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
        let (key, kind) = (key::parts(&change.key), catalog::kind(&change.key));
        // A price that comes or goes with its model has not changed for anyone.
        let comes_with_model = key.topic == "model" && (change.from.is_null() || change.to.is_null());
        Self { change, key, kind, weight: if comes_with_model { Weight::Detail } else { kind.weight } }
    }

    /// Sorts sentences, and the subjects in a sentence.
    fn place(&self) -> impl Ord + use<> {
        // A conditional rule belongs to an agent that few people meet.
        let is_conditional = self.change.to.get("one_of").is_some();
        let subject = match self.key.topic {
            "session" => 0,
            "alias" => 2,
            _ => 1,
        };
        (self.weight, is_conditional, self.kind.order, subject)
    }

    fn shares_sentence_with(&self, other: &Self) -> bool {
        let measures_the_same = match self.kind.wording {
            Wording::Field => other.kind.wording == Wording::Field && self.key.field == other.key.field,
            _ => !self.kind.label.is_empty() && self.kind.label == other.kind.label,
        };
        measures_the_same
            && self.change.first_seen == other.change.first_seen
            && words::step(self.change) == words::step(other.change)
    }

    /// Whether it was absent before, and whether it is now.
    fn absences(&self) -> (bool, bool) {
        (self.change.from.is_null(), self.change.to.is_null())
    }

    fn comes_or_goes(&self) -> bool {
        self.absences() != (false, false)
    }

    /// The key less its last part: `session.interactive`, or `agent.Plan.request`.
    fn owner(&self) -> Option<&str> {
        self.change.key.rsplit_once('.').map(|(owner, _)| owner)
    }

    fn follows_from(&self, cause: &Self) -> bool {
        let is_at_once = self.change.first_seen == cause.change.first_seen;
        let is_new_model = cause.kind.wording == Wording::ModelInUse && is_at_once;
        if self.kind.follows == Follows::Agent && cause.key.topic == "agent" {
            let is_arrival = matches!(cause.kind.wording, Wording::Existence | Wording::Offer) && cause.comes_or_goes();
            let (gained, lost) = words::gained_and_lost(&self.change.from, &self.change.to).unwrap_or_default();
            return (is_arrival || is_new_model) && [gained, lost].concat() == [key::name_of(cause.key.name)];
        }
        if is_new_model {
            return self.kind.follows == Follows::Model && self.owner() == cause.owner();
        }
        if (self.key.topic, self.key.name) != (cause.key.topic, cause.key.name) || self.key.field == cause.key.field {
            return false;
        }
        let goes_along = self.absences() == cause.absences();
        match (cause.kind.wording, self.kind.follows) {
            (Wording::Existence, _) => goes_along,
            (Wording::Offer, _) => goes_along && cause.comes_or_goes() && self.kind.wording != Wording::Existence,
            (_, Follows::Field(field)) => cause.key.field == field,
            (_, Follows::FieldAtOnce(field)) => cause.key.field == field && is_at_once,
            _ => false,
        }
    }
}
