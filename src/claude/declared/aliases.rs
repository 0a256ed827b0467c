//! Aliases in releases that have no catalog, where a function maps each to a model.

use super::{Source, fact};
use crate::claude::vocabulary;
use crate::facts::{Fact, Testimony};
use crate::js::{Assumptions, Marker, Site, Value};
use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, Statement};

pub const MARKERS: [Marker; 1] = [Marker {
    text: "opus\":",
    accept: |text, at| text[..at].ends_with(b"case\"") || text[..at].ends_with(b"case \""),
}];

pub fn testify(source: &Source, out: &mut Testimony) -> Result<(), &'static str> {
    let pieces = source.program.pieces_with(&MARKERS, &[])?;
    // A gateway is chosen by signing in to it, which no variable stands for.
    let providers =
        vocabulary::PROVIDERS.into_iter().filter(|provider| *provider != "gateway").filter_map(|provider| {
            Some((
                format!(".{provider}"),
                Some(source.variable(&format!("CLAUDE_CODE_USE_{}", provider.to_uppercase()))?),
            ))
        });
    let providers: Vec<_> = std::iter::once((String::new(), None)).chain(providers).collect();
    for alias in vocabulary::FAMILIES {
        let labels =
            pieces.iter().flat_map(|piece| piece.sites(|expression| expression.is_specific_string_literal(alias)));
        let results: Vec<_> = labels.filter_map(|label| result_of_case(&label)).collect();
        let resolve = |result, switch: Option<_>| {
            let variables = switch.map(|name| (name, Value::text("1"))).into_iter().collect();
            let mut evaluator = source.assuming(Assumptions { variables, ..source.defaults() });
            let id = evaluator.at(result);
            let is_id = id.options().iter().all(|id| id.as_text().is_some_and(|id| id.contains("claude-")));
            is_id.then(|| fact(&mut evaluator, &id)).filter(|_| id.options().len() == 1)
        };
        let Some(result) = results.iter().find(|result| resolve(result, None).is_some()) else { continue };
        for (suffix, switch) in &providers {
            out.add(
                format!("alias.{alias}{suffix}"),
                resolve(result, *switch).unwrap_or_else(|| Fact::unknown("it is chosen at run time")),
            );
        }
    }
    Ok(())
}

/// The `id` in `case "alias": return id + suffix`, where the suffix marks a long context.
fn result_of_case<'a>(label: &Site<'a>) -> Option<Site<'a>> {
    let [.., AstKind::SwitchStatement(switch), AstKind::SwitchCase(own)] = label.ancestors[..] else { return None };
    let from_here = switch.cases.iter().skip_while(|case| !std::ptr::eq(*case, own));
    let Statement::ReturnStatement(exit) = from_here.flat_map(|case| &case.consequent).next()? else { return None };
    Some(label.beside(match exit.argument.as_ref()? {
        Expression::BinaryExpression(sum) => &sum.left,
        Expression::ConditionalExpression(with_suffix) => &with_suffix.alternate,
        id => id,
    }))
}
