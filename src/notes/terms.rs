//! The terms by which the catalog says how release notes speak of a key.
//!
//! `a|b + c` fits an entry that has `a` or `b`, and also `c`. A term matches at the start of a word, or a
//! whole word if it ends in `$`. A term in braces stands for words that depend on the change; see [`expand`].

use crate::facts::{Change, Product, key, model};
use serde_json::Value;

const SUBAGENTS: [&str; 6] = ["subagent", "sub-agent", "agent tool", "task tool", "agent spawn", "built-in agent"];

/// The terms that one of the catalog's stands for. What follows its braces is added to each.
pub fn expand(term: &str, change: &Change, product: &Product) -> Vec<String> {
    let Some((placeholder, ending)) = term.strip_prefix('{').and_then(|term| term.split_once('}')) else {
        return vec![term.into()];
    };
    let key::Parts { name, field, .. } = key::parts(&change.key);
    let all = |terms: &[&str]| terms.iter().map(ToString::to_string).collect::<Vec<_>>();
    let family = |model: &Value| product.family(model.as_str()?);
    let provider = || [vec![field.replace('_', " ")], all(product.provider_terms)].concat();
    let terms = match placeholder {
        "name" => vec![word(name)],
        "agent" => agent_names(name, change.from.is_null() || change.to.is_null()),
        // A name that is also a common word means the setting only beside the word for one.
        "setting" if name.contains(char::is_uppercase) => vec![word(name)],
        "setting" => [" setting", "` setting"].map(|noun| word(&format!("{name}{noun}"))).into(),
        "name's topic" => words_in(name).into_iter().filter(|word| word.len() > 5 && word != "always").collect(),
        "subagents" => all(&SUBAGENTS),
        "subagent variable" => all(&[product.subagent_variable]),
        "purpose" => name.split('_').map(str::to_owned).collect(),
        "families" => all(product.families),
        "model" => model_names(name, product),
        "new model" => change.to.as_str().map(|id| model_names(id, product)).unwrap_or_default(),
        // A new model of the same family takes the old one's place by coming out; another family needs a decision.
        "successor" if change.from.is_null() || family(&change.from) == family(&change.to) => {
            expand("{new model}", change, product)
        }
        "successor" => Vec::new(),
        "new family" => family(&change.to).map(word).into_iter().collect(),
        "new number" => change.to.as_str().map(|id| word(&numbers_in(id, product).join("."))).into_iter().collect(),
        "new value" => spellings_of(&change.to),
        "direction" if change.to.as_f64() > change.from.as_f64() => all(&["larger", "increas", "grow", "longer"]),
        "direction" => all(&["smaller", "reduc", "shrink", "shorter", "fewer", "footprint", "trim", "defer"]),
        "provider" => provider(),
        "new provider" if change.from.is_null() => provider(),
        "new provider" => Vec::new(),
        "field" => spellings(field.rsplit('.').next().unwrap_or(field)),
        "values" => [&change.from, &change.to].into_iter().filter_map(Value::as_str).map(word).collect(),
        "level" => change.to.as_str().or(change.from.as_str()).map(word).into_iter().collect(),
        "difference" => difference(change).into_iter().map(word).collect(),
        "difference's words" => {
            difference(change).into_iter().flat_map(words_in).filter(|word| word.len() > 3).collect()
        }
        "difference's phrases" => difference(change).into_iter().flat_map(phrases_in).collect(),
        "field's phrases" => phrases_in(change.key.rsplit('.').next().unwrap_or_default()),
        "moved agents" => difference(change).into_iter().flat_map(|agent| agent_names(agent, true)).collect(),
        "parameters" => difference(change).into_iter().flat_map(parameter_names).collect(),
        _ => panic!("the catalog has a term {{{placeholder}}} that means nothing"),
    };
    terms.into_iter().map(|term| term + ending).collect()
}

