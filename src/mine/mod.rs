//! What a release does under the user's own configuration.
//!
//! None of Claude Code's resolution rules is written here, since they change monthly. The confined
//! release gets a filtered copy of the configuration, and causes are found by varying that copy.

mod agent_file;
mod allowlist;
mod causes;
mod collect;
mod config;
mod oracle;
mod remedy;

pub use agent_file::{AgentFile, Frontmatter};
pub use causes::{Explanation, Ineffective, explain};
pub use collect::{CUSTOM_ADDRESS, collect};
pub use config::{Config, Item, Scope};
pub use oracle::{Cell, Field, MAIN, Oracle, Outcome, Row};
pub use remedy::{Remedy, Wish, find as find_remedy};
