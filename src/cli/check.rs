use super::arguments::Format;
use super::{Session, Status, output};
use crate::check::{ClaimFile, Panel, Review, Standing};
use crate::releases::{Rel, Unsupported};
use anyhow::Result;
use std::path::PathBuf;

/// Check whether the claims in documents still hold
#[derive(clap::Args)]
#[command(after_help = "\
Exits 0 if all hold, 1 if one is broken, 3 if one cannot be established, and 2
for a malformed block, a mistyped key or no claims at all.
Formats: text, json, markdown, github (annotations).

Examples:
  agentdiff check docs
  agentdiff check AGENTDIFF.md --release latest
  agentdiff check posts --release latest --update")]
pub struct Arguments {
    /// Markdown, MDX, HTML or TOML files, or folders of them
    #[arg(value_name = "FILE|DIR", required = true)]
    paths: Vec<PathBuf>,
    /// The release to check against
    #[arg(long, value_name = "REL", default_value = "current")]
    release: Rel,
    /// Move each stamp whose claims all hold to that release
    #[arg(long)]
    update: bool,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let files = ClaimFile::read_all(&arguments.paths, session.releases.product())?;
    let release = session.releases.resolve(&arguments.release)?;
    let accounts = Panel::accounts(&files, &session.releases);
    let parts = session.releases.snapshots_of(&release, &accounts.iter().map(|own| own.account).collect::<Vec<_>>())?;
    let snapshots = parts.into_iter().map(|part| part.unwrap_or_else(Unsupported::into_snapshot)).collect();
    let review =
        Review::of(&files, Panel::new(session.explainer(), &accounts, &release, snapshots)?, arguments.update)?;
    match session.output.format {
        Format::Github => output::print(&review.annotations())?,
        _ => session.output.emit(|| review.json(), || review.document())?,
    }
    Ok(if review.count(None) > 0 || !review.not_updated.is_empty() {
        Status::Error
    } else if review.is_verified() && review.count(Some(Standing::Broken)) > 0 {
        Status::Changed
    } else if !review.is_verified() || review.count(Some(Standing::Unknown)) > 0 {
        Status::NotEstablished
    } else {
        Status::Fine
    })
}
