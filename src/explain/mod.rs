//! What a release does under the user's own configuration.
//!
//! No rule of the release's is written here, since they change monthly. The confined release gets a
//! masked copy of the configuration, and causes are found by varying that copy.

mod attribution;
mod causes;
mod config;
mod dropped;
mod explainer;
mod explanation;
mod flags;
mod oracle;
mod originals;
mod outcome;
mod reasons;
mod region;
mod remedy;
mod report;
mod skipped;
mod table;
mod trials;
mod upgrade;
mod vendor;
mod want;

pub use config::{Config, Field, Item, Layout, Plugin, Remarks, Scope, Surroundings, as_text};
pub use explainer::{Explainer, NotObserved, Question};
pub use flags::{FlagEffects, FlagNews};
pub use originals::{AgentFile, CopiedFile, Encoding, Frontmatter, Mend, Original};
pub use outcome::{Cell, Choice, Goal, Outcome, shows};
pub use vendor::{Assignment, Configuration, LimitProbe, Prober, Role, Survey, Target};
pub use want::Want;
