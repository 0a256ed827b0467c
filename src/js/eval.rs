//! Evaluates expressions, within budgets, as a freshly started process would see them.

use super::program::{Binding, Program};
use super::value::{Body, Closure, Frame, Heap, Scope, Value};
use super::{Site, member_parts};
use oxc_ast::AstKind;
use oxc_ast::ast::*;
use rustc_hash::FxHashMap;
use std::rc::Rc;

const MAX_DEPTH: u32 = 300;
pub(super) const RUN_TIME: &str = "it is computed at run time";
pub(super) const OVER_BUDGET: &str = "evaluating it goes over the step or depth budget";

/// Which calls of the program's own functions are followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    All,
    /// Conditions stay undecided, so that the result shows every branch.
    OutsideConditions,
    None,
}

/// What an evaluation takes for granted.
#[derive(Clone)]
pub struct Assumptions<'a> {
    pub steps: u32,
    pub calls: Calls,
    /// Properties that are undefined on any object: settings that nobody has set.
    pub unset: &'static [&'static str],
    /// Variables that are set. All others are unset.
    pub variables: Vec<(&'a str, Value<'a>)>,
    /// Whether a property of this name, on an accessor object, reads the environment.
    pub is_variable: &'a dyn Fn(&str) -> bool,
    /// Whether this names a remote flag. A call with one gives its second argument, the fallback.
    pub is_flag: fn(&str) -> bool,
}

