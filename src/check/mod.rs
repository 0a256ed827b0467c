//! Claims about facts, kept in a block inside the document that makes them, and whether they hold.

mod block;
mod causes;
mod checker;
mod file;
mod judge;
mod panel;
mod policy;
mod ran;
mod report;
mod review;
mod scan;
mod stamp;

pub use block::{About, Block, Claim, Test, Waiver};
pub use checker::{Checked, Checker};
pub use file::ClaimFile;
pub use judge::{Judgement, Scale, Standing, judge};
pub use panel::Panel;
pub use policy::Policy;
pub use review::Review;
pub use scan::{Found, Malformed, Syntax, find_blocks};
pub use stamp::Stamp;
