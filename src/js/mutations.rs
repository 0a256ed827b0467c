//! Top-level names whose value is changed while their module loads, in ways that are not followed.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_syntax::scope::ScopeFlags;

pub const MUTATING_METHODS: [&str; 12] =
    ["push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "add", "set", "delete", "clear"];

/// The body of `once(() => { … })`, in which bundlers defer a module's top-level code, and its locals.
pub fn lazy_initialiser<'a>(init: &'a Expression<'a>) -> Option<(&'a FunctionBody<'a>, Vec<&'a str>)> {
    let Expression::CallExpression(call) = init else { return None };
    let [Argument::ArrowFunctionExpression(deferred)] = call.arguments.as_slice() else { return None };
    let ArrowFunctionBody::FunctionBody(body) = &deferred.body else { return None };
    deferred.params.items.is_empty().then(|| (&**body, super::sites::locals(&deferred.params, Some(body))))
}

pub fn changed_in<'a>(statements: &'a [Statement<'a>]) -> Vec<&'a str> {
    let mut finder = Finder(Vec::new());
    statements.iter().for_each(|statement| finder.top_level(statement));
    finder.0
}

struct Finder<'a>(Vec<&'a str>);

impl<'a> Finder<'a> {
    fn top_level(&mut self, statement: &'a Statement<'a>) {
        match statement {
            Statement::ExpressionStatement(statement) => self.unconditional(&statement.expression),
            Statement::VariableDeclaration(list) => {
                for (body, locals) in list.declarations.iter().filter_map(|item| lazy_initialiser(item.init.as_ref()?))
                {
                    self.0.extend(changed_in(&body.statements).into_iter().filter(|name| !locals.contains(name)));
                }
            }
            _ => self.visit_statement(statement),
        }
    }

    /// A plain `name = value` here is the name's definition, not a change.
    fn unconditional(&mut self, expression: &'a Expression<'a>) {
        match expression {
            Expression::SequenceExpression(list) => list.expressions.iter().for_each(|item| self.unconditional(item)),
            Expression::AssignmentExpression(assignment)
                if matches!(assignment.left, AssignmentTarget::AssignmentTargetIdentifier(_)) => {}
            _ => self.visit_expression(expression),
        }
    }

    /// Notes the `a` of `a.b.c`.
    fn change(&mut self, mut target: &Expression<'a>) {
        while let Some(member) = target.as_member_expression() {
            target = member.object();
        }
        self.0.extend(target.get_identifier_reference().map(|id| id.name.as_str()));
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn visit_simple_assignment_target(&mut self, target: &SimpleAssignmentTarget<'a>) {
        match (target, target.as_member_expression()) {
            (SimpleAssignmentTarget::AssignmentTargetIdentifier(id), _) => self.0.push(id.name.as_str()),
            (_, member) => member.into_iter().for_each(|member| self.change(member.object())),
        }
    }

    fn visit_unary_expression(&mut self, unary: &UnaryExpression<'a>) {
        if unary.operator.is_delete() {
            self.change(&unary.argument);
        }
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let target = match call
            .callee
            .as_member_expression()
            .and_then(|member| Some((member.object(), member.static_property_name()?.as_str()?)))
        {
            Some((receiver, method)) if MUTATING_METHODS.contains(&method) => Some(receiver),
            Some((_, "assign" | "defineProperty" | "defineProperties")) => {
                call.arguments.first().and_then(Argument::as_expression)
            }
            _ => None,
        };
        target.into_iter().for_each(|target| self.change(target));
        walk::walk_call_expression(self, call);
    }

    // Functions and classes run later, if at all.
    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}
    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}
    fn visit_class(&mut self, _: &Class<'a>) {}
}
