//! What to say as a session starts, from what is at hand.

use super::policy::{self, Policy};
use super::{news, preparation};
use crate::explain::Explainer;
use crate::files;
use anyhow::Result;

#[derive(Default)]
pub struct Greeting {
    pub lines: Vec<String>,
    pub needs_preparing: bool,
}

/// Where there is a policy, even a failure must say that it is not being enforced.
pub fn greet(explainer: Explainer, policy: &Policy) -> Result<Greeting> {
    match compose(explainer, policy) {
        Err(why) if !policy.is_empty() => {
            Ok(Greeting { lines: policy.unenforced(&format!("{why:#}")), needs_preparing: false })
        }
        result => result,
    }
}

fn compose(explainer: Explainer, policy: &Policy) -> Result<Greeting> {
    let releases = explainer.releases;
    let installed = super::installed(releases)?;
    let (identity, told) = (releases.identity(&installed)?, releases.state.join("told"));
    let is_news = files::read(&told).ok().as_deref() != Some(identity.as_bytes());
    if !is_news && policy.is_empty() {
        return Ok(Greeting::default());
    }
    let snapshot = releases.stored(&installed)?;
    let mut is_ready = snapshot.as_ref().is_some_and(preparation::is_whole);
    let mut lines = if is_news { news::tell(releases, &installed, snapshot.as_ref())? } else { Vec::new() };
    if is_news && is_ready {
        files::write_atomically(&told, &identity)?;
    }
    let setback = preparation::recent_setback(releases.host, &identity, policy);
    match snapshot {
        Some(snapshot) => {
            let enforcement = policy.check(explainer, installed, snapshot, setback.as_deref())?;
            lines.extend(enforcement.lines);
            is_ready &= enforcement.lacking.is_none();
        }
        None => lines.extend(policy.unenforced(setback.as_deref().unwrap_or(policy::EXAMINING))),
    }
    Ok(Greeting { lines, needs_preparing: !is_ready && setback.is_none() })
}
