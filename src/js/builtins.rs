//! The few parts of JavaScript's standard library that definitions are built with.

use super::eval::{Evaluator, RUN_TIME};
use super::mutations::MUTATING_METHODS;
use super::operators::{strictly_equal, to_number};
use super::value::{Object, Scope, Value};
use oxc_ast::ast::NewExpression;

pub fn global<'a>(name: &str) -> Option<Value<'a>> {
    Some(match name {
        "undefined" => Value::Undefined,
        "Infinity" => Value::Number(f64::INFINITY),
        "Object" | "Array" | "Number" | "String" | "Boolean" | "Math" | "parseInt" | "parseFloat" | "isNaN"
        | "process" | "globalThis" => Value::Builtin(name.into()),
        _ => return None,
    })
}

impl<'a> Evaluator<'a> {
    /// A set is kept as the list of its items.
    pub(super) fn construct(&mut self, new: &'a NewExpression<'a>, scope: &Scope<'a>) -> Value<'a> {
        let mut set = || {
            let items = match self.arguments(&new.arguments, scope)?.first() {
                Some(items) => self.items(items)?,
                None => Vec::new(),
            };
            let mut distinct: Vec<Value> = Vec::new();
            for item in items {
                if !distinct.iter().any(|known| strictly_equal(known, &item) == Some(true))
                    && self.spend(distinct.len() / 64)
                {
                    distinct.push(item);
                }
            }
            Some(self.list(distinct))
        };
        new.callee.is_specific_id("Set").then(&mut set).flatten().unwrap_or(Value::Unknown(RUN_TIME))
    }

    pub(super) fn builtin(&mut self, name: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        let first = arguments.first()?;
        let number = |value: &Value| match value {
            Value::Number(number) => Some(Some(*number)),
            _ => value.nullish().filter(|_| value.options().len() == 1).map(|_| None),
        };
        Some(match name {
            "import.meta.require" => Value::Module(self.program.module_named(first.as_text()?)?),
            "Object.freeze" => first.clone(),
            "Object.keys" | "Object.values" | "Object.entries" => {
                let (keys, _) = self.keys(first).filter(|(_, open)| !open)?;
                let item = |key: std::rc::Rc<str>| match name {
                    "Object.keys" => Value::Text(key),
                    "Object.values" => self.property(first, &key),
                    _ => {
                        let value = self.property(first, &key);
                        self.list(vec![Value::Text(key), value])
                    }
                };
                let items = keys.into_iter().map(item).collect();
                self.list(items)
            }
            "Object.fromEntries" => {
                let object = self.new_object(Object::default());
                for entry in self.items(first)? {
                    let (key, value) = (self.property(&entry, "0"), self.property(&entry, "1"));
                    self.set_property(&object, key.printed(), value);
                }
                object
            }
            "Object.assign" => {
                for source in &arguments[1..] {
                    let Some((keys, false)) = self.keys(source) else {
                        self.set_property(first, None, Value::Undefined);
                        continue;
                    };
                    for key in keys {
                        let value = self.property(source, &key);
                        self.set_property(first, Some(key), value);
                    }
                }
                first.clone()
            }
            "Array.from" if arguments.len() == 1 => self.items(first).map(|items| self.list(items))?,
            "Boolean" => Value::Bool(first.truthy()?),
            "String" => Value::Text(first.printed()?),
            "Number" => Value::Number(to_number(first)?),
            "parseInt" | "parseFloat" | "Number.parseInt" | "Number.parseFloat" => match &*first.printed()? {
                "" | "undefined" | "null" => Value::Number(f64::NAN),
                digits => Value::Number(digits.parse::<i64>().ok()? as f64),
            },
            "isNaN" => Value::Bool(to_number(first)?.is_nan()),
            "Number.isNaN" => Value::Bool(number(first)?.is_some_and(f64::is_nan)),
            "Number.isFinite" => Value::Bool(number(first)?.is_some_and(f64::is_finite)),
            "Number.isInteger" | "Number.isSafeInteger" => {
                Value::Bool(number(first)?.is_some_and(|n| n.fract() == 0.0))
            }
            "Math.floor" => Value::Number(to_number(first)?.floor()),
            "Math.min" | "Math.max" => {
                let numbers: Vec<_> =
                    arguments.iter().map(|item| to_number(item).filter(|n| !n.is_nan())).collect::<Option<_>>()?;
                Value::Number(numbers.into_iter().reduce(if name == "Math.min" { f64::min } else { f64::max })?)
            }
            _ => return None,
        })
    }

    pub(super) fn method(&mut self, receiver: &Value<'a>, name: &str, arguments: &[Value<'a>]) -> Value<'a> {
        let result = match receiver {
            Value::Text(text) => text_method(text, name, arguments),
            Value::Sketch(_) if name.starts_with("trim") => Some(receiver.clone()),
            Value::List(_) => self.list_method(receiver, name, arguments),
            _ => {
                let function = self.property(receiver, name);
                Some(self.call(&function, arguments))
            }
        };
        result.unwrap_or(Value::Unknown(RUN_TIME))
    }

    fn list_method(&mut self, list: &Value<'a>, name: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        let mut items = self.items(list)?;
        Some(match (name, arguments) {
            ("includes" | "has", [wanted]) => {
                let answers: Vec<_> = items.iter().map(|item| strictly_equal(item, wanted)).collect();
                Value::Bool(
                    answers.contains(&Some(true))
                        || answers.into_iter().all(|answer| answer.is_some()).then_some(false)?,
                )
            }
            ("join", [separator]) => {
                let parts = items.into_iter().flat_map(|item| {
                    [separator.clone(), if item.nullish() == Some(true) { Value::text("") } else { item }]
                });
                self.concatenate(&parts.skip(1).collect::<Vec<_>>())
            }
            ("concat", _) => {
                for argument in arguments {
                    items.extend(argument.printed().map(|_| vec![argument.clone()]).or_else(|| self.items(argument))?);
                }
                self.list(items)
            }
            ("map" | "forEach" | "filter" | "find", [callback]) => {
                let mut results = Vec::new();
                for (index, item) in items.into_iter().enumerate() {
                    let result = self.call(callback, &[item.clone(), Value::Number(index as f64)]);
                    match name {
                        "map" | "forEach" => results.push(result),
                        _ if !result.truthy()? => {}
                        "find" => return Some(item),
                        _ => results.push(item),
                    }
                }
                if matches!(name, "find" | "forEach") { Value::Undefined } else { self.list(results) }
            }
            ("push", _)
                if let Value::List(own) = list
                    && own.branch == self.branch =>
            {
                own.data.borrow_mut().extend_from_slice(arguments);
                Value::Number((items.len() + arguments.len()) as f64)
            }
            _ if MUTATING_METHODS.contains(&name) => {
                Self::forget_length(list);
                return None;
            }
            _ => return None,
        })
    }
}

fn text_method<'a>(text: &str, name: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
    Some(match (name, arguments) {
        ("trim", []) => Value::text(text.trim()),
        ("toLowerCase", []) => Value::text(&text.to_lowercase()),
        ("includes", [Value::Text(part)]) => Value::Bool(text.contains(&**part)),
        ("startsWith", [Value::Text(part)]) => Value::Bool(text.starts_with(&**part)),
        ("endsWith", [Value::Text(part)]) => Value::Bool(text.ends_with(&**part)),
        _ => return None,
    })
}
