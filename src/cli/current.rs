use super::comparison::{Compared, Filter};
use super::{Session, Status};
use crate::facts::{Use, catalog, key};
use crate::releases::{Rel, Resolved};
use crate::render::facts;
use anyhow::Result;
use serde_json::json;

/// Show the installed release's agents and limits, and what changed since the one before
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  agentdiff current\n  agentdiff current --silent --all")]
pub struct Arguments {
    #[command(flatten)]
    filter: Filter,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let (releases, host) = (&session.releases, session.releases.host);
    let installed = releases.resolve(&Rel::Current)?;
    let Resolved::File(path) = &installed else { unreachable!("an install is a file") };
    let snapshot = releases.snapshot_of(&installed)?;
    let baseline = releases.baseline(&installed, &snapshot)?;
    let was_installed = baseline.as_ref().is_some_and(|baseline| baseline.was_installed);
    let previous = baseline.map(|baseline| baseline.snapshot);
    let compared =
        previous.as_ref().map(|previous| Compared::new(session, previous, &snapshot, &arguments.filter)).transpose()?;
    let mine = previous
        .as_ref()
        .filter(|_| was_installed)
        .and_then(|previous| session.explainer().upgrade_line(previous, &installed));
    let json = || {
        let mut json = compared
            .as_ref()
            .map_or(json!({"from": null, "to": snapshot.version, "changes": [], "not_compared": []}), Compared::json);
        let headline = catalog::patterns(Use::Current);
        let facts = snapshot.facts.iter().filter(|(key, _)| key::selected(&headline, key));
        (json["version"], json["path"], json["mine"]) =
            (json!(snapshot.version), json!(path.to_string_lossy()), json!(mine));
        json["facts"] = facts.map(|(key, fact)| (key.clone(), json!(fact))).collect();
        json
    };
    session.output.emit(json, || {
        let mut document = facts::opening(&[&snapshot].into_iter().chain(&previous).collect::<Vec<_>>());
        document.title(format!(
            "Defaults of {} {} at {}",
            releases.product().name,
            snapshot.version,
            host.shorten(path)
        ));
        facts::overview(&snapshot, &mut document);
        match &compared {
            Some(compared) => {
                let since = &compared.report().old.version;
                document.title(format!(
                    "Since {since}, {}",
                    if was_installed { "which you had before" } else { "the release before it" }
                ));
                mine.iter().for_each(|line| document.paragraph(line.as_str()));
                compared.report().write(&mut document);
            }
            None => {
                document.paragraph("No earlier release is at hand to compare it with.");
                facts::caveats(&snapshot, &mut document);
            }
        }
        document
    })?;
    let alone = Status::of_comparison(false, false, snapshot.known_facts() > 0, arguments.filter.exit_code);
    Ok(compared.as_ref().map_or(alone, Compared::status))
}
