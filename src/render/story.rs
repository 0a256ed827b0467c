//! Groups changes by cause, and says each group in one sentence.

use super::Line;
use super::words::{self, list, short_list, value};
use crate::facts::key::{self, Parts};
use crate::facts::{Change, Snapshot, model};
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    /// Models, effort, limits and what decides them.
    Cost,
    /// Which agents there are, and how they are started.
    Agents,
    Tools,
    /// Variables, prompts and the like, which a report only counts.
    Detail,
}

pub struct Entry<'c> {
    pub weight: Weight,
    pub sentence: Line,
    /// The change that the sentence is about, then those that follow from it.
    pub changes: Vec<&'c Change>,
}

impl Entry<'_> {
    pub fn line(&self, with_release: bool) -> Line {
        let flag = self.changes[0].flag.as_ref().filter(|_| self.weight == Weight::Cost);
        let sentence = self
            .sentence
            .clone()
            .plain(flag.map_or(String::new(), |flag| format!(", unless the remote flag {flag} overrides it")));
        sentence.join(words::when(self.changes[0], with_release)).join(self.consequences())
    }

    /// What came with a new model. The notes often name the model and leave these out.
    fn consequences(&self) -> Line {
        let mut line = Line::default();
        let is_about_model = matches!(measure(&self.changes[0].key).1, "model" | "request.model");
        for (with, name) in WITH_MODEL.into_iter().filter(|_| is_about_model) {
            let mut changes: Vec<_> = self.changes.iter().filter(|change| measure(&change.key).1 == with).collect();
            changes.sort_by_key(|change| (words::step(change), change.notes.clone()));
            changes.dedup_by_key(|change| words::step(change));
            for change in changes {
                let lead = if line.0.is_empty() { ". With it:" } else { "," };
                line = line.plain(format!("{lead} {name} {} → ", value(&change.from))).strong(value(&change.to));
                if change.notes != self.changes[0].notes {
                    line = line.join(words::when(change, false));
                }
            }
        }
        line
    }

    pub fn is_unannounced(&self) -> bool {
        self.changes[0].notes.is_unannounced()
    }
}

/// What a key measures, whoever it is about. Changes with the same measure and values have one cause.
fn measure(key: &str) -> (Weight, &str) {
    let Parts { topic, name, field } = key::parts(key);
    match (topic, name, field) {
        ("session", ..) if key.ends_with(".model") => (Weight::Cost, "request.model"),
        ("session", ..) if key.ends_with(".effort") => (Weight::Cost, "request.effort"),
        ("session", ..) => (Weight::Cost, "permission_mode"),
        ("alias", _, "") => (Weight::Cost, "request.model"),
        ("agent", _, "model" | "model_cap" | "effort" | "background") => (Weight::Cost, field),
        ("agent", _, "request.tools") => (Weight::Tools, "tools"),
        ("agent", _, "definition.tools" | "definition.disallowedTools") => (Weight::Tools, field),
        ("agent", ..) if field.starts_with("request.") => (Weight::Cost, field),
        (
            "agent",
            _,
            "exists"
            | "offered"
            | "definition.model"
            | "definition.effort"
            | "definition.maxTurns"
            | "definition.permissionMode"
            | "definition.isolation"
            | "definition.omitClaudeMd",
        ) => (Weight::Agents, field),
        ("model", _, "price") => (Weight::Cost, field),
        ("limit" | "precedence", ..) | ("env", _, "reaches") => (Weight::Cost, key),
        ("tool", ..) => (Weight::Agents, key),
        _ => (Weight::Detail, key),
    }
}

pub fn weight(key: &str) -> Weight {
    measure(key).0
}

/// A price that comes or goes with its model has not changed for anyone.
fn weight_of(change: &Change) -> Weight {
    let comes_or_goes = change.from.is_null() || change.to.is_null();
    if change.key.starts_with("model.") && comes_or_goes { Weight::Detail } else { weight(&change.key) }
}

