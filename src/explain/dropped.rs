//! Finds the user's variables that a release no longer reads.

use super::Config;
use super::explanation::{Explanation, Ineffective};
use crate::facts::{Snapshot, key};
use crate::render::words;
use crate::store::History;

/// Says so in place of whatever the runs had found about those variables.
pub fn add(found: &mut Explanation, config: &Config, defaults: &Snapshot, history: &History) {
    for (name, file) in &config.remarks.variables {
        let key = format!("env.{}.exists", key::part(name));
        let is_gone = defaults.get(&key).known().is_some_and(|exists| exists.is_null());
        let last = is_gone.then(|| history.changes(&key, ..=&defaults.version).pop()).flatten();
        let Some(change) = last.filter(|change| change.to.is_null()) else { continue };
        let when = format!(
            "{}{}",
            if change.after.is_some() { "" } else { "in " },
            words::release(&change).unwrap_or_default()
        );
        let why = format!("this release no longer reads it; it was dropped {when}");
        let earlier = found.ineffective.extract_if(.., |other| other.setting == *name && other.file == *file);
        let goal = earlier.filter_map(|earlier| earlier.goal).last();
        found.idle.retain(|item| item.name() != *name);
        found.ineffective.push(Ineffective { goal, ..Ineffective::setting(name, file.as_ref(), why) });
    }
}
