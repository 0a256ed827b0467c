use super::{Session, Status};
use crate::facts::{Use, catalog};
use crate::releases::Rel;
use crate::render::{Line, facts, words};
use anyhow::Result;
use std::collections::BTreeMap;

/// Show a release's facts
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff show 2.1.318
  agentdiff show current 'agent.Explore.*' 'limit.*'
  agentdiff show ./claude --no-run --format json")]
pub struct Arguments {
    /// A version, a tag, `current` or a path
    #[arg(value_name = "REL")]
    release: Rel,
    /// The facts to show; a key may hold *
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let mut snapshot = session.releases.snapshot(&arguments.release)?;
    session.releases.ensure_known(&arguments.keys, &[&snapshot])?;
    let is_overview = arguments.keys.is_empty();
    if !is_overview {
        snapshot.facts = session.releases.history()?.selection(&snapshot, &arguments.keys);
    } else if snapshot.known_facts() == 0 {
        let mut core = catalog::patterns(Use::Limits);
        core.extend(["agent.*.model", "session.model"].map(String::from));
        snapshot.facts = session.releases.history()?.selection(&snapshot, &core);
    }
    session.output.emit(
        || serde_json::json!(snapshot),
        || {
            let mut document = facts::opening(&[&snapshot]);
            document.title(format!("{} {}", session.releases.product().name, facts::dated(&snapshot)));
            if is_overview {
                facts::overview(&snapshot, &mut document);
                let disputed = snapshot
                    .facts
                    .iter()
                    .filter(|(key, fact)| fact.declared.is_some() && !catalog::kind(key).differs_by_witness);
                let disputed: BTreeMap<_, _> = disputed.map(|(key, fact)| (key.clone(), fact.clone())).collect();
                if !disputed.is_empty() {
                    document.heading("Where the run and the source disagree");
                    facts::listing(&disputed, &mut document);
                }
                let known = words::count(snapshot.known_facts(), "fact");
                document.paragraph(
                    Line::from(format!("{known} in all; add "))
                        .code("'*'")
                        .plain(" or a key such as ")
                        .code("'agent.Explore.*'")
                        .plain(" to list them."),
                );
            } else {
                facts::listing(&snapshot.facts, &mut document);
            }
            facts::caveats(&snapshot, &mut document);
            document
        },
    )?;
    Ok(if snapshot.known_facts() == 0 { Status::NotEstablished } else { Status::Fine })
}
