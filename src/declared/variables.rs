//! Environment variables that the source reads, and what it uses when they are unset.

use super::{Source, fact};
use crate::facts::{Fact, Testimony};
use crate::js::{Assumptions, Calls, Evaluator, Marker, Program, Site, Value, member_parts};
use oxc_ast::AstKind;
use oxc_ast::ast::{Argument, Expression, ObjectExpression};
use rustc_hash::FxHashSet;
use serde_json::Value as Json;
use std::collections::BTreeMap;

const NO_CONSTANT_FALLBACK: &str = "the source gives it no constant fallback";
const PREFIXES: [&str; 2] = ["CLAUDE_", "ANTHROPIC_"];
/// What the name of any other variable holds if it sets a model, an effort or a cap.
const TOPICS: [&str; 4] = ["MAX_", "_MODEL", "EFFORT", "THINKING"];

pub const MARKERS: [Marker; 6] = [
    Marker { text: PREFIXES[0], accept: may_be_read },
    Marker { text: PREFIXES[1], accept: may_be_read },
    Marker { text: TOPICS[0], accept: may_be_read },
    Marker { text: TOPICS[1], accept: may_be_read },
    Marker { text: TOPICS[2], accept: may_be_read },
    Marker { text: TOPICS[3], accept: may_be_read },
];

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_'
}

/// Passes over names that only stand in prose.
fn may_be_read(text: &[u8], at: usize) -> bool {
    let before = &text[..at - text[..at].iter().rev().take_while(|byte| is_name_byte(byte)).count()];
    let after = &text[at + text[at..].iter().take_while(|byte| is_name_byte(byte)).count()..];
    match (before.last(), after.first()) {
        (Some(b'.'), _) => !before.ends_with(b"Number."),
        (Some(b'"'), Some(b'"')) => before.ends_with(b"(\"") || before.ends_with(b"env[\""),
        (_, next) => next == Some(&b':') && before.trim_ascii_end().last().is_some_and(|byte| b"{,".contains(byte)),
    }
}

fn has_prefix(name: &str) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn is_of_interest(name: &str) -> bool {
    name.len() > 4
        && name.as_bytes().iter().all(is_name_byte)
        && (has_prefix(name) || TOPICS.iter().any(|topic| name.contains(topic)))
}

/// Each variable, with the places that read it.
#[derive(Default)]
pub struct Reads<'a>(BTreeMap<&'a str, Vec<Site<'a>>>);

impl<'a> Reads<'a> {
    pub fn find(program: &'a Program<'a>) -> Result<Self, &'static str> {
        let (mut accessor, mut constants) = (FxHashSet::default(), FxHashSet::default());
        let mut wanted = |expression: &'a Expression<'a>| {
            if let Expression::ObjectExpression(object) = expression {
                sort_keys(object, &mut accessor, &mut constants);
            }
            named(expression).is_some_and(is_of_interest)
        };
        let sites: Vec<_> =
            program.pieces_with(&MARKERS, &[])?.into_iter().flat_map(|piece| piece.sites(&mut wanted)).collect();
        let mut reads = Self::default();
        for site in sites {
            let Some(name) = named(site.expression) else { continue };
            let is_read = match member_parts(site.expression) {
                _ if site.ancestors.last().is_some_and(
                    |node| matches!(node, AstKind::UnaryExpression(unary) if unary.operator.is_delete()),
                ) =>
                {
                    false
                }
                Some((object, _)) if member_parts(object).is_some_and(|(_, name)| name == "env") => true,
                Some((object, _)) => {
                    accessor.contains(name)
                        || has_prefix(name) && object.is_identifier_reference() && !constants.contains(name)
                }
                None => reads_its_argument(program, &site, name),
            };
            if is_read {
                reads.0.entry(name).or_default().push(site);
            }
        }
        Ok(reads)
    }

    pub fn has(&self, name: &str) -> bool {
        name.starts_with(|first: char| first.is_ascii_uppercase()) && self.0.contains_key(name)
    }

    /// The same name, with the lifetime of the source.
    pub fn name(&self, name: &str) -> Option<&'a str> {
        self.0.get_key_value(name).map(|(name, _)| *name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }

    pub fn sites(&self, name: &str) -> &[Site<'a>] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

/// The name in `x.NAME` or in `f("NAME")`.
fn named<'a>(expression: &'a Expression<'a>) -> Option<&'a str> {
    match expression {
        Expression::CallExpression(call) if call.callee.is_identifier_reference() => match call.arguments.first()? {
            Argument::StringLiteral(name) => Some(name.value.as_str()),
            _ => None,
        },
        _ => member_parts(expression).map(|(_, name)| name),
    }
}

/// The accessor's table maps each name to a function. A name that maps to text is a plain constant.
fn sort_keys<'a>(
    object: &'a ObjectExpression<'a>,
    accessor: &mut FxHashSet<&'a str>,
    constants: &mut FxHashSet<&'a str>,
) {
    let entries = || {
        object.properties.iter().filter_map(|entry| entry.as_property()).filter_map(|entry| match &entry.key {
            oxc_ast::ast::PropertyKey::StaticIdentifier(key) => Some((key.name.as_str(), &entry.value)),
            _ => None,
        })
    };
    if entries().any(|(name, _)| has_prefix(name)) {
        let is_table = entries().all(|(name, value)| {
            value.is_function() && !name.starts_with(char::is_lowercase) || name.ends_with("proxy")
        });
        for (name, value) in entries() {
            if is_table {
                accessor.insert(name);
            } else if value.is_string_literal() || matches!(value, Expression::TemplateLiteral(_)) {
                constants.insert(name);
            }
        }
    }
}

