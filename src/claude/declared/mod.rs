//! The declared witness: what a release's source defines. Runs nothing.

mod agents;
mod aliases;
mod definition;
mod fallbacks;
mod limits;
mod model_list;
mod resolvers;
mod variables;

use crate::bundle::Bundle;
use crate::facts::{Fact, Testimony};
use crate::js::{self, Assumptions, Calls, Corpus, Evaluator, Marker, Program, Value};
use anyhow::{Context, Result, anyhow, ensure};
use oxc_ast::ast::Expression;
use std::collections::BTreeSet;
use std::sync::mpsc;
use variables::VariableNames;

/// Raise this when a reader gives other facts for the same release, so that snapshots are redone.
pub const REVISION: u32 = 4;
pub const COMPILED: &str = "the release is compiled and holds no JavaScript source";

const NOTES: [Marker; 1] = [Marker {
    text: "## ",
    accept: |text, at| at > 0 && b"\"'`".contains(&text[at - 1]) && starts_with_version(&text[at + 3..]),
}];

fn starts_with_version(text: &[u8]) -> bool {
    matches!(text, [major, b'.', minor, ..] if major.is_ascii_digit() && minor.is_ascii_digit())
}

pub struct Declared {
    pub testimony: Testimony,
    /// The recent release notes that the source embeds.
    pub notes: Option<String>,
}

pub fn read(bundle: &Bundle) -> Result<Declared> {
    if bundle.is_compiled() {
        let mut testimony = Testimony::new(REVISION);
        testimony.gap("*", COMPILED);
        return Ok(Declared { testimony, notes: None });
    }
    let names = bundle.modules.iter().map(|module| module.name.as_str()).collect();
    let declared = read_modules(names, &|module, into| bundle.read_module(module, into));
    bundle.ensure_unchanged()?;
    declared.with_context(|| format!("cannot read {}", bundle.path.display()))
}

/// Reads source modules by name; `read` fills in the text of the one at an index.
pub fn read_modules(
    names: Vec<&str>,
    read: &(dyn Fn(usize, &mut Vec<u8>) -> std::io::Result<()> + Sync),
) -> Result<Declared> {
    let topics = [
        &agents::MARKERS[..],
        &resolvers::MARKERS,
        &variables::MARKERS,
        &limits::MARKERS,
        &model_list::MARKERS,
        &aliases::MARKERS,
        &NOTES,
    ];
    let corpus =
        Corpus::scan(names, read, &topics.into_iter().flatten().collect::<Vec<_>>()).map_err(|why| anyhow!(why))?;
    let ((to_first, for_first), (to_second, for_second)) = (mpsc::channel(), mpsc::channel());
    let parts = std::thread::scope(|scope| {
        let start = |half, to_other, from_other| {
            let (corpus, thread) = (&corpus, std::thread::Builder::new().stack_size(js::STACK_BYTES));
            thread.spawn_scoped(scope, move || read_half(corpus, half, to_other, from_other))
        };
        [start(Half::Agents, to_second, for_first)?, start(Half::Models, to_first, for_second)?]
            .map(|reader| reader.join().ok().flatten())
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .context("the reader failed; please report this release")
    })?;
    ensure!(
        parts.iter().all(|part| !part.is_cut_short),
        "it ends before it starts the program, so it is truncated; install or download it again"
    );
    let (mut testimony, mut notes, mut fallbacks) = (Testimony::new(REVISION), None, Vec::new());
    let variables = parts[0].variables.clone();
    for part in parts {
        testimony.absorb(part.testimony);
        fallbacks.extend(part.fallbacks);
        notes = notes.or(part.notes);
    }
    variables::testify(&variables, fallbacks, &mut testimony);
    limits::testify_flags(&mut testimony);
    ensure!(
        !testimony.facts.is_empty() || testimony.record.gap("agent.any.exists").is_some(),
        "it has no agents and reads no variables, so it is truncated or not Claude Code"
    );
    Ok(Declared { testimony, notes })
}

#[derive(Default)]
struct Part {
    testimony: Testimony,
    variables: BTreeSet<String>,
    fallbacks: Vec<(String, Fact)>,
    notes: Option<String>,
    is_cut_short: bool,
}

/// The topics that one reader takes. Each also takes every other place where a variable is read.
#[derive(Clone, Copy)]
enum Half {
    Agents,
    Models,
}

