//! A role's file, and the copy of it that a run gets: the same keys and types, and none of its prose.

use super::collect::parse;
use crate::codex::observed::Setup;
use crate::codex::vocabulary::{EFFORT, MODEL};
use crate::explain::{AgentFile, Config, Encoding, Field, Frontmatter, Mend, Original, Scope};
use crate::lab::Request;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

const PROMPT: &str = "developer_instructions";
/// Stands in a copy's prompt, before its number, so that a request shows which file it comes from.
const MARKER: &str = "agentdiff-file-";
const PLACEHOLDER: &str = "agentdiff";
const REQUIRED: [(Mend, &str); 3] = [(Mend::Name, "name"), (Mend::Description, "description"), (Mend::Prompt, PROMPT)];
/// Endings of the keys that point at something which a run does not have.
const POINTERS: [&str; 8] = ["_file", "_path", "_dir", "_home", "_json", "_url", "_provider", "_permissions"];
const LONGEST_WORD: usize = 24;

/// A role's table in a settings file.
#[derive(Serialize, Deserialize)]
pub struct Declaration {
    /// The place of that file.
    pub holder: String,
    pub name: String,
    pub has_description: bool,
    pub has_file: bool,
}

/// `name` counts if the file has none. Its place and its source are left to fill in.
pub fn read(original: Original, name: &str, scope: Scope, shown: String) -> AgentFile {
    let parsed = parse(&original.text);
    let table = parsed.clone().unwrap_or_default();
    let text = |key: &str| Some(table.get(key)?.as_str()?.to_owned()).filter(|text| !text.trim().is_empty());
    let agent = text("name").unwrap_or(name.into()).trim().to_owned();
    let lacking = REQUIRED.iter().filter(|(_, key)| parsed.is_ok() && text(key).is_none()).map(|(mend, _)| *mend);
    AgentFile {
        scope,
        shown,
        source: String::new(),
        place: String::new(),
        fields: Frontmatter { name: Some(agent.clone()), model: text(MODEL), effort: text(EFFORT) },
        agent,
        likeness: None,
        faulty_line: parsed.as_ref().err().copied(),
        possible_mends: (original.encoding != Encoding::Utf8)
            .then_some(Mend::Encoding)
            .into_iter()
            .chain(lacking)
            .collect(),
        original,
        mends: Vec::new(),
        edits: Default::default(),
    }
}

pub fn new(config: &Config, name: &str, scope: Scope) -> AgentFile {
    let stem: String = name.chars().map(|own| if own.is_alphanumeric() || own == '_' { own } else { '-' }).collect();
    let mut names = std::iter::once(format!("{stem}.toml")).chain((2..).map(|number| format!("{stem}-{number}.toml")));
    let file_name = names.find(|own| !config.remarks.user_agent_files.contains(own)).unwrap_or_default();
    let folder = match scope {
        Scope::Project => format!("{}/.codex", config.layout.folder.as_deref().unwrap_or("project")),
        _ => Setup::USER_FOLDER.into(),
    };
    AgentFile {
        place: format!("{folder}/agents/{file_name}"),
        mends: vec![Mend::Whole],
        ..read(Original::new("", Encoding::Utf8), name, scope, format!("{}/{file_name}", config.remarks.user_agents))
    }
}

fn key_of(field: Field) -> &'static str {
    if field == Field::Model { MODEL } else { EFFORT }
}

/// `knows` tells whether the release holds a word.
pub fn copy(file: &AgentFile, number: usize, is_declared: bool, knows: &dyn Fn(&str) -> bool) -> String {
    let is_mended = |mend| file.mends.contains(&mend) || file.mends.contains(&Mend::Whole);
    let mut table = match parse(&file.original.text) {
        _ if is_mended(Mend::Whole) => Table::new(),
        Ok(table) if file.original.encoding == Encoding::Utf8 || is_mended(Mend::Encoding) => masked(&table, knows),
        // A release refuses all that it cannot parse alike.
        _ => return "=".into(),
    };
    let is_given = |table: &Table, key| table.get(key).and_then(Value::as_str).is_some_and(|text| !text.is_empty());
    let texts = [file.agent.clone(), PLACEHOLDER.into(), format!("{MARKER}{number}.")];
    for ((mend, key), text) in REQUIRED.into_iter().zip(texts) {
        let is_optional = is_declared && key == PROMPT && !table.contains_key(key);
        // Older releases refuse a name and a description in a file that is declared.
        if is_given(&table, key) || is_optional || is_mended(mend) && (!is_declared || file.mends.contains(&mend)) {
            table.insert(key.into(), text.into());
        }
    }
    for field in [Field::Model, Field::Effort] {
        table.extend(file.value(field).map(|value| (key_of(field).to_owned(), value.into())));
    }
    let has_mark = file.original.text.starts_with('\u{feff}') && file.mends.is_empty();
    format!("{}{table}", if has_mark { "\u{feff}" } else { "" })
}

/// Tables, which hold the commands and the secrets, are emptied. A word that the release has is kept.
fn masked(table: &Table, knows: &dyn Fn(&str) -> bool) -> Table {
    let is_word = |text: &str| {
        text.len() <= LONGEST_WORD
            && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
            && knows(text)
    };
    let entry = |(key, value): (&String, &Value)| {
        let value = match value {
            Value::Table(_) if key == "approval_policy" => return None,
            Value::Table(_) => Table::new().into(),
            Value::Array(items) => {
                let texts = items.iter().filter_map(Value::as_str).enumerate();
                texts.map(|(place, _)| format!("{PLACEHOLDER}{place}")).collect::<Vec<_>>().into()
            }
            Value::String(text) if text.trim().is_empty() => "".into(),
            Value::String(text) if REQUIRED.iter().any(|(_, own)| own == key) || !is_word(text) => PLACEHOLDER.into(),
            other => other.clone(),
        };
        Some((key.clone(), value))
    };
    let is_pointer = |key: &str| POINTERS.iter().any(|ending| key.ends_with(ending)) && knows(key);
    table.iter().filter(|(key, _)| !is_pointer(key)).filter_map(entry).collect()
}

/// The number of the file whose prompt a request has.
pub fn number_in(request: &Request) -> Option<usize> {
    let number = |text: &String| text.rsplit_once(MARKER)?.1.split_once('.')?.0.parse().ok();
    request.system.iter().chain(&request.opening).rev().find_map(number)
}

pub fn advice(file: &AgentFile, is_new: bool) -> String {
    let texts = [file.agent.as_str(), "When to use it", "What it is to do"];
    let required = REQUIRED.iter().map(|(_, key)| *key).zip(texts).filter(|_| is_new);
    let edits = file.edits.iter().map(|(field, value)| (key_of(*field), value.as_str()));
    let lines = required.chain(edits).map(|(key, value)| format!("\n{key} = {}", Value::from(value)));
    format!("# {}{}", file.shown, lines.collect::<String>())
}

pub fn told(mend: Mend, file: &AgentFile) -> (&'static str, &'static str) {
    match mend {
        Mend::Encoding => ("it is in UTF-16", "save it as UTF-8"),
        Mend::Name => ("it has no `name`", "add a `name`"),
        Mend::Description => ("it has no `description`", "add a `description`"),
        Mend::Prompt => ("it has no `developer_instructions`", "add `developer_instructions`"),
        _ if file.faulty_line.is_some() => ("it is not valid TOML", "make it valid TOML"),
        _ => ("it refuses a key or a value in it", "start Codex, whose warning names which"),
    }
}
