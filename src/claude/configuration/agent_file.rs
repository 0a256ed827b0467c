//! Agent files: the few fields that matter are read, and a copy holding only those is written.

use crate::explain::{AgentFile, Config, Field, Frontmatter, Scope};
use serde_json::Value;

const MARK: &str = "agentdiff-file-";
const MAX_FRONTMATTER_BYTES: usize = 1 << 20;

/// Nothing for a file that does not try to define an agent, such as a README.
pub fn frontmatter(text: &str) -> Option<Frontmatter> {
    let blank_lines = text[..text.len() - text.trim_start().len()].matches('\n').count();
    let rest = text.trim_start().strip_prefix("---")?;
    let (block, is_closed) = rest.split_once("---").map_or((rest, false), |(block, _)| (block, true));
    let block = &block[..block.floor_char_boundary(MAX_FRONTMATTER_BYTES)];
    let parse = |yaml: &str| serde_saphyr::from_str::<Value>(yaml);
    let parsed = parse(block).or_else(|_| parse(&block.lines().map(lenient).collect::<Vec<_>>().join("\n")));
    let fault = match &parsed {
        _ if !is_closed => Some((1 + blank_lines, "its frontmatter has no closing ---")),
        Err(error) => Some((
            error.location().map_or(1, |at| at.line() as usize) + blank_lines,
            "its frontmatter is not valid YAML",
        )),
        Ok(_) => None,
    };
    // Old releases split each line at its first colon, so a faulty file may still load there.
    let by_line = || {
        block
            .lines()
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name, value.trim().trim_matches(['"', '\''])))
            .collect()
    };
    let fields = parsed.ok().filter(|_| fault.is_none()).unwrap_or_else(by_line);
    let field = |name: &str| match &fields[name] {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        number @ Value::Number(_) => Some(number.to_string()),
        _ => None,
    };
    Some(Frontmatter {
        name: field("name"),
        has_description: field("description").is_some(),
        model: field("model"),
        effort: field("effort"),
        fault,
    })
}

/// Claude Code's second try: plain values that YAML would trip on are quoted, and leading tabs spaced.
fn lenient(line: &str) -> String {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-');
    match line.split_once(": ").map(|(name, value)| (name, value.trim())) {
        Some((name, value))
            if is_name(name)
                && !value.is_empty()
                && !value.starts_with(['|', '>'])
                && serde_saphyr::from_str::<Value>(line).is_err() =>
        {
            format!("{name}: {}", Value::from(value))
        }
        _ => "  ".repeat(line.len() - line.trim_start_matches('\t').len()) + line.trim_start_matches('\t'),
    }
}

/// The frontmatter with only the fields that matter.
fn header(file: &AgentFile, description: &str) -> String {
    let Frontmatter { name, has_description, model, effort, .. } = &file.fields;
    let description = has_description.then(|| description.to_owned());
    let line = |(field, value): (&str, &Option<String>)| {
        let value = value.as_deref()?;
        let is_plain = value.starts_with(char::is_alphanumeric)
            && value.chars().all(|c| c.is_alphanumeric() || " -_.[]".contains(c));
        Some(format!("{field}: {}\n", if is_plain { value.to_owned() } else { Value::from(value).to_string() }))
    };
    [("name", name), ("description", &description), ("model", model), ("effort", effort)]
        .into_iter()
        .filter_map(line)
        .collect()
}

pub fn new(config: &Config, name: &str) -> AgentFile {
    AgentFile {
        scope: Scope::User,
        shown: format!("{}/{name}.md", config.user_agents),
        relative: "remedy.md".into(),
        plugin: None,
        fields: Frontmatter { name: Some(name.into()), has_description: true, ..Frontmatter::default() },
        has_byte_order_mark: false,
    }
}

/// A new file whole, or the one line of a file that is there.
pub fn advice(file: &AgentFile, field: Field, is_new: bool) -> String {
    if is_new {
        return format!("# {}\n---\n{}---\nYour instructions for it.", file.shown, header(file, "When to use it"));
    }
    let (name, value) =
        if field == Field::Model { ("model", &file.fields.model) } else { ("effort", &file.fields.effort) };
    format!("# {}, in its frontmatter\n{name}: {}", file.shown, value.as_deref().unwrap_or_default())
}

/// The copy that a release gets. Its prompt holds `number`, so that a request shows which file won.
pub fn copy(file: &AgentFile, number: usize, is_main: bool) -> String {
    let mark = if file.has_byte_order_mark { "\u{feff}" } else { "" };
    let tools = if is_main { "" } else { "tools: Read\n" };
    let fault = if file.fields.fault.is_some() { "a line that is not YAML\n" } else { "" };
    format!("{mark}---\n{}{tools}{fault}---\n{MARK}{number}\n", header(file, "A copy"))
}

pub fn number_in(system_prompt: &[String]) -> Option<usize> {
    system_prompt.iter().flat_map(|block| block.lines()).find_map(|line| line.strip_prefix(MARK)?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_claude_code_accepts_read_alike() {
        let clean = "---\nname: scout\ndescription: Looks\nmodel: haiku\n---\nBody";
        let expected = Frontmatter {
            name: Some("scout".into()),
            has_description: true,
            model: Some("haiku".into()),
            ..Frontmatter::default()
        };
        for text in [
            clean.into(),
            clean.replace('\n', "\r\n"),
            clean.replace("Looks", "Use when: {x} fails"),
            clean.replace("haiku", "\"haiku\" # cheap"),
        ] {
            assert_eq!(frontmatter(&text).as_ref(), Some(&expected), "{text:?}");
        }
    }

    #[test]
    fn a_fault_has_its_line() {
        let fault = frontmatter("---\nname: a\ndescription: one\ntwo\nmodel: opus\n---\n").unwrap().fault.unwrap();
        assert!((4..=5).contains(&fault.0), "{fault:?}");
        assert_eq!(frontmatter("---\nname: a\n").unwrap().fault.unwrap().0, 1);
        assert_eq!(frontmatter("# Notes"), None);
    }
}
