//! What turns cost: list prices from the user's file or the snapshots, and the rates that releases apply to them.

use super::Tokens;
use super::tally::Cell;
use crate::facts::{Snapshot, model};
use crate::releases::{Lent, Releases};
use crate::store::{History, Measured, Pair, Rates};
use anyhow::{Context, Result};
use semver::Version;
use serde::Deserialize;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

/// Dollars a million tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    /// How many times as much fast mode costs.
    fast: Option<f64>,
}

/// In dollars.
#[derive(Clone, Copy)]
pub struct Cost {
    pub price: Price,
    /// At that price.
    pub prompt: f64,
    pub output: f64,
    /// What a long prompt, fast mode and a region add.
    pub tier: f64,
    pub searches: f64,
}

/// What holds for one model on one release.
#[derive(Clone, Copy)]
struct Tariff {
    price: Price,
    long: Option<(u32, Pair)>,
    /// Nothing where it is not known.
    fast: Option<[Pair; 2]>,
    regional: Option<f64>,
    search: Option<f64>,
}

pub struct Prices<'p> {
    pub(super) history: Cow<'p, History>,
    own: BTreeMap<String, Price>,
    measured: Vec<Measured>,
    tariffs: RefCell<HashMap<(String, String), Option<Tariff>>>,
}

impl Cost {
    pub fn total(&self) -> f64 {
        self.prompt + self.output + self.tier + self.searches
    }
}

impl Price {
    /// Nothing if a kind of token that was used has no price.
    pub fn of_prompt(&self, tokens: &Tokens<u64>) -> Option<f64> {
        let for_an_hour = tokens.cache_write_1h_tokens.min(tokens.cache_write_tokens);
        let parts = [
            (tokens.input_tokens, Some(self.input)),
            (tokens.cache_read_tokens, self.cache_read),
            (tokens.cache_write_tokens - for_an_hour, self.cache_write),
            (for_an_hour, Some(2.0 * self.input)),
        ];
        parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, price)| Some(count as f64 * price? / 1e6)).sum()
    }
}

/// The last one by `version` or, failing that, the first.
fn nearest<'v, T>(
    all: impl DoubleEndedIterator<Item = (&'v Version, T)> + Clone,
    version: Option<&Version>,
) -> Option<T> {
    let by_then = all.clone().rfind(|(own, _)| version.is_none_or(|version| *own <= version));
    by_then.or(all.clone().next()).map(|(_, found)| found)
}

impl<'p> Prices<'p> {
    /// Prices are the same for all accounts, and the first has the longest history.
    pub fn source<'l, 'r>(releases: &'l Releases<'r>) -> Lent<'l, 'r> {
        releases.of(releases.product().first_account())
    }

    pub fn new(source: &'p Releases, file: Option<&Path>) -> Result<Self> {
        let price = r#"{"input": 5, "output": 25, "cache_read": 0.5, "cache_write": 6.25}"#;
        let form = format!("it should look like {{\"{}\": {price}}}", source.product().example_model);
        let read = |path: &Path| {
            serde_json::from_str(&crate::files::read_text(path)?)
                .with_context(|| format!("cannot use {}; {form}", path.display()))
        };
        let own = file.map(read).transpose()?.unwrap_or_default();
        Ok(Self {
            history: Cow::Borrowed(source.history()?),
            own,
            measured: source.rates()?,
            tariffs: RefCell::default(),
        })
    }

    /// With the prices of releases that the history may lack.
    pub(super) fn knowing(mut self, snapshots: &[&Snapshot]) -> Self {
        let is_news =
            |own: &&Snapshot| !self.history.has(&own.version) && own.facts.keys().any(|key| key.ends_with(".price"));
        let news: Vec<_> = snapshots.iter().copied().filter(is_news).cloned().collect();
        news.into_iter().for_each(|own| self.history.to_mut().put(Snapshot { account: None, ..own }));
        self
    }

