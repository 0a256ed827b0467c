//! The code beside the definitions that decides an agent's model and effort.

use super::Source;
use super::definition::Definition;
use crate::claude::vocabulary;
use crate::facts::Fact;
use crate::js::{Assumptions, Calls, Marker, Piece, Site, Value, member_parts};
use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, Function};

const SUBAGENT_MODEL: &str = "CLAUDE_CODE_SUBAGENT_MODEL";
pub const SPAWN_PARAMETER: Marker =
    Marker { text: "subagent_type", accept: |text, at| text.get(at + 13) == Some(&b':') };
pub const MARKERS: [Marker; 3] = [
    Marker { text: "inherit\"", accept: |text, at| text[..at].ends_with(b"\"") },
    Marker { text: ".effort", accept: |text, at| matches!(text.get(at + 7), Some(b'!' | b'=' | b'?' | b' ')) },
    SPAWN_PARAMETER,
];

pub struct Resolvers<'a> {
    /// The rules for a definition that names no model, and no effort.
    pub model: Fact,
    pub effort: Fact,
    /// A place in each function from a definition and the parent's model to the model to use.
    overrides: Vec<Site<'a>>,
}

impl<'a> Resolvers<'a> {
    pub fn find(source: &Source<'a>, definitions: &[Definition<'a>]) -> Result<Self, &'static str> {
        let mut overrides = Vec::new();
        for piece in source.program.pieces_with(&MARKERS[..1], &[".agentType", ".model"])? {
            overrides.extend(
                piece
                    .sites(|expression| matches!(member_parts(expression), Some((_, "model"))))
                    .into_iter()
                    .filter(|site| returns_own_model(piece, site)),
            );
        }
        Ok(Self {
            model: default_model(source, definitions, &super::variables::reads_of(source, SUBAGENT_MODEL)?),
            effort: default_effort(source)?,
            overrides,
        })
    }

    /// The family that a resolver can put in place of an inherited model, and the variable that lifts it.
    pub fn cap(&self, source: &Source<'a>, definition: &Definition<'a>) -> Fact {
        for site in &self.overrides {
            let resolve = |variables| {
                let mut evaluator =
                    source.assuming(Assumptions { calls: Calls::OutsideConditions, variables, ..source.defaults() });
                let agent = definition.object(&mut evaluator);
                let written = evaluator.property(&agent, "model");
                let result = {
                    let function = evaluator.function_around(site);
                    evaluator.invoke(&function, &[agent, Value::Unknown("it depends on the parent")])
                };
                let inherits = result.options().iter().any(|option| option.as_text() == Some("inherit"));
                let mut caps = Vec::new();
                for option in result.options().iter().filter(|_| inherits) {
                    // The cap comes bare, or as the only field of an object.
                    let only_key = evaluator.keys(option).and_then(|(keys, _)| keys.into_iter().next());
                    let cap = only_key.map_or(option.clone(), |key| evaluator.property(option, &key));
                    let is_new = |cap: &&str| {
                        vocabulary::PRODUCT.family_rank(cap).is_some()
                            && !written.options().iter().any(|own| own.as_text() == Some(cap))
                    };
                    caps.extend(cap.as_text().filter(is_new).map(str::to_owned));
                }
                (caps.pop(), result.doubt().filter(|_| written.doubt().is_none()), evaluator)
            };
            match resolve(Vec::new()) {
                (Some(cap), _, evaluator) => {
                    let read = evaluator.variables_read.iter().filter_map(|name| source.variable(name));
                    let variable = read.into_iter().find(|name| resolve(vec![(name, Value::text("1"))]).0.is_none());
                    let flag = evaluator.flags_read.last().map(ToString::to_string);
                    return Fact { variable: variable.map(str::to_owned), flag, ..Fact::new(cap) };
                }
                (None, Some(why), _) => return Fact::unknown(why),
                _ => {}
            }
        }
        // With no resolver in sight, one that is written in a new way would pass for none.
        let written = definition.field(source, "model").1;
        let is_pinned = |option: &Value| option.as_text().is_some_and(|model| model != "inherit");
        if self.overrides.is_empty() && !written.options().iter().all(is_pinned) {
            return Fact::unknown("no code that caps an inherited model was recognised; only a run can tell");
        }
        Fact::new(serde_json::Value::Null)
    }
}

fn parameter<'a>(function: &Function<'a>, index: usize) -> Option<&'a str> {
    Some(function.params.items.get(index)?.pattern.get_identifier_name()?.as_str())
}

fn is_field_of<'a>(expression: &'a Expression<'a>, owner: &str, field: &str) -> bool {
    member_parts(expression).is_some_and(|(object, name)| name == field && object.is_specific_id(owner))
}

