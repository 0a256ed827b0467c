//! What is known about one release: a sorted map from stable keys to values.

mod change;
mod evidence;
mod fact;
pub mod key;
pub mod model;
mod snapshot;
mod testimony;

pub use change::{BlindSpot, Change, NotCompared, Verdict};
pub use evidence::Evidence;
pub use fact::{Fact, Reading, Witness, text_digest};
pub use snapshot::{NewerSchema, Package, SCHEMA, Snapshot};
pub use testimony::{Conditions, Record, Testimony};
