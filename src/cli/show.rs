use super::{Session, Status};
use crate::facts::{Snapshot, Use, catalog};
use crate::releases::{Rel, joined};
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
    pub release: Rel,
    /// The facts to show; a key may hold *
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let (releases, is_overview) = (&session.releases, arguments.keys.is_empty());
    let mut parts = releases.snapshots(&releases.resolve(&arguments.release)?)?;
    releases.ensure_known(&arguments.keys, &parts.iter().map(|(_, snapshot)| snapshot).collect::<Vec<_>>())?;
    for (account, snapshot) in &mut parts {
        snapshot.account = Some(account.name.into());
        if !is_overview {
            snapshot.facts = releases.of(account).history()?.selection(snapshot, &arguments.keys);
        } else if snapshot.known_facts() == 0 {
            let mut core = catalog::patterns(Use::Limits);
            core.extend(["agent.*.model", "session.model"].map(String::from));
            snapshot.facts = releases.of(account).history()?.selection(snapshot, &core);
        }
    }
    let parts: Vec<_> = parts.iter().map(|(account, snapshot)| (*account, snapshot)).collect();
    let snapshot = parts[0].1;
    session.output.emit(
        || serde_json::json!(joined(parts.iter().map(|(_, part)| Ok(Snapshot::clone(part)))).ok()),
        || {
            let mut document = facts::opening(&[snapshot]);
            let audience = words::audience(&parts.iter().map(|(account, _)| *account).collect::<Vec<_>>());
            document.title(format!("{} {}, for {audience}", releases.product().name, facts::dated(snapshot)));
            if is_overview {
                facts::overview(snapshot, &mut document);
                facts::differences(&parts, &catalog::patterns(Use::Watched), &mut document);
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
                        .code(if releases.product().is_first { "'agent.Explore.*'" } else { "'session.*'" })
                        .plain(" to list them."),
                );
            } else {
                facts::listing(&snapshot.facts, &mut document);
                facts::differences(&parts, &arguments.keys, &mut document);
            }
            facts::caveats(snapshot, &mut document);
            document
        },
    )?;
    Ok(if snapshot.known_facts() == 0 { Status::NotEstablished } else { Status::Fine })
}
