//! A change to a repository that moves a pinned release: finding the move, and telling its reviewers.

mod comment;
mod git;
mod moves;
mod team;

pub use comment::{Commented, Thread};
pub use git::Repository;
pub use moves::{Bump, Move};
pub use team::{Team, own_keys};
