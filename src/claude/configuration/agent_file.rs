//! The files of agents and of skills that run as agents, and the copies of them that a release gets.

use super::frontmatter::Head;
use super::mask::{Knows, Mask};
use crate::claude::observed::spawn;
use crate::explain::{AgentFile, Config, Encoding, Field, Frontmatter, Mend, Original, Scope, as_text};
use regex::Regex;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

const MARK: &str = "agentdiff-file-";
const BYTE_ORDER_MARK: char = '\u{feff}';
/// Their values are passed on.
const KEPT: [&str; 5] = ["name", "model", "effort", "agent", "context"];
/// What could act, or keep an agent from starting in an empty folder. A copy has these under another name.
const WITHHELD: [&str; 11] = [
    "disallowedTools",
    "allowed-tools",
    "mcpServers",
    "requiredMcpServers",
    "isolation",
    "memory",
    "skills",
    "initialPrompt",
    "observer",
    "paths",
    "disable-model-invocation",
];
const USUAL_TOOLS: [&str; 3] = ["Read", "Bash", "Grep"];
/// A tool's name, and what narrows it.
static TOOL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\w+)(?:\(([^)]*)\))?").expect("it is valid"));

/// Where some agent files come from.
#[derive(Clone)]
pub struct Source {
    pub scope: Scope,
    /// As shown to the user.
    pub name: String,
    pub plugin: Option<String>,
    pub holds_skills: bool,
}

/// `relative` is its path under the source's folder. Nothing for a file that is no attempt at an agent.
pub fn read(bytes: &[u8], source: &Source, relative: &Path, shown: String, place: String) -> Option<AgentFile> {
    let whole = Original::decode(bytes);
    let head = Head::of(&whole.text);
    if source.holds_skills && !head.values("context").any(|context| context == "fork") {
        return None;
    }
    let yaml = head.yaml();
    let by_line = |key| head.values(key).next_back().map(str::to_owned);
    let parsed = |key: &str| yaml.as_ref().ok()?.get(key).filter(|own| own.is_string() || own.is_number()).map(as_text);
    let field = |key| parsed(key).filter(|value| !value.is_empty()).or_else(|| by_line(key));
    let fields = Frontmatter { name: field("name"), model: field("model"), effort: field("effort") };
    let has_description = head.entries_for("description").next().is_some() || parsed("description").is_some();
    if source.plugin.is_none() && !source.holds_skills && fields == Frontmatter::default() && !has_description {
        return None;
    }
    let needs_fields = source.plugin.is_none() && !source.holds_skills;
    let mends = [
        (Mend::Encoding, whole.encoding != Encoding::Utf8),
        (Mend::ByteOrderMark, whole.encoding == Encoding::Utf8 && head.text.starts_with(BYTE_ORDER_MARK)),
        (Mend::Start, head.opening.is_some_and(|at| !head.text[..at].trim_start_matches(BYTE_ORDER_MARK).is_empty())),
        (Mend::Name, needs_fields && fields.name.is_none()),
        (Mend::Description, needs_fields && !has_description),
        (Mend::LineEnds, head.text.contains('\r')),
    ];
    // A plugin's agent is offered even where its frontmatter cannot be parsed, and then has no model.
    let is_read_alike = match &yaml {
        Ok(_) => ["model", "effort"].into_iter().all(|key| parsed(key) == by_line(key)),
        Err(_) => source.plugin.is_none() && !head.has_open_value(),
    };
    // An agent with no tool that exists does not start.
    let has_tools = head.whole_value("tools").is_none_or(|tools| USUAL_TOOLS.iter().any(|usual| tools.contains(usual)));
    let is_plain = is_read_alike && has_tools;
    let deciding = ["model", "effort", "permissionMode"].into_iter().flat_map(|key| head.entries_for(key));
    let lines: Vec<_> = deciding.map(|entry| &head.text[entry.key_at.start..entry.rest.end]).collect();
    let possible_mends: Vec<_> = mends.into_iter().filter(|(_, applies)| *applies).map(|(mend, _)| mend).collect();
    let likeness = format!("{:?} {lines:?} {possible_mends:?}", source.scope);
    Some(AgentFile {
        scope: source.scope,
        shown,
        source: source.name.clone(),
        place,
        agent: offered_as(source, relative, fields.name.as_deref()),
        original: Original::new(head.text, whole.encoding),
        fields,
        likeness: (is_plain && !source.holds_skills && !head.text[head.block.clone()].contains("---"))
            .then_some(likeness),
        faulty_line: yaml.err(),
        possible_mends,
        mends: Vec::new(),
        edits: BTreeMap::new(),
    })
}

