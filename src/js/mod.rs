//! Reads a JavaScript bundle without running it. Knows nothing about agents.
//!
//! A bundle is far too large to parse whole for a few definitions. [`Corpus`] splits each module
//! into top-level pieces, [`Program`] parses a piece when it is first needed, and [`Evaluator`]
//! works out values, answering "unknown" rather than guessing.

mod builtins;
mod corpus;
mod entry;
mod eval;
mod exec;
mod mutations;
mod objects;
mod operators;
mod outline;
mod program;
mod sites;
mod value;

pub use corpus::{Corpus, Marker};
pub use eval::{Assumptions, Calls, Evaluator};
pub use program::{Piece, Program};
pub use sites::{Site, member_parts};
pub use value::Value;

/// The stack that parsing and evaluating need at the nesting limits of [`outline`].
pub const STACK_BYTES: usize = 256 << 20;
