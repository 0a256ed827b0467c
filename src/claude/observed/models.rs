//! Which model each agent runs on: under each parent, and under the variables that override it.

use super::defaults::Defaults;
use super::precedence::Contest;
use super::script::{Plan, Until, converse};
use super::spawn::{Call, Conversation};
use super::{Rig, Setup, prices};
use crate::claude::PRODUCT;
use crate::claude::vocabulary::{FAMILIES, GENERAL_AGENT};
use crate::facts::model::{self, canonical};
use crate::facts::{Fact, Testimony, key};
use crate::lab::Failure;
use crate::parallel::{both, side_by_side};
use serde_json::Value;
use std::cell::LazyCell;

const VARIABLE: &str = "CLAUDE_CODE_SUBAGENT_MODEL";
const FORCE: &str = "CLAUDE_CODE_SUBAGENT_MODEL_FORCE";
/// No agent runs on this by default, so any that does was moved.
pub const OTHER_MODEL: &str = "claude-agentdiff-1";
const CONTEST: Contest =
    Contest { field: "model", call: "haiku", definition: "sonnet", env: "agentdiff", session: "opus" };

pub fn testify(rig: &Rig, defaults: &Defaults, out: &mut Testimony) {
    let families: Vec<_> = FAMILIES.into_iter().filter(|family| rig.mentions(&format!("claude-{family}"))).collect();
    let under_each_parent =
        || side_by_side(&families, |family| (*family, under_parent(rig, defaults, family, &families)));
    let with_variables = || both(|| with_variable(rig, defaults), || with_force(rig, defaults));
    let (parents, (moved, forced)) = both(under_each_parent, with_variables);
    let mut known_parents = Vec::new();
    for (family, conversation) in &parents {
        match conversation {
            // A release that does not know an alias passes it on as it is.
            Ok(conversation) if conversation.main.model == *family => out.state(format!("alias.{family}"), Value::Null),
            Ok(conversation) => {
                testify_model(family, conversation, out);
                known_parents.push((*family, conversation));
            }
            Err(failure) => failure.blame(&[&format!("alias.{family}"), "agent.*.model", "agent.*.model_cap"], out),
        }
    }
    for family in FAMILIES.iter().filter(|family| !families.contains(family)) {
        out.state(format!("alias.{family}"), Value::Null);
    }
    for name in defaults.agents.keys().filter(|_| parents.iter().all(|(_, conversation)| conversation.is_ok())) {
        let (rule, cap) = rule(name, &known_parents);
        out.add(key::agent(name, "model"), rule);
        out.add(key::agent(name, "model_cap"), cap);
    }
    let plain =
        parents.iter().find(|(family, _)| *family == CONTEST.session).map(|(_, conversation)| conversation.clone());
    let Some(plain) = plain else { return };
    let model_of = |request: &crate::lab::Request| Value::from(canonical(&request.model));
    super::precedence::testify_reach(VARIABLE, defaults, &plain, moved.as_ref(), model_of, out);
    super::precedence::testify_reach(FORCE, defaults, moved.as_ref().unwrap_or(&plain), forced.as_ref(), model_of, out);
    CONTEST.testify(&plain, moved.as_ref(), |request| request.model.clone(), out);
}

/// Tries the caps that `first` has under the dearest family. An agent that has none there has none here.
pub fn testify_caps(rig: &Rig, defaults: &Defaults, first: &Testimony, out: &mut Testimony) {
    let is_known = |family: &&str| first.says(&format!("alias.{family}")).is_some_and(Value::is_string);
    let setup =
        defaults.varied().with_arguments(&["--model", FAMILIES.into_iter().rfind(is_known).unwrap_or_default()]);
    let under_dearest = LazyCell::new(|| run(rig, &setup, &defaults.calls(), Until::Requests));
    for name in defaults.agents.keys() {
        let key = key::agent(name, "model_cap");
        match first.says(&key) {
            Some(Value::String(cap)) => match under_dearest
                .as_ref()
                .map(|seen| (&seen.main, seen.agents().remove(&**name)))
            {
                Ok((main, Some(own))) if canonical(&own.model) == canonical(&main.model) => out.state(key, Value::Null),
                Ok((_, Some(own))) if PRODUCT.family(&own.model) == Some(cap) => out.state(key, cap.clone()),
                Ok(_) => out.gap(key, "it could not be run under different parent models"),
                Err(failure) => failure.blame(&[&key], out),
            },
            Some(none) => out.state(key, none.clone()),
            None => {}
        }
    }
}

