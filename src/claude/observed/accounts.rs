//! What a further account takes over from the first, so that it needs only the runs for what a request shows.

use super::defaults::Defaults;
use super::{Rig, efforts, hidden, models, run_all};
use crate::claude::PRODUCT;
use crate::claude::vocabulary::FAMILIES;
use crate::facts::{Payment, Testimony, key, model};
use serde_json::{Value, json};

/// How the release works, whoever pays.
const SHARED: [&str; 2] = ["limit.*", hidden::SKILL_BACKGROUND];
/// What the experiments on models show, as long as the account's own requests fit the rules.
const OF_MODELS: [&str; 6] = [
    "agent.*.model",
    "precedence.model",
    "env.*MODEL*.reaches",
    "model.*.price",
    "model.*.cache_price",
    "tool.Skill.fork_model",
];
/// What a plan shares with a key, and a provider does not: its models take other efforts, and some rules leave it out.
const NOT_AT_PROVIDERS: [&str; 4] =
    ["agent.*.model_cap", "agent.*.effort", "precedence.effort", "env.*EFFORT*.reaches"];

/// Whether each agent asked for the model that the first account's rule gives it.
pub fn fits_rules(first: &Testimony, defaults: &Defaults) -> bool {
    let family = |model: &str| PRODUCT.family_rank(model);
    defaults.agents.iter().all(|(name, request)| {
        let says = |field| first.says(&key::agent(name, field)).and_then(Value::as_str);
        match says("model") {
            Some("inherit") => {
                let cap = says("model_cap").filter(|cap| family(cap) < family(&defaults.main.model));
                model::canonical(&request.model) == model::canonical(&defaults.main.model)
                    || cap.is_some_and(|cap| family(&request.model) == family(cap))
            }
            Some(rule) if FAMILIES.contains(&rule) => family(&request.model) == family(rule),
            Some(id) => model::canonical(&request.model) == id,
            None => first.facts.contains_key(&key::agent(name, "exists")),
        }
    })
}

/// The first account's word on what `out` does not have of its own.
pub fn take_over(first: &Testimony, defaults: &Defaults, with_models: bool, out: &mut Testimony) {
    let is_provider = defaults.base.account.payment == Payment::Provider;
    let mut patterns = SHARED.to_vec();
    let aliases = FAMILIES.map(|family| format!("alias.{family}"));
    if with_models {
        patterns.extend(OF_MODELS);
        testify_main_model(defaults, out);
        // A provider has ids of its own, so only a family's absence carries over to it.
        let is_lent = |alias: &&String| {
            !out.facts.contains_key(*alias) && (!is_provider || first.says(alias) == Some(&Value::Null))
        };
        patterns.extend(aliases.iter().filter(is_lent).map(String::as_str));
    }
    let hidden =
        first.facts.keys().filter(|key| key::matches("agent.*.enabled.tools", key)).map(|key| key::existence(key));
    let hidden: Vec<_> = hidden.filter(|exists| !out.facts.contains_key(exists)).collect();
    if !is_provider {
        patterns.extend(NOT_AT_PROVIDERS);
        patterns.extend(hidden.iter().map(String::as_str));
    }
    out.take_over(first, PRODUCT.first_account().name, &patterns);
    // The rule of an agent that is off can depend on the plan, and no request of this account's has shown it.
    for exists in hidden.iter().filter(|_| !is_provider) {
        out.facts.remove(&exists.replace(".exists", ".model"));
    }
    // What was observed of an agent that this account lacks is not true of it.
    let lacking = first.facts.keys().filter(|key| key::matches("agent.*.exists", key) && !out.facts.contains_key(*key));
    let lacking: Vec<_> = lacking.collect();
    out.facts.retain(|key, _| !lacking.contains(&&key::existence(key)));
}

/// All that the experiments of [`at_provider`] can depend on.
pub fn circumstances(defaults: &Defaults, seen: &Testimony) -> String {
    let aliases =
        FAMILIES.map(|family| seen.says(&format!("alias.{family}")).and_then(Value::as_str).map(model::canonical));
    let agents = defaults.agents.iter().map(|(name, own)| json!([name, model::canonical(&own.model), own.effort]));
    json!([aliases, agents.collect::<Value>()]).to_string()
}

/// Finds what [`NOT_AT_PROVIDERS`] names, and the agents that are off. `seen` holds the provider's aliases.
pub fn at_provider(rig: &Rig, first: &Testimony, defaults: &Defaults, seen: &Testimony) -> Testimony {
    let mut found = run_all(&[
        &|out| efforts::testify(rig, defaults, out),
        &|out| models::testify_caps(rig, defaults, first, out),
        &|out| hidden::testify_agents(hidden::agents(rig, defaults), seen, out),
    ]);
    for (name, request) in &defaults.agents {
        let rule = key::agent(name, "effort");
        if first.says(&rule) == Some(&efforts::MODEL_DEFAULT.into()) && found.says(&rule) == Some(&request.effort) {
            found.state(rule, efforts::MODEL_DEFAULT);
        }
    }
    found
}

fn testify_main_model(defaults: &Defaults, out: &mut Testimony) {
    let main = &defaults.main;
    out.state(model::key(&main.model, "default_effort"), main.effort.clone());
    out.state(model::key(&main.model, "max_output_tokens"), main.max_tokens.clone());
}
