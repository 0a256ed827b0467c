//! Every version of a package that a lockfile installs, under its own name or an alias.

use super::Pin;
use serde_json::Value;

pub fn of_npm(lock: &Value, package: &str) -> Vec<Pin> {
    let Some(installed) = lock["packages"].as_object() else { return of_first_npm_format(lock, package) };
    let pin = |(place, entry): (&String, &Value)| {
        let folder = place.rsplit_once("node_modules/")?.1;
        let wanted = entry["version"].as_str().or(entry["resolved"].as_str())?;
        (entry["name"].as_str().unwrap_or(folder) == package).then(|| Pin::parse(wanted))
    };
    installed.iter().filter_map(pin).collect()
}

fn of_first_npm_format(parent: &Value, package: &str) -> Vec<Pin> {
    let mut pins = Vec::new();
    for (name, entry) in parent["dependencies"].as_object().into_iter().flatten() {
        let version = entry["version"].as_str().unwrap_or_default();
        pins.extend(Pin::of_spec(version, package).or_else(|| (name == package).then(|| Pin::parse(version))));
        pins.extend(of_first_npm_format(entry, package));
    }
    pins
}

pub fn of_bun(lock: &Value, package: &str) -> Vec<Pin> {
    let installed = lock["packages"].as_object().into_iter().flatten();
    installed.filter_map(|(_, entry)| Pin::of_spec(entry[0].as_str()?, package)).collect()
}

/// Each package is a key under `packages`: `name@version`, in older formats `/name@version` or `/name/version`.
pub fn of_pnpm(lock: &str, package: &str) -> Vec<Pin> {
    let (mut pins, mut is_in_packages) = (Vec::new(), false);
    for line in lock.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        match line.strip_prefix("  ") {
            None => is_in_packages = line == "packages:",
            Some(key) if is_in_packages => {
                let key = key.trim_end_matches(" {}").trim_end_matches(':').trim_matches(['\'', '"', '/']);
                let wanted = key.strip_prefix(package).and_then(|rest| rest.strip_prefix(['@', '/']));
                // What follows the version names its peers.
                pins.extend(wanted.and_then(|wanted| wanted.split(['(', '_']).next()).map(Pin::parse));
            }
            Some(_) => {}
        }
    }
    pins
}

/// Each entry is headed by the ranges that it answers. Its first format is not YAML.
pub fn of_yarn(lock: &str, package: &str) -> Vec<Pin> {
    let is_for_package = |range: &str| {
        let range = range.trim_matches([' ', '"', ':']);
        // After `npm:` comes a range or, for an alias, the package that is meant.
        let aliased = range.split_once("@npm:").map(|(_, meant)| meant).filter(|meant| meant.contains('@'));
        Pin::of_spec(aliased.filter(|_| !range.contains("@patch:")).unwrap_or(range), package).is_some()
    };
    let (mut pins, mut is_in_entry) = (Vec::new(), false);
    for line in lock.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with(' ') {
            is_in_entry = line.split(',').any(is_for_package);
        } else if let Some(version) = line.strip_prefix("  version").filter(|_| is_in_entry) {
            pins.push(Pin::parse(version.trim_matches([' ', ':', '"'])));
        }
    }
    pins
}
