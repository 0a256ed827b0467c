//! Which of several conflicting choices wins, and which agents a variable reaches.

use super::Setup;
use super::defaults::Defaults;
use super::spawn::{Call, Conversation, takes};
use crate::facts::Testimony;
use crate::lab::Failure;
use crate::lab::Request;
use crate::lab::findings::{Ranking, state};
use serde_json::Value;

const PLAIN: &str = "agentdiff-plain";
const PINNED: &str = "agentdiff-pinned";

/// A different value for `field` from each source, so that a request shows which one won.
pub struct Contest {
    pub field: &'static str,
    pub call: &'static str,
    pub definition: &'static str,
    pub env: &'static str,
    pub session: &'static str,
}

impl Contest {
    /// Adds two custom agents, one with the field and one without, and calls each with and without it.
    pub fn enter(&self, main: &Request, setup: &mut Setup, calls: &mut Vec<Call>) {
        for (name, line) in [(PLAIN, String::new()), (PINNED, format!("{}: {}\n", self.field, self.definition))] {
            *setup = setup.with_probe_agent(name, &line);
            if takes(main, "subagent_type") {
                calls.push(Call::to(name));
                if takes(main, self.field) {
                    calls.push(Call::to(name).with(self.field, self.call));
                }
            }
        }
    }

    /// Ranks the sources from a run without the variable and, if the release knows it, one with.
    pub fn testify(
        &self,
        plain: &Result<Conversation, Failure>,
        with_variable: Option<&Result<Conversation, Failure>>,
        value_of: fn(&Request) -> String,
        out: &mut Testimony,
    ) {
        let key = format!("precedence.{}", self.field);
        let rank = || {
            let sources =
                [("call", self.call), ("definition", self.definition), ("env", self.env), ("session", self.session)];
            let mut ranking = Ranking::default();
            for (conversation, has_variable) in
                std::iter::once((plain, false)).chain(with_variable.map(|conversation| (conversation, true)))
            {
                for probe in conversation
                    .as_ref()
                    .map_err(Failure::clone)?
                    .spawned
                    .iter()
                    .filter(|spawned| [PLAIN, PINNED].contains(&&*spawned.call.agent))
                {
                    let value = value_of(
                        probe.request.as_ref().ok_or_else(|| Failure::lasting("a custom agent did not start"))?,
                    );
                    let present = [!probe.call.extra.is_empty(), probe.call.agent == PINNED, has_variable, true];
                    let rivals =
                        sources.iter().zip(present).filter(|(_, present)| *present).map(|(source, _)| source.0);
                    // A default of the release's own can win too, and then nothing is learnt.
                    let holds = |rival: &&str| sources.iter().any(|(name, own)| name == rival && value.contains(own));
                    if let Some(winner) = rivals.clone().find(holds) {
                        ranking.add(winner, rivals);
                    }
                }
            }
            ranking.order()
        };
        state(&key, rank(), out);
    }
}

/// The built-in agents whose value differs between a run without the variable and one with it.
pub fn testify_reach(
    variable: &str,
    defaults: &Defaults,
    without: &Result<Conversation, Failure>,
    with: Option<&Result<Conversation, Failure>>,
    value_of: impl Fn(&Request) -> Value,
    out: &mut Testimony,
) {
    let key = format!("env.{variable}.reaches");
    let reach = || {
        let Some(with) = with else { return Ok(Vec::new()) };
        let (without, with) =
            (without.as_ref().map_err(Failure::clone)?.agents(), with.as_ref().map_err(Failure::clone)?.agents());
        let mut moved = Vec::new();
        for name in defaults.agents.keys().map(String::as_str) {
            let (before, after) = without
                .get(name)
                .zip(with.get(name))
                .ok_or_else(|| Failure::lasting("not every agent could be run with it"))?;
            if value_of(before) != value_of(after) {
                moved.push(name);
            }
        }
        Ok::<_, Failure>(moved)
    };
    match reach() {
        Ok(agents) => out.state(key, agents),
        Err(failure) => failure.blame(&[&key], out),
    }
}