pub struct Evaluator<'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) assume: Assumptions<'a>,
    /// Environment variables and remote flags met on the way.
    pub variables_read: Vec<Rc<str>>,
    pub flags_read: Vec<Rc<str>>,
    pub(super) globals: FxHashMap<(usize, &'a str), Value<'a>>,
    /// Non-zero in code that may or may not run; writes from there keep the old value as an option.
    pub(super) branch: u32,
    branches: u32,
    pub(super) in_condition: bool,
    steps: u32,
    depth: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a Program<'a>, assume: Assumptions<'a>) -> Self {
        Self {
            program,
            assume,
            variables_read: Vec::new(),
            flags_read: Vec::new(),
            globals: FxHashMap::default(),
            branch: 0,
            branches: 0,
            in_condition: false,
            steps: 0,
            depth: 0,
        }
    }

    /// The value at a site. Variables of the functions around it are unknown.
    pub fn at(&mut self, site: &Site<'a>) -> Value<'a> {
        let scope = self.scope_at(site);
        let value = self.eval(site.expression, &scope);
        self.unless_spent(value)
    }

    fn scope_at(&mut self, site: &Site<'a>) -> Scope<'a> {
        let (top, locals) = (Scope { module: site.module, frame: None }, site.locals());
        if locals.is_empty() {
            return top;
        }
        self.enter(&top, locals.into_iter().map(|name| (name, Value::Unknown(RUN_TIME))).collect())
    }

    /// The innermost function around a site.
    pub fn function_around(&mut self, site: &Site<'a>) -> Value<'a> {
        let Some(depth) = site.ancestors.iter().rposition(|node| node.is_function_like()) else {
            return Value::Unknown(RUN_TIME);
        };
        match (site.enclosing(depth), &site.ancestors[..=depth]) {
            (Some(expression), _) => self.at(&expression),
            (None, [.., AstKind::ObjectMethodProperty(_), AstKind::Function(method)]) => {
                Self::function(method, &self.scope_at(site))
            }
            (None, [.., AstKind::Function(declared)]) if depth < 2 => {
                Self::function(declared, &Scope { module: site.module, frame: None })
            }
            _ => Value::Unknown(RUN_TIME),
        }
    }

    /// Calls a top-level function.
    pub fn call_function(&mut self, module: usize, function: &'a Function<'a>, arguments: &[Value<'a>]) -> Value<'a> {
        let function = Self::function(function, &Scope { module, frame: None });
        self.invoke(&function, arguments)
    }

    pub fn invoke(&mut self, function: &Value<'a>, arguments: &[Value<'a>]) -> Value<'a> {
        let value = self.call(function, arguments);
        self.unless_spent(value)
    }

    /// Skipped code could have changed anything, so nothing found past a budget counts.
    pub(super) fn unless_spent(&self, value: Value<'a>) -> Value<'a> {
        if self.steps > self.assume.steps { Value::Unknown(OVER_BUDGET) } else { value }
    }

    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps.try_into().unwrap_or(u32::MAX));
        self.steps <= self.assume.steps
    }

    /// Runs `work` one level deeper, if the budgets allow.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.spend(if self.depth < MAX_DEPTH { 1 } else { usize::MAX }) {
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }

    /// Runs code that the real program may or may not reach.
    pub(super) fn perhaps<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.branch;
        self.doubt_what_follows();
        let result = work(self);
        self.branch = outer;
        result
    }

    pub(super) fn doubt_what_follows(&mut self) {
        self.branches += 1;
        self.branch = self.branches;
    }

    /// Runs top-level code, which has run whatever led here.
    pub(super) fn certainly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.branch), std::mem::take(&mut self.in_condition));
        let result = work(self);
        (self.branch, self.in_condition) = outer;
        result
    }

    pub(super) fn heap<T>(&self, data: T) -> Heap<T> {
        Heap { branch: self.branch, data: data.into() }
    }

    pub(super) fn enter(&self, outer: &Scope<'a>, variables: Vec<(&'a str, Value<'a>)>) -> Scope<'a> {
        let frame = Frame { variables: self.heap(variables), outer: outer.frame.clone() };
        Scope { module: outer.module, frame: Some(Rc::new(frame)) }
    }

    pub(super) fn eval(&mut self, expression: &'a Expression<'a>, scope: &Scope<'a>) -> Value<'a> {
        self.nested(|this| this.eval_within_budget(expression, scope)).unwrap_or(Value::Unknown(OVER_BUDGET))
    }

    fn eval_within_budget(&mut self, expression: &'a Expression<'a>, scope: &Scope<'a>) -> Value<'a> {
        match expression {
            Expression::NullLiteral(_) => Value::Null,
            Expression::BooleanLiteral(literal) => Value::Bool(literal.value),
            Expression::NumericLiteral(literal) => Value::Number(literal.value),
            Expression::StringLiteral(literal) => Value::Text(literal.value.display().to_string().into()),
            Expression::TemplateLiteral(template) => {
                let mut parts = Vec::new();
                for (index, quasi) in template.quasis.iter().enumerate() {
                    parts.extend(quasi.value.cooked.map(|text| Value::Text(text.display().to_string().into())));
                    parts.extend(template.expressions.get(index).map(|hole| self.eval(hole, scope)));
                }
                self.concatenate(&parts)
            }
            Expression::Identifier(id) => self.lookup(id.name.as_str(), scope),
            Expression::ImportMeta(_) => Value::Builtin("import.meta".into()),
            Expression::ArrayExpression(array) => self.array(array, scope),
            Expression::ObjectExpression(object) => self.object(object, scope),
            Expression::FunctionExpression(function) => Self::function(function, scope),
            Expression::ArrowFunctionExpression(arrow) if !arrow.r#async => {
                let body = match &arrow.body {
                    ArrowFunctionBody::FunctionBody(body) => Body::Statements(&body.statements),
                    body => Body::Expression(body.to_expression()),
                };
                Value::Function(Rc::new(Closure { parameters: &arrow.params, body, scope: scope.clone() }))
            }
            Expression::SequenceExpression(list) => {
                let Some((last, effects)) = list.expressions.split_last() else { return Value::Undefined };
                effects.iter().for_each(|effect| self.effect(effect, scope));
                self.eval(last, scope)
            }
            Expression::ConditionalExpression(choice) => match self.test(&choice.test, scope) {
                Some(true) => self.eval(&choice.consequent, scope),
                Some(false) => self.eval(&choice.alternate, scope),
                None => {
                    let taken = self.perhaps(|this| this.eval(&choice.consequent, scope));
                    taken.or(self.perhaps(|this| this.eval(&choice.alternate, scope)))
                }
            },
            Expression::LogicalExpression(logic) => {
                let left = self.eval(&logic.left, scope);
                self.logical(logic.operator, left, |this| this.eval(&logic.right, scope))
            }
            Expression::UnaryExpression(unary) => self.unary(unary, scope),
            Expression::BinaryExpression(binary) => {
                let (left, right) = (self.eval(&binary.left, scope), self.eval(&binary.right, scope));
                self.binary(binary.operator, &left, &right)
            }
            Expression::AssignmentExpression(assignment) => self.assignment(assignment, scope),
            Expression::UpdateExpression(update) => self.assign(&update.argument, Value::Unknown(RUN_TIME), scope),
            Expression::CallExpression(call) => self.call_expression(call, scope, true),
            Expression::NewExpression(new) => self.construct(new, scope),
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => self.call_expression(call, scope, true),
                other => {
                    other.as_member_expression().map_or(Value::Unknown(RUN_TIME), |member| self.member(member, scope))
                }
            },
            other => other.as_member_expression().map_or(Value::Unknown(RUN_TIME), |member| self.member(member, scope)),
        }
    }

    pub(super) fn function(function: &'a Function<'a>, scope: &Scope<'a>) -> Value<'a> {
        match &function.body {
            Some(body) if !function.r#async && !function.generator => {
                let body = Body::Statements(&body.statements);
                Value::Function(Rc::new(Closure { parameters: &function.params, body, scope: scope.clone() }))
            }
            _ => Value::Unknown(RUN_TIME),
        }
    }

    pub(super) fn local_function(&mut self, function: &'a Function<'a>, scope: &Scope<'a>) {
        if let Some(id) = &function.id {
            Self::define(scope, id.name.as_str(), Self::function(function, scope));
        }
    }

    fn local(name: &str, scope: &Scope<'a>) -> Option<Value<'a>> {
        let mut frames = std::iter::successors(scope.frame.as_ref(), |frame| frame.outer.as_ref());
        frames.find_map(|frame| {
            frame.variables.data.borrow().iter().find(|(own, _)| *own == name).map(|(_, value)| value.clone())
        })
    }

    pub(super) fn lookup(&mut self, name: &'a str, scope: &Scope<'a>) -> Value<'a> {
        Self::local(name, scope).unwrap_or_else(|| self.global(scope.module, name))
    }

    pub(super) fn global(&mut self, module: usize, name: &'a str) -> Value<'a> {
        if let Some(value) = self.globals.get(&(module, name)) {
            return value.clone();
        }
        if let Some(builtin) = super::builtins::global(name) {
            return builtin;
        }
        self.globals.insert((module, name), Value::Unknown("its definition refers to itself"));
        let scope = Scope { module, frame: None };
        let value = self.certainly(|this| match this.program.binding(module, name) {
            Some(Binding::Expression(expression)) => this.eval(expression, &scope),
            Some(Binding::Function(function)) => Self::function(function, &scope),
            Some(Binding::Destructured(pattern, source)) => {
                let (source, names) = (this.eval(source, &scope), this.enter(&scope, Vec::new()));
                this.bind(pattern, source, &names);
                this.lookup(name, &names)
            }
            Some(Binding::Import(path, export)) => match (this.program.module_named(path), export) {
                (Some(source), Some(export)) => this.export(source, export),
                (Some(source), None) => Value::Module(source),
                (None, _) => Value::Unknown(RUN_TIME),
            },
            // Set by code that is not followed, so "undefined" would be a guess.
            Some(Binding::Empty) | None => Value::Unknown(RUN_TIME),
        });
        self.globals.insert((module, name), value.clone());
        value
    }

    pub(super) fn export(&mut self, module: usize, name: &'a str) -> Value<'a> {
        let found =
            self.nested(|this| this.program.export(module, name).map(|(module, name)| this.global(module, name)));
        found.flatten().unwrap_or(Value::Unknown(RUN_TIME))
    }

    pub(super) fn member(&mut self, member: &'a MemberExpression<'a>, scope: &Scope<'a>) -> Value<'a> {
        let key = self.member_key(member, scope);
        if let Some(name) = key.as_text() {
            if (self.assume.is_variable)(name) && matches!(member.object(), Expression::Identifier(_)) {
                return self.variable(name);
            }
            if self.assume.unset.contains(&name) {
                return Value::Undefined;
            }
            // A table of remote overrides, empty until a server fills it.
            if (self.assume.is_flag)(name) {
                self.flags_read.push(name.into());
                return Value::Undefined;
            }
        }
        let object = self.eval(member.object(), scope);
        object.map(|object| match object {
            Value::Undefined | Value::Null if member.optional() => Value::Undefined,
            _ => key.map(|key| key.printed().map_or(Value::Unknown(RUN_TIME), |key| self.property(object, &key))),
        })
    }

    pub(super) fn member_key(&mut self, member: &'a MemberExpression<'a>, scope: &Scope<'a>) -> Value<'a> {
        match member {
            MemberExpression::ComputedMemberExpression(computed) => self.eval(&computed.expression, scope),
            _ => member
                .static_property_name()
                .and_then(|name| name.as_str())
                .map_or(Value::Unknown(RUN_TIME), Value::text),
        }
    }

    pub(super) fn variable(&mut self, name: &str) -> Value<'a> {
        self.variables_read.push(name.into());
        let set = self.assume.variables.iter().find(|(own, _)| *own == name);
        set.map_or(Value::Undefined, |(_, value)| value.clone())
    }

    /// A call whose result is not `wanted` is followed only if it could change an argument or a local.
    pub(super) fn call_expression(
        &mut self,
        call: &'a CallExpression<'a>,
        scope: &Scope<'a>,
        wanted: bool,
    ) -> Value<'a> {
        let Some(arguments) = self.arguments(&call.arguments, scope) else { return Value::Unknown(RUN_TIME) };
        if let [Value::Text(name), fallback, ..] = &arguments[..]
            && (self.assume.is_flag)(name)
        {
            if wanted {
                self.flags_read.push(name.clone());
            }
            return fallback.clone();
        }
        if let Some((receiver, method)) = member_parts(&call.callee) {
            let optional = call.callee.as_member_expression().is_some_and(MemberExpression::optional);
            return self.eval(receiver, scope).map(|receiver| match receiver {
                Value::Undefined | Value::Null if optional => Value::Undefined,
                _ => self.method(receiver, method, &arguments),
            });
        }
        let is_local = |id: &IdentifierReference| Self::local(&id.name, scope).is_some();
        let mutable = arguments.iter().any(|argument| matches!(argument, Value::List(_) | Value::Object(_)))
            || call.callee.get_identifier_reference().is_some_and(is_local);
        let skipped =
            self.assume.calls == Calls::None || self.in_condition && self.assume.calls == Calls::OutsideConditions;
        if skipped && !wanted && mutable {
            self.spend(usize::MAX);
        }
        if skipped || !wanted && !mutable {
            return Value::Unknown(RUN_TIME);
        }
        let function = self.eval(&call.callee, scope);
        self.call(&function, &arguments)
    }

    pub(super) fn arguments(&mut self, list: &'a [Argument<'a>], scope: &Scope<'a>) -> Option<Vec<Value<'a>>> {
        let mut values = Vec::new();
        for argument in list {
            match argument {
                Argument::SpreadElement(spread) => {
                    let items = self.eval(&spread.argument, scope);
                    values.extend(self.items(&items)?);
                }
                _ => values.push(self.eval(argument.to_expression(), scope)),
            }
        }
        Some(values)
    }
}
