//! What is known about one release: a sorted map from stable keys to values.

mod change;
mod fact;
pub mod key;
pub mod model;
mod snapshot;
mod testimony;

pub use change::{Change, NotCompared, Verdict};
pub use fact::{Fact, Reading, Witness, text_digest};
pub use snapshot::{NewerSchema, Package, SCHEMA, Snapshot};
pub use testimony::{Conditions, Record, Testimony};
