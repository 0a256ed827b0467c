//! What takes a variable's place when it is unset.
//!
//! Code has a fallback for a variable if it gives back the variable's value when that is set.
//! What it gives when it is unset is then the fallback.

use super::{Source, fact};
use crate::facts::Fact;
use crate::js::{Assumptions, Site, Value};
use oxc_ast::AstKind;
use oxc_ast::ast::Function;
use oxc_span::GetSpan;
use serde_json::Value as Json;

/// A longer function does more than give a variable's value.
const MAX_FUNCTION_BYTES: u32 = 1_000;

/// Code that may give a variable's value or its fallback.
enum Giver<'a> {
    Function(&'a Function<'a>),
    Expression(Site<'a>),
}

/// The fallback at one place that reads `name`; nothing if it has none.
pub fn at<'a>(source: &Source<'a>, name: &'a str, read: &Site<'a>) -> Option<Fact> {
    let run = |giver: &Giver<'a>, steps, value: Option<Value<'a>>| {
        let variables = value.into_iter().map(|value| (name, value)).collect();
        let mut evaluator = source.assuming(Assumptions { steps, variables, ..source.defaults() });
        let result = match giver {
            Giver::Function(function) => evaluator.call_function(read.module, function, &[]),
            Giver::Expression(site) => evaluator.at(site),
        };
        (evaluator, result)
    };
    let gives_back =
        |giver: &Giver<'a>, probe: Value<'a>| run(giver, 120, Some(probe.clone())).1.sketched() == probe.sketched();
    let function =
        read.function().filter(|function| function.params.is_empty() && function.span.size() < MAX_FUNCTION_BYTES);
    let mut givers = function.map(Giver::Function).into_iter().chain(expression_around(read).map(Giver::Expression));
    let giver = givers.find(|giver| gives_back(giver, Value::text("7")))?;
    let (mut evaluator, value) = run(&giver, 600, None);
    match value {
        Value::Undefined | Value::Null | Value::Bool(false) => None,
        Value::Number(number) if number.is_nan() => None,
        // Stand-ins for logs.
        Value::Text(text) if ["", "unknown", "unset"].contains(&&*text) => None,
        // `variable || other` is logic, not a default, unless the variable can also say no.
        Value::Bool(true) if !gives_back(&giver, Value::Bool(false)) => None,
        // `Number(variable) || 0` only marks it as unset for the code around it.
        Value::Number(0.0) if matches!(giver, Giver::Expression(_)) && !gives_back(&giver, Value::Bool(false)) => None,
        Value::Choice(_) => Some(Fact::unknown("it depends on a condition at run time")),
        _ => Some(fact(&mut evaluator, &value)),
    }
}

/// One fact from the fallbacks of all the places that read a variable.
pub fn combined<'f>(places: impl Iterator<Item = &'f Fact> + Clone) -> Option<Fact> {
    let flag = places.clone().filter_map(|fact| fact.flag.clone()).min();
    let mut values: Vec<Json> = places.clone().filter_map(|fact| fact.value.clone()).map(as_number).collect();
    values.sort_by_key(ToString::to_string);
    values.dedup();
    Some(match values.len() {
        0 => places.last()?.clone(),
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
    let (mut inner, mut widest) = (read.expression.span(), None);
    for (depth, node) in read.ancestors.iter().enumerate().rev() {
        // In `a ?? read ?? b`, the read ends one link of the chain and begins the next.
        let is_mid_chain =
            || widest.is_none() && matches!(read.ancestors[..depth], [.., AstKind::LogicalExpression(_)]);
        match node {
            AstKind::LogicalExpression(logic)
                if !logic.operator.is_and() && (logic.left.span() == inner || is_mid_chain()) =>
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
