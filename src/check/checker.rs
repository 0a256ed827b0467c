//! Checks the claims of documents against a release.

use super::stamp::{Stamp, lines_of};
use super::{About, Block, Claim, ClaimFile, Judgement, Malformed, Scale, Standing, Test, judge};
use crate::explain::{Explainer, NotObserved, Outcome};
use crate::facts::{Account, Change, Fact, Snapshot, Use, catalog, key};
use crate::files;
use crate::parallel::side_by_side;
use crate::releases::{Releases, Resolved, shared};
use crate::store::History;
use anyhow::{Result, ensure};
use semver::Version;
use std::collections::{BTreeMap, HashMap};

/// Each file waits for the disk, which serves many such waits as one.
const WRITERS: usize = 32;

#[derive(Clone)]
pub struct Checked {
    pub judgement: Judgement,
    /// The change that made the claim untrue.
    pub broken_by: Option<Change>,
    /// Those for which it came to this.
    pub accounts: Vec<&'static Account>,
}

/// Checks blocks against one release. What many documents share is worked out once.
pub struct Checker<'c> {
    pub releases: &'c Releases<'c>,
    explainer: Explainer<'c>,
    release: Resolved,
    pub defaults: Snapshot,
    history: History,
    /// By release and whether it is about the user's setup; an error is why it cannot be had.
    others: BTreeMap<(Option<Version>, bool), Result<Snapshot, String>>,
    checked: HashMap<String, Vec<Checked>>,
    key_faults: HashMap<String, Option<String>>,
}

impl<'c> Checker<'c> {
    pub fn new(explainer: Explainer<'c>, release: Resolved, defaults: Snapshot) -> Result<Self> {
        let releases = explainer.releases;
        let history = releases.history()?.including(&[&defaults]);
        Ok(Self {
            releases,
            explainer,
            release,
            defaults,
            history,
            others: BTreeMap::new(),
            checked: HashMap::new(),
            key_faults: HashMap::new(),
        })
    }

    /// The facts that a block is about, on the release being checked or on another.
    pub fn facts(&mut self, about: About, other: Option<&Version>) -> Result<&Snapshot, &str> {
        let (releases, explainer, release, defaults) = (self.releases, self.explainer, &self.release, &self.defaults);
        let load = || -> Result<Snapshot> {
            let release = other.map_or(release.clone(), |version| Resolved::Published(version.clone()));
            let defaults = if other.is_some() { releases.snapshot_of(&release)? } else { defaults.clone() };
            match about {
                About::Defaults | About::Ran => Ok(defaults),
                About::Mine => {
                    Ok(explainer.as_snapshot(&explainer.outcome(&release, &defaults, &explainer.config()?)?, &defaults))
                }
            }
        };
        let loaded = self
            .others
            .entry((other.cloned(), about == About::Mine))
            .or_insert_with(|| load().map_err(|why| format!("{why:#}")));
        loaded.as_ref().map_err(String::as_str)
    }

    /// A key that no release has is a typing error.
    pub fn key_fault(&mut self, block: &Block, claim: &Claim) -> Option<Malformed> {
        let (history, pattern) = (&self.history, &claim.key);
        let why = if block.about == About::Mine {
            let kinds = Outcome::PATTERNS;
            let is_known =
                kinds.into_iter().chain(catalog::limits().map(|(key, _)| key)).any(|kind| key::overlap(kind, pattern));
            let mine = self
                .facts(About::Mine, None)
                .ok()
                .filter(|mine| !mine.facts.keys().any(|key| key::matches(pattern, key)));
            // With no such agent, a bound would hold for nothing.
            let is_vacuous = mine.is_some() && matches!(claim.test, Test::AtMost(_));
            (!is_known || is_vacuous)
                .then(|| format!("your setup has no fact `{pattern}`; its keys are {} and limit.*", kinds.join(", ")))
        } else {
            self.key_faults.entry(pattern.clone()).or_insert_with(|| history.misspelling(pattern)).clone()
        };
        why.map(|why| Malformed { line: claim.line, why })
    }

