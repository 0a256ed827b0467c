//! What a release does under the user's own configuration.
//!
//! No rule of the release's is written here, since they change monthly. The confined release gets a
//! filtered copy of the configuration, and causes are found by varying that copy.

mod attribution;
mod causes;
mod config;
mod explainer;
mod explanation;
mod flags;
mod oracle;
mod outcome;
mod remedy;
mod report;
mod skipped;
mod upgrade;
mod vendor;

pub use config::{AgentFile, Config, Field, Frontmatter, Item, Scope, Surroundings, as_text};
pub use explainer::{Explainer, NotObserved};
pub use flags::{FlagEffects, FlagNews};
pub use outcome::{Cell, Choice, Goal, Outcome};
pub use vendor::{Assignment, Configuration, LimitProbe, Prober, Role, Survey, Target};