/// What a model brings with it, by measure and by name.
const WITH_MODEL: [(&str, &str); 3] =
    [("request.effort", "effort"), ("request.max_tokens", "output cap"), ("request.thinking", "thinking")];

/// Whether `change` only follows from `cause`, and needs no sentence of its own.
fn follows_from(change: &Change, cause: &Change) -> bool {
    let (own, other) = (key::parts(&change.key), key::parts(&cause.key));
    let comes_or_goes = |change: &Change| (change.from.is_null(), change.to.is_null());
    let is_simultaneous = change.first_seen == cause.first_seen;
    if own.field == "reaches" && other.topic == "agent" {
        let (gained, lost) = words::gained_and_lost(&change.from, &change.to).unwrap_or_default();
        let is_arrival = matches!(other.field, "exists" | "offered") && comes_or_goes(cause) != (false, false);
        return (is_arrival || other.field == "request.model" && is_simultaneous)
            && [gained, lost].concat() == [key::name_of(other.name)];
    }
    if measure(&cause.key).1 == "request.model" && is_simultaneous {
        let subject = |key: &str| key.rsplit_once('.').map(|(subject, _)| subject.to_owned());
        return subject(&change.key) == subject(&cause.key)
            && WITH_MODEL.iter().any(|(with, _)| *with == measure(&change.key).1);
    }
    (own.topic, own.name) == (other.topic, other.name)
        && own.field != other.field
        && match other.field {
            "exists" => comes_or_goes(change) == comes_or_goes(cause),
            "offered" => {
                comes_or_goes(cause) != (false, false)
                    && comes_or_goes(change) == comes_or_goes(cause)
                    && own.field != "exists"
            }
            "model" => {
                matches!(own.field, "model_cap" | "definition.model") || own.field == "request.model" && is_simultaneous
            }
            "effort" => own.field == "definition.effort",
            "request.tools" => matches!(own.field, "definition.tools" | "definition.disallowedTools"),
            _ => false,
        }
}

/// The prices for [`tell`], from the two snapshots that were compared.
pub fn prices_in<'s>(old: &'s Snapshot, new: &'s Snapshot) -> impl Fn(&str, bool) -> Option<Value> + 's {
    move |key, after| (if after { new } else { old }).get(key).known().filter(|price| !price.is_null()).cloned()
}

/// `price` gives a model's price before (false) and after (true) the changes.
pub fn tell<'c>(changes: &'c [Change], price: &dyn Fn(&str, bool) -> Option<Value>) -> Vec<Entry<'c>> {
    let mut causes: Vec<_> = changes.iter().filter(|change| weight(&change.key) != Weight::Detail).collect();
    causes.sort_by_key(|cause| (key::parts(&cause.key).field != "exists", key::parts(&cause.key).field != "offered"));
    let cause_of = |change: &Change| {
        // Most changes are of variables, which follow from nothing.
        let stands_alone = change.key.starts_with("env.") && !change.key.ends_with(".reaches");
        causes.iter().copied().take_while(|_| !stands_alone).find(|cause| follows_from(change, cause))
    };
    let (mut leads, mut followers): (Vec<_>, Vec<_>) =
        changes.iter().map(|change| (change, cause_of(change))).partition(|(_, cause)| cause.is_none());
    // A conditional rule belongs to an agent that few people meet.
    leads.sort_by_key(|(change, _)| (weight_of(change), change.to.get("one_of").is_some(), rank(&change.key)));
    let mut groups: Vec<(String, Vec<&Change>)> = Vec::new();
    for (change, _) in leads {
        let (weight, measure) = (weight_of(change), measure(&change.key).1);
        let what = match weight {
            Weight::Detail => String::new(),
            _ if matches!(measure, "exists" | "offered") => change.key.clone(),
            _ => words::step(change),
        };
        let cause = format!("{measure} {what} {:?}", change.first_seen);
        match groups.iter_mut().rev().take_while(|_| weight != Weight::Detail).find(|(own, _)| *own == cause) {
            Some((_, group)) => group.push(change),
            None => groups.push((cause, vec![change])),
        }
    }
    let entry = |(_, mut group): (String, Vec<&'c Change>)| {
        let is_led = |cause: Option<&Change>| {
            std::iter::successors(cause, |cause| cause_of(cause))
                .any(|cause| group.iter().any(|lead| lead.key == cause.key))
        };
        let following: Vec<_> =
            followers.extract_if(.., |(_, cause)| is_led(*cause)).map(|(change, _)| change).collect();
        let sentence = sentence(&group, &following, price);
        // One announcement covers the whole cause.
        group.sort_by_key(|change| change.notes.clone());
        Entry { weight: weight_of(group[0]), sentence, changes: [group, following].concat() }
    };
    groups.into_iter().map(entry).collect()
}