fn reads_its_argument<'a>(program: &'a Program<'a>, call: &Site<'a>, name: &str) -> bool {
    let assumptions = Assumptions {
        steps: 200,
        calls: Calls::OutsideConditions,
        unset: &[],
        variables: Vec::new(),
        is_variable: &|_| false,
        is_flag: |_| false,
    };
    let mut evaluator = Evaluator::new(program, assumptions);
    evaluator.at(call);
    evaluator.variables_read.iter().any(|read| **read == *name)
}

pub fn testify(source: &Source, out: &mut Testimony) {
    out.gap("env.*.default", NO_CONSTANT_FALLBACK);
    for name in source.reads.names() {
        out.state(format!("env.{name}.exists"), true);
        // A fallback that is not found may still be there, so it is never stated to be absent.
        if let Some(fallback) = fallback(source, name).filter(|fallback| fallback.value.is_some()) {
            out.add(format!("env.{name}.default"), fallback);
        }
    }
    let others = TOPICS.iter().map(|topic| format!("*{topic}*"));
    for name in PREFIXES.iter().map(|prefix| format!("{prefix}*")).chain(others) {
        out.complete(format!("env.{name}.exists"));
    }
}

/// What takes the variable's place when it is unset; nothing if the source has no such value.
///
/// Code has a fallback for a variable if it gives back the variable's value when that is set.
/// What it gives when it is unset is then the fallback.
pub fn fallback<'a>(source: &Source<'a>, name: &'a str) -> Option<Fact> {
    let mut found: Vec<Fact> = Vec::new();
    for read in source.reads.sites(name) {
        let own_function =
            read.function().filter(|function| function.params.is_empty() && function.span.size() < 1_000);
        let around = expression_around(read);
        let candidates = [own_function.map(Ok), around.as_ref().map(Err)];
        let run = |candidate: Result<_, &Site<'a>>, assumptions| {
            let mut evaluator = source.assuming(assumptions);
            let value = match candidate {
                Ok(function) => evaluator.call_function(read.module, function, &[]),
                Err(site) => evaluator.at(site),
            };
            (evaluator, value)
        };
        let gives_back = |candidate, probe: Value<'a>| {
            let variables = vec![(name, probe.clone())];
            let (_, value) = run(candidate, Assumptions { steps: 120, variables, ..source.defaults() });
            value.options().len() == 1 && value.sketched() == probe.sketched()
        };
        let Some(candidate) =
            candidates.into_iter().flatten().find(|candidate| gives_back(*candidate, Value::text("7")))
        else {
            continue;
        };
        let (mut evaluator, value) = run(candidate, Assumptions { steps: 600, ..source.defaults() });
        match value {
            Value::Undefined | Value::Null | Value::Bool(false) => {}
            Value::Number(number) if number.is_nan() => {}
            // Stand-ins for logs.
            Value::Text(text) if ["", "unknown", "unset"].contains(&&*text) => {}
            // `variable || other` is logic, not a default, unless the variable can also say no.
            Value::Bool(true) if !gives_back(candidate, Value::Bool(false)) => {}
            Value::Choice(_) => found.push(Fact::unknown("it depends on a condition at run time")),
            _ => found.push(fact(&mut evaluator, &value)),
        }
    }
    let flag = found.iter().find_map(|fact| fact.flag.clone());
    let mut values: Vec<Json> = found.iter().filter_map(|fact| fact.value.clone()).map(as_number).collect();
    values.sort_by_key(ToString::to_string);
    values.dedup();
    Some(match values.len() {
        0 => found.pop()?,
        1 => Fact { flag, ..Fact::new(values.remove(0)) },
        _ => Fact { flag, ..Fact::new(serde_json::json!({"one_of": values})) },
    })
}

/// `"10"` and `10` are the same default, before and after parsing.
fn as_number(value: Json) -> Json {
    value.as_str().and_then(|text| text.parse::<i64>().ok()).map_or(value, Json::from)
}

/// The widest `??`, `||` or `?:` that begins with the read, through any calls that wrap it.
fn expression_around<'a>(read: &Site<'a>) -> Option<Site<'a>> {
    use oxc_span::GetSpan;
    let (mut inner, mut widest) = (read.expression.span(), None);
    for (depth, node) in read.ancestors.iter().enumerate().rev() {
        match node {
            AstKind::LogicalExpression(logic)
                if !logic.operator.is_and()
                    && (logic.left.span() == inner
                        || widest.is_none()
                            && logic.right.span() == inner
                            && depth > 0
                            && matches!(read.ancestors[depth - 1], AstKind::LogicalExpression(_))) =>
            {
                widest = Some(depth)
            }
            AstKind::ConditionalExpression(choice) if choice.test.span() == inner => widest = Some(depth),
            AstKind::CallExpression(_)
            | AstKind::BinaryExpression(_)
            | AstKind::StaticMemberExpression(_)
            | AstKind::ChainExpression(_) => {}
            _ => break,
        }
        inner = node.span();
    }
    read.enclosing(widest?)
}
