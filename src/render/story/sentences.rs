//! The sentence for a group of changes, by the wording that the catalog gives its kind.

use super::PriceLookup;
use super::causes::Group;
use crate::facts::key::{self, Parts};
use crate::facts::{Change, Weight, Wording, model};
use crate::render::Line;
use crate::render::words::{self, list, short_list, value};
use serde_json::Value;

/// A group, with who it is about.
struct Matter<'m> {
    group: &'m Group<'m>,
    change: &'m Change,
    who: String,
    is_one: bool,
}

pub fn about(group: &Group, prices: PriceLookup) -> Line {
    let (lead, subjects) = (&group.leads[0], subjects(group));
    let matter = Matter { group, change: lead.change, who: short_list(&subjects, 6), is_one: subjects.len() == 1 };
    let (who, label) = (&matter.who, lead.kind.label);
    let wording = if lead.weight == Weight::Detail { Wording::Raw } else { lead.kind.wording };
    match (wording, matter.list_changes()) {
        (Wording::Of(unit), _) => matter.of(label).plain(unit),
        (Wording::Lead(lead), _) => matter.step_after(lead),
        (Wording::ListOf(lead), Some(changes)) => format!("{lead} {changes}").into(),
        (Wording::ModelRule, _) => matter.model_rule(),
        (Wording::ModelInUse, _) => matter.of(label).plain(matter.list_prices(prices)),
        (Wording::Background, _) => {
            let place = if matter.change.to == true { "background" } else { "foreground" };
            Line::from(format!("{who} now {} in the ", matter.verb("run"))).strong(place)
        }
        (Wording::Existence | Wording::Offer, None) if matter.change.from.is_null() => matter.arrival(wording),
        (Wording::Existence, _) => Line::from("The agent ").strong(who).plain(" is removed"),
        (Wording::Offer, None) => Line::default().strong(who).plain(" is no longer offered"),
        (Wording::Offer, _) => matter.step_after(&format!("Where {who} is offered goes")),
        (Wording::Tools, Some(changes)) => format!("{who} {changes}").into(),
        (Wording::Precedence, _) => matter.precedence(lead.key.name),
        (Wording::Reach, _) => matter.reach(),
        (Wording::Field, changes) => {
            let field = lead.key.field.rsplit('.').next().unwrap_or_default();
            match changes {
                Some(changes) => format!("In {field}, {who} {changes}").into(),
                None => matter.of(&format!("{field} field")),
            }
        }
        _ => Line::default().code(&matter.change.key).plain(format!(": {}", words::step(matter.change))),
    }
}

fn subjects(group: &Group) -> Vec<String> {
    let sessions = group.leads.iter().filter(|lead| lead.key.topic == "session").count();
    let subject = |key: Parts| match key {
        Parts { topic: "session", .. } if sessions > 1 => "the main conversation".into(),
        Parts { topic: "session", name: "interactive", .. } => "the main conversation (in a terminal)".into(),
        Parts { topic: "session", .. } => "the main conversation (headless)".into(),
        Parts { topic: "alias", name, .. } => format!("the {name} alias"),
        Parts { name, .. } => key::name_of(name),
    };
    let mut subjects: Vec<String> = group.leads.iter().map(|lead| subject(lead.key)).collect();
    subjects.dedup();
    subjects
}

impl Matter<'_> {
    fn verb(&self, verb: &str) -> String {
        format!("{verb}{}", if self.is_one { "s" } else { "" })
    }

    fn step_after(&self, lead: &str) -> Line {
        Line::from(format!("{lead} from {} to ", value(&self.change.from))).strong(value(&self.change.to))
    }

    fn of(&self, label: &str) -> Line {
        self.step_after(&format!("The {label} of {} goes", self.who))
    }

    /// The new value of a field that follows from this change.
    fn brings(&self, field: &str) -> Option<String> {
        let follower = self.group.followers.iter().find(|follower| follower.key.field == field)?;
        Some(&follower.change.to).filter(|to| !to.is_null()).map(value)
    }

    /// "gains A and B; loses C", if the values are lists.
    fn list_changes(&self) -> Option<String> {
        let (gained, lost) = words::gained_and_lost(&self.change.from, &self.change.to)?;
        let parts = [("gain", gained), ("lose", lost)].into_iter().filter(|(_, items)| !items.is_empty());
        let parts: Vec<_> =
            parts.map(|(verb, items)| format!("{} {}", self.verb(verb), short_list(&items, 4))).collect();
        Some(parts.join("; "))
    }

    fn model_rule(&self) -> Line {
        let mut line = self.step_after(&format!("{} {}", self.who, self.verb("move")));
        if let Some(cap) = self.brings("model_cap") {
            line = line.plain(format!(", capped at {cap}"));
        }
        if let Some(model) = self.brings("request.model") {
            line = line.plain(format!(", so by default to {model}"));
        }
        line
    }

    fn list_prices(&self, prices: PriceLookup) -> String {
        let price = |id: &Value, after| prices(&model::key(id.as_str()?, "price"), after);
        match (price(&self.change.from, false), price(&self.change.to, true)) {
            (Some(from), Some(to)) if from != to => format!("; list price {} → {}", value(&from), value(&to)),
            _ => String::new(),
        }
    }

    fn arrival(&self, wording: Wording) -> Line {
        let is_new = wording == Wording::Existence;
        let mut line = Line::from(if is_new { "New agent " } else { "Now offered: " }).strong(&self.who);
        if let Some(model) = self.brings("model").or(self.brings("request.model")) {
            line = line.plain(format!(" (model: {model})"));
        }
        if is_new && self.brings("offered").is_none() { line.plain(", in the source") } else { line }
    }

    fn precedence(&self, what: &str) -> Line {
        let order = |order: &Value| value(order).replace(", ", " > ");
        Line::from(format!("A subagent's {what} is now decided by "))
            .strong(order(&self.change.to))
            .plain(format!("; it was {}", order(&self.change.from)))
    }

    fn reach(&self) -> Line {
        let (gained, lost) = words::gained_and_lost(&self.change.from, &self.change.to).unwrap_or_default();
        let parts = [("now reaches", gained), ("no longer reaches", lost)].into_iter();
        let parts =
            parts.filter(|(_, agents)| !agents.is_empty()).map(|(verb, agents)| format!("{verb} {}", list(agents)));
        Line::default().code(&self.who).plain(format!(" {}", list(parts)))
    }
}
