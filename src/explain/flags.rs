//! What the user's cached remote flags do to a release's defaults, and which flag does what.
//!
//! The release is run with all of them. Only if a fact moves are they halved until the flags that move it are left.

use super::{Config, Explainer, Prober, Surroundings, Survey};
use crate::facts::{Account, Change, Fact, Snapshot, Testimony, Use, catalog, key, model};
use crate::files;
use crate::parallel::side_by_side;
use crate::releases::{Releases, Resolved};
use crate::render::{Line, story, words};
use anyhow::{Result, bail};
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// How much of a flag's value a sentence shows.
const LONGEST_VALUE: usize = 40;
/// A longer value is a document, with a vendor's prompts in it, and is left out of results.
const LONGEST_KEPT: usize = 4_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mover {
    pub name: String,
    pub value: Value,
    pub moves: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlagEffects {
    pub flags: Vec<Mover>,
    /// Each fact that they move, as it is with them.
    facts: BTreeMap<String, Fact>,
}

/// The effects as they were last seen, and as they were before they changed.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct FlagNews {
    release: Version,
    pub effects: FlagEffects,
    /// All that is watched, as the user got it.
    values: BTreeMap<String, Value>,
    earlier: Option<FlagEffects>,
    /// The effects changed with the release, which may well treat the same flags otherwise.
    pub came_with_upgrade: bool,
    /// Whether the effects changed just now.
    #[serde(skip)]
    pub is_fresh: bool,
}

impl Surroundings {
    /// Whether a model is known to be neither in the release's catalog nor in a served one, where those are all there are.
    pub fn lack(&self, id: &str, defaults: &Snapshot) -> bool {
        let is_absent = defaults.get(&model::key(id, "exists")).known().is_some_and(Value::is_null);
        is_absent && !self.flags.contains_key(id) && !self.has_custom_address
    }

    pub fn fingerprint(&self) -> String {
        files::fingerprint(&serde_json::json!(self).to_string())
    }
}

impl Explainer<'_> {
    pub fn surroundings(&self) -> Result<Surroundings> {
        self.configuration.surroundings(self.releases.host, self.releases.account)
    }

    /// The account of the audience that the machine's flags were served to or, if none is, the first.
    pub fn flag_holder(&self) -> &'static Account {
        if let [only] = self.releases.audience.accounts[..] {
            return only;
        }
        let own = self.configuration.audience(self.releases.host).map(|own| own.accounts).unwrap_or_default();
        self.releases.audience.accounts.iter().find(|account| own.contains(account)).unwrap_or(&self.releases.account)
    }

    pub fn flag_effects(
        &self,
        release: &Resolved,
        defaults: &Snapshot,
        surroundings: &Surroundings,
    ) -> Result<FlagEffects> {
        if surroundings.flags.is_empty() {
            return Ok(FlagEffects::default());
        }
        // The flags that moved something last time, and those that the source names, are tried first.
        let last_movers = self.releases.cache.answer_entry("the flags that moved a fact");
        let config = Config { surroundings: surroundings.clone(), ..Config::default() };
        let find = |prober: &dyn Prober| {
            let mut likely: Vec<_> =
                files::read_text(&last_movers).unwrap_or_default().lines().map(str::to_owned).collect();
            likely.extend(defaults.facts.values().filter_map(|fact| fact.flag.clone()));
            let effects = find(prober, surroundings, defaults, &likely)?;
            let names: Vec<_> = effects.flags.iter().map(|flag| flag.name.as_str()).collect();
            let _ = files::write_atomically(&last_movers, names.join("\n"));
            Ok(effects)
        };
        self.with_oracle(release, defaults, |oracle| oracle.remembered("served flags", &config, find))
    }

    /// The effects, set against those that were last noted in `record`, a file of the state.
    pub fn flag_news(&self, release: &Resolved, defaults: &Snapshot, record: &str) -> Result<FlagNews> {
        let (surroundings, path) = (self.surroundings()?, self.releases.state.join(record));
        if let Some(why) = &surroundings.unreadable {
            bail!("{why}");
        }
        let effects = self.flag_effects(release, defaults, &surroundings)?;
        let watched = defaults.facts.iter().filter(|(key, _)| is_watched(key)).chain(&effects.facts);
        let values = watched.filter_map(|(key, fact)| Some((key.clone(), fact.value.clone()?))).collect();
        let release = defaults.version.clone();
        let mut news = FlagNews { release, effects, values, earlier: None, came_with_upgrade: false, is_fresh: false };
        // Until `current` has a record of its own, the hook's says how things were.
        let own = FlagNews::read(self.releases, record);
        let by_hook = if own.is_none() { FlagNews::read(self.releases, FlagNews::TOLD) } else { None };
        let last = own.as_ref().or(by_hook.as_ref());
        match last {
            Some(last) if last.effects != news.effects => {
                // A fact that no flag moved then had that release's default, which may not be this one's.
                let mut earlier = last.effects.clone();
                for (key, value) in last.values.iter().filter(|(key, _)| news.effects.facts.contains_key(*key)) {
                    earlier.facts.entry(key.clone()).or_insert_with(|| Fact::new(value.clone()));
                }
                (news.earlier, news.came_with_upgrade, news.is_fresh) =
                    (Some(earlier), last.release != news.release, true);
            }
            Some(last) if last.release == news.release => {
                (news.earlier, news.came_with_upgrade) = (last.earlier.clone(), last.came_with_upgrade)
            }
            _ => {}
        }
        if own.as_ref() != Some(&news) {
            let _ = files::write_atomically(&path, serde_json::to_vec(&news)?);
        }
        Ok(news)
    }
}