fn offered_as(source: &Source, relative: &Path, name: Option<&str>) -> String {
    let mut path: Vec<_> = relative.with_extension("").iter().map(|part| part.to_string_lossy().into_owned()).collect();
    let is_skill_file = source.holds_skills && path.last().is_some_and(|last| last.eq_ignore_ascii_case("skill"));
    if is_skill_file && path.len() > 1 {
        path.pop();
    } else if let (Some(name), Some(last)) = (name.filter(|_| is_skill_file || !source.holds_skills), path.last_mut()) {
        *last = name.into();
    }
    if source.plugin.is_none() && !source.holds_skills {
        return path.pop().unwrap_or_default();
    }
    let name = source.plugin.iter().cloned().chain(path).collect::<Vec<_>>().join(":");
    if source.holds_skills { format!("/{name}") } else { name }
}

fn scalar(value: &str) -> String {
    let is_plain =
        value.starts_with(char::is_alphanumeric) && value.chars().all(|c| c.is_alphanumeric() || " -_.[]".contains(c));
    if is_plain { value.to_owned() } else { Value::from(value).to_string() }
}

/// Frontmatter with only the fields that matter.
fn plain_head(file: &AgentFile, description: &str) -> String {
    let name = file.fields.name.as_deref().or(file.agent.rsplit([':', '/']).next());
    let fields = [
        ("name", name),
        ("description", Some(description)),
        ("context", file.is_skill().then_some("fork")),
        ("model", file.value(Field::Model)),
        ("effort", file.value(Field::Effort)),
    ];
    let lines = fields.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}\n", scalar(value?))));
    format!("---\n{}---", lines.collect::<String>())
}

pub fn new(config: &Config, name: &str, scope: Scope) -> AgentFile {
    let folder = if scope == Scope::User { "home" } else { super::places::folder(&config.layout) };
    let mut stem = name.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "-");
    // A file of that name may be there, and be skipped or define another agent.
    while config.remarks.user_agent_files.iter().any(|own| own.eq_ignore_ascii_case(&format!("{stem}.md"))) {
        stem += "-new";
    }
    let shown = format!("{}/{stem}.md", config.remarks.user_agents);
    AgentFile {
        scope,
        shown,
        source: String::new(),
        place: format!("{folder}/.claude/agents/agentdiff-{}.md", config.agents.len()),
        agent: name.into(),
        original: Original::new("", Encoding::Utf8),
        fields: Frontmatter { name: Some(name.into()), ..Frontmatter::default() },
        likeness: None,
        faulty_line: None,
        possible_mends: Vec::new(),
        mends: vec![Mend::Whole],
        edits: BTreeMap::new(),
    }
}

/// A new file whole, or the lines of a file that is there.
pub fn advice(file: &AgentFile, is_new: bool) -> String {
    if is_new {
        return format!("# {}\n{}\nYour instructions for it.", file.shown, plain_head(file, "When to use it"));
    }
    let lines = file.edits.iter().map(|(field, value)| format!("\n{}: {}", field.name(), scalar(value)));
    format!("# {}, in its frontmatter{}", file.shown, lines.collect::<String>())
}

/// Gives a field its value on each of its lines, or on a new one.
fn set(text: &mut String, key: &str, value: &str) {
    let head = Head::of(text);
    let mut places: Vec<_> =
        head.entries_for(key).map(|entry| (entry.rest.clone(), format!(" {}", scalar(value)))).collect();
    if places.is_empty() {
        let (start, line_end) = (head.block.start, if text.contains("\r\n") { "\r\n" } else { "\n" });
        places.push((start..start, format!("{line_end}{key}: {}", scalar(value))));
    }
    places.into_iter().rev().for_each(|(range, new)| text.replace_range(range, &new));
}

fn mended(file: &AgentFile) -> String {
    let mut text = file.original.text.to_string();
    for mend in &file.mends {
        match mend {
            Mend::Encoding | Mend::ByteOrderMark => text = text.trim_start_matches(BYTE_ORDER_MARK).into(),
            Mend::LineEnds => text = text.replace("\r\n", "\n").replace('\r', "\n"),
            Mend::Start => drop(text.drain(..Head::of(&text).opening.unwrap_or_default())),
            Mend::Name => set(&mut text, "name", &file.agent),
            Mend::Description => set(&mut text, "description", "A copy"),
            Mend::Whole | Mend::Prompt => text = plain_head(file, "A copy"),
        }
    }
    text
}

