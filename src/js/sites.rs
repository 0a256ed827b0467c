//! Lists the expressions of a piece, each with what surrounds it.

use super::Piece;
use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_syntax::scope::ScopeFlags;

/// An expression in its place.
#[derive(Clone)]
pub struct Site<'a> {
    pub module: usize,
    pub expression: &'a Expression<'a>,
    /// The nodes around it, outermost first.
    pub ancestors: Vec<AstKind<'a>>,
    /// The expressions around it, each with its place among the ancestors.
    around: Vec<(usize, &'a Expression<'a>)>,
}

impl<'a> Piece<'a> {
    /// Every expression that `wanted` accepts.
    pub fn sites(self, wanted: impl FnMut(&'a Expression<'a>) -> bool) -> Vec<Site<'a>> {
        let mut finder =
            Finder { module: self.module, wanted, ancestors: Vec::new(), around: Vec::new(), found: Vec::new() };
        self.statements.iter().for_each(|statement| finder.visit_statement(statement));
        finder.found
    }
}

impl<'a> Site<'a> {
    /// The outermost function around the site.
    pub fn function(&self) -> Option<&'a Function<'a>> {
        self.ancestors.iter().take(2).find_map(|node| node.as_function())
    }

    /// Another expression in the same function.
    pub fn beside(&self, expression: &'a Expression<'a>) -> Self {
        Self { expression, ..self.clone() }
    }

    /// The expression that the ancestor at `depth` is.
    pub fn enclosing(&self, depth: usize) -> Option<Self> {
        self.around.iter().find(|(own, _)| *own == depth).map(|(_, expression)| self.beside(expression))
    }

    /// Names that the surrounding functions bind, which hide top-level ones.
    pub(super) fn locals(&self) -> Vec<&'a str> {
        let of = |node: &AstKind<'a>| match *node {
            AstKind::Function(function) => locals(&function.params, function.body.as_deref()),
            AstKind::ArrowFunctionExpression(arrow) => match &arrow.body {
                ArrowFunctionBody::FunctionBody(body) => locals(&arrow.params, Some(body)),
                _ => locals(&arrow.params, None),
            },
            _ => Vec::new(),
        };
        self.ancestors.iter().flat_map(of).collect()
    }
}

/// The object and the property's name in `a.b`, `a?.b` and `a["b"]`.
pub fn member_parts<'a>(expression: &'a Expression<'a>) -> Option<(&'a Expression<'a>, &'a str)> {
    let member = match expression {
        Expression::ChainExpression(chain) => chain.expression.as_member_expression()?,
        _ => expression.as_member_expression()?,
    };
    Some((member.object(), member.static_property_name()?.as_str()?))
}

struct Finder<'a, F> {
    module: usize,
    wanted: F,
    ancestors: Vec<AstKind<'a>>,
    around: Vec<(usize, &'a Expression<'a>)>,
    found: Vec<Site<'a>>,
}

impl<'a, F: FnMut(&'a Expression<'a>) -> bool> Visit<'a> for Finder<'a, F> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.ancestors.push(node);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.ancestors.pop();
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let expression = self.alloc(expression);
        if (self.wanted)(expression) {
            self.found.push(Site {
                module: self.module,
                expression,
                ancestors: self.ancestors.clone(),
                around: self.around.clone(),
            });
        }
        self.around.push((self.ancestors.len(), expression));
        walk::walk_expression(self, expression);
        self.around.pop();
    }
}

/// The names that one function binds, in any of its blocks.
pub(super) fn locals<'a>(parameters: &FormalParameters<'a>, body: Option<&FunctionBody<'a>>) -> Vec<&'a str> {
    struct Locals<'a>(Vec<&'a str>);
    impl<'a> Visit<'a> for Locals<'a> {
        fn visit_binding_identifier(&mut self, id: &BindingIdentifier<'a>) {
            self.0.push(id.name.as_str());
        }

        fn visit_function(&mut self, function: &Function<'a>, _: ScopeFlags) {
            self.0.extend(function.id.as_ref().map(|id| id.name.as_str()));
        }

        fn visit_expression(&mut self, _: &Expression<'a>) {}
    }
    let mut names = Locals(Vec::new());
    names.visit_formal_parameters(parameters);
    body.inspect(|body| names.visit_function_body(body));
    names.0
}
