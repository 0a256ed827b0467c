//! Agents that are off until a variable switches them on, and skills that run as agents.

use super::defaults::Defaults;
use super::models::OTHER_MODEL;
use super::script::{Plan, converse};
use super::skills::{self, Called, Fork};
use super::spawn::{self, Call};
use super::{Rig, Setup, Surface, tools};
use crate::claude::vocabulary::FAMILIES;
use crate::facts::{Fact, Testimony, key, model};
use crate::lab::findings::state;
use crate::lab::{Failure, Request};
use crate::parallel::side_by_side;
use serde_json::{Value, json};

/// It is in no list, even where it can be started.
const FORK: (&str, &str) = ("fork", "CLAUDE_CODE_FORK_SUBAGENT");
/// Each agent with its variable, in groups that can share a run. A coordinator has no agent but its worker.
const GROUPS: [&[(&str, &str)]; 2] =
    [&[FORK, ("web-fetch", "CLAUDE_CODE_WEB_FETCH_AGENT")], &[("worker", "CLAUDE_CODE_COORDINATOR_MODE")]];
const SKILL: &str = "agentdiff-forked";
const SKILL_MODEL: &str = "tool.Skill.fork_model";
pub const SKILL_BACKGROUND: &str = "tool.Skill.fork_background";

/// The agent that may be on offer without being listed.
pub fn unlisted(rig: &Rig) -> Option<&'static str> {
    rig.mentions(FORK.1).then_some(FORK.0)
}

/// No agent names this parent's model, so one that runs on it has inherited it.
fn under_other_parent(defaults: &Defaults) -> Setup {
    defaults.base.quiet().with_arguments(&["--model", OTHER_MODEL])
}

/// `aliases` holds what each family stands for.
fn rule(request: &Request, aliases: &Testimony) -> Value {
    let id = model::canonical(&request.model);
    let stands_for_it = |family: &&str| {
        aliases.says(&format!("alias.{family}")).and_then(Value::as_str).is_some_and(|own| model::canonical(own) == id)
    };
    if id == OTHER_MODEL { "inherit" } else { FAMILIES.into_iter().find(stands_for_it).unwrap_or(id) }.into()
}

/// What an agent asked for; nothing if it did not start.
type Asked = Result<Option<Request>, Failure>;

pub fn agents(rig: &Rig, defaults: &Defaults) -> Vec<(&'static str, Asked)> {
    let switch_on = |group: &&[(&'static str, &str)]| {
        let is_hidden =
            |(name, variable): &&(&str, &str)| rig.mentions(variable) && !defaults.agents.contains_key(*name);
        let group: Vec<_> = group.iter().filter(is_hidden).collect();
        if group.is_empty() {
            return Vec::new();
        }
        let setup = group.iter().fold(under_other_parent(defaults), |setup, (_, name)| setup.with_variable(name, "1"));
        let calls = |_: &[String]| group.iter().map(|(name, _)| Call::to(name)).collect();
        let conversation = converse(rig, &setup, &Plan { calls: Some(&calls), ..Plan::default() });
        let request = |name| conversation.as_ref().map(|seen| seen.agents().get(name).copied().cloned());
        group.iter().map(|(name, _)| (*name, request(name).map_err(Failure::clone))).collect()
    };
    side_by_side(&GROUPS, switch_on).into_iter().flatten().collect()
}

/// How a skill with `context: fork` runs; nothing if in the conversation itself. Only a terminal lets it run in the background.
pub fn forked_skill(rig: &Rig, defaults: &Defaults) -> Result<Option<Box<Fork>>, Failure> {
    if defaults.main.tools.iter().all(|tool| tool.name != skills::TOOL) {
        return Ok(None);
    }
    defaults.terminal.as_ref().map_err(Failure::clone)?;
    let file = format!("---\nname: {SKILL}\ndescription: A probe\ncontext: fork\n---\n{}\n", spawn::prompt(1));
    let setup = Setup { surface: Surface::Terminal, ..under_other_parent(defaults) }
        .with_file(&format!("home/.claude/skills/{SKILL}/SKILL.md"), file);
    match skills::call(rig, &setup, &[SKILL])?.pop() {
        Some(Called::Forked(fork)) => Ok(Some(fork)),
        Some(Called::Inline) => Ok(None),
        _ => Err(Failure::lasting("the release did not run the skill")),
    }
}

pub fn testify_skill(fork: Result<Option<Box<Fork>>, Failure>, aliases: &Testimony, out: &mut Testimony) {
    match fork {
        Ok(fork) => {
            out.state(SKILL_MODEL, fork.as_ref().map(|fork| rule(&fork.request, aliases)));
            let place = |fork: Box<Fork>| fork.in_background.ok_or_else(|| Failure::lasting("the skill's call failed"));
            state(SKILL_BACKGROUND, fork.map(place).transpose(), out);
        }
        Err(failure) => failure.blame(&[SKILL_MODEL, SKILL_BACKGROUND], out),
    }
}

pub fn testify_agents(agents: Vec<(&str, Asked)>, aliases: &Testimony, out: &mut Testimony) {
    for (name, asked) in agents {
        match asked {
            Ok(Some(request)) => {
                out.state(key::agent(name, "exists"), true);
                out.state(key::agent(name, "model"), rule(&request, aliases));
                let tools =
                    tools::names(&request).map_or(Fact::unknown(tools::NOT_LISTED), |names| Fact::new(json!(names)));
                out.add(key::agent(name, "enabled.tools"), tools);
            }
            Ok(None) => {}
            Err(failure) => failure.blame(&[&key::agent(name, "enabled.tools")], out),
        }
    }
}