fn find(
    prober: &dyn Prober,
    surroundings: &Surroundings,
    defaults: &Snapshot,
    likely: &[String],
) -> Result<FlagEffects> {
    // Finding that a session has no limit takes hundreds of agents, so that is tried only for a flag known to set it.
    let sets_session_limit =
        defaults.evidence(key::PER_SESSION).flag.is_some_and(|flag| surroundings.flags.contains_key(flag));
    let mut surveys = vec![Survey::Requests, Survey::Depth];
    if defaults.get(key::CONCURRENT).known().is_some()
        || defaults.facts.get(key::CONCURRENT).is_some_and(is_of_this_host)
    {
        surveys.push(if sets_session_limit { Survey::Breadth } else { Survey::Concurrency });
    }
    let search = |survey: &Survey| {
        Search { prober, surroundings, survey: *survey, likely: likely.to_vec(), runs: HashMap::new() }.moved(defaults)
    };
    let (mut effects, mut moves) = (FlagEffects::default(), BTreeMap::<_, Vec<_>>::new());
    for found in side_by_side(&surveys, search) {
        for (key, fact) in found? {
            fact.set_by.iter().for_each(|flag| moves.entry(flag.clone()).or_default().push(key.clone()));
            effects.facts.insert(key, fact);
        }
    }
    let mover = |(name, moves): (String, _)| {
        let value = Some(&surroundings.flags[&name]).filter(|value| value.to_string().len() <= LONGEST_KEPT);
        Mover { value: value.cloned().unwrap_or_default(), name, moves }
    };
    effects.flags = moves.into_iter().map(mover).collect();
    Ok(effects)
}

pub(super) fn is_watched(key: &str) -> bool {
    catalog::kind(key).uses.contains(&Use::Watched)
}

fn is_of_this_host(fact: &Fact) -> bool {
    fact.unknown.as_deref() == Some(crate::releases::DEPENDS_ON_MEMORY)
}

/// One survey, under one choice of flags after another.
struct Search<'s> {
    prober: &'s dyn Prober,
    surroundings: &'s Surroundings,
    survey: Survey,
    likely: Vec<String>,
    runs: HashMap<BTreeSet<&'s str>, Testimony>,
}

