//! Which effort each agent runs at: under a session's effort, and under the variables that override it.

use super::defaults::Defaults;
use super::precedence::{Contest, testify_reach};
use super::script::{Plan, converse};
use super::{Rig, Setup};
use crate::facts::{Fact, Testimony, key, model};
use crate::lab::Failure;
use crate::lab::Request;
use crate::parallel::both;
use serde_json::{Value, json};

pub const MODEL_DEFAULT: &str = "model-default";
const SUBAGENTS: &str = "CLAUDE_CODE_SUBAGENT_EFFORT";
const EVERYONE: &str = "CLAUDE_CODE_EFFORT_LEVEL";
/// The gap that says that efforts travel in a way that the stand-in does not see.
const UNSEEN: &str = "session.effort";
const CONTEST: Contest = Contest { field: "effort", call: "high", definition: "medium", env: "max", session: "low" };

pub fn testify(rig: &Rig, defaults: &Defaults, out: &mut Testimony) {
    let opus = defaults.varied().with_arguments(&["--model", "opus"]);
    let session = if rig.mentions("--effort <") {
        opus.with_arguments(&["--effort", CONTEST.session])
    } else {
        opus.with_file("project/.claude/settings.json", json!({"effortLevel": CONTEST.session}))
    };
    let run = |setup: &Setup| {
        let (mut setup, mut calls) = (setup.clone(), defaults.calls());
        CONTEST.enter(&defaults.main, &mut setup, &mut calls);
        converse(rig, &setup, &Plan { calls: Some(&|_| calls.clone()), ..Plan::default() })
    };
    let knows_efforts = [SUBAGENTS, EVERYONE, "effortLevel", "--effort <"].iter().any(|word| rig.mentions(word));
    if !knows_efforts {
        [SUBAGENTS, EVERYONE].iter().for_each(|variable| out.state(format!("env.{variable}.reaches"), json!([])));
        if defaults.main.effort.is_null() {
            out.complete("agent.*.effort");
            out.complete("precedence.effort");
        }
        return;
    }
    let with = |variable| rig.mentions(variable).then(|| run(&session.with_variable(variable, CONTEST.env)));
    let (plain, (subagents, everyone)) = both(|| run(&session), || both(|| with(SUBAGENTS), || with(EVERYONE)));
    let effort_of = |request: &Request| request.effort.clone();
    testify_reach(SUBAGENTS, defaults, &plain, subagents.as_ref(), effort_of, out);
    testify_reach(EVERYONE, defaults, &plain, everyone.as_ref(), effort_of, out);
    if rig.mentions("--effort <") && plain.as_ref().is_ok_and(|conversation| conversation.main.effort.is_null()) {
        out.gap(UNSEEN, "the release was given an effort, but none was found in its request");
    }
    let plain = plain.and_then(|conversation| match conversation.main.effort == CONTEST.session {
        true => Ok(conversation),
        false => Err(Failure::lasting("the session's effort could not be set")),
    });
    CONTEST.testify(&plain, subagents.as_ref(), |request| request.effort.as_str().unwrap_or_default().to_owned(), out);
    match &plain {
        Ok(conversation) => {
            for name in defaults.agents.keys() {
                out.add(
                    key::agent(name, "effort"),
                    match conversation.agents().get(name.as_str()).map(|request| &request.effort) {
                        None => Fact::unknown("it could not be run under another effort"),
                        Some(Value::Null) => Fact::unknown("its model takes no effort"),
                        Some(effort) if effort == CONTEST.session => Fact::new("inherit"),
                        Some(effort) => Fact::new(effort.clone()),
                    },
                );
            }
        }
        Err(failure) => failure.blame(&["agent.*.effort"], out),
    }
}

/// If an effort that was set did not show, a request without one does not prove that there is none.
pub fn withdraw_unseen(out: &mut Testimony) {
    let Some(why) = out.record.gaps.get(UNSEEN).cloned() else { return };
    let efforts: Vec<_> = out.facts.keys().filter(|key| key.to_lowercase().contains("effort")).cloned().collect();
    efforts.iter().for_each(|key| out.withdraw(key, &why));
}

/// An agent that ignores the session, and runs at its model's default, has no level of its own.
pub fn name_model_defaults(out: &mut Testimony) {
    let follows_model = |rule: &&String| {
        let model = out.says(&rule.replace(".effort", ".request.model")).and_then(Value::as_str);
        let default = model.and_then(|model| out.says(&model::key(model, "default_effort")));
        default.is_some_and(|default| !default.is_null()) && default == out.says(rule)
    };
    let rules: Vec<_> =
        out.facts.keys().filter(|key| key::matches("agent.*.effort", key)).filter(follows_model).cloned().collect();
    rules.into_iter().for_each(|rule| out.state(rule, MODEL_DEFAULT));
}
