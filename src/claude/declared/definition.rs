//! A built-in agent's definition, as an object in the source.

use super::Source;
use crate::js::{Assumptions, Calls, Evaluator, Site, Value};

pub struct Definition<'a> {
    pub name: String,
    pub site: Site<'a>,
}

impl<'a> Definition<'a> {
    pub fn object(&self, evaluator: &mut Evaluator<'a>) -> Value<'a> {
        evaluator.at(&self.site)
    }

    /// One field, in an evaluation of its own so that it has its own budget and flags.
    pub fn field(&self, source: &Source<'a>, name: &str) -> (Evaluator<'a>, Value<'a>) {
        let read = |calls| {
            let mut evaluator = source.assuming(Assumptions { calls, ..source.defaults() });
            let object = self.object(&mut evaluator);
            let value = evaluator.property(&object, name);
            (evaluator, value)
        };
        // A getter often calls deep into the program only to choose between plain values.
        let (mut evaluator, value) = read(Calls::None);
        if evaluator.to_json(&value).is_ok() { (evaluator, value) } else { read(Calls::OutsideConditions) }
    }
}
