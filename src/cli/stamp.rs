use super::arguments::Format;
use super::{Session, Status, output};
use crate::check::{About, Checker};
use crate::releases::Rel;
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
    let mut checker = Checker::new(session.explainer(), release, defaults)?;
    let integrity = checker.integrity()?;
    let mut stamp = if arguments.keys.is_empty() {
        checker.usual_stamp(about, integrity.as_deref())?
    } else {
        releases.ensure_known(&arguments.keys, checker.facts(about, None).ok().as_slice())?;
        checker.stamp(about, &arguments.keys, integrity.as_deref())?
    };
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
