//! The sentence for a group of changes, by the wording that the catalog gives its kind.

use super::Telling;
use super::causes::{Classified, Group, Surface};
use crate::facts::key::{self, Parts};
use crate::facts::{Change, Weight, Wording, model};
use crate::render::Line;
use crate::render::words::{self, list, short_list, value};
use serde_json::Value;

const MOST_SUBJECTS: usize = 4;
/// Of the items that a list gains or loses.
const MOST_NAMED: usize = 3;

/// A group, with who it is about.
struct Matter<'m> {
    group: &'m Group<'m>,
    change: &'m Change,
    who: String,
    is_one: bool,
    telling: Telling<'m>,
}

pub fn about(group: &Group, telling: Telling) -> Line {
    let lead = &group.leads[0];
    let matter = Matter { group, change: lead.change, who: who(group), is_one: group.leads.len() == 1, telling };
    let (who, label) = (&matter.who, lead.kind.label);
    let wording = if lead.weight == Weight::Detail { Wording::Raw } else { lead.kind.wording };
    match (wording, matter.list_changes()) {
        (Wording::Of(unit), _) => matter.of(label).plain(unit),
        (Wording::Lead(words), _) => matter.step_after(words).plain(surface(lead)),
        (Wording::ListOf(words), Some(changes)) => format!("{words}{} {changes}", surface(lead)).into(),
        (Wording::ListFor, Some(changes)) => format!("The {label} of {who} {changes}").into(),
        (Wording::Switch(on, off), _) if let Some(is_on) = matter.change.to.as_bool() => {
            Line::from(if is_on { on } else { off })
        }
        (Wording::Size, _) => matter.sizes(),
        (Wording::RequestField, _) => matter.request_field(lead.key.field),
        (Wording::ModelRule, _) => matter.model_rule(),
        (Wording::ModelInUse, _) => matter.of(label).plain(matter.list_prices()),
        (Wording::Background, _) => {
            let place = if matter.change.to == true { "background" } else { "foreground" };
            Line::from(format!("{who} now {} in the ", matter.verb("run"))).strong(place)
        }
        (Wording::Existence | Wording::Offer, None) if matter.change.from.is_null() => matter.arrival(wording),
        (Wording::Existence, _) => Line::from("The agent ").strong(who).plain(" is removed"),
        (Wording::Offer, None) => Line::default().strong(who).plain(" is no longer offered"),
        (Wording::Offer, _) => matter.step_after(&format!("Where {who} is offered goes")),
        (Wording::Tools, Some(changes)) => format!("{} {changes}", capitalised(who)).into(),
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

const MAIN: &str = "the main conversation";

/// An agent's name is kept as it is spelt.
fn capitalised(who: &str) -> String {
    who.strip_prefix("the ").map_or(who.into(), |rest| format!("The {rest}"))
}

fn surface(own: &Classified) -> &'static str {
    match own.surface {
        Surface::Everywhere => "",
        Surface::Headless => " (headless)",
        Surface::Terminal => " (in a terminal)",
    }
}

fn subject(own: &Classified) -> String {
    match own.key {
        Parts { topic: "session", .. } => MAIN.into(),
        Parts { topic: "alias", name, .. } => format!("the {name} alias"),
        Parts { topic: "helper", name, .. } => format!("the {} call", name.replace('_', " ")),
        Parts { topic: "tool", name, .. } => format!("the {} tool", key::name_of(name)),
        Parts { name, .. } => key::name_of(name),
    }
}

/// The subjects as a list, each surface named once.
fn who(group: &Group) -> String {
    let mut by_surface = Vec::new();
    group.leads.iter().for_each(|lead| words::add_to_group(&mut by_surface, surface(lead), subject(lead)));
    let lists = by_surface.into_iter().map(|(surface, subjects)| short_list(&subjects, MOST_SUBJECTS) + surface);
    lists.collect::<Vec<_>>().join(", and ")
}

impl Matter<'_> {
    fn verb(&self, verb: &str) -> String {
        format!("{verb}{}", if self.is_one { "s" } else { "" })
    }

    fn step_after(&self, lead: &str) -> Line {
        let [from, to] = [&self.change.from, &self.change.to].map(|own| self.shown(self.change, own));
        Line::from(format!("{lead} from {from} to ")).strong(to)
    }

    /// Accounts share a sentence more often if a model goes by its plain id.
    fn shown(&self, change: &Change, own: &Value) -> String {
        let [from, to] = [&change.from, &change.to].map(|id| id.as_str().map(model::canonical));
        match own.as_str().filter(|_| self.telling.is_shared && from != to) {
            Some(id) => model::canonical(id).into(),
            None => words::value_of(&change.key, own),
        }
    }

    /// "The overhead of a turn grows for A (20%, to 45.8k characters) and B (12%)".
    fn sizes(&self) -> Line {
        let size = |own: &Value| own.as_f64().unwrap_or_default();
        let step = |(place, lead): (usize, &Classified)| {
            let (from, to) = (size(&lead.change.from), size(&lead.change.to));
            let share = 100.0 * (to - from).abs() / from;
            // Accounts differ a little in it, which must not split their sentence.
            match (self.telling.is_shared, place) {
                (true, _) => subject(lead) + surface(lead),
                (_, 0) => format!(
                    "{}{} by {share:.0}%, to {} characters",
                    subject(lead),
                    surface(lead),
                    words::amount(to as u64)
                ),
                _ => format!("{}{} by {share:.0}%", subject(lead), surface(lead)),
            }
        };
        let steps: Vec<_> = self.group.leads.iter().enumerate().map(step).collect();
        let verb = if size(&self.change.to) > size(&self.change.from) { "grows" } else { "shrinks" };
        let bound = if self.telling.is_shared { " by a tenth or more" } else { "" };
        Line::from("What goes before the first word ")
            .strong(verb)
            .plain(format!("{bound} for {}", short_list(&steps, 2)))
    }

    fn request_field(&self, field: &str) -> Line {
        let name = key::name_of(field.strip_prefix("field.").unwrap_or(field));
        let lead = |verb| Line::from(format!("{} {verb} the field ", capitalised(&self.who))).code(&name);
        match (&self.change.from, &self.change.to) {
            (Value::Null, to) => lead("now sends").plain(format!(": {}", value(to))),
            (_, Value::Null) => lead("no longer sends"),
            _ => lead("changes").plain(format!(": {}", words::step(self.change))),
        }
    }

    fn of(&self, label: &str) -> Line {
        self.step_after(&format!("The {label} of {} goes", self.who))
    }

    /// The new value of a field that follows from this change.
    fn brings(&self, field: &str) -> Option<String> {
        let follower = self.group.followers.iter().find(|follower| follower.key.field == field)?;
        Some(&follower.change.to).filter(|to| !to.is_null()).map(|to| self.shown(follower.change, to))
    }

    /// "gains A and B; loses C", if the values are lists.
    fn list_changes(&self) -> Option<String> {
        let (gained, lost) = words::gained_and_lost(&self.change.from, &self.change.to)?;
        let parts = [("gain", gained), ("lose", lost)].into_iter().filter(|(_, items)| !items.is_empty());
        let parts: Vec<_> =
            parts.map(|(verb, items)| format!("{} {}", self.verb(verb), short_list(&items, MOST_NAMED))).collect();
        Some(parts.join("; "))
    }

    fn model_rule(&self) -> Line {
        let mut line = self.step_after(&format!("{} {}", self.who, self.verb("move")));
        if let Some(cap) = self.brings("model_cap") {
            line = line.plain(format!(", capped at {cap}"));
        }
        if let Some(model) = self.brings("request.model").filter(|model| self.change.to != *model) {
            line = line.plain(format!(", so by default to {model}"));
        }
        line
    }

    fn list_prices(&self) -> String {
        let step = |(field, label, shown): (&str, &str, fn(&Value) -> String)| {
            let price = |id: &Value, after| {
                (self.telling.prices)(&model::key(id.as_str()?, field), after).map(|own| shown(&own))
            };
            let (from, to) = (price(&self.change.from, false)?, price(&self.change.to, true)?);
            Some((
                from != to,
                if from == to { format!("{label} still {to}") } else { format!("{label} {from} → {to}") },
            ))
        };
        let reads: fn(&Value) -> String = |price| format!("${}", price["read"]);
        let steps: Vec<_> = [("price", "list price", value as _), ("cache_price", "cache reads", reads)]
            .into_iter()
            .filter_map(step)
            .collect();
        match steps.iter().any(|(moves, _)| *moves) {
            true => format!("; {}", steps.into_iter().map(|(_, step)| step).collect::<Vec<_>>().join(", ")),
            false => String::new(),
        }
    }

    fn arrival(&self, wording: Wording) -> Line {
        let is_new = wording == Wording::Existence;
        let mut line = Line::from(if is_new { "New agent " } else { "Now offered: " }).strong(&self.who);
        if let Some(model) = self.brings("model").or(self.brings("request.model")) {
            line = line.plain(format!(" (model: {model})"));
        }
        let is_only_declared = self.brings("offered").or(self.brings("request.model")).is_none();
        if is_new && is_only_declared { line.plain(", in the source") } else { line }
    }

    fn precedence(&self, what: &str) -> Line {
        let order = |order: &Value| value(order).replace(", ", " > ");
        Line::from(format!("A subagent's {what} is now decided by "))
            .strong(order(&self.change.to))
            .plain(format!("; it was {}", order(&self.change.from)))
    }

    fn reach(&self) -> Line {
        let (gained, lost) = words::gained_and_lost(&self.change.from, &self.change.to).unwrap_or_default();
        let lead = if self.group.leads[0].key.topic == "setting" { "The user's setting " } else { "" };
        let line = Line::from(lead).code(&self.who);
        if self.change.to.as_array().is_some_and(Vec::is_empty) && lost.len() > MOST_NAMED {
            return line.plain(" no longer reaches anyone");
        }
        let parts = [("now reaches", gained), ("no longer reaches", lost)].into_iter();
        let part = |(verb, names)| format!("{verb} {}", short_list(&main_first(names), MOST_NAMED));
        line.plain(format!(" {}", list(parts.filter(|(_, names)| !names.is_empty()).map(part))))
    }
}

fn main_first(names: Vec<String>) -> Vec<String> {
    let (main, agents): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| name == key::MAIN);
    main.into_iter().map(|_| MAIN.into()).chain(agents).collect()
}
