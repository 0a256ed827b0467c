use super::arguments::Format;
use super::{Session, Status, output};
use crate::claims::About;
use crate::facts::{Snapshot, key};
use crate::releases::{Checker, Rel};
use crate::render::{Document, words};
use anyhow::Result;
use serde_json::json;

/// Print a block of claims to paste into a post or a policy
#[derive(clap::Args)]
#[command(after_help = "\
Formats: markdown, comment (invisible in HTML), toml, svg (a badge), json.

Examples:
  agentdiff stamp 2.1.197 agent.Explore.model >> post.md
  agentdiff stamp current --format toml > agentdiff.toml")]
pub struct Arguments {
    /// A version, a tag, `current` or a path
    #[arg(value_name = "REL")]
    release: Rel,
    /// The facts to claim; by default each agent's model and effort, and the limits
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    /// Claim what my configuration does, not the defaults
    #[arg(long)]
    mine: bool,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let releases = &session.releases;
    let release = releases.resolve(&arguments.release)?;
    let defaults = releases.snapshot_of(&release)?;
    if let Some(warning) = crate::render::facts::unverified(&defaults) {
        releases
            .progress
            .warn(&format!("nothing is stamped. {warning} To stamp the published release, give its version."));
        return Ok(Status::NotEstablished);
    }
    let about = if arguments.mine { About::Mine } else { About::Defaults };
    let mut checker = Checker::new(releases, release, defaults)?;
    let integrity = checker.integrity()?;
    let usual = ["agent.*.model", "agent.*.effort", "agent.*.request.model", "agent.*.request.effort", "limit.*"]
        .map(String::from);
    let known = checker.facts(about, None).ok().cloned();
    session.check_keys(&arguments.keys, known.as_ref().as_slice())?;
    let mut stamp =
        checker.stamp(about, if arguments.keys.is_empty() { &usual } else { &arguments.keys }, integrity.as_deref())?;
    if arguments.keys.is_empty() {
        // An agent that is not on offer shows only in source, so a claim on it could not be checked later.
        let is_hidden = |known: &Snapshot, key: &str| {
            !arguments.mine && key.starts_with("agent.") && known.withholds(key::parts(key).name)
        };
        stamp.facts.retain(|key, _| {
            known.as_ref().is_some_and(|known| known.facts.contains_key(key) && !is_hidden(known, key))
        });
    }
    let unknown: Vec<_> = stamp.facts.extract_if(.., |_, fact| fact.value.is_none()).collect();
    let keys = words::short_list(&unknown.iter().map(|(key, _)| key).collect::<Vec<_>>(), 3);
    let why =
        unknown.first().and_then(|(_, fact)| fact.unknown.as_deref()).unwrap_or("nothing is known of this release");
    if stamp.facts.is_empty() || !unknown.is_empty() && !arguments.keys.is_empty() {
        releases
            .progress
            .warn(&format!("nothing is stamped, since this is unknown on {}: {keys} ({why})", stamp.version));
        return Ok(Status::NotEstablished);
    } else if !unknown.is_empty() {
        releases.progress.warn(&format!("left out as unknown: {keys}"));
    }
    match session.output.format {
        Format::Json => session.output.emit(|| json!({"version": stamp.version, "sentence": stamp.sentence(), "integrity": integrity, "facts": stamp.facts, "block": stamp.toml()}), Document::default),
        Format::Comment => output::print(&format!("<!-- agentdiff\n{}-->\n", stamp.toml())),
        Format::Toml => output::print(&format!("# {}\n{}", stamp.sentence(), stamp.toml())),
        Format::Svg => output::print(&stamp.badge()),
        _ => output::print(&format!("\n{}\n\n```agentdiff\n{}```\n", stamp.sentence(), stamp.toml())),
    }?;
    Ok(Status::Fine)
}
