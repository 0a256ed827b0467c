//! Establishes the defaults of Claude Code releases and reports how they change.

pub mod bundle;
pub mod declared;
pub mod facts;
pub mod files;
pub mod js;