    pub fn check(&mut self, block: &Block, claim: &Claim) -> Result<Vec<Checked>> {
        let stamp = block.release.as_ref().map(|(version, _)| version);
        let question = format!("{:?} {stamp:?} {} {:?}", block.about, claim.key, claim.test);
        if !self.checked.contains_key(&question) {
            let judgements = self.judgements(block.about, stamp, claim).into_iter();
            let explained = |judgement: Judgement| {
                let is_dated = judgement.standing == Standing::Broken && block.about == About::Defaults;
                Ok(Checked {
                    broken_by: if is_dated { self.cause(&judgement, stamp)? } else { None },
                    judgement,
                    accounts: vec![self.releases.account],
                })
            };
            let checked = judgements.map(explained).collect::<Result<_>>()?;
            self.checked.insert(question.clone(), checked);
        }
        let mut checked = self.checked[&question].clone();
        for Checked { judgement, .. } in
            checked.iter_mut().filter(|checked| checked.judgement.standing != Standing::Holds)
        {
            if let Some(waiver) =
                block.waivers.iter().find(|waiver| waiver.covers(&judgement.key, &self.defaults.version))
            {
                (judgement.standing, judgement.why) = (Standing::Waived, Some(waiver.reason.clone()));
            }
        }
        Ok(checked)
    }

    fn judgements(&mut self, about: About, stamp: Option<&Version>, claim: &Claim) -> Vec<Judgement> {
        let product = self.releases.product();
        let mut judged = || {
            let stamped = (claim.test == Test::Unchanged)
                .then(|| self.facts(about, stamp).cloned().map_err(str::to_owned))
                .transpose()?;
            let facts = self.facts(about, None)?;
            let mut judgements = judge(claim, facts, stamped.as_ref(), product);
            // A bound on what runs also holds while the user plans.
            let is_bound = !matches!(claim.test, Test::Equals(_) | Test::Unchanged);
            if let Some(key) = Outcome::planning_key(&claim.key).filter(|key| is_bound && facts.facts.contains_key(key))
                && judgements.iter().all(|judgement| judgement.standing == Standing::Holds)
            {
                let planning = judge(&Claim { key, ..claim.clone() }, facts, None, product);
                if planning.iter().any(|judgement| judgement.standing != Standing::Holds) {
                    judgements = planning;
                }
            }
            Ok(judgements)
        };
        judged().unwrap_or_else(|why: String| vec![Judgement::unknown(claim, &claim.key, &why)])
    }

    /// The last change that took the fact from passing to failing, if the history agrees with the file.
    fn cause(&self, judgement: &Judgement, stamp: Option<&Version>) -> Result<Option<Change>> {
        let scale = Scale::of(&judgement.key, self.releases.product());
        let (version, passes) = (&self.defaults.version, |value| judgement.test.accepts(value, scale) == Some(true));
        let steps = self.history.changes(&judgement.key, ..=version);
        let is_ours = steps.last().is_some_and(|last| Some(&last.to) == judgement.value.as_ref())
            && stamp.is_none_or(|stamp| stamp < version);
        let cause = steps
            .iter()
            .rfind(|step| (passes(&step.from) || step.from.is_null() && stamp.is_some()) && !passes(&step.to));
        let mut cause: Vec<_> = cause.filter(|_| is_ours).cloned().into_iter().collect();
        self.releases.check_notes(&mut cause, &self.history)?;
        Ok(cause.pop())
    }

