//! A checker for each account that the blocks at hand are about.

use super::{About, Block, Checked, Checker, Claim, ClaimFile, Judgement, Malformed, ran};
use crate::audit::Ran;
use crate::explain::Explainer;
use crate::facts::{Account, Snapshot};
use crate::releases::{Lent, Releases, Resolved};
use anyhow::Result;

pub struct Panel<'p> {
    /// Has the accounts of blocks that name none.
    pub in_force: &'p Releases<'p>,
    /// At least one.
    pub checkers: Vec<Checker<'p>>,
    /// What ran, or why that is not known.
    pub ran: Result<Ran, String>,
}

impl<'p> Panel<'p> {
    /// The releases of each account that `files` are about.
    pub fn accounts<'l, 'r>(files: &[ClaimFile], releases: &'l Releases<'r>) -> Vec<Lent<'l, 'r>> {
        let mut named: Vec<_> =
            files.iter().flat_map(|file| &file.blocks).flat_map(|block| block.accounts(releases)).collect();
        named.extend(named.is_empty().then_some(releases.account));
        let accounts = releases.every_account().into_iter().filter(|account| named.contains(account));
        accounts.map(|account| releases.of(account)).collect()
    }

    /// `snapshots` are those of `release` for `accounts`.
    pub fn new(
        explainer: Explainer<'p>,
        accounts: &'p [Lent],
        release: &Resolved,
        snapshots: Vec<Snapshot>,
    ) -> Result<Self> {
        let checker = |(releases, snapshot): (&'p Lent, _)| {
            Checker::new(Explainer { releases, ..explainer }, release.clone(), snapshot)
        };
        let checkers = accounts.iter().zip(snapshots).map(checker).collect::<Result<_>>()?;
        Ok(Self { in_force: explainer.releases, checkers, ran: Err("no transcripts were read".into()) })
    }

    pub fn defaults(&self) -> &Snapshot {
        &self.checkers[0].defaults
    }

    pub fn accounts_checked(&self) -> Vec<&'static Account> {
        self.checkers.iter().map(|checker| checker.releases.account).collect()
    }

    pub fn checkers_of(&mut self, block: &Block) -> impl Iterator<Item = &mut Checker<'p>> {
        let accounts = block.accounts(self.in_force);
        self.checkers.iter_mut().filter(move |checker| accounts.contains(&checker.releases.account))
    }

    /// A key is mistyped only if none of the block's accounts has ever had it.
    pub fn key_fault(&mut self, block: &Block, claim: &Claim) -> Option<Malformed> {
        if block.about == About::Ran {
            return ran::key_fault(claim);
        }
        self.checkers_of(block).map(|checker| checker.key_fault(block, claim)).collect::<Option<Vec<_>>>()?.pop()
    }

    /// Accounts for which the claim comes to the same share a result.
    pub fn check(&mut self, block: &Block, claim: &Claim) -> Result<Vec<Checked>> {
        if block.about == About::Ran {
            let judgements = match &self.ran {
                Ok(own) => ran::judge(block, claim, own, self.in_force.history()?),
                Err(why) => vec![Judgement::unknown(claim, &claim.key, why)],
            };
            return Ok(judgements
                .into_iter()
                .map(|judgement| Checked { judgement, broken_by: None, accounts: Vec::new() })
                .collect());
        }
        let mut results: Vec<Checked> = Vec::new();
        for checker in self.checkers_of(block) {
            let of_others = results.len();
            for checked in checker.check(block, claim)? {
                let is_alike =
                    |other: &&mut Checked| other.judgement == checked.judgement && other.broken_by == checked.broken_by;
                match results[..of_others].iter_mut().find(is_alike) {
                    Some(other) => other.accounts.extend(checked.accounts),
                    None => results.push(checked),
                }
            }
        }
        Ok(results)
    }
}
