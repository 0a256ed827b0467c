//! The pins of shell commands, as a Dockerfile or a script of `package.json` has them. Nothing is run.

use super::{Names, Pin};
use regex::{Captures, Regex};
use std::collections::HashMap;

/// A value that is longer is no version, and could grow without bound as variables refer to each other.
const MAX_VALUE_BYTES: usize = 1024;

pub fn in_dockerfile(text: &str, names: &Names) -> Vec<Pin> {
    let mut instructions = String::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_suffix(['\\', '`']) {
            Some(continued) => instructions.extend([continued, " "]),
            None => instructions.extend([line, "\n"]),
        }
    }
    in_commands(instructions.lines(), names)
}

pub fn in_commands<'c>(commands: impl Iterator<Item = &'c str>, names: &Names) -> Vec<Pin> {
    let reference = Regex::new(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})").expect("a valid pattern");
    let (mut variables, mut pins, mut is_named) = (HashMap::<String, String>::new(), Vec::new(), false);
    for command in commands {
        let (words, mut is_installer) = (words(command), false);
        for (place, word) in words.iter().enumerate() {
            let expanded = reference.replace_all(word, |found: &Captures| {
                let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
                let value = variables.get(name).map(String::as_str).filter(|value| !value.is_empty());
                value.or(found.get(3).map(|fallback| fallback.as_str())).unwrap_or(&found[0]).to_owned()
            });
            let is_old_form = place == 2 && words[0].eq_ignore_ascii_case("ENV") && !words[1].contains('=');
            let assigned = if is_old_form { Some((&*words[1], &*expanded)) } else { expanded.split_once('=') };
            if let Some((name, value)) = assigned.filter(|(_, value)| value.len() <= MAX_VALUE_BYTES) {
                variables.insert(name.into(), value.into());
            } else if expanded == names.package {
                is_named = true;
            } else if names.installers.iter().any(|address| expanded.ends_with(address)) {
                (is_named, is_installer) = (true, true);
            } else if is_installer {
                pins.extend(installer_argument(&expanded));
            } else {
                pins.extend(pin(&expanded, names));
            }
            is_installer &= !["&&", "||", ";"].contains(&word.as_str());
        }
    }
    // Beside a pin, a bare name is that of a command such as `npm ls`.
    pins.extend((is_named && pins.is_empty()).then(|| Pin::Loose("latest".into())));
    pins
}

fn words(command: &str) -> Vec<String> {
    let command = command.split(" #").next().unwrap_or_default().replace(';', " ; ").replace("&&", " && ");
    let words = command.split([' ', '\t', ',', '[', ']', '(', ')']).filter(|word| !word.is_empty());
    words.map(|word| word.replace(['"', '\''], "")).collect()
}

fn installer_argument(word: &str) -> Option<Pin> {
    let pin = Pin::parse(word);
    (pin.version().is_ok() || word.starts_with('$') || ["latest", "stable"].contains(&word)).then_some(pin)
}

fn pin(word: &str, names: &Names) -> Option<Pin> {
    // A tool's short name also stands before the `@` of an address.
    let of_tool = || names.tools.iter().find_map(|tool| Pin::of_spec(word, tool)).filter(|pin| pin.version().is_ok());
    Pin::of_spec(word, names.package).or_else(of_tool)
}
