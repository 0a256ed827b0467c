//! The declared witness: what a release's source defines. Runs nothing.

mod agents;
mod aliases;
mod catalog;
mod limits;
mod resolvers;
mod variables;

use crate::bundle::Bundle;
use crate::facts::{Fact, Testimony};
use crate::js::{self, Assumptions, Calls, Corpus, Evaluator, Marker, Program, Value};
use anyhow::{Context, Result, anyhow};
use oxc_ast::ast::Expression;

/// Raise this when a reader gives other facts for the same release, so that snapshots are redone.
pub const REVISION: u32 = 1;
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
        &catalog::MARKERS,
        &aliases::MARKERS,
        &NOTES,
    ];
    let corpus =
        Corpus::scan(names, read, &topics.into_iter().flatten().collect::<Vec<_>>()).map_err(|why| anyhow!(why))?;
    std::thread::scope(|scope| {
        let reader =
            std::thread::Builder::new().stack_size(js::STACK_BYTES).spawn_scoped(scope, || testify(&corpus))?;
        reader.join().map_err(|_| anyhow!("the reader failed; please report this release"))
    })
}

fn testify(corpus: &Corpus) -> Declared {
    let arena = oxc_allocator::Allocator::default();
    let program = Program::new(corpus, &arena);
    let mut testimony = Testimony::new(REVISION);
    let note_failure = |topics: &[&str], result: Result<(), &str>, testimony: &mut Testimony| {
        if let Err(why) = result {
            topics.iter().for_each(|topic| testimony.gap(*topic, why));
        }
    };
    let reads = variables::Reads::find(&program);
    let no_reads = variables::Reads::default();
    let found = reads.as_ref().unwrap_or(&no_reads);
    let is_variable = |name: &str| found.has(name);
    let source = Source { program: &program, reads: found, is_variable: &is_variable };
    let out = &mut testimony;
    note_failure(&["env.*"], reads.as_ref().map(|_| variables::testify(&source, out)).map_err(|why| *why), out);
    note_failure(&["agent.*"], agents::testify(&source, out), out);
    note_failure(&["limit.*"], limits::testify(&source, out), out);
    let models =
        catalog::testify(&source, out).and_then(|found| if found { Ok(()) } else { aliases::testify(&source, out) });
    note_failure(&["model.*", "alias.*"], models, out);
    Declared { notes: embedded_notes(&source), testimony }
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
    reads: &'a variables::Reads<'a>,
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

/// Whether an object literal spells out a property of this name.
fn has_property(expression: &Expression, name: &str) -> bool {
    let Expression::ObjectExpression(object) = expression else { return false };
    object
        .properties
        .iter()
        .any(|entry| entry.as_property().is_some_and(|entry| entry.key.is_specific_static_name(name)))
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
