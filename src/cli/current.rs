use super::comparison::{Compared, Filter};
use super::{Session, Status};
use crate::audit::Forecast;
use crate::explain::{Explainer, FlagNews};
use crate::facts::{Account, Snapshot, Use, catalog, key};
use crate::releases::{Baseline, Rel, Resolved};
use crate::render::{Document, facts, words};
use anyhow::Result;
use serde_json::json;

/// Show the installed release's agents and limits, and what changed since the one before
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  agentdiff current\n  agentdiff current --silent --all\n  agentdiff current --product codex"
)]
pub struct Arguments {
    #[command(flatten)]
    filter: Filter,
}

/// What the installed release comes to for one account.
struct Standing {
    account: &'static Account,
    defaults: Snapshot,
    baseline: Option<Baseline>,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let (releases, filter) = (&session.releases, &arguments.filter);
    let (tools, served) = (session.invocation.tools, releases.product().served);
    let installed = releases.resolve(&Rel::Current).inspect_err(|_| {
        let others = tools.others(releases.product(), "current", releases.host);
        others.iter().for_each(|line| releases.progress.warn(&line.unstyled()));
    })?;
    let Resolved::File(path) = &installed else { unreachable!("an install is a file") };
    let mut standings = Vec::new();
    for (account, defaults) in releases.snapshots(&installed)? {
        standings.push(Standing { account, baseline: releases.of(account).baseline(&installed, &defaults)?, defaults });
    }
    // The machine's own account leads, since the flags and the release that it had are its own.
    let holder = session.explainer().flag_holder();
    standings.sort_by_key(|standing| standing.account != holder);
    let are_all_compared = share_baseline(session, &mut standings)?;
    let Standing { account, defaults, baseline } = &standings[0];
    let compared = compare(session, &standings, filter)?;
    let own = releases.of(account);
    let explainer = Explainer { releases: &own, ..session.explainer() };
    let had = baseline.as_ref().filter(|baseline| baseline.was_installed);
    let mine = had.and_then(|baseline| explainer.upgrade_line(&baseline.snapshot, &installed));
    let cost = had.and_then(|Baseline { snapshot: previous, .. }| {
        let old = explainer.in_force(&Resolved::Published(previous.version.clone()), previous).ok()?;
        Forecast::line(session.vendor, &own, [&old, &explainer.in_force(&installed, defaults).ok()?])
    });
    let flags = explainer.flag_news(&installed, defaults, FlagNews::SEEN);
    let regional = explainer.in_own_region(&installed, defaults);
    let here = regional.as_ref().ok().and_then(Option::as_ref).map_or(defaults, |(_, snapshot)| snapshot);
    let with_flags = flags.as_ref().map_or_else(|_| here.clone(), |news| news.effects.applied_to(here));
    let mut by_flags = flags.as_ref().map(|news| news.changes(defaults)).unwrap_or_default();
    by_flags.retain(|change| key::selected(&filter.keys, &change.key));
    let json = || {
        let mut json = compared
            .as_ref()
            .map_or(json!({"from": null, "to": defaults.version, "changes": [], "not_compared": []}), Compared::json);
        let headline = catalog::patterns(Use::Current);
        let facts = with_flags.facts.iter().filter(|(key, _)| key::selected(&headline, key));
        (json["version"], json["path"], json["mine"]) =
            (json!(defaults.version), json!(path.to_string_lossy()), json!(mine));
        (json["cost"], json["region"]) =
            (json!(cost), json!(regional.as_ref().ok().and_then(|own| Some(&own.as_ref()?.0))));
        json["facts"] = facts.map(|(key, fact)| (key.clone(), json!(fact))).collect();
        (json["flags"], json["flag_changes"]) =
            (json!(flags.as_ref().ok().map(|news| &news.effects.flags)), json!(by_flags));
        json
    };
    session.output.emit(json, || {
        let mut document =
            facts::opening(&[defaults].into_iter().chain(baseline.iter().map(|own| &own.snapshot)).collect::<Vec<_>>());
        let parts: Vec<_> = standings.iter().map(|standing| (standing.account, &standing.defaults)).collect();
        let audience = words::audience(&parts.iter().map(|(account, _)| *account).collect::<Vec<_>>());
        let (product, place) = (releases.product().name, releases.host.shorten(path));
        document.title(format!("Defaults of {product} {} for {audience}, at {place}", defaults.version));
        facts::overview(&with_flags, &mut document);
        match &regional {
            Ok(Some((region, _))) => document.paragraph(format!("What the agents ask for is from a run in {region}.")),
            Ok(None) => {}
            Err(why) => document.paragraph(format!("What you get in your region is unknown: {}.", why.root_cause())),
        }
        facts::differences(&parts, &catalog::patterns(Use::Watched), &mut document);
        write_flags(&flags, served, defaults, &mut document);
        match &compared {
            Some(compared) => {
                let which = match &defaults.previous {
                    _ if had.is_some() => "which you had before",
                    Some(previous) if *previous != compared.snapshots()[0].version => {
                        "the nearest earlier release on record"
                    }
                    _ => "the release before it",
                };
                document.title(format!("Since {}, {which}", compared.snapshots()[0].version));
                mine.iter().chain(&cost).for_each(|line| document.paragraph(line.as_str()));
                compared.report().write(&mut document);
            }
            None => {
                document.paragraph("No earlier release is at hand to compare it with.");
                facts::caveats(defaults, &mut document);
            }
        }
        tools.mention_others(releases.product(), "current", releases.host, &mut document);
        document
    })?;
    let alone = Status::of_comparison(false, false, defaults.known_facts() > 0, filter.exit_code);
    let is_conclusive =
        are_all_compared && regional.is_ok() && flags.is_ok_and(|news| news.effects.is_conclusive(&filter.keys));
    let of_flags = Status::of_comparison(!by_flags.is_empty(), is_conclusive, true, filter.exit_code);
    Ok(Status::of_all([compared.as_ref().map_or(alone, Compared::status), of_flags]))
}

