//! Tells a whole bundle from one that was cut off between two statements, which still parses.
//!
//! A bundler puts the imports first and the entry point last, and the entry point starts the program
//! by calling one of its own asynchronous functions. No library before it does that as it loads.

use super::program::{Binding, Program};
use oxc_ast::ast::{Expression, Statement};

/// How many pieces at either end are looked at. Whoever patches a script may add some there.
const END_PIECES: usize = 256;

impl<'a> Program<'a> {
    pub fn is_cut_short(&self, module: usize) -> bool {
        let count = self.corpus.source(module).map_or(0, |source| source.outline.bounds.len().saturating_sub(1));
        let statements = |index| self.piece(module, index).map_or(&[][..], |piece| piece.statements);
        let is_import = |statement: &Statement| matches!(statement, Statement::ImportDeclaration(_));
        let starts_program = |statement: &'a Statement<'a>| match statement {
            Statement::ExpressionStatement(own) => self.calls_asynchronous_function(module, &own.expression),
            _ => false,
        };
        !(0..count).rev().take(END_PIECES).flat_map(statements).any(starts_program)
            && (0..count).take(END_PIECES).flat_map(statements).any(is_import)
    }

    /// `f()`, `await f()` or `f().catch(…)`.
    fn calls_asynchronous_function(&self, module: usize, expression: &'a Expression<'a>) -> bool {
        let inner = match expression {
            Expression::CallExpression(call) => match &call.callee {
                Expression::Identifier(callee) => {
                    let binding = self.binding(module, callee.name.as_str());
                    return matches!(binding, Some(Binding::Function(function)) if function.r#async);
                }
                callee => callee.as_member_expression().map(|member| member.object()),
            },
            Expression::AwaitExpression(wait) => Some(&wait.argument),
            _ => None,
        };
        inner.is_some_and(|inner| self.calls_asynchronous_function(module, inner))
    }
}
