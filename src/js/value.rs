//! JavaScript values, with two more for what is not certain.

use oxc_ast::ast::{Expression, FormalParameters, Statement};
use std::cell::RefCell;
use std::rc::Rc;

const MAX_OPTIONS: usize = 16;

#[derive(Clone)]
pub enum Value<'a> {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    /// Text with parts that are not certain, each marked by a control character.
    Sketch(Rc<str>),
    List(Rc<Heap<Vec<Value<'a>>>>),
    Object(Rc<Heap<Object<'a>>>),
    Function(Rc<Closure<'a>>),
    Module(usize),
    /// Something that the runtime provides, by its path: `Object.keys`, `process.env`.
    Builtin(Rc<str>),
    /// One of these, depending on a condition.
    Choice(Rc<[Value<'a>]>),
    Unknown(&'static str),
}

/// Something mutable, with the uncertain branch in which it was made.
pub struct Heap<T> {
    pub branch: u32,
    pub data: RefCell<T>,
}

#[derive(Clone, Default)]
pub struct Object<'a> {
    pub properties: Vec<(Rc<str>, Property<'a>)>,
    /// It may have properties that are not listed.
    pub open: bool,
}

#[derive(Clone)]
pub enum Property<'a> {
    Value(Value<'a>),
    /// Top-level code, evaluated when it is first read.
    Deferred(&'a Expression<'a>, Scope<'a>),
    Getter(Value<'a>),
}

pub struct Closure<'a> {
    pub parameters: &'a FormalParameters<'a>,
    pub body: Body<'a>,
    pub scope: Scope<'a>,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Statements(&'a [Statement<'a>]),
    Expression(&'a Expression<'a>),
}

#[derive(Clone)]
pub struct Scope<'a> {
    pub module: usize,
    pub frame: Option<Rc<Frame<'a>>>,
}

pub struct Frame<'a> {
    pub variables: Heap<Vec<(&'a str, Value<'a>)>>,
    pub outer: Option<Rc<Frame<'a>>>,
}

impl<'a> Value<'a> {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Each value that this can be.
    pub fn options(&self) -> &[Self] {
        match self {
            Self::Choice(options) => options,
            _ => std::slice::from_ref(self),
        }
    }

    /// The value that is this or `other`.
    pub fn or(self, other: Self) -> Self {
        let mut options = self.options().to_vec();
        for option in other.options() {
            if !options.iter().any(|known| known.same(option)) {
                options.push(option.clone());
            }
        }
        match options.len() {
            1 => self,
            2..=MAX_OPTIONS => Self::Choice(options.into()),
            _ => Self::Unknown("it depends on too many conditions"),
        }
    }

    /// Applies `change` to each option.
    pub fn map(&self, change: impl FnMut(&Self) -> Self) -> Self {
        self.options().iter().map(change).reduce(Self::or).unwrap_or(Self::Undefined)
    }

    pub(super) fn same(&self, other: &Self) -> bool {
        use Value::*;
        match (self, other) {
            (Undefined, Undefined) | (Null, Null) | (Unknown(_), Unknown(_)) => true,
            (Bool(a), Bool(b)) => a == b,
            (Number(a), Number(b)) => a == b,
            (Text(a), Text(b)) | (Sketch(a), Sketch(b)) | (Builtin(a), Builtin(b)) => a == b,
            (List(a), List(b)) => Rc::ptr_eq(a, b),
            (Object(a), Object(b)) => Rc::ptr_eq(a, b),
            (Function(a), Function(b)) => Rc::ptr_eq(a, b),
            (Module(a), Module(b)) => a == b,
            _ => false,
        }
    }

    /// The answer that every option gives, if they agree.
    fn all_agree(&self, test: impl Fn(&Self) -> Option<bool>) -> Option<bool> {
        self.options().iter().map(test).reduce(|a, b| a.filter(|_| a == b))?
    }

    pub fn truthy(&self) -> Option<bool> {
        self.all_agree(|value| match value {
            Self::Undefined | Self::Null => Some(false),
            Self::Bool(value) => Some(*value),
            Self::Number(value) => Some(*value != 0.0 && !value.is_nan()),
            Self::Text(text) => Some(!text.is_empty()),
            Self::Unknown(_) | Self::Sketch(_) | Self::Builtin(_) => None,
            _ => Some(true),
        })
    }

    pub fn nullish(&self) -> Option<bool> {
        self.all_agree(|value| match value {
            Self::Unknown(_) | Self::Builtin(_) => None,
            _ => Some(matches!(value, Self::Undefined | Self::Null)),
        })
    }

    /// A primitive as JavaScript prints it.
    pub(super) fn printed(&self) -> Option<Rc<str>> {
        Some(match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) if number.is_finite() => number.to_string().into(),
            Self::Bool(value) => value.to_string().into(),
            Self::Null => "null".into(),
            Self::Undefined => "undefined".into(),
            _ => return None,
        })
    }

    /// The value as part of a text, with what is not certain marked.
    pub fn sketched(&self) -> String {
        match self {
            Self::Sketch(text) => text.to_string(),
            Self::Choice(options) => {
                let mut texts: Vec<_> = options.iter().map(Self::sketched).collect();
                texts.sort();
                texts.join("\u{1}")
            }
            _ => self.printed().map_or("\0".into(), |text| text.to_string()),
        }
    }

    /// The reason, if this is or may be unknown.
    pub fn doubt(&self) -> Option<&'static str> {
        self.options().iter().find_map(|option| match option {
            Self::Unknown(why) => Some(*why),
            _ => None,
        })
    }
}
