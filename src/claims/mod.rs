//! Claims about facts, kept in a block inside the document that makes them.

mod block;
mod judge;
mod scan;
pub mod stamp;

pub use block::{About, Block, Claim, Malformed, Test, Waiver};
pub use judge::{Finding, Standing, judge};
pub use scan::{Found, Syntax, find_blocks};