/// The order of sentences of one weight, and of the subjects in a sentence.
fn rank(key: &str) -> (usize, usize) {
    let order = [
        "model",
        "model_cap",
        "limit.",
        "request.model",
        "effort",
        "request.effort",
        "price",
        "request.",
        "exists",
        "offered",
    ];
    let (topic, measure) = (key::parts(key).topic, measure(key).1);
    let position = order.iter().position(|own| *own == measure || own.ends_with('.') && measure.starts_with(own));
    (position.unwrap_or(order.len()), usize::from(topic != "session") + usize::from(topic == "alias"))
}

fn subjects(group: &[&Change]) -> Vec<String> {
    let sessions = group.iter().filter(|change| change.key.starts_with("session.")).count();
    let subject = |change: &&Change| match key::parts(&change.key) {
        Parts { topic: "session", .. } if sessions > 1 => "the main conversation".into(),
        Parts { topic: "session", name: "interactive", .. } => "the main conversation (in a terminal)".into(),
        Parts { topic: "session", .. } => "the main conversation (headless)".into(),
        Parts { topic: "alias", name, .. } => format!("the {name} alias"),
        Parts { name, .. } => key::name_of(name),
    };
    let mut subjects: Vec<String> = group.iter().map(subject).collect();
    subjects.dedup();
    subjects
}

