//! The history for readers: a changelog, a feed and a static site. All are byte-stable.

mod changelog;
mod chart;
mod comparison;
mod glossary;
mod pages;
mod paths;
mod shift;
mod site;

pub use changelog::{Changelog, Edition, Log, blind_spots};
pub use paths::product_folder;
pub use site::site;