fn run(rig: &Rig, setup: &Setup, calls: &[Call], until: Until) -> Result<Conversation, Failure> {
    converse(rig, setup, &Plan { ask_roster: false, calls: Some(&|_| calls.to_vec()), until })
}

/// Also has the next family called for, whose reply shows its cache prices.
fn under_parent(rig: &Rig, defaults: &Defaults, parent: &str, families: &[&str]) -> Result<Conversation, Failure> {
    let (mut setup, mut calls) = (defaults.varied().with_arguments(&["--model", parent]), defaults.calls());
    if parent == CONTEST.session {
        CONTEST.enter(&defaults.main, &mut setup, &mut calls);
    }
    if super::spawn::takes(&defaults.main, "model") {
        let position = families.iter().position(|family| *family == parent).unwrap_or_default();
        let next = families[(position + 1) % families.len()];
        calls.push(Call { usage: prices::CACHE_USAGE, ..Call::to(GENERAL_AGENT).with("model", next) });
    }
    run(rig, &setup, &calls, if rig.prints_events() { Until::Cost(prices::USAGE) } else { Until::Requests })
}

fn with_other_model(defaults: &Defaults) -> Setup {
    defaults.varied().with_arguments(&["--model", CONTEST.session]).with_variable(VARIABLE, OTHER_MODEL)
}

/// Nothing if the release cannot know the variable.
fn with_variable(rig: &Rig, defaults: &Defaults) -> Option<Result<Conversation, Failure>> {
    let (mut setup, mut calls) = (with_other_model(defaults), defaults.calls());
    CONTEST.enter(&defaults.main, &mut setup, &mut calls);
    rig.mentions(VARIABLE).then(|| run(rig, &setup, &calls, Until::Requests))
}

fn with_force(rig: &Rig, defaults: &Defaults) -> Option<Result<Conversation, Failure>> {
    let setup = with_other_model(defaults).with_variable(FORCE, "1");
    rig.mentions(FORCE).then(|| run(rig, &setup, &defaults.calls(), Until::Requests))
}

fn testify_model(family: &str, conversation: &Conversation, out: &mut Testimony) {
    let id = &conversation.main.model;
    out.state(format!("alias.{family}"), id.clone());
    out.state(model::key(id, "default_effort"), conversation.main.effort.clone());
    out.state(model::key(id, "max_output_tokens"), conversation.main.max_tokens.clone());
    prices::testify(id, &conversation.cost, out);
    let mut usage = conversation.cost["modelUsage"].as_object().into_iter().flatten();
    let window =
        usage.find(|(used, _)| canonical(used) == canonical(id)).and_then(|(_, usage)| usage["contextWindow"].as_u64());
    if let Some(window) = window {
        out.state(model::key(id, "context_window"), window);
    }
}

/// An agent's model rule and its cap, from what it ran on under each parent, cheapest first.
fn rule(agent: &str, parents: &[(&str, &Conversation)]) -> (Fact, Fact) {
    let unknown = |why: &str| (Fact::unknown(why), Fact::unknown(why));
    let models: Option<Vec<_>> =
        parents.iter().map(|(_, conversation)| Some(canonical(&conversation.agents().get(agent)?.model))).collect();
    let Some(models) = models.filter(|models| models.len() > 1) else {
        return unknown("it could not be run under different parent models");
    };
    let own: Vec<_> = parents.iter().map(|(_, conversation)| canonical(&conversation.main.model)).collect();
    let followed = models.iter().zip(&own).take_while(|(model, parent)| model == parent).count();
    if followed == models.len() {
        (Fact::new("inherit"), Fact::new(Value::Null))
    } else if models.iter().all(|model| *model == models[0]) {
        let alias = own.iter().position(|parent| *parent == models[0]).map(|index| parents[index].0);
        (Fact::new(alias.unwrap_or(models[0])), Fact::new(Value::Null))
    } else if followed > 0 && models[followed..].iter().all(|model| *model == own[followed - 1]) {
        (Fact::new("inherit"), Fact::new(parents[followed - 1].0))
    } else {
        let by_parent: serde_json::Map<_, _> =
            parents.iter().zip(models).map(|((family, _), model)| (family.to_string(), model.into())).collect();
        (Fact::new(serde_json::json!({"by_parent": by_parent})), Fact::new(Value::Null))
    }
}
