//! Who each of the user's settings moves, so that one that stops working shows as a change.

use super::defaults::Defaults;
use super::script::{self, Plan};
use super::setup::SETTINGS;
use super::spawn::{self, Call, Conversation};
use super::survey::Survey;
use super::{Rig, Setup};
use crate::claude::vocabulary::FAMILIES;
use crate::facts::{Testimony, key, model};
use crate::files;
use crate::lab::Request;
use crate::parallel::side_by_side;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const KEYS: &str = "setting.*.reaches";
const THINKING: &str = "alwaysThinkingEnabled";

struct Trial {
    setting: &'static str,
    /// A value that differs from what the conversation has by default.
    value: fn(&Conversation) -> Value,
    /// What the setting is meant to move.
    measure: fn(&Request) -> Value,
}

const EFFORT: fn(&Request) -> Value = |request| request.effort.clone();

/// The trials of one group measure different things, and so can share a run.
const GROUPS: [&[Trial]; 4] = [
    &[Trial {
        setting: "model",
        value: |_| FAMILIES[0].into(),
        measure: |request| model::canonical(&request.model).into(),
    }],
    &[
        Trial { setting: "effortLevel", value: |usual| other_effort(usual).into(), measure: EFFORT },
        Trial { setting: "showThinkingSummaries", value: |_| true.into(), measure: thinking_shown },
    ],
    &[
        Trial { setting: "modelSettings", value: effort_by_model, measure: EFFORT },
        Trial {
            setting: THINKING,
            value: |usual| (!thinks(&usual.first)).into(),
            measure: |request| thinks(request).into(),
        },
    ],
    &[Trial { setting: "ultracode", value: |_| true.into(), measure: EFFORT }],
];

fn other_effort(usual: &Conversation) -> &'static str {
    if usual.first.effort == "low" { "medium" } else { "low" }
}

fn effort_by_model(usual: &Conversation) -> Value {
    let models = everyone(usual).into_values().map(|request| model::canonical(&request.model));
    models.map(|model| (model, json!({"effortLevel": other_effort(usual)}))).collect()
}

fn thinks(request: &Request) -> bool {
    !request.thinking.is_null() && request.thinking != "disabled"
}

fn thinking_shown(request: &Request) -> Value {
    json!([request.thinking_display, request.betas.iter().any(|beta| beta.contains("redact"))])
}

fn everyone(conversation: &Conversation) -> BTreeMap<&str, &Request> {
    let mut requests = conversation.agents();
    requests.insert(key::MAIN, &conversation.first);
    requests
}

/// All that a setting's reach can depend on. Accounts that are alike in it can share one answer.
pub fn circumstances(terminal: &Survey) -> String {
    let shown = |(name, request): (&str, &Request)| {
        json!([name, model::canonical(&request.model), request.effort, request.thinking, thinking_shown(request)])
    };
    everyone(&terminal.conversation).into_iter().map(shown).collect::<Value>().to_string()
}

/// The settings are tried in a terminal, where all agents are on offer and thinking is displayed.
pub fn testify(rig: &Rig, defaults: &Defaults, out: &mut Testimony) {
    match &defaults.terminal {
        Ok(terminal) => {
            side_by_side(&GROUPS, |group| try_group(rig, terminal, group)).into_iter().for_each(|part| out.absorb(part))
        }
        Err(failure) => failure.blame(&[KEYS], out),
    }
}

fn try_group(rig: &Rig, terminal: &Survey, group: &[Trial]) -> Testimony {
    let (mut out, usual) = (Testimony::default(), &terminal.conversation);
    let key_of = |trial: &Trial| format!("setting.{}.reaches", trial.setting);
    let (known, unknown): (Vec<_>, Vec<_>) = group.iter().partition(|trial| rig.mentions(trial.setting));
    unknown.into_iter().for_each(|trial| out.state(key_of(trial), json!([])));
    if known.is_empty() {
        return out;
    }
    let with_trial = |setup: Setup, trial: &&Trial| setup.with_setting(trial.setting, (trial.value)(usual));
    let setup = known.iter().fold(terminal.base.clone(), with_trial);
    let calls = |_: &[String]| usual.agents().into_keys().map(Call::to).collect();
    let tried = rig.start(&setup, &spawn::prompt(0)).and_then(|mut run| {
        let (tried, _) = script::follow(rig, &mut run, &setup, &Plan { calls: Some(&calls), ..Plan::default() })?;
        Ok((tried, files::read_text(&run.folder().join(SETTINGS)).unwrap_or_default()))
    });
    for trial in known {
        match &tried {
            Ok((_, kept)) if !kept.contains(&format!("\"{}\"", trial.setting)) => {
                out.gap(key_of(trial), "the release removes the setting when it first starts")
            }
            // Some releases leave thinking off for a prompt that is given as an argument, whatever is set.
            Ok((tried, _)) if trial.setting == THINKING && !thinks(&usual.first) && !thinks(&tried.first) => {
                out.gap(key_of(trial), "no request asked for thinking, with it or without")
            }
            Ok((tried, _)) if tried.agents().len() == usual.agents().len() => {
                let (before, after) = (everyone(usual), everyone(tried));
                let moves = |name: &&str| (trial.measure)(before[name]) != (trial.measure)(after[name]);
                out.state(key_of(trial), before.keys().copied().filter(moves).collect::<Vec<_>>());
            }
            Ok(_) => out.gap(key_of(trial), "not every agent could be run with it"),
            Err(failure) => failure.blame(&[&key_of(trial)], &mut out),
        }
    }
    out
}
