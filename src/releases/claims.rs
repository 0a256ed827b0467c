//! Checks the claims of documents against a release.

use super::{NotObserved, Releases, Resolved};
use crate::claims::stamp::{Stamp, lines_of};
use crate::claims::{About, Block, Claim, Finding, Malformed, Standing, Syntax, Test, find_blocks, judge};
use crate::facts::{Change, Snapshot, key};
use crate::render::words;
use crate::store::History;
use crate::{files, mine};
use anyhow::{Result, ensure};
use semver::Version;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

pub struct Paper {
    pub path: PathBuf,
    /// Of the file as it was read; see [`files::identity`].
    pub identity: String,
    pub blocks: Vec<Block>,
    pub faults: Vec<Malformed>,
}

impl Paper {
    /// `is_named` says that the user gave this very file, so that TOML in it must be claims.
    pub fn read(path: &Path, is_named: bool) -> Result<Self> {
        let (identity, text) = (files::identity(path)?, files::read_text(path)?);
        let is_toml = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("toml"));
        let has_claims =
            || text.lines().any(|line| line.trim_start().trim_start_matches(['[', ' ']).starts_with("claims"));
        let is_ours = || {
            path.file_name().is_some_and(|name| name.to_string_lossy().contains("agentdiff"))
                || text.contains("agentdiff") && has_claims()
        };
        let found = match is_toml {
            true if is_named || is_ours() => find_blocks(&text, Syntax::Toml),
            true => Ok(Vec::new()),
            false => find_blocks(&text, Syntax::Prose),
        };
        let mut paper = Self { path: path.to_owned(), identity, blocks: Vec::new(), faults: Vec::new() };
        for parsed in found.map_or_else(|fault| vec![Err(fault)], |found| found.iter().map(Block::parse).collect()) {
            parsed.map_or_else(|fault| paper.faults.push(fault), |block| paper.blocks.push(block));
        }
        Ok(paper)
    }
}

#[derive(Clone)]
pub struct Checked {
    pub finding: Finding,
    /// The change that made the claim untrue.
    pub broken_by: Option<Change>,
}

/// Checks blocks against one release. What many documents share is worked out once.
pub struct Checker<'c> {
    releases: &'c Releases<'c>,
    release: Resolved,
    pub defaults: Snapshot,
    history: History,
    /// By release and whether it is about the user's setup; an error is why it cannot be had.
    others: BTreeMap<(Option<Version>, bool), Result<Snapshot, String>>,
    checked: HashMap<String, Vec<Checked>>,
    key_faults: HashMap<String, Option<String>>,
}