/// `entry` is in lower case.
pub fn occurs(term: &str, entry: &str) -> bool {
    let text = term.trim_end_matches('$');
    let joins = |c: char| c.is_alphanumeric() || c == '_';
    // A model 4 is not mentioned by a model 4.8.
    let goes_on = |rest: &str| {
        rest.starts_with(joins)
            || rest.strip_prefix(['.', '-']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let stands_at =
        |at: usize| !(entry[..at].ends_with(joins) || term.ends_with('$') && goes_on(&entry[at + text.len()..]));
    !text.is_empty() && entry.contains(text) && entry.match_indices(text).any(|(at, _)| stands_at(at))
}

fn word(text: &str) -> String {
    format!("{}$", text.to_lowercase())
}

fn parts_of<'i>(id: &'i str, product: &Product) -> impl Iterator<Item = &'i str> {
    model::canonical(id.rsplit_once(product.model_prefix).map_or(id, |(_, id)| id)).split(['-', '@'])
}

fn numbers_in<'i>(id: &'i str, product: &Product) -> Vec<&'i str> {
    parts_of(id, product).filter(|part| part.len() <= 2 && part.parse::<u8>().is_ok()).collect()
}

/// 128000 is also written 128k, and 967000 is what a window of 1m comes to.
fn spellings_of(value: &Value) -> Vec<String> {
    let Some(number) = value.as_u64() else { return value.as_str().map(word).into_iter().collect() };
    let mut spellings = vec![number.to_string()];
    spellings.extend((number >= 1000).then(|| format!("{}k", number / 1000)));
    spellings.extend((number >= 900_000).then(|| format!("{}m", number.div_ceil(1_000_000))));
    spellings.iter().map(|spelling| word(spelling)).collect()
}

/// An id that ends in `family-4-8` is also written Family 4.8.
fn model_names(id: &str, product: &Product) -> Vec<String> {
    let Some(family) = parts_of(id, product).find(|part| part.chars().all(char::is_alphabetic)) else {
        return Vec::new();
    };
    let numbers = numbers_in(id, product);
    let dotted = numbers.join(".");
    [format!("{family} {dotted}"), format!("{dotted} {family}"), format!("{family}-{}", numbers.join("-"))]
        .map(|name| word(name.trim()))
        .into()
}

/// The names that one list has and the other lacks.
fn difference(change: &Change) -> Vec<&str> {
    fn names(value: &Value) -> Vec<&str> {
        let parts = value.as_array().into_iter().flatten().chain(value.get("one_of"));
        value.as_str().into_iter().chain(parts.flat_map(names)).collect()
    }
    let (from, to) = (names(&change.from), names(&change.to));
    from.iter().chain(&to).filter(|name| from.contains(name) != to.contains(name)).copied().collect()
}

fn agent_names(name: &str, comes_or_goes: bool) -> Vec<String> {
    let name = key::name_of(name).to_lowercase();
    let nouns = ["` agent", "` subagent", " agent", " subagent", " subagents", " sub-agent", " and plan", "/plan"];
    let mut names: Vec<_> = nouns.map(|noun| word(&format!("{name}{noun}"))).into();
    // One common word, such as Plan or Bash, names an agent only beside the word for one.
    if name.contains('-') {
        names.extend([word(&name), word(&name.replace('-', " "))]);
    }
    // The agent that sets a feature up comes and goes with that feature.
    if let Some(feature) = name.strip_suffix("-setup").filter(|_| comes_or_goes) {
        names.push(feature.replace('-', " "));
    }
    names
}

/// The words of a name such as `maxTurns` or `web-fetch-2026-01-01`, without numbers and the word for a tool.
fn words_in(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words = spaced.split([' ', '-', '_']).map(str::to_lowercase);
    words.filter(|word| word.contains(char::is_alphabetic) && word != "tool").collect()
}

/// Each two words of a name that follow each other, however they are joined; or its only word.
fn phrases_in(name: &str) -> Vec<String> {
    let words = words_in(name);
    let pairs =
        words.array_windows().flat_map(|[one, next]| [" ", "-", "_"].map(|joint| format!("{one}{joint}{next}")));
    if words.len() == 1 { words } else { pairs.collect() }
}

/// `maxTurns` is also written max turns.
fn spellings(field: &str) -> Vec<String> {
    vec![word(field), word(&words_in(field).join(" "))]
}

/// `run_in_background` is also written run in background, or just background.
fn parameter_names(name: &str) -> [String; 3] {
    [name, &name.replace('_', " "), name.rsplit('_').next().unwrap_or(name)].map(word)
}
