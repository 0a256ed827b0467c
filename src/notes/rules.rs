//! What an entry of the notes must say to count as mentioning a change.
//!
//! The rules lean towards a match: calling an announced change silent is the worse error.

use crate::facts::{Change, key, model};
use serde_json::Value;

/// Terms of which one must occur. A term matches at the start of a word; one that ends in `$`, a whole word.
type AnyOf = Vec<String>;

pub struct Rule {
    /// An entry matches if it satisfies every part of one alternative.
    alternatives: Vec<Vec<AnyOf>>,
    /// The change brings in a name that means nothing else, so a mention anywhere is about it.
    pub is_distinctive: bool,
}

fn any(terms: &str) -> AnyOf {
    terms.split('|').map(str::to_owned).collect()
}

fn word(text: &str) -> String {
    format!("{}$", text.to_lowercase())
}

pub fn is_fix(entry: &str) -> bool {
    entry.trim_start_matches(['-', ' ']).starts_with("fix")
}

/// `claude-opus-4-8` is also written Opus 4.8.
fn model_names(id: &str) -> AnyOf {
    let id = model::canonical(id.rsplit_once("claude-").map_or(id, |(_, id)| id));
    let parts: Vec<_> = id.split(['-', '@']).collect();
    let Some(family) = parts.iter().find(|part| part.chars().all(char::is_alphabetic)) else { return Vec::new() };
    let numbers: Vec<_> = parts.iter().copied().filter(|part| part.len() <= 2 && part.parse::<u8>().is_ok()).collect();
    let dotted = numbers.join(".");
    [format!("{family} {dotted}"), format!("{dotted} {family}"), format!("{family}-{}", numbers.join("-"))]
        .map(|name| word(name.trim()))
        .into()
}

/// The names that one list has and the other lacks.
fn difference(change: &Change) -> AnyOf {
    fn names(value: &Value) -> Vec<&str> {
        let parts = value.as_array().into_iter().flatten().chain(value.get("one_of"));
        value.as_str().into_iter().chain(parts.flat_map(names)).collect()
    }
    let (from, to) = (names(&change.from), names(&change.to));
    from.iter().chain(&to).filter(|name| from.contains(name) != to.contains(name)).map(|name| word(name)).collect()
}

fn agent_names(name: &str, comes_or_goes: bool) -> AnyOf {
    let name = key::name_of(name).to_lowercase();
    let qualified = ["` agent", "` subagent", " agent", " subagent", " subagents", " sub-agent", " and plan", "/plan"]
        .map(|noun| word(&format!("{name}{noun}")));
    // One common word, such as Plan or Bash, names an agent only beside the word for one.
    let alone = [word(&name), word(&name.replace('-', " "))].into_iter().filter(|_| name.contains('-'));
    // The agent that sets a feature up comes and goes with that feature.
    let feature = name.strip_suffix("-setup").map(|feature| feature.replace('-', " "));
    qualified.into_iter().chain(alone).chain(feature.filter(|_| comes_or_goes)).collect()
}

/// `maxTurns` is also written max turns.
fn spellings(field: &str) -> AnyOf {
    let spaced: String = field.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect();
    vec![word(field), word(&spaced)]
}

