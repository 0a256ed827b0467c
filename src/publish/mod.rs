//! The history for readers: a changelog, a feed and a static site. All are byte-stable.

mod changelog;
mod comparison;
mod site;
mod timeline;

pub use changelog::{Changelog, Edition, blind_spots};
pub use site::site;
