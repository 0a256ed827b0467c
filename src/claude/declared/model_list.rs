//! The model catalog that later releases embed: aliases, efforts, windows and prices.

use super::{Source, has_property};
use crate::claude::vocabulary;
use crate::facts::{Testimony, key, model};
use crate::js::{Assumptions, Marker, member_parts};
use oxc_ast::ast::Expression;
use serde_json::{Value as Json, json};

pub const MARKERS: [Marker; 2] = [Marker::anywhere("provider_ids"), Marker::anywhere(".default_effort")];

/// Returns whether the release has a catalog.
pub fn testify(source: &Source, out: &mut Testimony) -> Result<bool, &'static str> {
    let is_catalog =
        |expression: &Expression| has_property(expression, "models") && has_property(expression, "aliases");
    for site in
        source.program.pieces_with(&MARKERS[..1], &["aliases"])?.into_iter().flat_map(|piece| piece.sites(is_catalog))
    {
        let mut evaluator = source.assuming(Assumptions { steps: 500_000, ..source.defaults() });
        let catalog = evaluator.at(&site);
        // The catalog's schema has the same fields, but is no plain data.
        if let Ok(catalog) = evaluator.to_json(&catalog)
            && let Some(models) = catalog["models"].as_array().filter(|models| !models.is_empty())
        {
            let fallback_effort = fallback_effort(source)?;
            models.iter().for_each(|entry| testify_model(&catalog, entry, fallback_effort.as_deref(), out));
            testify_aliases(&catalog["aliases"], models, out);
            return Ok(true);
        }
    }
    Ok(false)
}

/// The effort resolver's `entry.default_effort ?? level`.
fn fallback_effort(source: &Source) -> Result<Option<String>, &'static str> {
    let reads_default = |expression| matches!(member_parts(expression), Some((_, "default_effort")));
    let pieces = source.program.pieces_with(&MARKERS[1..], &["??"])?;
    Ok(pieces.into_iter().flat_map(|piece| piece.sites(reads_default)).find_map(|site| {
        let chain = site.ancestors.iter().rev().map_while(|node| node.as_logical_expression()).last()?;
        let level = source.evaluator().at(&site.beside(&chain.right));
        level.as_text().filter(|level| vocabulary::PRODUCT.effort_rank(level).is_some()).map(str::to_owned)
    }))
}

fn testify_model(catalog: &Json, entry: &Json, fallback_effort: Option<&str>, out: &mut Testimony) {
    let Some(id) = entry["provider_ids"]["first_party"].as_str().or(entry["id"].as_str()) else { return };
    let prices = entry["pricing"].as_str().map_or(&entry["pricing"], |tier| &catalog["pricing_tiers"][tier]);
    let pair = |names: [&str; 2], fields: [&str; 2]| match fields.map(|field| &prices[field]) {
        [first @ Json::Number(_), second @ Json::Number(_)] => json!({names[0]: first, names[1]: second}),
        _ => Json::Null,
    };
    let takes_effort = entry["capabilities"].as_array().is_some_and(|all| all.contains(&"effort".into()));
    let effort = entry["default_effort"].as_str().or(fallback_effort.filter(|_| takes_effort));
    let facts = [
        ("default_effort", effort.into()),
        ("max_output_tokens", entry["max_output_tokens"]["default"].clone()),
        ("context_window", entry["context"]["window"].clone()),
        ("price", pair(["input", "output"], ["input", "output"])),
        ("cache_price", pair(["read", "write"], ["cache_read", "cache_write_5m"])),
    ];
    // Code elsewhere fills in what an entry leaves out, so a missing field is not an absent fact.
    for (field, value) in facts.into_iter().filter(|(_, value)| !value.is_null()) {
        out.state(model::key(id, field), value);
    }
    out.state(model::key(id, "exists"), true);
    out.complete("model.*.exists");
}

/// Aliases resolve to the id that the provider knows, which is what a request carries.
fn testify_aliases(aliases: &Json, models: &[Json], out: &mut Testimony) {
    let ids_of =
        |id: &Json| models.iter().find(|entry| entry["id"] == *id).map_or(&Json::Null, |entry| &entry["provider_ids"]);
    // A catalog that makes no exception for any provider leaves that choice to code elsewhere.
    let knows_providers =
        aliases.as_object().into_iter().flatten().any(|(_, targets)| targets["per_provider"].is_object());
    if !knows_providers {
        out.gap("alias.*.*", "it is chosen at run time");
    }
    for (alias, targets) in aliases.as_object().into_iter().flatten() {
        let (alias, default) = (key::part(alias), &targets["default"]);
        out.state(format!("alias.{alias}"), ids_of(default).get("first_party").unwrap_or(default).clone());
        let providers = [ids_of(default), &targets["per_provider"]]
            .into_iter()
            .filter_map(Json::as_object)
            .flat_map(|ids| ids.keys());
        for provider in providers.filter(|provider| knows_providers && *provider != "first_party") {
            let id = targets["per_provider"].get(provider).unwrap_or(default);
            let known_as = ids_of(id).get(provider).filter(|id| id.is_string()).unwrap_or(id);
            out.state(format!("alias.{alias}.{}", key::part(provider)), known_as.clone());
        }
    }
    out.complete("alias.*");
}