    /// The hash of the published package, or else of the file.
    pub fn integrity(&self) -> Result<Option<String>> {
        match (&self.defaults.package, &self.release) {
            (Some(package), _) => Ok(Some(package.integrity.clone())),
            (None, Resolved::File(path)) if crate::store::read_snapshot(path).is_err() => {
                crate::registry::integrity::of_file(path).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// A stamp for the facts that `patterns` select. Fails if one is unknown.
    pub fn stamp<'s>(&'s mut self, about: About, patterns: &[String], integrity: Option<&'s str>) -> Result<Stamp<'s>> {
        let facts = self.selection(about, patterns)?;
        Ok(self.stamp_of(about, facts, integrity))
    }

    fn selection(&mut self, about: About, patterns: &[String]) -> Result<BTreeMap<String, Fact>> {
        let (releases, version) = (self.releases, self.defaults.version.clone());
        let snapshot = self.facts(about, None).map_err(|why| anyhow::anyhow!("{why}").context(NotObserved(version)))?;
        let mut facts = releases.history()?.selection(snapshot, patterns);
        // A bare name is nothing that a pattern asks about.
        facts.retain(|key, fact| !fact.named || patterns.contains(key));
        Ok(facts)
    }

    fn stamp_of<'s>(&'s self, about: About, facts: BTreeMap<String, Fact>, integrity: Option<&'s str>) -> Stamp<'s> {
        let (product, version) = (self.releases.product(), &self.defaults.version);
        let date = self.defaults.date().or(self.history.date(version));
        Stamp { product, version, date, integrity, about, accounts: vec![self.releases.account], facts }
    }

    /// A stamp for the facts that the catalog takes when the user names none.
    pub fn usual_stamp<'s>(&'s mut self, about: About, integrity: Option<&'s str>) -> Result<Stamp<'s>> {
        let known = self.facts(about, None).ok().cloned();
        let mut stamp = self.stamp(about, &catalog::patterns(Use::Stamp), integrity)?;
        // An agent that is not on offer shows only in source, so a claim on it could not be checked later.
        let is_hidden = |known: &Snapshot, key: &str| {
            about == About::Defaults && key.starts_with("agent.") && known.withholds(key::parts(key).name)
        };
        stamp.facts.retain(|key, _| {
            known.as_ref().is_some_and(|known| known.facts.contains_key(key) && !is_hidden(known, key))
        });
        Ok(stamp)
    }

    /// Moves the given blocks of each file to this release, and says how each file fared.
    pub fn restamp(
        &mut self,
        files: &[(&ClaimFile, Vec<&Block>)],
        integrity: Option<&str>,
        in_force: &Releases,
    ) -> Vec<Result<()>> {
        let subject =
            |block: &Block| (block.about, block.claims.iter().map(|claim| claim.key.clone()).collect::<Vec<_>>());
        let mut selections = HashMap::new();
        for block in files.iter().flat_map(|(_, blocks)| blocks) {
            selections.entry(subject(block)).or_insert_with_key(|(about, keys)| self.selection(*about, keys));
        }
        let restamp = |(file, blocks): &(&ClaimFile, Vec<&Block>)| {
            let stamp = |block: &Block| {
                let facts = shared(&selections[&subject(block)])?.clone();
                Ok(Stamp { accounts: block.accounts(in_force), ..self.stamp_of(block.about, facts, integrity) })
            };
            files::edit(&file.path, |bytes| restamped(file, bytes, blocks, stamp)).map(drop)
        };
        let shares: Vec<_> = files.chunks(files.len().div_ceil(WRITERS).max(1)).collect();
        side_by_side(&shares, |share| share.iter().map(restamp).collect::<Vec<_>>()).into_iter().flatten().collect()
    }
}

/// Every other byte of the file stays as it is.
fn restamped<'s>(
    file: &ClaimFile,
    bytes: &[u8],
    blocks: &[&Block],
    stamp: impl Fn(&Block) -> Result<Stamp<'s>>,
) -> Result<Vec<u8>> {
    let is_same = files::identity(&file.path)? == file.identity;
    ensure!(is_same, "it changed while it was being checked; run the command again");
    let is_wide = encoding_rs::Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8);
    ensure!(!is_wide, "it is UTF-16, which --update does not edit; save it as UTF-8");
    let mut lines = lines_of(bytes);
    for block in blocks.iter().rev() {
        stamp(block)?.apply(block, &mut lines);
    }
    Ok(lines.concat())
}
