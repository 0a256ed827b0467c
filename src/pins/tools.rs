//! The files of version managers: `.tool-versions`, and mise's.

use super::{Format, Names, Pin};
use anyhow::{Context, Result};

/// Each tool with the version that is started: the first, where several are listed.
pub fn tool_versions(format: Format, text: &str) -> Result<Vec<(String, String)>> {
    if format == Format::ToolVersions {
        let pair = |mut words: std::str::SplitWhitespace| Some((words.next()?.to_owned(), words.next()?.to_owned()));
        let settings = text.lines().filter_map(|line| line.split('#').next());
        return Ok(settings.map(str::split_whitespace).filter_map(pair).collect());
    }
    let file: toml::Table = text.parse().context("it is not valid TOML")?;
    let pair = |(tool, wanted): (&String, &toml::Value)| {
        let first = wanted.get(0).unwrap_or(wanted);
        Some((tool.clone(), first.get("version").unwrap_or(first).as_str()?.to_owned()))
    };
    Ok(file.get("tools").and_then(toml::Value::as_table).into_iter().flatten().filter_map(pair).collect())
}

pub fn pins(format: Format, text: &str, names: &Names) -> Result<Vec<Pin>> {
    let own = tool_versions(format, text)?
        .into_iter()
        .filter(|(tool, _)| names.tools.contains(&tool.split('[').next().unwrap_or(tool)));
    // A tool that comes from a git repository may go by its tag, such as `rust-v1.2.3`.
    Ok(own.map(|(_, wanted)| Pin::parse(wanted.rsplit_once("-v").map_or(&wanted, |(_, version)| version))).collect())
}
