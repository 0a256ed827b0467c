//! Limits on how far subagents fan out.

use super::{Source, fact, fallbacks, variables};
use crate::claude::vocabulary;
use crate::claude::vocabulary::LIMIT_VARIABLES;
use crate::facts::{Fact, Testimony};
use crate::js::Marker;
use oxc_ast::AstKind;
use oxc_ast::ast::{BinaryOperator, Expression};

/// The label under which a refusal is logged, for each limit in the order of [`vocabulary::LIMIT_VARIABLES`].
pub const MARKERS: [Marker; 3] = [
    Marker::anywhere("subagent_depth_cap"),
    Marker::anywhere("subagent_concurrency_cap"),
    Marker::anywhere("subagent_count_cap"),
];

pub fn testify(source: &Source, out: &mut Testimony) -> Result<(), &'static str> {
    for ((key, variable), label) in vocabulary::LIMIT_VARIABLES.into_iter().zip(&MARKERS) {
        let places: Vec<_> = variables::reads_of(source, variable)?
            .iter()
            .filter_map(|read| fallbacks::at(source, variable, read))
            .collect();
        // One place that cannot be read may be the one that is in force.
        let unreadable = places.iter().find(|place| place.value.is_none()).cloned();
        let limit = match unreadable.or_else(|| fallbacks::combined(places.iter())) {
            Some(fallback) => Some(Fact { variable: Some(variable.into()), ..fallback }),
            None => guard(source, label)?,
        };
        // Finding no limit does not show that there is none: it may be enforced in another way.
        out.add(key, limit.unwrap_or_else(|| Fact::unknown("the source names no such limit; only a run can tell")));
    }
    Ok(())
}

/// The `limit` in `if (count >= limit) throw log(label), …`.
fn guard(source: &Source, label: &Marker) -> Result<Option<Fact>, &'static str> {
    let pieces = source.program.pieces_with(std::slice::from_ref(label), &[])?;
    let mut refusals = pieces
        .into_iter()
        .flat_map(|piece| piece.sites(|expression| expression.is_specific_string_literal(label.text)));
    Ok(refusals.find_map(|site| {
        let check = site.ancestors.iter().rev().find_map(|node| AstKind::as_if_statement(*node))?;
        let Expression::BinaryExpression(test) = &check.test else { return None };
        (test.operator == BinaryOperator::GreaterEqualThan).then(|| {
            let mut evaluator = source.evaluator();
            let limit = evaluator.at(&site.beside(&test.right));
            fact(&mut evaluator, &limit)
        })
    }))
}

/// A limit that a remote flag can set is that flag's fallback.
pub fn testify_flags(out: &mut Testimony) {
    for (limit, _) in LIMIT_VARIABLES {
        if let Some(Fact { flag: Some(flag), value: Some(value), .. }) = out.facts.get(limit).cloned() {
            out.state(format!("flag.{}.default", crate::facts::key::part(&flag)), value);
        }
    }
}
