//! Establishes the defaults of Claude Code releases and reports how they change.

pub mod audit;
pub mod bundle;
pub mod claims;
pub mod cli;
pub mod confine;
pub mod declared;
pub mod diff;
pub mod facts;
pub mod files;
pub mod hook;
pub mod host;
pub mod js;
pub mod locate;
pub mod mine;
pub mod named;
pub mod notes;
pub mod observed;
pub mod progress;
pub mod publish;
pub mod registry;
pub mod releases;
pub mod render;
pub mod stand_in;
pub mod store;
pub mod text;