impl<'c> Checker<'c> {
    pub fn new(releases: &'c Releases<'c>, release: Resolved, defaults: Snapshot) -> Result<Self> {
        let history = releases.history()?.including(&[&defaults]);
        Ok(Self {
            releases,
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
        let (releases, release, defaults) = (self.releases, &self.release, &self.defaults);
        let load = || -> Result<Snapshot> {
            let release = other.map_or(release.clone(), |version| Resolved::Published(version.clone()));
            let defaults = if other.is_some() { releases.snapshot_of(&release)? } else { defaults.clone() };
            match about {
                About::Defaults => Ok(defaults),
                About::Mine => {
                    Ok(releases.my_outcome(&release, &defaults, &mine::collect(releases.host)?)?.snapshot(&defaults))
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
            let kinds = [
                "agent.*.request.model",
                "agent.*.request.effort",
                "agent.*.exists",
                "session.model",
                "session.effort",
            ];
            let is_known = kinds.iter().chain(&key::LIMITS).any(|kind| key::overlap(kind, pattern));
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
            let findings = self.findings(block.about, stamp, claim).into_iter();
            let explained = |finding: Finding| {
                let is_dated = finding.standing == Standing::Broken && block.about == About::Defaults;
                Ok(Checked { broken_by: if is_dated { self.cause(&finding, stamp)? } else { None }, finding })
            };
            let checked = findings.map(explained).collect::<Result<_>>()?;
            self.checked.insert(question.clone(), checked);
        }
        let mut checked = self.checked[&question].clone();
        for Checked { finding, .. } in checked.iter_mut().filter(|checked| checked.finding.standing != Standing::Holds)
        {
            if let Some(waiver) =
                block.waivers.iter().find(|waiver| waiver.covers(&finding.key, &self.defaults.version))
            {
                (finding.standing, finding.why) = (Standing::Waived, Some(waiver.reason.clone()));
            }
        }
        Ok(checked)
    }

    fn findings(&mut self, about: About, stamp: Option<&Version>, claim: &Claim) -> Vec<Finding> {
        let mut judged = || {
            let stamped = (claim.test == Test::Unchanged)
                .then(|| self.facts(about, stamp).cloned().map_err(str::to_owned))
                .transpose()?;
            Ok(judge(claim, self.facts(about, None)?, stamped.as_ref()))
        };
        judged().unwrap_or_else(|why: String| {
            vec![Finding {
                key: claim.key.clone(),
                standing: Standing::Unknown,
                test: claim.test.clone(),
                value: None,
                why: Some(why),
            }]
        })
    }

    /// The last change that took the fact from passing to failing, if the history agrees with the file.
    fn cause(&self, finding: &Finding, stamp: Option<&Version>) -> Result<Option<Change>> {
        let (version, passes) = (&self.defaults.version, |value| finding.test.accepts(value) == Some(true));
        let steps = self.history.changes(&finding.key, ..=version);
        let is_ours = steps.last().is_some_and(|last| Some(&last.to) == finding.value.as_ref())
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
        let (releases, version) = (self.releases, self.defaults.version.clone());
        let snapshot = self.facts(about, None).map_err(|why| anyhow::anyhow!("{why}").context(NotObserved(version)))?;
        let mut facts = releases.history()?.selection(snapshot, patterns);
        // A bare name is nothing that a pattern asks about.
        facts.retain(|key, fact| !fact.named || patterns.contains(key));
        let date = self.defaults.date().or(self.history.date(&self.defaults.version));
        Ok(Stamp { version: &self.defaults.version, date, integrity, about, facts })
    }

    /// Moves the given blocks of a file to this release, leaving every other byte as it is.
    pub fn restamp(&mut self, paper: &Paper, blocks: &[&Block], integrity: Option<&str>) -> Result<()> {
        let restamped = |bytes: &[u8]| {
            let is_same = files::identity(&paper.path)? == paper.identity;
            ensure!(is_same, "it changed while it was being checked; run the command again");
            let is_wide =
                encoding_rs::Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8);
            ensure!(!is_wide, "it is UTF-16, which --update does not edit; save it as UTF-8");
            let mut lines = lines_of(bytes);
            for block in blocks.iter().rev() {
                let keys: Vec<_> = block.claims.iter().map(|claim| claim.key.clone()).collect();
                self.stamp(block.about, &keys, integrity)?.apply(block, &mut lines);
            }
            Ok(lines.concat())
        };
        files::edit(&paper.path, restamped).map(drop)
    }
}

impl Checked {
    /// What was claimed, what is so, and since when.
    pub fn sentence(&self) -> crate::render::Line {
        let Finding { key, test, value, why, .. } = &self.finding;
        let claimed = match test {
            Test::Equals(value) if value.is_null() => "absent".into(),
            Test::Equals(value) => words::value(value),
            Test::OneOf(options) => options.iter().map(words::value).collect::<Vec<_>>().join(" or "),
            Test::AtMost(bound) => format!("at most {}", words::value(bound)),
            Test::AtLeast(bound) => format!("at least {}", words::value(bound)),
            Test::Unchanged => "unchanged".into(),
        };
        let line = crate::render::Line::default().code(key).plain(format!(" is claimed to be {claimed}, "));
        let line = match value {
            Some(value) => {
                line.plain("and is ").strong(if value.is_null() { "absent".into() } else { words::value(value) })
            }
            None => line.plain("and is unknown"),
        };
        let line = match &self.broken_by {
            Some(change) => line
                .plain(format!(
                    "; broken {}{}",
                    if change.after.is_some() { "" } else { "in " },
                    words::release(change).unwrap_or_default()
                ))
                .join(words::when(&Change { after: None, ..change.clone() }, false)),
            None => line,
        };
        line.plain(why.as_ref().map(|why| format!(": {why}")).unwrap_or_default())
    }
}
