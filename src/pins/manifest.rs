//! The pins of a `package.json`, and of a workspace's file of the same shape.

use super::{Names, Pin, commands};
use serde_json::Value;

const DEPENDENCIES: &[&str] = &["/dependencies", "/devDependencies", "/optionalDependencies"];
const OVERRIDES: &[&str] = &["/overrides", "/resolutions", "/pnpm/overrides"];
const CATALOG: &[&str] = &["/catalog", "/workspaces/catalog"];
const NAMED_CATALOGS: &[&str] = &["/catalogs", "/workspaces/catalogs"];

pub fn pins(manifest: &Value, names: &Names) -> Vec<Pin> {
    if manifest["name"] == names.package {
        return manifest["version"].as_str().map(Pin::parse).into_iter().collect();
    }
    let at = |places: &[&str]| places.iter().filter_map(|place| manifest.pointer(place)).collect::<Vec<_>>();
    let mut catalogs = at(CATALOG);
    catalogs.extend(at(NAMED_CATALOGS).into_iter().filter_map(Value::as_object).flat_map(|named| named.values()));
    let listed = |tables: Vec<&Value>| -> Vec<Pin> {
        let entries = tables.into_iter().filter_map(Value::as_object).flatten();
        // YAML reads a range such as 2.1 as a number.
        let written =
            |wanted: &Value| wanted.as_str().map(str::to_owned).or(wanted.as_number().map(ToString::to_string));
        entries
            .filter_map(|(name, wanted)| pin(name, &written(wanted.get(".").unwrap_or(wanted))?, names.package))
            .collect()
    };
    let [mut overridden, mut depended_on, in_catalogs] = [at(OVERRIDES), at(DEPENDENCIES), catalogs].map(listed);
    for pins in [&mut overridden, &mut depended_on] {
        pins.retain(|pin| in_catalogs.is_empty() || !pin.to_string().starts_with("catalog:"));
    }
    let mut pins = [overridden, depended_on, in_catalogs].into_iter().find(|pins| !pins.is_empty()).unwrap_or_default();
    let scripts = manifest["scripts"].as_object().into_iter().flatten().filter_map(|(_, script)| script.as_str());
    pins.extend(scripts.flat_map(|script| commands::in_script(script, names)));
    pins
}

fn pin(name: &str, wanted: &str, package: &str) -> Option<Pin> {
    match wanted {
        // An override that only points at the dependency.
        _ if wanted.starts_with('$') => None,
        _ if wanted.starts_with("npm:") && wanted.contains('@') => Pin::of_spec(wanted, package),
        // An override may say which of the package's ranges it is for.
        _ => {
            Pin::of_spec(name.trim_start_matches("**/"), package).map(|_| Pin::parse(wanted.trim_start_matches("npm:")))
        }
    }
}
