//! The pins of shell commands, as a Dockerfile or a script of `package.json` has them. Nothing is run.

use super::{Names, Pin};
use regex::{Captures, Regex};
use std::collections::HashMap;
use std::sync::LazyLock;

/// A value that is longer is no version, and could grow without bound as variables refer to each other.
const MAX_VALUE_BYTES: usize = 1024;
const SEPARATORS: [&str; 4] = ["&&", "||", ";", ">"];
const INSTALLING: [&str; 3] = ["install", "i", "add"];
const SHELLS: [&str; 4] = ["bash", "sh", "zsh", "iex"];

#[derive(Clone, Default)]
struct Variables(HashMap<String, String>);

impl Variables {
    /// One that has no value stays as it is written.
    fn expand(&self, word: &str) -> String {
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*)|:?\?[^}]*)?\})").expect("a valid pattern"));
        let value = |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let value = self.0.get(name).map(String::as_str).filter(|value| !value.is_empty());
            value.or(found.get(3).map(|fallback| fallback.as_str())).unwrap_or(&found[0]).to_owned()
        };
        REFERENCE.replace_all(word, value).into_owned()
    }

    fn set(&mut self, name: &str, value: &str) {
        let value = Some(self.expand(value)).filter(|value| value.len() <= MAX_VALUE_BYTES);
        self.0.insert(name.into(), value.unwrap_or_default());
    }
}

pub fn in_dockerfile(text: &str, names: &Names) -> Vec<Pin> {
    let mut instructions = String::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_suffix(['\\', '`']) {
            Some(continued) => instructions.extend([continued, " "]),
            None => instructions.extend([line, "\n"]),
        }
    }
    // What comes before the first stage is a stage with no name. `shell` also has what an instruction's commands assign.
    let (mut stages, mut stage) = (HashMap::<String, Variables>::new(), String::new());
    let (mut variables, mut shell, mut found) = (Variables::default(), Variables::default(), Found::new(names));
    for words in instructions.lines().map(words).filter(|words| !words.is_empty()) {
        let operands: Vec<_> = words[1..].iter().filter(|word| !word.starts_with("--")).collect();
        match (words[0].to_uppercase().as_str(), &operands[..]) {
            ("FROM", [image, rest @ ..]) => {
                let name = rest.last().map_or(" ".into(), |name| name.to_lowercase());
                stages.insert(std::mem::replace(&mut stage, name), variables);
                variables = stages.get(&image.to_lowercase()).cloned().unwrap_or_default();
            }
            ("ENV", [name, value]) if !name.contains('=') => variables.set(name, value),
            ("ARG" | "ENV", _) => {
                for operand in operands {
                    let global = || Some((operand.as_str(), stages.get("")?.0.get(operand)?.as_str()));
                    operand.split_once('=').or_else(global).inspect(|(name, value)| variables.set(name, value));
                }
            }
            ("RUN" | "CMD" | "ENTRYPOINT" | "ADD" | "COPY" | "ONBUILD" | "HEALTHCHECK", _) => {
                shell = variables.clone();
                found.read(&words, &mut shell);
            }
            // Any other line may go on in a here-document.
            _ => found.read(&words, &mut shell),
        }
    }
    found.into_pins()
}

pub fn in_script(script: &str, names: &Names) -> Vec<Pin> {
    let mut found = Found::new(names);
    found.read(&words(script), &mut Variables::default());
    found.into_pins()
}

/// What the commands so far have installed.
struct Found<'n> {
    names: &'n Names,
    pins: Vec<Pin>,
    /// The name under which an install script was saved, to be run later.
    saved_as: Option<String>,
    /// One was saved, and has not been seen to run.
    is_pending: bool,
}

impl<'n> Found<'n> {
    fn new(names: &'n Names) -> Self {
        Self { names, pins: Vec::new(), saved_as: None, is_pending: false }
    }

    fn into_pins(mut self) -> Vec<Pin> {
        self.pins.extend(self.is_pending.then(|| Pin::parse("latest")));
        self.pins
    }

