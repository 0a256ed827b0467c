//! Runs statements: calls, control flow, declarations and assignments.

use super::eval::{Evaluator, OVER_BUDGET, RUN_TIME};
use super::value::{Body, Scope, Value};
use oxc_ast::ast::*;
use oxc_span::ContentEq;

/// The ways in which a statement can end. Several hold when a condition is undecided.
#[derive(Default)]
struct Completion<'a> {
    returns: Option<Value<'a>>,
    goes_on: bool,
    breaks: bool,
    continues: bool,
}

impl<'a> Completion<'a> {
    fn going_on() -> Self {
        Self { goes_on: true, ..Self::default() }
    }

    fn returning(value: Value<'a>) -> Self {
        Self { returns: Some(value), ..Self::default() }
    }

    fn or(self, other: Self) -> Self {
        Self {
            returns: self.returns.into_iter().chain(other.returns).reduce(Value::or),
            goes_on: self.goes_on || other.goes_on,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
        }
    }

    /// This outcome, and `next` for the path that went on.
    fn then(self, next: Self) -> Self {
        Self { goes_on: false, ..self }.or(next)
    }

    fn may_leave(&self) -> bool {
        self.returns.is_some() || self.breaks || self.continues
    }

    fn past_breaks(self) -> Self {
        Self { goes_on: self.goes_on || self.breaks, breaks: false, ..self }
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, function: &Value<'a>, arguments: &[Value<'a>]) -> Value<'a> {
        function.map(|function| match function {
            Value::Builtin(name) => self.builtin(name, arguments).unwrap_or(Value::Unknown(RUN_TIME)),
            Value::Function(closure) => {
                let scope = self.enter(&closure.scope, Vec::new());
                for (index, parameter) in closure.parameters.items.iter().enumerate() {
                    let value = arguments.get(index).cloned().unwrap_or(Value::Undefined);
                    let value = self.or_default(value, parameter.initializer.as_deref(), &scope);
                    self.bind(&parameter.pattern, value, &scope);
                }
                if let Some(rest) = &closure.parameters.rest {
                    let others = self.list(arguments.iter().skip(closure.parameters.items.len()).cloned().collect());
                    self.bind(&rest.rest.argument, others, &scope);
                }
                match closure.body {
                    Body::Expression(body) => self.eval(body, &scope),
                    Body::Statements(body) => {
                        let branch = self.branch;
                        let outcome = self.statements(body, &scope);
                        self.branch = branch;
                        let ends = outcome.goes_on.then_some(Value::Undefined);
                        outcome.returns.into_iter().chain(ends).reduce(Value::or).unwrap_or(Value::Unknown(RUN_TIME))
                    }
                }
            }
            _ => Value::Unknown(function.doubt().unwrap_or(RUN_TIME)),
        })
    }

    fn statements(&mut self, list: &'a [Statement<'a>], scope: &Scope<'a>) -> Completion<'a> {
        for statement in list {
            match statement {
                Statement::FunctionDeclaration(function) => self.local_function(function, scope),
                // A local hides a top-level name from the start of its block.
                Statement::VariableDeclaration(variables) => {
                    for id in variables.declarations.iter().flat_map(|item| item.id.get_binding_identifiers()) {
                        Self::define(scope, id.name.as_str(), Value::Unknown(RUN_TIME));
                    }
                }
                _ => {}
            }
        }
        let mut outcome = Completion::going_on();
        for statement in list {
            let next = self.statement(statement, scope);
            if next.may_leave() {
                self.doubt_what_follows();
            }
            outcome = outcome.then(next);
            if !outcome.goes_on {
                break;
            }
        }
        outcome
    }

    fn statement(&mut self, statement: &'a Statement<'a>, scope: &Scope<'a>) -> Completion<'a> {
        let outcome = self.nested(|this| this.statement_within_budget(statement, scope));
        outcome.flatten().unwrap_or_else(|| Completion::returning(self.unless_spent(Value::Unknown(RUN_TIME))))
    }

    /// Nothing if the statement cannot be followed, which makes its function's result unknown.
    fn statement_within_budget(&mut self, statement: &'a Statement<'a>, scope: &Scope<'a>) -> Option<Completion<'a>> {
        Some(match statement {
            Statement::EmptyStatement(_) | Statement::FunctionDeclaration(_) => Completion::going_on(),
            Statement::ExpressionStatement(statement) => {
                self.effect(&statement.expression, scope);
                Completion::going_on()
            }
            Statement::VariableDeclaration(variables) => {
                for variable in &variables.declarations {
                    let value = variable.init.as_ref().map_or(Value::Undefined, |init| self.eval(init, scope));
                    self.bind(&variable.id, value, scope);
                }
                Completion::going_on()
            }
            Statement::ReturnStatement(exit) => {
                Completion::returning(exit.argument.as_ref().map_or(Value::Undefined, |value| self.eval(value, scope)))
            }
            Statement::ThrowStatement(_) => Completion::default(),
            Statement::BreakStatement(jump) if jump.label.is_none() => {
                Completion { breaks: true, ..Completion::default() }
            }
            Statement::ContinueStatement(jump) if jump.label.is_none() => {
                Completion { continues: true, ..Completion::default() }
            }
            // A `var` outlives its block, which frames do not model.
            Statement::BlockStatement(block)
                if block
                    .body
                    .iter()
                    .any(|inner| matches!(inner, Statement::VariableDeclaration(list) if list.kind.is_var())) =>
            {
                return None;
            }
            Statement::BlockStatement(block) => self.statements(&block.body, &self.enter(scope, Vec::new())),
            Statement::IfStatement(choice) => self.if_statement(choice, scope),
            Statement::TryStatement(attempt) if attempt.finalizer.is_none() => {
                let handler = attempt.handler.as_ref()?;
                let outcome = self.perhaps(|this| this.statements(&attempt.block.body, &this.enter(scope, Vec::new())));
                outcome.or(self.perhaps(|this| {
                    let caught = this.enter(scope, Vec::new());
                    handler.param.iter().for_each(|error| this.bind(&error.pattern, Value::Unknown(RUN_TIME), &caught));
                    this.statements(&handler.body.body, &caught)
                }))
            }
            Statement::SwitchStatement(switch) => self.switch(switch, scope)?,
            Statement::ForOfStatement(each) => self.for_of(each, scope)?,
            _ => return None,
        })
    }

    fn if_statement(&mut self, choice: &'a IfStatement<'a>, scope: &Scope<'a>) -> Completion<'a> {
        let otherwise = |this: &mut Self| {
            choice.alternate.as_ref().map_or(Completion::going_on(), |other| this.statement(other, scope))
        };
        match (self.test(&choice.test, scope), filled_cache(choice)) {
            (Some(true), _) => self.statement(&choice.consequent, scope),
            (Some(false), _) => otherwise(self),
            (None, Some(cache)) => {
                self.make_writable(cache, scope);
                self.statement(&choice.consequent, scope)
            }
            (None, None) => self.perhaps(|this| this.statement(&choice.consequent, scope)).or(self.perhaps(otherwise)),
        }
    }

    /// Stands an object in for the unknown owner of a cache, so that the cache can be read back.
    fn make_writable(&mut self, cache: &'a Expression<'a>, scope: &Scope<'a>) {
        if let Some(Expression::Identifier(owner)) = cache.as_member_expression().map(MemberExpression::object)
            && self.lookup(owner.name.as_str(), scope).doubt().is_some()
        {
            let stand_in = self.open_object();
            self.set_variable(owner.name.as_str(), stand_in, scope, true);
        }
    }

    fn switch(&mut self, switch: &'a SwitchStatement<'a>, scope: &Scope<'a>) -> Option<Completion<'a>> {
        let subject = self.eval(&switch.discriminant, scope);
        let mut start = switch.cases.iter().position(|case| case.test.is_none());
        for (index, case) in switch.cases.iter().enumerate() {
            let Some(test) = &case.test else { continue };
            let label = self.eval(test, scope);
            if self.binary(BinaryOperator::StrictEquality, &subject, &label).truthy()? {
                start = Some(index);
                break;
            }
        }
        let (scope, mut outcome) = (self.enter(scope, Vec::new()), Completion::going_on());
        for case in &switch.cases[start.unwrap_or(switch.cases.len())..] {
            if outcome.goes_on {
                outcome = outcome.then(self.statements(&case.consequent, &scope));
            }
        }
        Some(outcome.past_breaks())
    }

    fn for_of(&mut self, each: &'a ForOfStatement<'a>, scope: &Scope<'a>) -> Option<Completion<'a>> {
        let ForStatementLeft::VariableDeclaration(variable) = &each.left else { return None };
        let (items, mut outcome) = (self.eval(&each.right, scope), Completion::going_on());
        for item in self.items(&items)? {
            if outcome.goes_on {
                let scope = self.enter(scope, Vec::new());
                self.bind(&variable.declarations.first()?.id, item, &scope);
                let turn = self.statement(&each.body, &scope);
                outcome =
                    outcome.then(Completion { goes_on: turn.goes_on || turn.continues, continues: false, ..turn });
            }
        }
        Some(outcome.past_breaks())
    }

    /// Evaluates an expression whose value is thrown away.
    pub(super) fn effect(&mut self, expression: &'a Expression<'a>, scope: &Scope<'a>) {
        match expression {
            Expression::CallExpression(call) => drop(self.nested(|this| this.call_expression(call, scope, false))),
            Expression::SequenceExpression(list) => list.expressions.iter().for_each(|item| self.effect(item, scope)),
            _ => drop(self.eval(expression, scope)),
        }
    }

    pub(super) fn define(scope: &Scope<'a>, name: &'a str, value: Value<'a>) {
        if let Some(frame) = &scope.frame {
            let mut variables = frame.variables.data.borrow_mut();
            variables.retain(|(own, _)| *own != name);
            variables.push((name, value));
        }
    }

    fn or_default(&mut self, value: Value<'a>, default: Option<&'a Expression<'a>>, scope: &Scope<'a>) -> Value<'a> {
        value.map(|value| match (value, default) {
            (Value::Undefined, Some(default)) => self.eval(default, scope),
            _ => value.clone(),
        })
    }

    pub(super) fn bind(&mut self, pattern: &'a BindingPattern<'a>, value: Value<'a>, scope: &Scope<'a>) {
        let rest = match pattern {
            BindingPattern::BindingIdentifier(id) => return Self::define(scope, id.name.as_str(), value),
            BindingPattern::AssignmentPattern(with_default) => {
                let value = self.or_default(value, Some(&with_default.right), scope);
                return self.bind(&with_default.left, value, scope);
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let key = self.key(&property.key, scope);
                    let part = key.map_or(Value::Unknown(RUN_TIME), |key| self.property(&value, &key));
                    self.bind(&property.value, part, scope);
                }
                &object.rest
            }
            BindingPattern::ArrayPattern(array) => {
                for (index, element) in array.elements.iter().enumerate() {
                    if let Some(element) = element.as_binding_pattern() {
                        let part = self.property(&value, &index.to_string());
                        self.bind(element, part, scope);
                    }
                }
                &array.rest
            }
        };
        if let Some(rest) = rest {
            self.bind(&rest.argument, Value::Unknown(RUN_TIME), scope);
        }
    }

    pub(super) fn assignment(&mut self, assignment: &'a AssignmentExpression<'a>, scope: &Scope<'a>) -> Value<'a> {
        let Some(target) = assignment.left.as_simple_assignment_target() else {
            // Destructuring into existing variables is not followed, and leaves them all in doubt.
            self.spend(usize::MAX);
            return Value::Unknown(OVER_BUDGET);
        };
        let old = |this: &mut Self| match (target, target.as_member_expression()) {
            (SimpleAssignmentTarget::AssignmentTargetIdentifier(id), _) => this.lookup(id.name.as_str(), scope),
            (_, member) => member.map_or(Value::Unknown(RUN_TIME), |member| this.member(member, scope)),
        };
        let value = if let Some(operator) = assignment.operator.to_logical_operator() {
            let old = old(self);
            self.logical(operator, old, |this| this.eval(&assignment.right, scope))
        } else if let Some(operator) = assignment.operator.to_binary_operator() {
            let (old, right) = (old(self), self.eval(&assignment.right, scope));
            self.binary(operator, &old, &right)
        } else {
            self.eval(&assignment.right, scope)
        };
        self.assign(target, value, scope)
    }

    pub(super) fn assign(
        &mut self,
        target: &'a SimpleAssignmentTarget<'a>,
        value: Value<'a>,
        scope: &Scope<'a>,
    ) -> Value<'a> {
        if let SimpleAssignmentTarget::AssignmentTargetIdentifier(id) = target {
            self.set_variable(id.name.as_str(), value.clone(), scope, false);
        } else if let Some(member) = target.as_member_expression() {
            let (object, key) = (self.eval(member.object(), scope), self.member_key(member, scope));
            self.set_property(&object, key.printed(), value.clone());
        }
        value
    }

    fn set_variable(&mut self, name: &'a str, value: Value<'a>, scope: &Scope<'a>, for_certain: bool) {
        for frame in std::iter::successors(scope.frame.as_ref(), |frame| frame.outer.as_ref()) {
            if let Some((_, slot)) = frame.variables.data.borrow_mut().iter_mut().find(|(own, _)| *own == name) {
                *slot =
                    if for_certain || frame.variables.branch == self.branch { value } else { slot.clone().or(value) };
                return;
            }
        }
        let value = if for_certain || self.branch == 0 { value } else { self.global(scope.module, name).or(value) };
        self.globals.insert((scope.module, name), value);
    }
}

/// The `x` in `if (x === undefined) { …; x = … }`: a cache, which is empty in a fresh process.
fn filled_cache<'a>(choice: &'a IfStatement<'a>) -> Option<&'a Expression<'a>> {
    let Expression::BinaryExpression(test) = &choice.test else { return None };
    let last = match &choice.consequent {
        Statement::BlockStatement(block) => block.body.last()?,
        only => only,
    };
    let Statement::ExpressionStatement(last) = last else { return None };
    let Expression::AssignmentExpression(fill) = &last.expression else { return None };
    let same = fill.left.as_member_expression()?.content_eq(test.left.as_member_expression()?);
    let is_empty = test.operator == BinaryOperator::StrictEquality
        && (test.right.is_void_0() || test.right.is_null_or_undefined());
    (same && is_empty && choice.alternate.is_none()).then_some(&test.left)
}
