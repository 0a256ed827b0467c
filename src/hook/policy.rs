//! What the hook says of the project's policy. One that is not being enforced says so.

use super::MOST_LINES;
use crate::check::{ClaimFile, Panel, Policy, Standing, Test};
use crate::explain::Explainer;
use crate::facts::Snapshot;
use crate::releases::{Lent, Releases, Resolved};
use crate::render::words;
use anyhow::Result;
use std::path::Path;

pub const EXAMINING: &str = "the release is being examined; it is checked from the next start on";

pub struct Enforcement {
    pub lines: Vec<String>,
    /// Why facts that a claim needs could not be had.
    pub lacking: Option<String>,
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

fn not_enforced(path: &Path, why: &str) -> String {
    format!("agentdiff: {} is not being enforced: {why}", name(path))
}

impl Policy {
    fn unusable_lines(&self) -> Vec<String> {
        self.unusable.iter().map(|(path, why)| not_enforced(path, why)).collect()
    }

    /// What to say when there is no release to check it against.
    pub fn unenforced(&self, why: &str) -> Vec<String> {
        let mut lines = self.unusable_lines();
        for file in self.files.iter().filter(|file| file.has_claims()) {
            let fault = file.faults.first().map(|fault| format!("line {}: {}", fault.line, fault.why));
            lines.push(not_enforced(&file.path, fault.as_deref().unwrap_or(why)));
        }
        lines
    }

    /// The releases of each account that it is about.
    pub fn accounts<'l, 'r>(&self, releases: &'l Releases<'r>) -> Vec<Lent<'l, 'r>> {
        Panel::accounts(&self.files, releases)
    }

    /// `snapshots` are those of `accounts`. `setback` is why the last try to get the release's facts failed.
    pub fn check(
        &self,
        explainer: Explainer,
        accounts: &[Lent],
        installed: &Resolved,
        snapshots: Vec<Snapshot>,
        setback: Option<&str>,
    ) -> Result<Enforcement> {
        let mut enforcement = Enforcement { lines: self.unusable_lines(), lacking: None };
        if !self.files.is_empty() {
            let mut panel = Panel::new(explainer, accounts, installed, snapshots)?;
            for file in &self.files {
                check_file(file, &mut panel, setback, &mut enforcement)?;
            }
        }
        Ok(enforcement)
    }
}

fn check_file(file: &ClaimFile, panel: &mut Panel, setback: Option<&str>, enforcement: &mut Enforcement) -> Result<()> {
    let mut broken = Vec::new();
    let mut unenforced: Vec<_> = file.faults.iter().map(|fault| (fault.line, fault.why.clone())).collect();
    for block in &file.blocks {
        for claim in &block.claims {
            if let Some(fault) = panel.key_fault(block, claim) {
                unenforced.push((fault.line, fault.why));
                continue;
            }
            let stamp = block.release.as_ref().map(|(release, _)| release).filter(|_| claim.test == Test::Unchanged);
            let lacking = panel.checkers_of(block).find_map(|own| {
                [None, stamp].into_iter().find_map(|on| own.facts(block.about, on).err().map(str::to_owned))
            });
            for checked in panel.check(block, claim)? {
                match checked.judgement.standing {
                    Standing::Broken => broken.push((claim.line, checked.sentence().unstyled())),
                    Standing::Unknown => {
                        let why = match setback {
                            Some(why) if lacking.is_some() || panel.defaults().unobserved().is_some() => why.into(),
                            None if lacking.is_some() => EXAMINING.into(),
                            _ => checked.sentence().unstyled(),
                        };
                        unenforced.push((claim.line, why));
                    }
                    Standing::Holds | Standing::Waived => {}
                }
            }
            enforcement.lacking = enforcement.lacking.take().or(lacking);
        }
    }
    let (name, version) = (name(&file.path), &panel.defaults().version);
    let product = panel.in_force.product().name;
    let violations = words::count(broken.len(), "violation");
    let headings = [
        (broken, format!("agentdiff: {name} has {violations} on {product} {version}:")),
        (unenforced, format!("agentdiff: {name} is not being enforced in full on {product} {version}:")),
    ];
    for (claims, heading) in headings.into_iter().filter(|(claims, _)| !claims.is_empty()) {
        enforcement.lines.push(heading);
        enforcement.lines.extend(claims.iter().take(MOST_LINES).map(|(line, text)| format!("- line {line}: {text}")));
    }
    Ok(())
}
