//! One release for several accounts, which share its download, its reading and most of its runs.

use super::{Releases, Resolved};
use crate::facts::{Account, Section, Snapshot, Testimony};
use crate::store::Cache;
use anyhow::Result;
use semver::Version;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{version} cannot be run for {}: {why}", account.label)]
pub struct Unsupported {
    pub version: Version,
    pub account: &'static Account,
    pub why: String,
}

pub type Part = Result<Snapshot, Unsupported>;

/// The accounts that a command answers for.
#[derive(Clone)]
pub struct Audience {
    /// At least one, in the product's order.
    pub accounts: Vec<&'static Account>,
    /// What the user must know of how they were chosen.
    pub remark: Option<String>,
}

impl From<&'static Account> for Audience {
    fn from(account: &'static Account) -> Self {
        Self { accounts: vec![account], remark: None }
    }
}

pub enum Lent<'l, 'r> {
    Same(&'l Releases<'r>),
    Other(Box<Releases<'r>>),
}

impl<'r> std::ops::Deref for Lent<'_, 'r> {
    type Target = Releases<'r>;

    fn deref(&self) -> &Releases<'r> {
        match self {
            Self::Same(releases) => releases,
            Self::Other(releases) => releases,
        }
    }
}

impl Unsupported {
    /// A snapshot in which every fact is unknown for this reason.
    pub fn into_snapshot(self) -> Snapshot {
        let unheard = || Testimony::unheard(self.to_string());
        Snapshot::merge(self.version.clone(), unheard(), unheard())
    }
}

impl<'r> Releases<'r> {
    /// A snapshot for each of `accounts`, in their order.
    pub fn snapshots_of(&self, release: &Resolved, accounts: &[&'static Account]) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for account in accounts {
            parts.push(self.of(account).at_hand(release)?);
        }
        let lacking = accounts.iter().zip(&parts).filter(|(_, part)| part.is_none());
        let lacking: Vec<_> = lacking.map(|(account, _)| *account).collect();
        let mut made = if lacking.is_empty() { Vec::new() } else { self.make(release, &lacking)? }.into_iter();
        Ok(parts.into_iter().filter_map(|part| part.or_else(|| made.next())).collect())
    }

    /// The snapshot of each account of the audience. One that the release cannot be run for is passed over
    /// with a warning, unless all are such.
    pub fn snapshots(&self, release: &Resolved) -> Result<Vec<(&'static Account, Snapshot)>> {
        let accounts = &self.audience.accounts;
        let parts = self.snapshots_of(release, accounts)?;
        let is_unanswered = parts.iter().all(Result::is_err);
        let mut snapshots = Vec::new();
        for (account, part) in accounts.iter().zip(parts) {
            match part {
                Ok(snapshot) => snapshots.push((*account, snapshot)),
                Err(why) if is_unanswered => return Err(why.into()),
                Err(why) => self.progress.warn(&why.to_string()),
            }
        }
        Ok(snapshots)
    }

    /// The same releases for one account: these very ones if it is theirs, since they may have read much.
    pub fn of(&self, account: &'static Account) -> Lent<'_, 'r> {
        let other = || Releases {
            folders: self.folders.clone(),
            ..Releases::new(self.vendor, account.into(), self.host, self.options.clone(), self.progress)
        };
        if account == self.account { Lent::Same(self) } else { Lent::Other(other().into()) }
    }

    pub fn of_each(&self) -> Vec<Lent<'_, 'r>> {
        self.audience.accounts.iter().map(|account| self.of(account)).collect()
    }

    fn at_hand(&self, release: &Resolved) -> Result<Option<Part>> {
        match self.stored(release) {
            Ok(Some(snapshot)) => Ok(Some(Ok(self.published_for(release, &snapshot)?.unwrap_or(snapshot)))),
            Ok(None) => Ok(None),
            Err(error) => Ok(Some(Err(error.downcast()?))),
        }
    }

    fn make(&self, release: &Resolved, accounts: &[&'static Account]) -> Result<Vec<Part>> {
        let cached = |account| self.of(account).cached(release).ok().flatten();
        let opened = match self.open(release, true) {
            Ok(opened) => opened,
            // Part of an answer, with its gaps marked, is better than none.
            Err(error) if self.options.offline && !self.options.fresh => {
                return accounts.iter().map(|account| cached(account).map(Ok)).collect::<Option<_>>().ok_or(error);
            }
            Err(error) => return Err(error),
        };
        let earlier = |account| {
            let stored = || self.of(account).stored(release).ok().flatten();
            if self.options.fresh { None } else { cached(account).or_else(stored) }
        };
        let mut parts = Vec::new();
        for (account, part) in self.examine(&opened, accounts, earlier)? {
            let part = match part {
                Ok(snapshot) => Ok(self.of(account).keep(release, snapshot, accounts.first() == Some(&account))?),
                unsupported => unsupported,
            };
            parts.extend(accounts.contains(&account).then_some(part));
        }
        Ok(parts)
    }

    /// Caches a new snapshot, and gives the one to answer with.
    fn keep(&self, release: &Resolved, snapshot: Snapshot, warns: bool) -> Result<Snapshot> {
        if self.cached(release)?.is_none_or(|earlier| snapshot.loss_against(&earlier).is_none())
            && let Err(why) = Cache::keep(&self.entry(release)?, &snapshot)
            && warns
        {
            self.progress.warn(&format!("the answer is not cached: {why:#}"));
        }
        if let Some(published) = self.published_for(release, &snapshot)? {
            return Ok(published);
        }
        if let Some(why) = snapshot.unobserved().filter(|_| warns && !self.options.no_run) {
            self.progress.warn(&format!("nothing was observed of {}: {why}", snapshot.version));
        }
        Ok(snapshot)
    }

    /// The snapshot that is published: the first account's, with a section for each of the others.
    pub fn whole(&self, release: &Resolved) -> Result<Snapshot> {
        if let Resolved::File(path) = release
            && super::form(path)? == super::Form::Snapshot
        {
            return crate::store::read_snapshot(path);
        }
        if let Resolved::Published(version) = release
            && self
                .stored(release)?
                .is_some_and(|stored| self.history().ok().and_then(|own| own.snapshot(version)) == Some(stored))
        {
            return self.published(version, &self.of_each());
        }
        joined(self.snapshots_of(release, &self.every_account())?)
    }

    /// The same from the histories of `accounts` alone, with as many of them as have the release.
    pub fn published(&self, version: &Version, accounts: &[Lent]) -> Result<Snapshot> {
        let mut parts = Vec::new();
        for own in accounts {
            let unsupported =
                |why: &str| Err(Unsupported { version: version.clone(), account: own.account, why: why.into() });
            parts.extend(own.history()?.snapshot(version).map(Ok).or(own.shipped().obstacle(version).map(unsupported)));
        }
        joined(parts)
    }

    pub fn every_account(&self) -> Vec<&'static Account> {
        self.product().accounts.iter().collect()
    }
}

/// The first part, with a section for each of the others.
pub fn joined(parts: impl IntoIterator<Item = Part>) -> Result<Snapshot> {
    let mut parts = parts.into_iter();
    let mut whole = parts.next().expect("a product has an account")?;
    for part in parts {
        let (account, section) = match part {
            Ok(own) => (own.account.clone().unwrap_or_default(), Section::between(&whole, &own)),
            Err(Unsupported { account, why, .. }) => {
                (account.name.into(), Section { unsupported: Some(why), ..Section::default() })
            }
        };
        whole.accounts.insert(account, section);
    }
    Ok(whole)
}
