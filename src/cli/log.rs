use super::{Session, Status};
use crate::render::{Document, report, words};
use anyhow::Result;
use serde_json::json;

/// Show every change of some facts, over all releases
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff log agent.Explore.model
  agentdiff log 'limit.*' 'precedence.*'
  agentdiff log '*.request.effort' --silent")]
pub struct Arguments {
    /// The facts to follow; a key may hold *
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<String>,
    /// Leave out changes that the notes announced
    #[arg(long)]
    silent: bool,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    session.check_keys(&arguments.keys, &[])?;
    let history = session.releases.history()?;
    let mut changes = session.releases.log(&arguments.keys)?;
    changes.retain(|change| !arguments.silent || change.notes.may_be_unannounced());
    // A log that just ends would read as "unchanged since".
    let mut unknown_after = std::collections::BTreeMap::<_, Vec<_>>::new();
    let newest = history.versions().next_back();
    let mut blind_spots = Vec::new();
    for key in history.selected(&arguments.keys) {
        blind_spots.extend(history.blind_spots(key));
        if newest.is_some_and(|newest| history.value(key, newest).is_none()) {
            let last_known =
                history.stretches(key, ..).into_iter().rfind(|stretch| stretch.evidence.reading.known().is_some());
            unknown_after
                .entry(last_known.map(|stretch| history.version_at(stretch.releases.end - 1)))
                .or_default()
                .push(key);
        }
    }
    let unknown = || {
        unknown_after.iter().flat_map(|(after, keys)| keys.iter().map(move |key| json!({"key": key, "after": after})))
    };
    session.output.emit(
        || json!({"to": newest, "changes": changes, "not_compared": blind_spots, "unknown": unknown().collect::<Vec<_>>()}),
        || {
            let mut document = Document::default();
            report::log(&changes, &mut document);
            if changes.is_empty() {
                document.paragraph(format!(
                    "No {}change is on record.",
                    if arguments.silent { "silent or late " } else { "" }
                ));
            }
            document.section("Not compared", report::blind_spots(&blind_spots));
            let gaps = unknown_after.iter().map(|(after, keys)| {
                let since = after.map_or("in every release".into(), |after| format!("after {after}"));
                format!(" Unknown {since}: {}.", words::short_list(keys, 2))
            });
            document.remark(
                newest
                    .map(|newest| format!("The history ends at {newest}."))
                    .into_iter()
                    .chain(gaps)
                    .collect::<String>(),
            );
            document
        },
    )?;
    Ok(Status::Fine)
}