/// Compares every account with the same earlier release as the first. Returns whether all have facts for it.
fn share_baseline(session: &Session, standings: &mut [Standing]) -> Result<bool> {
    let [first, others @ ..] = standings else { return Ok(true) };
    let Some(Baseline { snapshot: Snapshot { version, .. }, was_installed }) = &first.baseline else { return Ok(true) };
    for standing in
        others.iter_mut().filter(|own| own.baseline.as_ref().is_none_or(|own| own.snapshot.version != *version))
    {
        let snapshot = session.releases.of(standing.account).history()?.snapshot(version);
        standing.baseline = snapshot.map(|snapshot| Baseline { snapshot, was_installed: *was_installed });
        if standing.baseline.is_none() {
            session
                .releases
                .progress
                .warn(&format!("{version} is not on record for {}, which is not compared", standing.account.label));
        }
    }
    Ok(others.iter().all(|standing| standing.baseline.is_some()))
}

fn compare<'c>(session: &Session, standings: &'c [Standing], filter: &'c Filter) -> Result<Option<Compared<'c>>> {
    let pair =
        |standing: &'c Standing| Some((standing.account, &standing.baseline.as_ref()?.snapshot, &standing.defaults));
    pair(&standings[0]).map(|_| Compared::new(session, standings.iter().filter_map(pair).collect(), filter)).transpose()
}

fn write_flags(flags: &Result<FlagNews>, served: &str, defaults: &Snapshot, document: &mut Document) {
    match flags {
        Ok(news) => {
            let (effects, changes) = (news.effects.lines(defaults), news.lines(defaults));
            if changes != effects {
                document.section(&format!("What your {served}s do, which the tables include"), effects);
            }
            document.section(&format!("What your {served}s last moved, {}", news.occasion()), changes);
        }
        Err(why) => document.paragraph(format!("What your {served}s do is unknown: {}.", why.root_cause())),
    }
}