/// Whether this `agent.model` is the result of a function of `agent` that picks out another by name.
fn returns_own_model<'a>(piece: Piece<'a>, site: &Site<'a>) -> bool {
    let mut outwards = site.ancestors.iter().rev().skip_while(|node| matches!(node, AstKind::ConditionalExpression(_)));
    let is_result = matches!(outwards.next(), Some(AstKind::ReturnStatement(_) | AstKind::ArrowFunctionExpression(_)));
    let parameters = site.ancestors.iter().rev().find_map(|node| match node {
        AstKind::Function(function) => Some(&function.params),
        AstKind::ArrowFunctionExpression(arrow) => Some(&arrow.params),
        _ => None,
    });
    let agent = parameters.and_then(|parameters| parameters.items.first()?.pattern.get_identifier_name());
    agent.is_some_and(|agent| {
        let is_compared = |name: &Site| matches!(name.ancestors.last(), Some(AstKind::BinaryExpression(_)));
        is_result
            && is_field_of(site.expression, &agent, "model")
            && piece.sites(|expression| is_field_of(expression, &agent, "agentType")).iter().any(is_compared)
    })
}

/// The resolver is whatever reads the variable that overrides subagents' models.
fn default_model<'a>(source: &Source<'a>, definitions: &[Definition<'a>], reads: &[Site<'a>]) -> Fact {
    let names_a_model = |definition: &Definition<'a>| {
        let mut evaluator = source.evaluator();
        let agent = definition.object(&mut evaluator);
        evaluator.property(&agent, "model").nullish() != Some(true)
    };
    for (read, function) in reads.iter().filter_map(|read| Some((read, read.function()?))) {
        let mut evaluator = source.evaluator();
        let value = match parameter(function, 0) {
            None => evaluator.call_function(read.module, function, &[]),
            Some(written) => fallback_of(read, function, written).map_or(Value::Undefined, |site| evaluator.at(&site)),
        };
        if value.as_text().is_some_and(|rule| rule == "inherit" || vocabulary::FAMILIES.contains(&rule)) {
            return super::fact(&mut evaluator, &value);
        }
    }
    if !definitions.iter().any(names_a_model) {
        // Where no definition chooses a model, an agent has only the parent's.
        return Fact::new("inherit");
    }
    Fact::unknown("it names no model, and the resolver's default was not recognised")
}

/// The `x` in `written ?? x`, or in `if (!written) return resolve(x)`.
fn fallback_of<'a>(read: &Site<'a>, function: &'a Function<'a>, written: &str) -> Option<Site<'a>> {
    let body = Piece { module: read.module, statements: &function.body.as_ref()?.statements };
    body.sites(|expression| expression.is_specific_id(written)).iter().find_map(|site| {
        let fallback = match site.ancestors[..] {
            [.., AstKind::LogicalExpression(logic)]
                if logic.left.is_specific_id(written) && !logic.operator.is_and() =>
            {
                &logic.right
            }
            [.., AstKind::IfStatement(unless), AstKind::UnaryExpression(_)] => match &unless.consequent {
                oxc_ast::ast::Statement::ReturnStatement(exit) => match exit.argument.as_ref()? {
                    Expression::CallExpression(call) if call.arguments.len() == 1 => {
                        call.arguments[0].as_expression()?
                    }
                    other => other,
                },
                _ => return None,
            },
            _ => return None,
        };
        Some(read.beside(fallback))
    })
}

/// An agent inherits effort if the code that runs it applies the definition's only when there is one.
fn default_effort(source: &Source) -> Result<Fact, &'static str> {
    for piece in source.program.pieces_with(&MARKERS[1..2], &[".agentType", "agentDefinition"])? {
        for site in piece.sites(|expression| member_parts(expression).is_some_and(|(_, name)| name == "effort")) {
            let Some((Expression::Identifier(agent), _)) = member_parts(site.expression) else { continue };
            let is_optional = matches!(
                site.ancestors[..],
                [.., AstKind::ConditionalExpression(_), AstKind::BinaryExpression(_)]
                    | [.., AstKind::LogicalExpression(_)]
            );
            if is_optional && !piece.sites(|expression| is_field_of(expression, &agent.name, "agentType")).is_empty() {
                return Ok(Fact::new("inherit"));
            }
        }
    }
    Ok(if source.variables.iter().any(|name| name.contains("EFFORT")) {
        Fact::unknown("it names no effort, and the resolver's default was not recognised")
    } else {
        Fact::new(serde_json::Value::Null)
    })
}
