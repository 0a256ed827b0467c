//! The environment variables that the source reads.

use super::Source;
use crate::claude::vocabulary::{VARIABLE_PREFIXES, VARIABLE_TOPICS, has_variable_prefix, is_variable_byte};
use crate::facts::{Fact, Testimony};
use crate::js::{Assumptions, Calls, Evaluator, Marker, Piece, Program, Site, member_parts};
use oxc_ast::AstKind;
use oxc_ast::ast::{
    Argument, BindingPattern, Expression, ForStatementLeft, ObjectExpression, PropertyKey, VariableDeclarator,
};
use std::collections::{BTreeMap, BTreeSet};

pub const MARKERS: [Marker; 7] = [
    Marker { text: ".env[", accept: |text, at| text.get(at + 5) != Some(&b'"') },
    Marker { text: VARIABLE_PREFIXES[0], accept: may_be_read },
    Marker { text: VARIABLE_PREFIXES[1], accept: may_be_read },
    Marker { text: VARIABLE_TOPICS[0], accept: may_be_read },
    Marker { text: VARIABLE_TOPICS[1], accept: may_be_read },
    Marker { text: VARIABLE_TOPICS[2], accept: may_be_read },
    Marker { text: VARIABLE_TOPICS[3], accept: may_be_read },
];

/// Passes over names that only stand in prose.
fn may_be_read(text: &[u8], at: usize) -> bool {
    let before = &text[..at - text[..at].iter().rev().take_while(|byte| is_variable_byte(byte)).count()];
    let after = &text[at + text[at..].iter().take_while(|byte| is_variable_byte(byte)).count()..];
    match (before.last(), after.first()) {
        (Some(b'.'), _) => !before.ends_with(b"Number."),
        (Some(b'"'), Some(b'"')) => before.ends_with(b"(\"") || before.ends_with(b"env[\""),
        (_, next) => {
            next.is_some_and(|next| b":,}".contains(next))
                && before.trim_ascii_end().last().is_some_and(|byte| b"{,".contains(byte))
        }
    }
}

/// A piece this large that never names the product is a bundled library, whose variables are its own.
pub fn is_library(piece: &[u8]) -> bool {
    piece.len() > 512 << 10
        && VARIABLE_PREFIXES.iter().all(|prefix| memchr::memmem::find(piece, prefix.as_bytes()).is_none())
}

fn is_of_interest(name: &str) -> bool {
    name.len() > 4
        && name.as_bytes().iter().all(is_variable_byte)
        && (has_variable_prefix(name) || VARIABLE_TOPICS.iter().any(|topic| name.contains(topic)))
}

/// What the source shows about names that look like variables.
#[derive(Clone, Default)]
pub struct VariableNames {
    /// Read from `process.env`, directly or by a helper.
    read: BTreeSet<String>,
    /// Read as a property of some object, and whether that was ever a plain variable.
    properties: BTreeMap<String, bool>,
    in_accessor: BTreeSet<String>,
    constants: BTreeSet<String>,
}

impl VariableNames {
    pub fn merge(&mut self, other: Self) {
        self.read.extend(other.read);
        other.properties.into_iter().for_each(|(name, is_plain)| *self.properties.entry(name).or_default() |= is_plain);
        self.in_accessor.extend(other.in_accessor);
        self.constants.extend(other.constants);
    }

    pub fn variables(self) -> BTreeSet<String> {
        let is_variable = |(name, is_plain): &(String, bool)| {
            self.in_accessor.contains(name) || *is_plain && has_variable_prefix(name) && !self.constants.contains(name)
        };
        self.properties.clone().into_iter().filter(is_variable).map(|(name, _)| name).chain(self.read).collect()
    }