fn sentence(group: &[&Change], following: &[&Change], price: &dyn Fn(&str, bool) -> Option<Value>) -> Line {
    let (change, subjects) = (group[0], subjects(group));
    let (who, measure) = (short_list(&subjects, 6), measure(&change.key).1);
    let verb = |verb: &str| format!("{verb}{}", if subjects.len() == 1 { "s" } else { "" });
    let from_to =
        |lead: String| Line::from(format!("{lead} from {} to ", value(&change.from))).strong(value(&change.to));
    let of = |what: &str| from_to(format!("{what} of {who} goes"));
    let with = |field: &str| {
        following
            .iter()
            .find(|change| key::parts(&change.key).field == field)
            .map(|change| &change.to)
            .filter(|to| !to.is_null())
    };
    let delta = words::gained_and_lost(&change.from, &change.to).map(|(gained, lost)| {
        let parts = [(verb("gain"), gained), (verb("lose"), lost)].into_iter().filter(|(_, items)| !items.is_empty());
        parts.map(|(verb, items)| format!("{verb} {}", short_list(&items, 4))).collect::<Vec<_>>().join("; ")
    });
    match (measure, delta) {
        ("model", _) => from_to(format!("{who} {}", verb("move")))
            .plain(with("model_cap").map_or(String::new(), |cap| format!(", capped at {}", value(cap))))
            .plain(with("request.model").map_or(String::new(), |model| format!(", so by default to {}", value(model)))),
        ("request.model", _) => {
            let prices = [(&change.from, false), (&change.to, true)]
                .map(|(id, after)| price(&model::key(id.as_str()?, "price"), after));
            of("The model").plain(match prices {
                [Some(from), Some(to)] if from != to => format!("; list price {} → {}", value(&from), value(&to)),
                _ => String::new(),
            })
        }
        ("model_cap", _) => of("The model cap"),
        ("effort", _) => of("The effort rule"),
        ("request.effort", _) => of("The effort"),
        ("request.thinking", _) => of("The thinking"),
        ("request.max_tokens", _) => of("The output cap").plain(" tokens"),
        ("permission_mode", _) => of("The permission mode"),
        ("price", _) if weight_of(change) == Weight::Cost => of("The list price").plain(" a million tokens in/out"),
        ("background", _) => Line::from(format!("{who} now {} in the ", verb("run"))).strong(if change.to == true {
            "background"
        } else {
            "foreground"
        }),
        ("exists" | "offered", None) if change.from.is_null() => {
            let model = with("model").or(with("request.model")).map(|model| format!(" (model: {})", value(model)));
            let (lead, is_offered) =
                if measure == "exists" { ("New agent ", with("offered").is_some()) } else { ("Now offered: ", true) };
            Line::from(lead).strong(who).plain(model.unwrap_or_default()).plain(if is_offered {
                ""
            } else {
                ", in the source"
            })
        }
        ("exists", _) => Line::from("The agent ").strong(who).plain(" is removed"),
        ("offered", None) => Line::default().strong(who).plain(" is no longer offered"),
        ("offered", _) => from_to(format!("Where {who} is offered goes")),
        ("tools", Some(delta)) => format!("{who} {delta}").into(),
        (key::SPAWN_DEPTH, _) => from_to("The depth to which subagents may nest goes".into()),
        (key::CONCURRENT, _) => from_to("The limit on concurrent subagents goes".into()),
        (key::PER_SESSION, _) => from_to("The limit on subagents per session goes".into()),
        (key, _) if let Some(what) = key.strip_prefix("precedence.") => {
            let order = |order: &Value| value(order).replace(", ", " > ");
            Line::from(format!("A subagent's {what} is now decided by "))
                .strong(order(&change.to))
                .plain(format!("; it was {}", order(&change.from)))
        }
        (key, _) if key.ends_with(".reaches") => {
            let (gained, lost) = words::gained_and_lost(&change.from, &change.to).unwrap_or_default();
            let parts = [("now reaches", gained), ("no longer reaches", lost)]
                .into_iter()
                .filter(|(_, agents)| !agents.is_empty());
            Line::default()
                .code(who)
                .plain(format!(" {}", list(parts.map(|(verb, agents)| format!("{verb} {}", list(agents))))))
        }
        ("tool.spawn.name", _) => from_to("The spawn tool is renamed".into()),
        ("tool.spawn.parameters", Some(delta)) => format!("The spawn tool's input {delta}").into(),
        (field, Some(delta)) if let Some(field) = field.strip_prefix("definition.") => {
            format!("In {field}, {who} {delta}").into()
        }
        (field, _) if let Some(field) = field.strip_prefix("definition.") => of(&format!("The {field} field")),
        _ => Line::default().code(&change.key).plain(format!(": {}", words::step(change))),
    }
}

/// "31 variables added, 2 removed, 4 prompts changed and 3 other facts".
pub fn count_details(entries: &[Entry]) -> Option<String> {
    let details = || entries.iter().filter(|entry| entry.weight == Weight::Detail).map(|entry| entry.changes[0]);
    let variables = || details().filter(|change| key::matches("env.*.exists", &change.key));
    let defaults = details().filter(|change| key::matches("env.*.default", &change.key));
    let kinds = [
        (variables().filter(|change| change.from.is_null()).count(), "new variable", ""),
        (variables().filter(|change| change.to.is_null()).count(), "variable", " no longer read"),
        (defaults.filter(|change| !change.from.is_null() && !change.to.is_null()).count(), "changed fallback", ""),
        (details().filter(|change| key::matches("agent.*.prompt", &change.key)).count(), "changed prompt", ""),
        (
            details()
                .filter(|change| !change.key.starts_with("env.") && !key::matches("agent.*.prompt", &change.key))
                .count(),
            "other fact",
            "",
        ),
    ];
    let counted = kinds
        .into_iter()
        .filter(|(number, ..)| *number > 0)
        .map(|(number, noun, rest)| words::count(number, noun) + rest);
    Some(list(counted)).filter(|text| !text.is_empty())
}
