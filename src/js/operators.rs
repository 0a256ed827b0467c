//! Conditions and operators.

use super::eval::{Evaluator, OVER_BUDGET, RUN_TIME};
use super::value::{Scope, Value};
use oxc_ast::ast::*;

impl<'a> Evaluator<'a> {
    /// Whether a condition holds; nothing if it can go either way.
    pub(super) fn test(&mut self, condition: &'a Expression<'a>, scope: &Scope<'a>) -> Option<bool> {
        let outer = std::mem::replace(&mut self.in_condition, true);
        let answer = self.nested(|this| match condition {
            Expression::UnaryExpression(not) if not.operator.is_not() => {
                this.test(&not.argument, scope).map(|holds| !holds)
            }
            Expression::LogicalExpression(logic) if !logic.operator.is_coalesce() => {
                let decisive = Some(logic.operator.is_or());
                match this.test(&logic.left, scope) {
                    None => {
                        this.perhaps(|this| this.test(&logic.right, scope)).filter(|right| Some(*right) == decisive)
                    }
                    left if left == decisive => left,
                    _ => this.test(&logic.right, scope),
                }
            }
            _ => this.eval(condition, scope).truthy(),
        });
        self.in_condition = outer;
        answer?
    }

    pub(super) fn logical(
        &mut self,
        operator: LogicalOperator,
        left: Value<'a>,
        right: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let stays = |value: &Value| match operator {
            LogicalOperator::Or => value.truthy(),
            LogicalOperator::And => value.truthy().map(|truthy| !truthy),
            LogicalOperator::Coalesce => value.nullish().map(|nullish| !nullish),
        };
        match stays(&left) {
            Some(true) => left,
            Some(false) => right(self),
            None => {
                let right = self.perhaps(right);
                let kept = left.options().iter().filter(|option| stays(option) != Some(false));
                kept.cloned().fold(right, Value::or)
            }
        }
    }

    pub(super) fn unary(&mut self, unary: &'a UnaryExpression<'a>, scope: &Scope<'a>) -> Value<'a> {
        if let Some(member) = unary.argument.as_member_expression().filter(|_| unary.operator.is_delete()) {
            let (object, key) = (self.eval(member.object(), scope), self.member_key(member, scope));
            self.set_property(&object, key.printed(), Value::Undefined);
        }
        let operand = self.eval(&unary.argument, scope);
        operand.map(|operand| {
            let result = match unary.operator {
                UnaryOperator::Void => Some(Value::Undefined),
                UnaryOperator::LogicalNot => operand.truthy().map(|truthy| Value::Bool(!truthy)),
                UnaryOperator::UnaryNegation => to_number(operand).map(|number| Value::Number(-number)),
                UnaryOperator::UnaryPlus => to_number(operand).map(Value::Number),
                UnaryOperator::Typeof => type_of(operand).map(Value::text),
                _ => None,
            };
            result.unwrap_or(Value::Unknown(RUN_TIME))
        })
    }

    pub(super) fn binary(&mut self, operator: BinaryOperator, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
        let is_text =
            |value: &Value| value.options().iter().all(|option| matches!(option, Value::Text(_) | Value::Sketch(_)));
        if operator == BinaryOperator::Addition && (is_text(left) || is_text(right)) {
            return self.concatenate(&[left.clone(), right.clone()]);
        }
        left.map(|left| right.map(|right| binary(operator, left, right).unwrap_or(Value::Unknown(RUN_TIME))))
    }

    pub(super) fn concatenate(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        let text: String = parts.iter().map(Value::sketched).collect();
        if !self.spend(text.len() / 64) {
            Value::Unknown(OVER_BUDGET)
        } else if parts.iter().all(|part| part.printed().is_some()) {
            Value::Text(text.into())
        } else {
            Value::Sketch(text.into())
        }
    }
}

fn type_of(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Undefined => "undefined",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::Text(_) | Value::Sketch(_) => "string",
        Value::Function(_) => "function",
        Value::Null | Value::List(_) | Value::Object(_) | Value::Module(_) => "object",
        _ => return None,
    })
}

pub(super) fn to_number(value: &Value) -> Option<f64> {
    Some(match value {
        Value::Number(number) => *number,
        Value::Bool(value) => f64::from(*value),
        Value::Null => 0.0,
        Value::Undefined => f64::NAN,
        Value::Text(text) if text.trim().is_empty() => 0.0,
        Value::Text(text) => text.trim().parse().ok()?,
        _ => return None,
    })
}

pub(super) fn strictly_equal<'a>(left: &Value<'a>, right: &Value<'a>) -> Option<bool> {
    let uncertain = matches!(left, Value::Sketch(_)) || matches!(right, Value::Sketch(_));
    if type_of(left)? != type_of(right)? { Some(false) } else { (!uncertain).then(|| left.same(right)) }
}

fn loosely_equal<'a>(left: &Value<'a>, right: &Value<'a>) -> Option<bool> {
    match (left.nullish()?, right.nullish()?) {
        (false, false) => strictly_equal(left, right).filter(|_| type_of(left) == type_of(right)),
        (left, right) => Some(left == right),
    }
}

fn binary<'a>(operator: BinaryOperator, left: &Value<'a>, right: &Value<'a>) -> Option<Value<'a>> {
    use BinaryOperator::*;
    let numbers = || match (left, right) {
        (Value::Text(_), _) | (_, Value::Text(_)) if operator == Addition => None,
        (Value::Text(_), Value::Text(_)) => None,
        _ => to_number(left).zip(to_number(right)),
    };
    Some(match operator {
        StrictEquality => Value::Bool(strictly_equal(left, right)?),
        StrictInequality => Value::Bool(!strictly_equal(left, right)?),
        Equality => Value::Bool(loosely_equal(left, right)?),
        Inequality => Value::Bool(!loosely_equal(left, right)?),
        _ => {
            let (a, b) = numbers()?;
            match operator {
                LessThan => Value::Bool(a < b),
                LessEqualThan => Value::Bool(a <= b),
                GreaterThan => Value::Bool(a > b),
                GreaterEqualThan => Value::Bool(a >= b),
                Addition => Value::Number(a + b),
                Subtraction => Value::Number(a - b),
                Multiplication => Value::Number(a * b),
                Division => Value::Number(a / b),
                Exponential => Value::Number(a.powf(b)),
                _ => return None,
            }
        }
    })
}