/// Syntax trees cannot cross threads, so each of two readers parses its own half. Every topic needs
/// the names of all variables, so those are swapped on the way.
fn read_half(
    corpus: &Corpus,
    half: Half,
    to_other: mpsc::Sender<VariableNames>,
    from_other: mpsc::Receiver<VariableNames>,
) -> Option<Part> {
    let arena = oxc_allocator::Allocator::default();
    let (program, mut part, mut names) = (Program::new(corpus, &arena), Part::default(), VariableNames::default());
    let reads = program
        .pieces_where(&variables::MARKERS, |number, text| number % 2 == half as usize && !variables::is_library(text))
        .map(|pieces| names.find(&program, pieces));
    to_other.send(names.clone()).ok()?;
    names.merge(from_other.recv().ok()?);
    let variables = names.variables();
    let is_variable =
        |name: &str| name.starts_with(|first: char| first.is_ascii_uppercase()) && variables.contains(name);
    let source = Source { program: &program, variables: &variables, is_variable: &is_variable };
    match reads {
        Ok(reads) => {
            for (name, read) in reads.iter().filter(|(name, _)| variables.contains(*name)) {
                if let Some(fallback) = fallbacks::at(&source, name, read) {
                    part.fallbacks.push((name.to_string(), fallback));
                }
            }
        }
        Err(why) => part.testimony.gap("env.*", why),
    }
    match half {
        Half::Agents => read_agents(&source, &mut part),
        Half::Models => read_models_and_the_rest(&source, &mut part),
    }
    Some(Part { variables: variables.clone(), ..part })
}

fn read_agents(source: &Source, part: &mut Part) {
    if let Err(why) = agents::testify(source, &mut part.testimony) {
        part.testimony.gap("agent.*", why);
    }
}

fn read_models_and_the_rest(source: &Source, part: &mut Part) {
    let out = &mut part.testimony;
    if let Err(why) = limits::testify(source, out) {
        out.gap("limit.*", why);
    }
    let models = match model_list::testify(source, out) {
        Ok(false) => aliases::testify(source, out),
        listed => listed.map(drop),
    };
    if let Err(why) = models {
        out.gap("model.*", why);
        out.gap("alias.*", why);
    }
    part.notes = embedded_notes(source);
    // The module table of an executable gives each length, so only a lone script can be cut unseen.
    part.is_cut_short = source.program.corpus.is_lone_script() && source.program.is_cut_short(0);
}

fn embedded_notes(source: &Source) -> Option<String> {
    let pieces = source.program.pieces_with(&NOTES, &[]).ok()?;
    let is_text =
        |expression: &Expression| matches!(expression, Expression::StringLiteral(_) | Expression::TemplateLiteral(_));
    let texts = pieces.into_iter().flat_map(|piece| piece.sites(is_text));
    let texts = texts.filter_map(|site| source.evaluator().at(&site).as_text().map(str::to_owned));
    texts
        .filter(|text| text.strip_prefix("## ").is_some_and(|rest| starts_with_version(rest.as_bytes())))
        .max_by_key(String::len)
}

/// A release's source, as every reader sees it.
struct Source<'a> {
    program: &'a Program<'a>,
    variables: &'a BTreeSet<String>,
    is_variable: &'a dyn Fn(&str) -> bool,
}

impl<'a> Source<'a> {
    /// Nothing configured, and remote flags at their fallbacks.
    fn defaults(&self) -> Assumptions<'a> {
        let is_flag = |name: &str| name.starts_with("tengu_");
        Assumptions {
            steps: 50_000,
            calls: Calls::All,
            unset: &["modelOverrides"],
            variables: Vec::new(),
            is_variable: self.is_variable,
            is_flag,
        }
    }

    /// A variable's name, if the source reads it.
    fn variable(&self, name: &str) -> Option<&'a str> {
        self.variables.get(name).map(String::as_str)
    }

    fn evaluator(&self) -> Evaluator<'a> {
        self.assuming(self.defaults())
    }

    fn assuming(&self, assumptions: Assumptions<'a>) -> Evaluator<'a> {
        Evaluator::new(self.program, assumptions)
    }
}

/// A value as a fact, with the remote flag that the evaluation met.
fn fact<'a>(evaluator: &mut Evaluator<'a>, value: &Value<'a>) -> Fact {
    match evaluator.to_json(value) {
        Ok(mut json) => {
            hide_prose(&mut json);
            Fact { flag: evaluator.flags_read.last().map(ToString::to_string), ..Fact::new(json) }
        }
        Err(why) => Fact::unknown(why),
    }
}

/// What an object literal spells out for a property of this name.
fn property<'e, 'a>(expression: &'e Expression<'a>, name: &str) -> Option<&'e Expression<'a>> {
    let Expression::ObjectExpression(object) = expression else { return None };
    let mut entries = object.properties.iter().filter_map(|entry| entry.as_property());
    entries.find(|entry| entry.key.is_specific_static_name(name)).map(|entry| &entry.value)
}

fn has_property(expression: &Expression, name: &str) -> bool {
    let Expression::ObjectExpression(object) = expression else { return false };
    object.properties.iter().filter_map(|entry| entry.key()).any(|key| key.is_specific_static_name(name))
}

/// Text that is long or of several words is the release's prose, of which only a digest is stored.
fn is_prose(text: &str) -> bool {
    text.len() > 64 || text.split_whitespace().count() > 3
}

fn hide_prose(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::String(text) if is_prose(text) => *value = crate::facts::text_digest(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(hide_prose),
        serde_json::Value::Object(entries) => entries.values_mut().for_each(hide_prose),
        _ => {}
    }
}
