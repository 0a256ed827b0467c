//! Builds arrays and objects, and reads and writes their contents.

use super::eval::{Evaluator, OVER_BUDGET, RUN_TIME};
use super::value::{Object, Property, Scope, Value};
use oxc_ast::ast::*;
use std::rc::Rc;

impl<'a> Object<'a> {
    fn get(&self, key: &str) -> Option<&Property<'a>> {
        self.properties.iter().find(|(own, _)| **own == *key).map(|(_, property)| property)
    }

    fn set(&mut self, key: Rc<str>, property: Property<'a>) {
        match self.properties.iter_mut().find(|(own, _)| *own == key) {
            Some((_, slot)) => *slot = property,
            None => self.properties.push((key, property)),
        }
    }

    /// After a write under an unknown name, no property is certain.
    fn forget(&mut self) {
        self.open = true;
        self.properties.iter_mut().for_each(|(_, slot)| *slot = Property::Value(Value::Unknown(RUN_TIME)));
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn list(&self, items: Vec<Value<'a>>) -> Value<'a> {
        Value::List(Rc::new(self.heap(items)))
    }

    pub(super) fn new_object(&self, object: Object<'a>) -> Value<'a> {
        Value::Object(Rc::new(self.heap(object)))
    }

    pub(super) fn open_object(&self) -> Value<'a> {
        self.new_object(Object { properties: Vec::new(), open: true })
    }

    /// The items of a list whose length is certain.
    pub fn items(&mut self, list: &Value<'a>) -> Option<Vec<Value<'a>>> {
        let Value::List(list) = list else { return None };
        let items = list.data.borrow();
        let certain = !items.iter().any(|item| item.doubt() == Some(UNKNOWN_LENGTH));
        (certain && self.spend(items.len())).then(|| items.clone())
    }

    /// The names of an object's properties, and whether it may have more.
    pub fn keys(&self, object: &Value<'a>) -> Option<(Vec<Rc<str>>, bool)> {
        let Value::Object(object) = object else { return None };
        let object = object.data.borrow();
        Some((object.properties.iter().map(|(key, _)| key.clone()).collect(), object.open))
    }

    pub(super) fn array(&mut self, array: &'a ArrayExpression<'a>, scope: &Scope<'a>) -> Value<'a> {
        // A conditional spread gives one list for each of its branches.
        let mut lists = vec![Vec::new()];
        for element in &array.elements {
            let ArrayExpressionElement::SpreadElement(spread) = element else {
                let item = element.as_expression().map_or(Value::Undefined, |item| self.eval(item, scope));
                lists.iter_mut().for_each(|list| list.push(item.clone()));
                continue;
            };
            let spread = self.eval(&spread.argument, scope);
            let tails: Option<Vec<_>> = spread.options().iter().map(|option| self.items(option)).collect();
            match tails.filter(|tails| tails.len() * lists.len() <= 16) {
                Some(tails) => {
                    lists =
                        lists.iter().flat_map(|list| tails.iter().map(move |tail| [&list[..], tail].concat())).collect()
                }
                None => return Value::Unknown(spread.doubt().unwrap_or(RUN_TIME)),
            }
        }
        lists.into_iter().map(|items| self.list(items)).reduce(Value::or).unwrap_or(Value::Undefined)
    }

    pub(super) fn key(&mut self, key: &'a PropertyKey<'a>, scope: &Scope<'a>) -> Option<Rc<str>> {
        match key.static_name() {
            Some(name) => name.as_str().map(Rc::from),
            None => self.eval(key.as_expression()?, scope).printed(),
        }
    }

    pub(super) fn object(&mut self, literal: &'a ObjectExpression<'a>, scope: &Scope<'a>) -> Value<'a> {
        if !self.spend(literal.properties.len().pow(2) / 256) {
            return Value::Unknown(OVER_BUDGET);
        }
        let mut object = Object::default();
        for entry in &literal.properties {
            let (key, property) = match entry {
                ObjectPropertyKind::SpreadProperty(spread) => {
                    self.spread(&mut object, &spread.argument, scope);
                    continue;
                }
                ObjectPropertyKind::MethodProperty(method) => match method.kind {
                    ObjectMethodKind::Set => continue,
                    ObjectMethodKind::Get => (&method.key, Property::Getter(Self::function(&method.value, scope))),
                    ObjectMethodKind::Method => (&method.key, Property::Value(Self::function(&method.value, scope))),
                },
                ObjectPropertyKind::ObjectProperty(entry) if scope.frame.is_none() => {
                    (&entry.key, Property::Deferred(&entry.value, scope.clone()))
                }
                ObjectPropertyKind::ObjectProperty(entry) => {
                    (&entry.key, Property::Value(self.eval(&entry.value, scope)))
                }
            };
            match self.key(key, scope) {
                Some(key) => object.set(key, property),
                None => object.forget(),
            }
        }
        self.new_object(object)
    }

    fn spread(&mut self, into: &mut Object<'a>, source: &'a Expression<'a>, scope: &Scope<'a>) {
        let source = match source {
            // A failed `condition && {…}` adds nothing, whatever the condition's value.
            Expression::LogicalExpression(logic) if logic.operator.is_and() => match self.test(&logic.left, scope) {
                Some(true) => self.eval(&logic.right, scope),
                Some(false) => Value::Undefined,
                None => self.perhaps(|this| this.eval(&logic.right, scope)).or(Value::Undefined),
            },
            _ => self.eval(source, scope),
        };
        if let Value::Object(source) = &source {
            let source = source.data.borrow().clone();
            self.spend(source.properties.len());
            if source.open {
                into.forget();
            }
            return source.properties.into_iter().for_each(|(key, property)| into.set(key, property));
        }
        let before = self.new_object(into.clone());
        let mut keys = Vec::new();
        for option in source.options() {
            match (option, self.keys(option)) {
                (_, Some((more, false))) => keys.extend(more),
                (Value::Undefined | Value::Null | Value::Bool(_), _) => {}
                _ => return into.forget(),
            }
        }
        for key in keys {
            let value = source.map(|option| {
                let has_key = self.keys(option).is_some_and(|(keys, _)| keys.contains(&key));
                self.property(if has_key { option } else { &before }, &key)
            });
            into.set(key, Property::Value(value));
        }
    }

    /// A property's value, through getters and across options.
    pub fn property(&mut self, owner: &Value<'a>, key: &str) -> Value<'a> {
        let value = owner.map(|owner| match owner {
            Value::Object(object) => {
                let (property, open) = {
                    let object = object.data.borrow();
                    (object.get(key).cloned(), object.open)
                };
                match property {
                    Some(Property::Value(value)) => value,
                    Some(Property::Getter(getter)) => self.call(&getter, &[]),
                    Some(Property::Deferred(expression, scope)) => {
                        let value = self.certainly(|this| this.eval(expression, &scope));
                        object.data.borrow_mut().set(key.into(), Property::Value(value.clone()));
                        value
                    }
                    None if open => Value::Unknown(RUN_TIME),
                    None => Value::Undefined,
                }
            }
            Value::List(_) => match (self.items(owner), key.parse::<usize>()) {
                (Some(items), Ok(index)) => items.get(index).cloned().unwrap_or(Value::Undefined),
                (Some(items), _) if key == "length" => Value::Number(items.len() as f64),
                _ => Value::Unknown(RUN_TIME),
            },
            Value::Text(text) if key == "length" => Value::Number(text.encode_utf16().count() as f64),
            Value::Module(module) => self.export(*module, self.program.intern(key)),
            Value::Builtin(path) => match &**path {
                "process.env" | "Bun.env" => self.variable(key),
                "globalThis" => Value::Builtin(key.into()),
                _ => Value::Builtin(format!("{path}.{key}").into()),
            },
            _ => Value::Unknown(owner.doubt().unwrap_or(RUN_TIME)),
        });
        self.unless_spent(value)
    }

    pub(super) fn set_property(&mut self, owner: &Value<'a>, key: Option<Rc<str>>, value: Value<'a>) {
        for option in owner.options() {
            match (option, &key) {
                (Value::Object(object), Some(key)) => {
                    let certain = object.branch == self.branch && owner.options().len() == 1;
                    let value = if certain { value.clone() } else { self.property(option, key).or(value.clone()) };
                    object.data.borrow_mut().set(key.clone(), Property::Value(value));
                }
                (Value::Object(object), None) => object.data.borrow_mut().forget(),
                _ => Self::forget_length(option),
            }
        }
    }

    /// Marks a list as changed in a way that is not followed.
    pub(super) fn forget_length(list: &Value<'a>) {
        if let Value::List(list) = list {
            list.data.borrow_mut().push(Value::Unknown(UNKNOWN_LENGTH));
        }
    }

    /// Plain data as JSON with sorted keys. Branches become `{"one_of": […]}`.
    pub fn to_json(&mut self, value: &Value<'a>) -> Result<serde_json::Value, &'static str> {
        let convert = |this: &mut Self| {
            Ok(match value {
                Value::Undefined | Value::Null => serde_json::Value::Null,
                Value::Bool(value) => (*value).into(),
                Value::Number(number) if number.is_finite() => crate::facts::model::number(*number),
                Value::Text(text) => (**text).into(),
                Value::List(_) => {
                    let items = this.items(value).ok_or(UNKNOWN_LENGTH)?;
                    items.iter().map(|item| this.to_json(item)).collect::<Result<_, _>>()?
                }
                Value::Object(_) => {
                    let (mut keys, _) = this.keys(value).filter(|(_, open)| !open).ok_or(RUN_TIME)?;
                    keys.sort();
                    let entry = |key: Rc<str>| {
                        let part = this.property(value, &key);
                        Ok((key.to_string(), this.to_json(&part)?))
                    };
                    keys.into_iter().map(entry).collect::<Result<_, &'static str>>()?
                }
                Value::Choice(options) => {
                    let mut options: Vec<_> =
                        options.iter().map(|option| this.to_json(option)).collect::<Result<_, _>>()?;
                    options.sort_by_key(ToString::to_string);
                    options.dedup();
                    if options.len() == 1 { options.remove(0) } else { serde_json::json!({"one_of": options}) }
                }
                _ => return Err(value.doubt().unwrap_or(RUN_TIME)),
            })
        };
        self.nested(convert).unwrap_or(Err(OVER_BUDGET))
    }
}

const UNKNOWN_LENGTH: &str = "the list is built at run time";