impl Rule {
    pub fn for_change(change: &Change) -> Self {
        let key::Parts { topic, name, field } = key::parts(&change.key);
        let subagents = || any("subagent|sub-agent|agent tool|task tool|agent spawn|built-in agent");
        let new_model = || change.to.as_str().map(model_names).unwrap_or_default();
        let value = || [&change.from, &change.to].into_iter().filter_map(Value::as_str).map(word).collect::<AnyOf>();
        let level = || change.to.as_str().or(change.from.as_str()).map(word).into_iter().collect();
        let effort_default = || vec![any("effort"), any("default"), level()];
        let output_cap = || vec![any("output token|max_tokens|max tokens|output limit|max output|maximum output")];
        let alternatives = match (topic, name, field) {
            ("env", _, "reaches") => vec![
                vec![vec![word(name)]],
                vec![
                    difference(change)
                        .iter()
                        .flat_map(|agent| agent_names(agent.trim_end_matches('$'), true))
                        .collect(),
                ],
                vec![subagents(), any(if name.contains("EFFORT") { "effort" } else { "model" })],
            ],
            ("env", ..) => vec![vec![vec![word(name)]]],
            ("agent", ..) => {
                let comes_or_goes = change.from.is_null() || change.to.is_null();
                let agent = || agent_names(name, comes_or_goes);
                let about = |terms: &str| vec![[agent(), subagents()].concat(), any(terms)];
                let mut alternatives = match field.rsplit('.').next().unwrap_or(field) {
                    "model" | "model_cap" => vec![
                        vec![agent(), any("model|inherit|haiku|sonnet|opus|fable")],
                        vec![subagents(), any("model"), any("default|inherit")],
                        vec![if field == "request.model" { new_model() } else { Vec::new() }],
                    ],
                    "effort" if field == "effort" => vec![about("effort")],
                    "effort" => vec![vec![agent(), any("effort")], effort_default()],
                    "thinking" => vec![about("thinking"), vec![any("thinking"), any("by default|adaptive")]],
                    "max_tokens" => vec![output_cap()],
                    "background" => {
                        vec![vec![[agent(), subagents()].concat(), any("background"), any("default|always")]]
                    }
                    "tools" | "disallowedTools" => {
                        vec![
                            vec![difference(change), any("tool")],
                            vec![agent()],
                            vec![any("disallowedtools"), subagents()],
                        ]
                    }
                    "prompt" | "whenToUse" | "whenToUseLean" => {
                        vec![
                            vec![agent()],
                            vec![subagents(), any("prompt$|prompts$|instruct|guidance|concise|final report")],
                        ]
                    }
                    "exists" | "offered" => vec![vec![agent()], vec![vec![word(name)], subagents()]],
                    own => vec![vec![agent(), [spellings(own), value()].concat()]],
                };
                // A new or removed agent brings or takes all its facts with it.
                alternatives.extend(comes_or_goes.then(|| vec![agent(), any("add|new$|introduc|remov|deprecat")]));
                alternatives
            }
            ("session", ..) if change.key.ends_with("model") => vec![vec![new_model()], vec![any("default model")]],
            ("session", ..) if change.key.ends_with("effort") => vec![effort_default()],
            ("session", ..) => {
                vec![vec![any("permission mode|auto mode|auto-mode|permission-mode"), any("default|start")]]
            }
            ("alias", _, "") => vec![vec![new_model()], vec![vec![word(name)], any("alias|default")]],
            ("alias", ..) => {
                let provider = || [vec![field.replace('_', " ")], any("third-party|3p$|claude platform on")].concat();
                let mut alternatives =
                    vec![vec![new_model()], vec![provider(), [vec![word(name)], any("default model")].concat()]];
                alternatives.extend(change.from.is_null().then(|| vec![provider()]));
                alternatives
            }
            ("model", ..) if change.from.is_null() || change.to.is_null() => vec![vec![model_names(name)]],
            ("model", _, "default_effort") => vec![effort_default()],
            ("model", _, "max_output_tokens") => vec![output_cap()],
            ("model", _, "context_window") => vec![vec![any("context"), [model_names(name), any("1m$")].concat()]],
            ("model", ..) => vec![vec![any("pric|cost"), model_names(name)]],
            ("limit", "spawn_depth", _) => {
                vec![vec![subagents(), any("nest|depth|deep|their own")], vec![any("agent"), any("recurs")]]
            }
            ("limit", "concurrent_subagents", _) => {
                vec![vec![subagents(), any("concurren|at once|at a time|parallel")]]
            }
            ("limit", ..) => vec![vec![subagents(), any("session"), any("cap$|limit")]],
            ("precedence", ..) => vec![vec![
                [subagents(), any("claude_code_subagent|agent")].concat(),
                vec![name.into(), format!("claude_code_subagent_{name}")],
            ]],
            ("tool", _, "name") => vec![vec![value(), any("renam")]],
            ("tool", ..) => vec![vec![
                difference(change)
                    .iter()
                    .flat_map(|name| {
                        [name.clone(), name.replace('_', " "), name.rsplit('_').next().unwrap_or(name).into()]
                    })
                    .collect(),
                any("agent|subagent|task tool"),
            ]],
            _ => vec![vec![vec![word(name)]]],
        };
        Self { alternatives, is_distinctive: change.from.is_null() && (topic == "model" || field == "exists") }
    }

    /// `entry` is in lower case.
    pub fn matches(&self, entry: &str) -> bool {
        self.alternatives.iter().any(|parts| parts.iter().all(|terms| terms.iter().any(|term| occurs(term, entry))))
    }
}

fn occurs(term: &str, entry: &str) -> bool {
    let text = term.trim_end_matches('$');
    let joins = |c: char| c.is_alphanumeric() || c == '_';
    // "Opus 4" is not mentioned by "Opus 4.8".
    let goes_on = |rest: &str| {
        rest.starts_with(joins)
            || rest.strip_prefix(['.', '-']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    !text.is_empty()
        && entry.contains(text)
        && entry
            .match_indices(text)
            .any(|(at, _)| !(entry[..at].ends_with(joins) || term.ends_with('$') && goes_on(&entry[at + text.len()..])))
}