    /// The places in `pieces` that may read a variable.
    pub fn find<'a>(&mut self, program: &'a Program<'a>, pieces: Vec<Piece<'a>>) -> Vec<(&'a str, Site<'a>)> {
        let mut wanted = |expression: &'a Expression<'a>| {
            if let Expression::ObjectExpression(object) = expression {
                self.sort_keys(object);
            }
            named(expression).is_some_and(is_of_interest) || is_environment(expression)
        };
        let sites: Vec<_> = pieces.into_iter().flat_map(|piece| piece.sites(&mut wanted)).collect();
        let mut read = |site: Site<'a>| {
            if is_environment(site.expression) {
                self.read.extend(taken_from(program, &site).into_iter().filter(|name| is_of_interest(name)));
                return None;
            }
            let name = named(site.expression)?;
            let is_deleted =
                matches!(site.ancestors.last(), Some(AstKind::UnaryExpression(unary)) if unary.operator.is_delete());
            match member_parts(site.expression) {
                _ if is_deleted => return None,
                None if !reads_its_argument(program, &site, name) => return None,
                Some((object, _)) if !is_environment(object) && !stands_for_environment(object, &site) => {
                    *self.properties.entry(name.into()).or_default() |= object.is_identifier_reference();
                }
                _ => drop(self.read.insert(name.into())),
            }
            Some((name, site))
        };
        sites.into_iter().filter_map(&mut read).collect()
    }

    /// The accessor's table maps each name to a function. A name that maps to text is a plain constant.
    fn sort_keys(&mut self, object: &ObjectExpression) {
        // A method has no value that is an expression.
        let entries = || {
            object.properties.iter().filter_map(|entry| match entry.key()? {
                PropertyKey::StaticIdentifier(key) => {
                    Some((key.name.as_str(), entry.as_property().map(|own| &own.value)))
                }
                _ => None,
            })
        };
        if entries().any(|(name, _)| has_variable_prefix(name)) {
            // Proxy variables are the only ones that are also written in lower case.
            let is_table = entries().all(|(name, value)| {
                value.is_none_or(Expression::is_function) && !name.starts_with(char::is_lowercase)
                    || name.ends_with("proxy")
            });
            for (name, value) in entries() {
                if is_table {
                    self.in_accessor.insert(name.into());
                } else if matches!(value, Some(Expression::StringLiteral(_) | Expression::TemplateLiteral(_))) {
                    self.constants.insert(name.into());
                }
            }
        }
    }
}

/// The places that read one variable.
pub fn reads_of<'a>(source: &Source<'a>, name: &str) -> Result<Vec<Site<'a>>, &'static str> {
    let pieces =
        if source.variables.contains(name) { source.program.pieces_with(&MARKERS, &[name])? } else { Vec::new() };
    let reads = VariableNames::default().find(source.program, pieces).into_iter();
    Ok(reads.filter(|(own, _)| *own == name).map(|(_, site)| site).collect())
}

/// The name in `x.NAME` or in `f("NAME")`.
fn named<'a>(expression: &'a Expression<'a>) -> Option<&'a str> {
    match expression {
        Expression::CallExpression(call) if call.callee.is_identifier_reference() => match call.arguments.first()? {
            Argument::StringLiteral(name) => name.value.as_str(),
            _ => None,
        },
        _ => member_parts(expression).map(|(_, name)| name),
    }
}

fn is_environment<'a>(expression: &'a Expression<'a>) -> bool {
    matches!(member_parts(expression), Some((_, "env")))
}

/// Whether `object` is a parameter that defaults to the environment, as in `function f(x = process.env)`.
fn stands_for_environment<'a>(object: &Expression, site: &Site<'a>) -> bool {
    let Expression::Identifier(object) = object else { return false };
    let mut parameters = site.ancestors.iter().rev().flat_map(|node| match node {
        AstKind::Function(function) => function.params.items.as_slice(),
        AstKind::ArrowFunctionExpression(arrow) => arrow.params.items.as_slice(),
        _ => &[],
    });
    let own = parameters.find(|parameter| parameter.pattern.get_identifier_name() == Some(object.name));
    own.and_then(|parameter| parameter.initializer.as_deref()).is_some_and(is_environment)
}