/// The copy that a release gets. Its prompt holds `number`, so that a request shows which file won.
/// The main conversation keeps its tools, which decide whether it can start agents.
pub fn copy(file: &AgentFile, number: usize, is_main: bool, knows: Knows) -> (String, Encoding) {
    let (mut text, mut mask) = (mended(file), Mask::new(knows));
    file.edits.iter().for_each(|(field, value)| set(&mut text, field.name(), value));
    let head = Head::of(&text);
    mask.keep("description tools");
    for key in KEPT {
        [key].into_iter().chain(head.values(key)).for_each(|words| mask.keep(words));
    }
    let Frontmatter { name, model, effort } = &file.fields;
    [name, model, effort].into_iter().flatten().for_each(|value| mask.keep(value));
    let tools = head.whole_value("tools").unwrap_or_default();
    for tool in TOOL.captures_iter(&[tools, head.whole_value("disallowedTools").unwrap_or_default()].join(",")) {
        let agents = tool.get(2).filter(|_| ["Agent", "Task"].contains(&&tool[1]));
        [&tool[1]]
            .into_iter()
            .filter(|name| knows(name))
            .chain(agents.map(|names| names.as_str()))
            .for_each(|own| mask.keep(own));
    }
    // The user's servers are not there, so their tools would count for nothing.
    let is_withheld = |key: &str| match key {
        "tools" => !is_main && tools.contains("mcp__"),
        "disallowedTools" if is_main => false,
        _ => WITHHELD.contains(&key),
    };
    let withheld: Vec<_> =
        head.entries.iter().filter(|entry| is_withheld(entry.key)).map(|entry| entry.key_at.start).collect();
    withheld.into_iter().rev().for_each(|at| text.insert_str(at, "withheld"));
    let prompt = if file.is_skill() { spawn::prompt(number + 1) } else { format!("{MARK}{number}") };
    let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| text.contains(end)).unwrap_or("\n");
    let is_rewritten = file.mends.iter().any(|mend| [Mend::Encoding, Mend::Whole].contains(mend));
    let encoding = if is_rewritten { Encoding::Utf8 } else { file.original.encoding };
    (format!("{}{line_end}{prompt}\n", mask.structure(&text)), encoding)
}

pub fn number_in(system_prompt: &[String]) -> Option<usize> {
    system_prompt.iter().flat_map(|block| block.lines()).find_map(|line| line.strip_prefix(MARK)?.parse().ok())
}

/// The fault that a repair takes away, and the repair.
pub fn told(mend: Mend, file: &AgentFile) -> (&'static str, &'static str) {
    match mend {
        Mend::Encoding => ("it is in UTF-16", "save it as UTF-8"),
        Mend::ByteOrderMark => ("it starts with a byte order mark", "save it as UTF-8 without one"),
        Mend::LineEnds => ("it has carriage returns", "save it with LF line ends"),
        Mend::Start => ("something stands before its first `---`", "make `---` its first line"),
        Mend::Name => ("it has no `name`", "add a `name:` line"),
        Mend::Description => ("it has no `description`", "add a `description:` line"),
        Mend::Whole if file.faulty_line.is_some() => {
            ("its frontmatter is not valid YAML", "make it valid YAML, between two lines of `---`")
        }
        Mend::Whole | Mend::Prompt => {
            ("it refuses something in its frontmatter", "keep only `name`, `description`, `model` and `effort` there")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn file(text: &str) -> Option<AgentFile> {
        let source = Source { scope: Scope::User, name: String::new(), plugin: None, holds_skills: false };
        read(text.as_bytes(), &source, Path::new("a.md"), String::new(), String::new())
    }

    fn copied(text: &str) -> String {
        copy(&file(text).unwrap(), 7, false, &|word| ["color", "tools", "Read"].contains(&word)).0
    }

    #[test]
    fn a_copy_keeps_the_shape_and_the_faults_and_no_prose() {
        let text = "\u{feff}\r\n---\r\nname: scout\r\ndescription: Use when: x\r\nmodel: opus # dear\r\nmodel: haiku\r\n---\r\nHush";
        let expected =
            "\u{feff}\r\n---\r\nname: scout\r\ndescription: Qaa qbaa: qc\r\nmodel: opus # qdaa\r\nmodel: haiku\r\n---";
        assert_eq!(copied(text), format!("{expected}\r\n{MARK}7\n"));
        assert!(copied("---\nname: a\ntools: Read Hush\n---\n").contains("tools: Read Q"));
        assert!(!copied("---\nname: a\ntools: mcp__own__x\n---\n").contains("tools:"));
    }

    #[test]
    fn a_fault_has_its_line() {
        let line = file("---\nname: a\ndescription: one\ntwo\nmodel: opus\n---\n").unwrap().faulty_line.unwrap();
        assert!((4..=5).contains(&line), "{line}");
        assert_eq!(file("---\nname: a\n").unwrap().faulty_line, Some(1));
        assert!(file("# Notes").is_none());
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(2000) })]

        #[test]
        fn a_copy_is_valid_yaml_exactly_if_its_original_is(
            lines in prop::collection::vec(r#"( {0,2}|- )(color|key|hush|é)?(: |:)?(hush|12|true|[-:#'"\[\]{},&*!|>%@\\ ]|\\u00e9|\\n){0,5}"#, 0..5)
        ) {
            let text = format!("---\ndescription: a\n{}\n---\nhush", lines.join("\n"));
            let copy = copied(&text);
            prop_assert!(!copy.contains("hush"), "{copy}");
            prop_assert_eq!(Head::of(&copy).yaml().is_ok(), Head::of(&text).yaml().is_ok(), "{}", copy);
        }
    }
}
