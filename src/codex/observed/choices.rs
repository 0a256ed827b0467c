//! What decides a subagent's model and effort: its role, the call, a setting or its parent.

use super::defaults::Defaults;
use super::talk::{Call, Talk};
use super::{Rig, Setup};
use crate::codex::vocabulary::{DEFAULT_ROLE, EFFORT, MODEL, SUBAGENT_EFFORT, SUBAGENT_MODEL};
use crate::facts::{Fact, Testimony, key};
use crate::lab::findings::{Ranking, state};
use crate::lab::{Failure, Request};
use crate::parallel::both;
use serde_json::Value;
use std::collections::BTreeSet;

const PINNED: &str = "agentdiff-pinned";
const SOURCES: [&str; 4] = ["session", "definition", "call", "setting"];
/// In the order of [`SOURCES`]. The session's is no release's default, so a role that has it has inherited it.
const EFFORTS: [&str; 4] = ["xhigh", "low", "high", "medium"];
const FIELDS: [&str; 2] = ["model", "effort"];
const KEYS: [&str; 3] = ["agent.*.model", "agent.*.effort", "precedence.*"];

/// A model and an effort from each of [`SOURCES`], so that a request shows which one won.
struct Contest {
    models: Vec<String>,
}

/// The sources that a call had, and what it came to.
type Round = (Vec<&'static str>, Request);

fn value(request: &Request, field: &str) -> Value {
    if field == "model" { request.model.as_str().into() } else { request.effort.clone() }
}

/// Returns the roles that the release lists once one of the user's exists, as some do only then.
pub fn testify(rig: &Rig, defaults: &Defaults, out: &mut Testimony) -> Option<BTreeSet<String>> {
    let mut observe = || {
        let contest = Contest::new(rig, defaults)?;
        // An older release takes any other name in that table for a role, and then does not start.
        let has_settings =
            rig.lab.bundle.holds(SUBAGENT_MODEL).map_err(|_| Failure::passing("the release could not be read"))?;
        let with_settings =
            || has_settings.then(|| contest.play(&mut Talk::open(rig, &contest.setup(defaults, true))?, true));
        let plain = || {
            let mut talk = Talk::open(rig, &contest.setup(defaults, false))?;
            testify_rules(&mut talk, defaults, out)?;
            Ok::<_, Failure>((contest.play(&mut talk, false)?, talk.listed_roles()))
        };
        let (further, plain) = both(with_settings, plain);
        let (mut rounds, listed) = plain?;
        rounds.extend(further.transpose()?.into_iter().flatten());
        FIELDS.iter().for_each(|field| state(&format!("precedence.{field}"), contest.order(&rounds, field), out));
        Ok::<_, Failure>(listed)
    };
    let listed = observe().inspect_err(|failure| failure.blame(&KEYS, out)).ok()??;
    Some(listed.into_iter().filter(|name| name != PINNED).collect())
}

/// A pin can equal the default, so each role is run again under another parent.
fn testify_rules(talk: &mut Talk, defaults: &Defaults, out: &mut Testimony) -> Result<(), Failure> {
    for (name, usual) in &defaults.roles {
        let child = talk.child(&if name == DEFAULT_ROLE { Call::default() } else { Call::to(name) })?;
        for field in FIELDS {
            let [parent, usual] = [&talk.first, usual].map(|request| value(request, field));
            let rule = match child.as_ref().map(|child| value(child, field)) {
                Ok(own) if own == usual && own != parent => {
                    Fact::new(if own.is_null() { "model-default".into() } else { own })
                }
                Ok(own) if own == parent && own != usual => Fact::new("inherit"),
                _ => Fact::unknown("under another parent it neither followed nor stayed"),
            };
            out.add(key::agent(name, field), rule);
        }
    }
    Ok(())
}

impl Contest {
    fn new(rig: &Rig, defaults: &Defaults) -> Result<Self, Failure> {
        let catalog = rig.catalog.as_ref().ok_or_else(|| Failure::lasting("no other model is known to try"))?;
        let kind = |slug: &str| catalog.models.iter().find(|own| own.slug == slug).map(|own| &own.multi_agent_version);
        let is_in_use = |slug: &str| defaults.roles.values().any(|request| request.model == slug);
        let mut models: Vec<_> = catalog.listed().map(|own| own.slug.as_str()).collect();
        // The parent keeps to the default's kind of subagents, and differs from every role's model.
        models.sort_by_key(|slug| (is_in_use(slug), kind(slug) != kind(&defaults.main.model)));
        if models.len() < 2 {
            return Err(Failure::lasting("no other model is known to try"));
        }
        let (alike, others): (Vec<&str>, Vec<&str>) =
            models.iter().partition(|slug| kind(slug) == kind(&defaults.main.model));
        // A call and a setting may name only a model of the parent's kind. If those are two, the parent is a variant of one.
        if let ([one, other], [unlike, ..]) = (&alike[..], &others[..]) {
            return Ok(Self { models: [&format!("{one}-agentdiff")[..], unlike, one, other].map(String::from).into() });
        }
        let padded = models.into_iter().chain(std::iter::repeat("gpt-agentdiff"));
        Ok(Self { models: padded.take(SOURCES.len()).map(String::from).collect() })
    }

    fn setup(&self, defaults: &Defaults, has_settings: bool) -> Setup {
        let mut setup = defaults.setup.with(MODEL, &*self.models[0]).with(EFFORT, EFFORTS[0]);
        let role = format!("{MODEL} = {}\n{EFFORT} = \"{}\"\n", toml::Value::from(&*self.models[1]), EFFORTS[1]);
        setup.files.insert("role.toml".into(), role);
        setup = setup.with(&format!("agents.{PINNED}.config_file"), format!("{}/role.toml", Setup::ROOT));
        setup = setup.with(&format!("agents.{PINNED}.description"), "A probe.");
        if has_settings {
            setup = setup.with(&format!("agents.{SUBAGENT_MODEL}"), &*self.models[3]);
            setup = setup.with(&format!("agents.{SUBAGENT_EFFORT}"), EFFORTS[3]);
        }
        setup
    }

    /// Calls with and without the role, and with and without choices. A parameter that is hidden may still work.
    fn play(&self, talk: &mut Talk, has_settings: bool) -> Result<Vec<Round>, Failure> {
        let mut rounds = Vec::new();
        for (has_role, has_choices) in [(false, false), (false, true), (true, false), (true, true)] {
            let choices = [("model", self.models[2].to_owned()), ("reasoning_effort", EFFORTS[2].into())];
            let call = Call {
                role: has_role.then(|| PINNED.into()),
                choices: choices.into_iter().filter(|_| has_choices).collect(),
                may_fork: false,
            };
            let present = SOURCES.into_iter().zip([true, has_role, has_choices, has_settings]).filter(|(_, is)| *is);
            match talk.child(&call)? {
                Ok(request) => rounds.push((present.map(|(source, _)| source).collect(), request)),
                // The release has no roles of the user's, or no such parameters.
                Err(refusal) if refusal.is_of_unknown_input() => {}
                Err(_) => return Err(Failure::lasting("the release refused a subagent's model or effort")),
            }
        }
        Ok(rounds)
    }

    fn order(&self, rounds: &[Round], field: &str) -> Result<Vec<&'static str>, Failure> {
        let values = if field == "model" { self.models.clone() } else { EFFORTS.map(String::from).into() };
        let mut ranking = Ranking::default();
        for (rivals, request) in rounds {
            let won = SOURCES
                .iter()
                .zip(&values)
                .find(|(source, own)| rivals.contains(source) && value(request, field) == **own);
            if let Some((winner, _)) = won {
                ranking.add(winner, rivals.iter().copied());
            }
        }
        ranking.order()
    }
}
