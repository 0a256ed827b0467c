//! Tests that need no network and no real release.

#[path = "../common/mod.rs"]
mod common;

#[cfg(unix)]
mod accounts;
mod audit;
#[cfg(unix)]
mod bump;
mod catalog;
mod claims;
mod codex;
mod codex_history;
mod cost;
#[cfg(unix)]
mod experiments;
#[cfg(unix)]
mod explain;
mod faults;
mod fixtures;
#[cfg(unix)]
mod flags;
mod history;
#[cfg(unix)]
mod hook;
#[cfg(unix)]
mod installs;
mod layout;
#[cfg(unix)]
mod made_up;
mod names;
mod npmrc;
mod pins;
mod properties;
mod published;
mod reading;
mod registry;
mod reports;
#[cfg(target_os = "linux")]
mod sandbox;
mod text;
mod unknown;
mod writes;
