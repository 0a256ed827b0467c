//! Which install a version manager's shim would start.

use super::{Packaging, layouts};
use crate::files;
use crate::host::Host;
use crate::pins::{Format, tool_versions};
use std::path::{Path, PathBuf};

/// In one folder, the one that counts first.
const PIN_FILES: [&str; 7] = [
    "mise.local.toml",
    ".mise.local.toml",
    "mise.toml",
    ".mise.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".tool-versions",
];
const NODE_TOOLS: [&str; 2] = ["node", "nodejs"];

/// A version manager's shim is the same file for every program, so it names no target.
pub fn behind(path: &Path, real: &Path) -> Option<&'static str> {
    let in_shims = path.parent().is_some_and(|folder| folder.ends_with("shims"));
    let names = |name: &str| [path, real].iter().any(|path| path.to_string_lossy().to_lowercase().contains(name));
    if real.file_stem().is_some_and(|name| name == "volta-shim")
        || path.parent().is_some_and(|folder| folder.ends_with("Volta/bin"))
    {
        Some("volta")
    } else {
        ["mise", "asdf"].into_iter().find(|manager| in_shims && names(manager))
    }
}

/// The installs that the manager may start here. One as a tool of its own comes before a copy under Node.js.
pub fn installs(manager: &str, packaging: &Packaging, host: &Host) -> Vec<PathBuf> {
    let is_under_node = |path: &PathBuf| tool_and_version(path).is_some_and(|(tool, _)| NODE_TOOLS.contains(&tool));
    let (under_node, own): (Vec<_>, Vec<_>) =
        layouts::of_kind(manager, packaging, host).into_iter().partition(is_under_node);
    let found = match pin(manager, packaging.names.tools, host) {
        Some((tool, version)) => {
            let folder = tool.replace('@', "").replace([':', '/'], "-");
            let is_tools = |path: &PathBuf| tool_and_version(path).is_some_and(|(own, _)| own == folder);
            let of_tool: Vec<_> = own.iter().filter(|path| is_tools(path)).cloned().collect();
            at_version(if of_tool.is_empty() { own } else { of_tool }, &version)
        }
        None if !own.is_empty() => own,
        None => match pin(manager, &NODE_TOOLS, host) {
            Some((_, version)) if under_node.len() > 1 => at_version(under_node, &version),
            _ => under_node,
        },
    };
    found.iter().filter_map(|path| dunce::canonicalize((packaging.program_in)(path).ok()?).ok()).collect()
}

/// The two folders after `installs`.
fn tool_and_version(path: &Path) -> Option<(&str, &str)> {
    let version =
        path.ancestors().find(|folder| folder.ancestors().nth(2).is_some_and(|up| up.ends_with("installs")))?;
    Some((version.parent()?.file_name()?.to_str()?, version.file_name()?.to_str()?))
}

/// Those whose folder has that very name, or else the newest that a loose pin such as `2.1` or `latest` allows.
fn at_version(mut paths: Vec<PathBuf>, pinned: &str) -> Vec<PathBuf> {
    let version = |path: &PathBuf| tool_and_version(path).map_or("", |(_, version)| version).to_owned();
    let is_allowed = |version: &String| pinned == "latest" || version.starts_with(&format!("{pinned}."));
    let wanted = match paths.iter().any(|path| version(path) == pinned) {
        true => Some(pinned.to_owned()),
        false => paths.iter().map(version).filter(is_allowed).max_by_key(|text| text.parse::<semver::Version>().ok()),
    };
    paths.retain(|path| Some(version(path)) == wanted);
    paths
}

/// The nearest pin of one of `tools`, as the tool and its version.
fn pin(manager: &str, tools: &[&str], host: &Host) -> Option<(String, String)> {
    let names = if manager == "mise" { &PIN_FILES[..] } else { &PIN_FILES[PIN_FILES.len() - 1..] };
    let folders = host.folder.ancestors().chain([host.home.as_path()]);
    let global = host.folder_from("XDG_CONFIG_HOME", ".config").join("mise/config.toml");
    let paths = folders.flat_map(|folder| names.iter().map(|name| folder.join(name)));
    let mut pins = paths.chain((manager == "mise").then_some(global)).flat_map(|path| pins_in(&path));
    pins.find(|(tool, _)| tools.contains(&tool.as_str()))
}

fn pins_in(path: &Path) -> Vec<(String, String)> {
    let format = if path.ends_with(".tool-versions") { Format::ToolVersions } else { Format::Mise };
    tool_versions(format, &files::read_text(path).unwrap_or_default()).unwrap_or_default()
}