    fn read(&mut self, words: &[String], variables: &mut Variables) {
        let (mut installed, mut runs_installer) = (None, false);
        for command in words.split(|word| word != ">" && SEPARATORS.contains(&word.as_str())) {
            let (mut is_installing, mut takes_version) = (false, false);
            for (place, word) in command.iter().enumerate().take_while(|(_, word)| *word != ">") {
                if let Some((name, value)) = word.split_once('=').filter(|(name, _)| !name.contains(['-', '@'])) {
                    variables.set(name, value);
                    continue;
                }
                let word = variables.expand(word.strip_prefix("--package=").unwrap_or(word));
                let saved_as = || destination(command, place).map(|path| file_name(&variables.expand(path)).to_owned());
                if self.names.installers.iter().any(|address| word.ends_with(address)) {
                    self.saved_as = saved_as();
                    takes_version = self.saved_as.is_none();
                    self.is_pending |= !takes_version;
                    runs_installer |= takes_version;
                } else if word.contains("://") && self.saved_as.is_some() && saved_as() == self.saved_as {
                    self.saved_as = None;
                } else if self.saved_as.as_deref() == Some(file_name(&word)) && is_started(&command[..place]) {
                    (self.is_pending, runs_installer, takes_version) = (false, true, true);
                } else if INSTALLING.contains(&word.as_str()) {
                    is_installing = true;
                    // The product's own command can install another release.
                    takes_version |= place > 0 && self.names.tools.contains(&command[place - 1].as_str());
                } else if takes_version {
                    installed = installer_argument(&word).or(installed);
                } else if word != self.names.package || is_installing {
                    self.pins.extend(pin(&word, self.names));
                }
            }
        }
        self.pins.extend(installed.or(runs_installer.then(|| Pin::parse("latest"))));
    }
}

/// Whether the word that follows these in a command is run.
fn is_started(before: &[String]) -> bool {
    let program = before.iter().rfind(|word| !word.starts_with('-') && !word.contains('='));
    program.is_none_or(|word| word.eq_ignore_ascii_case("RUN") || SHELLS.contains(&file_name(word)))
}

/// Where the download of the address at `place` is saved. Nothing if a shell takes it at once.
fn destination(command: &[String], place: usize) -> Option<&str> {
    let last = command.last()?;
    if command.iter().any(|word| word == "|" || SHELLS.contains(&file_name(word))) {
        return None;
    } else if command[0].eq_ignore_ascii_case("ADD") && !last.ends_with(['/', '.']) {
        return Some(last);
    }
    let leads_to_file = |word: &str| {
        [">", "--output", "-OutFile"].contains(&word) || word.starts_with('-') && word.ends_with(['o', 'O'])
    };
    let named = command.array_windows().find(|[option, file]| leads_to_file(option) && !file.starts_with('-'));
    Some(named.map_or(&command[place], |[_, file]| file))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn words(command: &str) -> Vec<String> {
    let command = command.split(" #").next().unwrap_or_default();
    let spaced = SEPARATORS.iter().fold(command.to_owned(), |text, sign| text.replace(sign, &format!(" {sign} ")));
    // A pipe leads on to the shell that takes an installer's arguments.
    let spaced = spaced.replace("||", ";").replace('|', " | ").replace("@ > ", "@>");
    let words = spaced.split([' ', '\t', ',', '[', ']', '(', ')']).filter(|word| !word.is_empty());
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

/// A file that builds an image may set the Dockerfile's argument, which by custom is the tool's name and `_VERSION`.
pub fn in_build_arguments(text: &str, names: &Names) -> Vec<Pin> {
    let settings = text.lines().filter(|line| !line.trim_start().starts_with(['#', '/']));
    let arguments: Vec<_> =
        names.tools.iter().map(|tool| regex::escape(&tool.to_uppercase().replace('-', "_"))).collect();
    let setting = format!(r#"\b(?:{})_VERSION["']?\s*[:=]\s*["']?([^\s"',]+)"#, arguments.join("|"));
    let setting = Regex::new(&setting).expect("a valid pattern");
    let pin = |found: Captures| Pin::parse(&Variables::default().expand(&found[1]));
    settings.flat_map(|line| setting.captures_iter(line)).map(pin).collect()
}
