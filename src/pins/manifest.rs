//! The pins of a `package.json`.

use super::{Names, Pin, commands};
use serde_json::Value;

const DEPENDENCIES: [&str; 3] = ["/dependencies", "/devDependencies", "/optionalDependencies"];
const OVERRIDES: [&str; 3] = ["/overrides", "/resolutions", "/pnpm/overrides"];

pub fn pins(manifest: &Value, names: &Names) -> Vec<Pin> {
    if manifest["name"] == names.package {
        return manifest["version"].as_str().map(Pin::parse).into_iter().collect();
    }
    let listed = |tables: &[&str]| -> Vec<Pin> {
        let entries = tables.iter().filter_map(|table| manifest.pointer(table)?.as_object()).flatten();
        entries.filter_map(|(name, wanted)| pin(name, wanted.as_str()?, names.package)).collect()
    };
    let scripts = manifest["scripts"].as_object().into_iter().flatten().filter_map(|(_, script)| script.as_str());
    let by_rank = [listed(&OVERRIDES), listed(&DEPENDENCIES), commands::in_commands(scripts, names)];
    by_rank.into_iter().find(|pins| !pins.is_empty()).unwrap_or_default()
}

fn pin(name: &str, wanted: &str, package: &str) -> Option<Pin> {
    match wanted {
        // An override that only points at the dependency.
        _ if wanted.starts_with('$') => None,
        _ if wanted.starts_with("npm:") => Pin::of_spec(wanted, package),
        _ => (name.strip_prefix("**/").unwrap_or(name) == package).then(|| Pin::parse(wanted)),
    }
}
