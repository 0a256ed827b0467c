//! Establishes the defaults of Claude Code releases and reports how they change.

pub mod bundle;
pub mod cli;
pub mod confine;
pub mod declared;
pub mod diff;
pub mod facts;
pub mod files;
pub mod host;
pub mod js;
pub mod locate;
pub mod mine;
pub mod notes;
pub mod observed;
pub mod progress;
pub mod registry;
pub mod releases;
pub mod render;
pub mod stand_in;
pub mod store;
