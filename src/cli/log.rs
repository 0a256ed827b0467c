use super::{Session, Status};
use crate::facts::{Change, key};
use crate::parallel::map_many;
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
    let (releases, accounts) = (&session.releases, &session.releases.audience.accounts);
    releases.ensure_known(&arguments.keys, &[])?;
    let history = releases.history()?;
    // Whoever asks about a fact wants to know where a terminal differs.
    let twins =
        arguments.keys.iter().filter_map(|pattern| key::in_terminal(pattern)).filter(|twin| history.has_key(twin));
    let patterns: Vec<_> = arguments.keys.iter().cloned().chain(twins).collect();
    let logs = releases.of_each().iter().map(|own| own.log(&patterns)).collect::<Result<Vec<_>>>()?;
    let mut changes = Change::merged(accounts.iter().copied().zip(logs.iter().map(Vec::as_slice)));
    changes.sort_by(|one, other| one.first_seen.cmp(&other.first_seen));
    changes.retain(|change| !arguments.silent || change.notes.may_be_unannounced());
    // A log that just ends would read as "unchanged since".
    let (keys, newest) = (history.selected(&arguments.keys), history.versions().next_back());
    let unknown_after = history.unknown_at_the_end(&keys);
    let mut blind_spots: Vec<_> = map_many(&keys, |key| history.blind_spots(key)).into_iter().flatten().collect();
    blind_spots.extend(releases.untracked(&..)?);
    let unknown = || {
        unknown_after.iter().flat_map(|(after, keys)| keys.iter().map(move |key| json!({"key": key, "after": after})))
    };
    session.output.emit(
        || json!({"to": newest, "changes": changes, "not_compared": blind_spots, "unknown": unknown().collect::<Vec<_>>()}),
        || {
            let mut document = Document::titled(format!("{}, for {}", releases.product().name, words::audience(accounts)));
            report::log(releases.product(), &changes, accounts, &mut document);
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
