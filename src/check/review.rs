//! Checks many files against one release, and restamps those that still hold.

use super::{Block, Checked, ClaimFile, Panel, Standing};
use anyhow::Result;
use std::collections::HashSet;
use std::path::Path;

pub struct Review<'r> {
    pub(super) panel: Panel<'r>,
    pub(super) results: Vec<ClaimResult<'r>>,
    pub(super) is_updating: bool,
    pub(super) is_only_of_what_ran: bool,
    pub(super) updated: Vec<String>,
    /// Each with the reason.
    pub not_updated: Vec<String>,
}

pub struct ClaimResult<'r> {
    pub file: &'r Path,
    pub line: usize,
    /// It is about the same claim as the one before it, for another account or value.
    is_further: bool,
    /// A fault of the document, or what its claim came to.
    pub result: Result<Checked, String>,
}

impl ClaimResult<'_> {
    /// Nothing for a fault of the document.
    pub fn standing(&self) -> Option<Standing> {
        self.result.as_ref().ok().map(|checked| checked.judgement.standing)
    }
}

impl<'r> Review<'r> {
    pub fn of(files: &'r [ClaimFile], panel: Panel<'r>, is_updating: bool) -> Result<Self> {
        let integrity = if is_updating { panel.checkers[0].integrity()? } else { None };
        let (results, updated, not_updated, is_only_of_what_ran) =
            (Vec::new(), Vec::new(), Vec::new(), ClaimFile::are_only_of_what_ran(files));
        let mut review = Self { panel, results, is_updating, is_only_of_what_ran, updated, not_updated };
        // A file can be reached twice, through a link.
        let (mut met, mut movable) = (HashSet::new(), Vec::new());
        for file in files {
            let blocks = review.check_file(file)?;
            if is_updating
                && review.is_verified()
                && !blocks.is_empty()
                && met.insert(dunce::canonicalize(&file.path).ok())
            {
                movable.push((file, blocks));
            }
        }
        let results = review.panel.checkers[0].restamp(&movable, integrity.as_deref(), review.panel.in_force);
        for ((file, _), result) in movable.iter().zip(results) {
            match result {
                Ok(()) => review.updated.push(file.path.display().to_string()),
                Err(why) => review.not_updated.push(format!("{}: {why:#}", file.path.display())),
            }
        }
        Ok(review)
    }

    /// Returns the blocks that are stamped with another release and hold on this one.
    fn check_file(&mut self, file: &'r ClaimFile) -> Result<Vec<&'r Block>> {
        let at = |line, result| ClaimResult { file: &file.path, line, is_further: false, result };
        self.results.extend(file.faults.iter().map(|fault| at(fault.line, Err(fault.why.clone()))));
        let mut movable = Vec::new();
        for block in &file.blocks {
            let first = self.results.len();
            for claim in &block.claims {
                match self.panel.key_fault(block, claim) {
                    Some(fault) => self.results.push(at(fault.line, Err(fault.why))),
                    None => {
                        for (index, checked) in self.panel.check(block, claim)?.into_iter().enumerate() {
                            self.results.push(ClaimResult { is_further: index > 0, ..at(claim.line, Ok(checked)) });
                        }
                    }
                }
            }
            let is_elsewhere =
                block.release.as_ref().is_some_and(|(release, _)| *release != self.panel.defaults().version);
            if is_elsewhere && self.results[first..].iter().all(|result| result.standing() == Some(Standing::Holds)) {
                movable.push(block);
            }
        }
        Ok(movable)
    }

    /// Whether the facts are known to be those of the release that was given.
    pub fn is_verified(&self) -> bool {
        self.panel.checkers.iter().all(|checker| checker.defaults.unverified.is_none())
    }

    /// How many claims have this standing at their worst or, given none, are malformed.
    pub fn count(&self, standing: Option<Standing>) -> usize {
        const WORST_FIRST: [Standing; 4] = [Standing::Broken, Standing::Unknown, Standing::Waived, Standing::Holds];
        let worst = |claim: &[ClaimResult]| {
            WORST_FIRST.into_iter().find(|own| claim.iter().any(|result| result.standing() == Some(*own)))
        };
        self.results.chunk_by(|_, next| next.is_further).filter(|claim| worst(claim) == standing).count()
    }
}