    /// The sizes above which some model's prompt is long, smallest first.
    pub(super) fn thresholds(&self) -> Vec<u32> {
        self.measured.iter().filter_map(|own| Some(own.rates.long?.0)).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// As the release of that version has it or, failing that, the nearest one that knows this very model.
    fn listed(&self, id: &str, version: Option<&Version>) -> Option<Price> {
        let fact = |field: &str| {
            let stretches = self.history.stretches(&model::key(id, field), ..);
            let known = stretches.iter().filter_map(|own| {
                Some((
                    self.history.version_at(own.releases.start),
                    own.evidence.reading.known().filter(|own| !own.is_null())?,
                ))
            });
            nearest(known, version).cloned().unwrap_or_default()
        };
        let (price, cache) = (fact("price"), fact("cache_price"));
        let (input, output) = (price["input"].as_f64()?, price["output"].as_f64()?);
        Some(Price {
            input,
            output,
            cache_read: cache["read"].as_f64(),
            cache_write: cache["write"].as_f64(),
            fast: None,
        })
    }

    fn tariff(&self, id: &str, version: Option<&Version>) -> Option<Tariff> {
        let price =
            self.own.get(id).or(self.own.get(model::canonical(id))).copied().or_else(|| self.listed(id, version))?;
        let mut own: Vec<_> = self.measured.iter().filter(|own| own.rates.model == model::canonical(id)).collect();
        own.retain(|own| {
            self.listed(id, Some(&own.release)).is_none_or(|listed| [listed.input, listed.output] == own.rates.price)
        });
        // The API charges for what it says that it did, also under a release that does not know of the charge yet.
        fn charge<'m, T: Copy>(
            all: impl IntoIterator<Item = &'m Measured>,
            version: Option<&Version>,
            part: fn(&Rates) -> Option<T>,
        ) -> Option<T> {
            let known: Vec<_> = all.into_iter().filter_map(|own| Some((&own.release, part(&own.rates)?))).collect();
            nearest(known.into_iter(), version)
        }
        let fast = charge(own.clone(), version, |rates| rates.fast);
        let long = nearest(own.iter().map(|own| (&own.release, own.rates.long)), version).flatten();
        let usual = [[1.0; 2], long.map_or([1.0; 2], |(_, factors)| factors)];
        Some(Tariff {
            price,
            long,
            fast: price.fast.map(|factor| [[factor; 2]; 2]).or(fast).or((!own.is_empty()).then_some(usual)),
            regional: charge(&self.measured, version, |rates| rates.regional),
            search: charge(&self.measured, version, |rates| rates.search),
        })
    }

    /// What a cell's turns cost on this model and release. Nothing if a price or a rate that they need is not known.
    pub(super) fn cost(&self, cell: &Cell, id: &str, version: &str) -> Option<Cost> {
        let mut tariffs = self.tariffs.borrow_mut();
        let tariff = (*tariffs
            .entry((id.into(), version.into()))
            .or_insert_with(|| self.tariff(id, version.parse().ok().as_ref())))?;
        let (tokens, service, price) = (&cell.tokens, cell.context.service, tariff.price);
        let long = tariff.long.filter(|(threshold, _)| cell.above >= *threshold);
        let factors = match long {
            _ if service.is_fast => tariff.fast?[usize::from(long.is_some())],
            Some((_, factors)) => factors,
            None => [1.0; 2],
        };
        let regional = if service.is_regional { tariff.regional? } else { 1.0 };
        let (prompt, output) = (price.of_prompt(tokens)?, tokens.output_tokens as f64 * price.output / 1e6);
        let tier = prompt * (factors[0] * regional - 1.0) + output * (factors[1] * regional - 1.0);
        let searches = if tokens.web_searches == 0 { 0.0 } else { tokens.web_searches as f64 * tariff.search? };
        Some(Cost { price, prompt, output, tier, searches })
    }
}