impl<'s> Search<'s> {
    fn run(&mut self, names: &[&'s str]) -> Result<&Testimony> {
        let names: BTreeSet<_> = names.iter().copied().collect();
        if !self.runs.contains_key(&names) {
            let mut surroundings = self.surroundings.clone();
            surroundings.flags.retain(|name, _| names.contains(name.as_str()));
            let seen = self.prober.survey(&surroundings, self.survey);
            if let Some(why) = seen.breakdown() {
                bail!("{why}");
            }
            self.runs.insert(names.clone(), seen);
        }
        Ok(&self.runs[&names])
    }

    /// Each fact that the flags move, with the flags that do so.
    fn moved(mut self, defaults: &Snapshot) -> Result<Vec<(String, Fact)>> {
        let all: Vec<_> = self.surroundings.flags.keys().map(String::as_str).collect();
        let with = self.run(&all)?.clone();
        let is_spoken_of = |key: &&String| with.observed(key).is_some();
        let differs = |key: &&String| with.says(key) != defaults.evidence(key).observed;
        let keys = with.facts.keys().chain(defaults.facts.keys());
        let suspects: BTreeSet<_> = keys.filter(|key| is_watched(key)).filter(is_spoken_of).filter(differs).collect();
        let mut moved = Vec::new();
        for key in suspects {
            // The defaults may have been observed on another machine, so a run without flags has the last word.
            let value = with.says(key);
            if self.run(&[])?.says(key) != value {
                let set_by = self.causes(&all, key, value)?;
                self.likely.extend(set_by.clone());
                moved.extend(with.observed(key).map(|fact| (key.clone(), Fact { set_by, ..fact })));
            }
        }
        Ok(moved)
    }

    /// The fewest flags that give `key` its value.
    fn causes(&mut self, all: &[&'s str], key: &str, value: Option<&Value>) -> Result<Vec<String>> {
        let likely: Vec<_> = all.iter().copied().filter(|name| self.likely.iter().any(|own| own == name)).collect();
        let mut gives = |names: &[&'s str]| Ok::<_, anyhow::Error>(self.run(names)?.says(key) == value);
        let (mut needed, mut rest) = (Vec::new(), if gives(&likely)? { &likely[..] } else { all });
        while !rest.is_empty() && !gives(&needed)? {
            // The shortest start of the rest that is enough ends in a flag that is needed.
            let (mut too_few, mut enough) = (0, rest.len());
            while enough - too_few > 1 {
                let middle = too_few.midpoint(enough);
                *(if gives(&[&needed, &rest[..middle]].concat())? { &mut enough } else { &mut too_few }) = middle;
            }
            needed.insert(0, rest[too_few]);
            rest = &rest[..too_few];
        }
        Ok(needed.into_iter().map(str::to_owned).collect())
    }
}

impl FlagEffects {
    /// The defaults as the user gets them.
    pub fn applied_to(&self, defaults: &Snapshot) -> Snapshot {
        let mut snapshot = defaults.clone();
        snapshot.facts.extend(self.facts.clone());
        snapshot
    }

    /// Whether all that they do to the facts that `patterns` select is known.
    pub fn is_conclusive(&self, patterns: &[String]) -> bool {
        self.facts.iter().all(|(key, fact)| fact.value.is_some() || !key::selected(patterns, key))
    }

    /// A fact that they move, as it is with them.
    pub fn fact(&self, key: &str) -> Option<&Fact> {
        self.facts.get(key)
    }

    /// The effects that `current` and the hook last found for this account. Nothing is run.
    pub fn recorded(releases: &Releases) -> Vec<Self> {
        let records = [FlagNews::SEEN, FlagNews::TOLD].into_iter();
        records.filter_map(|record| FlagNews::read(releases, record)).map(|news| news.effects).collect()
    }

    /// The flags that give `key` its value.
    pub fn setting(&self, key: &str) -> &[String] {
        self.facts.get(key).map_or(&[], |fact| &fact.set_by)
    }

    /// What moves between `earlier` and these.
    fn changes_since(&self, earlier: &Self, defaults: &Snapshot) -> Vec<Change> {
        let change = |key: &String| {
            let [from, to] =
                [earlier, self].map(|effects| effects.facts.get(key).map_or(defaults.get(key), Fact::reading).known());
            let (from, to) = (from?.clone(), to?.clone());
            (from != to).then(|| Change { key: key.clone(), from, to, ..Change::default() })
        };
        self.facts.keys().chain(earlier.facts.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(change).collect()
    }

    /// A sentence for each cause, with the flags behind it.
    fn lines_since(&self, earlier: &Self, defaults: &Snapshot) -> Vec<Line> {
        let shown = |name: &String| match self.flags.iter().find(|flag| flag.name == *name) {
            Some(flag) if flag.value.is_null() => name.clone(),
            Some(flag) => {
                format!("{name} is {}", flag.value.to_string().chars().take(LONGEST_VALUE).collect::<String>())
            }
            None => format!("{name} no longer sets it"),
        };
        let line = |entry: story::Entry| {
            let key = &entry.changes[0].key;
            let flags = if self.facts.contains_key(key) { self.setting(key) } else { earlier.setting(key) };
            entry.line(false).faint(format!(" ({})", words::list(flags.iter().map(shown))))
        };
        let changes = self.changes_since(earlier, defaults);
        let mut lines: Vec<_> =
            story::tell(&changes, &story::prices_in(defaults, defaults)).into_iter().map(line).collect();
        for (key, fact) in
            self.facts.iter().filter(|(key, fact)| fact.value.is_none() && !earlier.facts.contains_key(*key))
        {
            lines.push(format!("{key} cannot be established ({})", words::list(fact.set_by.iter().map(shown))).into());
        }
        lines
    }

    /// How they move the defaults.
    pub fn lines(&self, defaults: &Snapshot) -> Vec<Line> {
        self.lines_since(&Self::default(), defaults)
    }
}

impl FlagNews {
    /// The records of `current` and of the hook.
    pub const SEEN: &str = "seen-flags.json";
    pub const TOLD: &str = "told-flags.json";

    fn read(releases: &Releases, record: &str) -> Option<Self> {
        serde_json::from_slice(&files::read(&releases.state.join(record)).ok()?).ok()
    }

    pub fn occasion(&self) -> &'static str {
        if self.came_with_upgrade { "with the upgrade" } else { "with no upgrade" }
    }

    /// What moved when the flags last changed.
    pub fn changes(&self, defaults: &Snapshot) -> Vec<Change> {
        self.earlier.iter().flat_map(|earlier| self.effects.changes_since(earlier, defaults)).collect()
    }

    pub fn lines(&self, defaults: &Snapshot) -> Vec<Line> {
        self.earlier.iter().flat_map(|earlier| self.effects.lines_since(earlier, defaults)).collect()
    }
}
