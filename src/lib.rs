//! Establishes the defaults of coding agents' releases and reports how they change.

pub mod audit;
pub mod bump;
pub mod bundle;
pub mod check;
pub mod claude;
pub mod cli;
pub mod codex;
pub mod diff;
pub mod explain;
pub mod facts;
pub mod files;
pub mod hook;
pub mod host;
pub mod installs;
pub mod js;
pub mod lab;
pub mod notes;
pub mod parallel;
pub mod pins;
pub mod progress;
pub mod publish;
pub mod registry;
pub mod releases;
pub mod render;
pub mod store;
pub mod text;
