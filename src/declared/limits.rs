//! Limits on how far subagents fan out.

use super::{Source, fact, variables};
use crate::facts::{Fact, Testimony, key};
use crate::js::Marker;
use oxc_ast::AstKind;
use oxc_ast::ast::{BinaryOperator, Expression};

/// Each limit's key, its variable, and the label under which a refusal is logged.
const LIMITS: [(&str, &str, &str); 3] = [
    (key::SPAWN_DEPTH, "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH", "subagent_depth_cap"),
    (key::CONCURRENT, "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS", "subagent_concurrency_cap"),
    (key::PER_SESSION, "CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION", "subagent_count_cap"),
];
pub const MARKERS: [Marker; 3] =
    [Marker::anywhere(LIMITS[0].2), Marker::anywhere(LIMITS[1].2), Marker::anywhere(LIMITS[2].2)];

pub fn testify(source: &Source, out: &mut Testimony) -> Result<(), &'static str> {
    for (index, (key, variable, label)) in LIMITS.into_iter().enumerate() {
        let limit = match variables::fallback(source, variable) {
            Some(fallback) => Some(Fact { variable: Some(variable.into()), ..fallback }),
            None => guard(source, &MARKERS[index..=index], label)?,
        };
        // Finding no limit does not show that there is none: it may be enforced in another way.
        out.add(key, limit.unwrap_or_else(|| Fact::unknown("the source names no such limit; only a run can tell")));
    }
    Ok(())
}

/// The `limit` in `if (count >= limit) throw log(label), …`.
fn guard(source: &Source, marker: &[Marker], label: &str) -> Result<Option<Fact>, &'static str> {
    let pieces = source.program.pieces_with(marker, &[])?;
    let mut refusals =
        pieces.into_iter().flat_map(|piece| piece.sites(|expression| expression.is_specific_string_literal(label)));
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
