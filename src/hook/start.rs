//! What to say as a session starts, from what is at hand.

use super::policy;
use super::{mine, news, preparation};
use crate::audit::{Forecast, Transcripts};
use crate::check::Policy;
use crate::explain::{Config, Explainer};
use crate::facts::Snapshot;
use crate::files;
use anyhow::Result;

#[derive(Default)]
pub struct Greeting {
    pub lines: Vec<String>,
    pub needs_preparing: bool,
}

/// `may_run` lets it wait for one run after an upgrade.
pub fn greet(explainer: Explainer, transcripts: &dyn Transcripts, policy: &Policy, may_run: bool) -> Result<Greeting> {
    let releases = explainer.releases;
    let installed = super::installed(releases)?;
    let (identity, told) = (super::identity(explainer, &installed)?, releases.state.join("told"));
    let last_told = files::read_text(&told).unwrap_or_default();
    let is_news = last_told != identity;
    if !is_news && policy.is_empty() {
        return Ok(Greeting::default());
    }
    let snapshot = releases.stored(&installed)?;
    let (mut lines, mut is_ready) = (Vec::new(), snapshot.as_ref().is_some_and(preparation::is_whole));
    let setback = preparation::recent_setback(releases.host, &identity, policy);
    if is_news {
        let cost =
            |sides: [&Snapshot; 2]| Some(format!("agentdiff: {}", Forecast::line(transcripts, releases, sides)?));
        let mine = mine::tell(explainer, &installed, snapshot.as_ref(), may_run && setback.is_none(), &cost);
        // With a configuration, the defaults do not say what the user's turns ran on.
        let cost_by_default =
            |sides: [&Snapshot; 2]| explainer.config().ok().filter(Config::is_empty).and_then(|_| cost(sides));
        let mut flags = news::of_flags(explainer, &installed).ok();
        is_ready &= mine.is_some() && flags.is_some();
        let told_of_setback = format!("{identity}, not examined");
        if let Some(why) = setback.as_ref().filter(|_| flags.is_none() && last_told != told_of_setback) {
            flags = Some(vec![format!("agentdiff: what your remote flags do is unknown: {why}")]);
            files::write_atomically(&told, told_of_setback)?;
        }
        lines =
            [mine.unwrap_or_default(), news::tell(releases, &installed, &cost_by_default)?, flags.unwrap_or_default()]
                .concat();
        if is_ready {
            files::write_atomically(&told, &identity)?;
        }
    }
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