/// For a quick look, before it is known which names are variables.
fn glance<'a>(program: &'a Program<'a>) -> Evaluator<'a> {
    let calls = Calls::OutsideConditions;
    Evaluator::new(
        program,
        Assumptions {
            steps: 1_000,
            calls,
            unset: &[],
            variables: Vec::new(),
            is_variable: &|_| false,
            is_flag: |_| false,
        },
    )
}

fn reads_its_argument<'a>(program: &'a Program<'a>, call: &Site<'a>, name: &str) -> bool {
    let mut evaluator = glance(program);
    evaluator.at(call);
    evaluator.variables_read.iter().any(|read| **read == *name)
}

/// The `list` in `for (key of list)` or `list.some((key) => …)` around a site.
fn list_walked_by<'a>(key: &Expression, site: &Site<'a>) -> Option<&'a Expression<'a>> {
    let binds = |pattern: &BindingPattern| pattern.get_identifier_name().is_some_and(|name| key.is_specific_id(&name));
    site.ancestors.windows(2).rev().find_map(|pair| match *pair {
        [AstKind::ForOfStatement(each), _] if let ForStatementLeft::VariableDeclaration(own) = &each.left => {
            binds(&own.declarations.first()?.id).then_some(&each.right)
        }
        [AstKind::CallExpression(call), AstKind::ArrowFunctionExpression(each)]
            if each.params.items.first().is_some_and(|own| binds(&own.pattern)) =>
        {
            Some(member_parts(&call.callee)?.0)
        }
        _ => None,
    })
}

/// The names in `env[constant]`, in a loop over a list of them, and in `{NAME: local} = env`.
fn taken_from<'a>(program: &'a Program<'a>, environment: &Site<'a>) -> Vec<String> {
    match environment.ancestors[..] {
        [.., AstKind::UnaryExpression(unary), _] if unary.operator.is_delete() => Vec::new(),
        [.., AstKind::AssignmentExpression(write), AstKind::ComputedMemberExpression(member)]
            if write.span.start == member.span.start =>
        {
            Vec::new()
        }
        [.., AstKind::ComputedMemberExpression(member)] if member.expression.is_identifier_reference() => {
            let (mut evaluator, key) = (glance(program), &member.expression);
            let value = evaluator.at(&environment.beside(list_walked_by(key, environment).unwrap_or(key)));
            let names = evaluator.items(&value).unwrap_or_else(|| vec![value]);
            names.iter().filter_map(|name| name.as_text().map(str::to_owned)).collect()
        }
        [.., AstKind::VariableDeclarator(VariableDeclarator { id: BindingPattern::ObjectPattern(pattern), .. })] => {
            pattern
                .properties
                .iter()
                .filter_map(|property| Some(property.key.static_name()?.as_str()?.to_owned()))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// `fallbacks` has one entry for each place that gives a variable a fallback.
pub fn testify(variables: &BTreeSet<String>, mut fallbacks: Vec<(String, Fact)>, out: &mut Testimony) {
    for name in variables {
        out.state(format!("env.{name}.exists"), true);
    }
    let others = VARIABLE_TOPICS.iter().map(|topic| format!("*{topic}*"));
    for name in VARIABLE_PREFIXES.iter().map(|prefix| format!("{prefix}*")).chain(others) {
        out.complete(format!("env.{name}.exists"));
    }
    // A fallback that is not found may still be there, so it is never stated to be absent.
    out.gap("env.*.default", "the source gives it no constant fallback");
    fallbacks.sort_by(|a, b| a.0.cmp(&b.0));
    for places in fallbacks.chunk_by(|a, b| a.0 == b.0) {
        if let Some(fact) =
            super::fallbacks::combined(places.iter().map(|(_, fact)| fact)).filter(|fact| fact.value.is_some())
        {
            out.add(format!("env.{}.default", places[0].0), fact);
        }
    }
}
