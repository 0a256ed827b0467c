//! The features that a release lists as on.

use super::{Rig, Setup};
use crate::facts::{Testimony, catalog, key};
use crate::lab::{Event, Failure};

pub fn testify(rig: &Rig, out: &mut Testimony) {
    match enabled(rig) {
        Ok(names) => {
            names.iter().for_each(|name| out.state(format!("feature.{}.enabled", key::part(name)), true));
            out.complete(catalog::FEATURES);
        }
        Err(failure) => failure.blame(&[catalog::FEATURES], out),
    }
}

/// A line has a name, a stage and a switch. That of a removed feature no longer does anything.
fn enabled(rig: &Rig) -> Result<Vec<String>, Failure> {
    let (mut run, mut names) = (rig.start(&Setup::default(), &["features", "list"])?, Vec::new());
    loop {
        match run.next_event()? {
            Event::Wrote(line) => match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] | [_, "removed", _] | [_, .., "false"] => {}
                [name, .., "true"] => names.push(name.to_owned()),
                _ => return Err(Failure::lasting("its list of features has a form that is not known")),
            },
            Event::Ended if names.is_empty() => return Err(Failure::passing("the release listed no features")),
            Event::Ended => return Ok(names),
            _ => {}
        }
    }
}
