//! What is known about one release: a sorted map from stable keys to values.

pub mod catalog;
mod change;
mod conditions;
mod evidence;
mod fact;
pub mod key;
mod kind;
pub mod model;
mod product;
mod range;
mod section;
mod snapshot;
mod testimony;

pub use change::{BlindSpot, Change, Grounds, NotCompared, Note, Verdict};
pub use conditions::{Condition, Conditions, Login, Memory, Platform, RemoteFlags};
pub use evidence::Evidence;
pub use fact::{Fact, Reading, Witness, text_digest};
pub use kind::{Follows, Kind, Ranking, Use, Weight, Wording};
pub use product::{Account, Payment, Product, Track};
pub use range::{Range, version};
pub use section::Section;
pub use snapshot::{NewerSchema, Package, SCHEMA, Snapshot};
pub use testimony::{Record, Testimony};
