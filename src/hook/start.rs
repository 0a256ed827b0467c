//! What to say as a session starts, from what is at hand.

use super::policy::{self, Policy};
use super::{mine, news, preparation};
use crate::explain::Explainer;
use crate::files;
use anyhow::Result;

#[derive(Default)]
pub struct Greeting {
    pub lines: Vec<String>,
    pub needs_preparing: bool,
}

pub fn greet(explainer: Explainer, policy: &Policy) -> Result<Greeting> {
    let releases = explainer.releases;
    let installed = super::installed(releases)?;
    let (identity, told) = (super::identity(explainer, &installed)?, releases.state.join("told"));
    let is_news = files::read(&told).ok().as_deref() != Some(identity.as_bytes());
    if !is_news && policy.is_empty() {
        return Ok(Greeting::default());
    }
    let snapshot = releases.stored(&installed)?;
    let (mut lines, mut is_ready) = (Vec::new(), snapshot.as_ref().is_some_and(preparation::is_whole));
    if is_news {
        let mine = mine::tell(explainer, &installed, snapshot.as_ref());
        let flags = snapshot.as_ref().and_then(|defaults| news::of_flags(explainer, &installed, defaults).ok());
        is_ready &= mine.is_some() && flags.is_some();
        lines = [mine.unwrap_or_default(), news::tell(releases, &installed)?, flags.unwrap_or_default()].concat();
        if is_ready {
            files::write_atomically(&told, &identity)?;
        }
    }
    let setback = preparation::recent_setback(releases.host, &identity, policy);
    let accounts = policy.accounts(releases);
    match accounts.iter().map(|own| own.stored(&installed)).collect::<Result<Option<Vec<_>>>>()? {
        Some(snapshots) => {
            let enforcement = policy.check(explainer, &accounts, &installed, snapshots, setback.as_deref())?;
            lines.extend(enforcement.lines);
            is_ready &= enforcement.lacking.is_none();
        }
        None => {
            lines.extend(policy.unenforced(setback.as_deref().unwrap_or(policy::EXAMINING)));
            is_ready = false;
        }
    }
    Ok(Greeting { lines, needs_preparing: !is_ready && setback.is_none() })
}
