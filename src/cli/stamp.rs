use super::arguments::Format;
use super::{Session, Status, output};
use crate::check::{About, Checker, Panel, Stamp};
use crate::releases::Rel;
use crate::render::{Document, words};
use anyhow::{Result, bail};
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
    pub release: Rel,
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
    let snapshots = releases.snapshots(&release)?;
    if let Some(warning) = crate::render::facts::unverified(&snapshots[0].1) {
        releases
            .progress
            .warn(&format!("nothing is stamped. {warning} To stamp the published release, give its version."));
        return Ok(Status::NotEstablished);
    }
    let accounts: Vec<_> = snapshots.iter().map(|(account, _)| releases.of(account)).collect();
    let snapshots = snapshots.into_iter().map(|(_, snapshot)| snapshot).collect();
    let mut panel = Panel::new(session.explainer(), &accounts, &release, snapshots)?;
    let integrity = panel.checkers[0].integrity()?;
    // Accounts with the same facts share a block.
    let mut stamps: Vec<Stamp> = Vec::new();
    for checker in &mut panel.checkers {
        let Some(stamp) = stamp(checker, arguments, integrity.as_deref())? else { return Ok(Status::NotEstablished) };
        match stamps.iter_mut().find(|other| other.claims_the_same(&stamp)) {
            Some(other) => other.accounts.extend(stamp.accounts),
            None => stamps.push(stamp),
        }
    }
    releases.audience.remark.iter().for_each(|remark| releases.progress.warn(remark));
    let each = |text: fn(&Stamp) -> String| output::print(&stamps.iter().map(text).collect::<String>());
    match (session.output.format, &stamps[..]) {
        (Format::Comment, _) => each(|stamp| format!("<!-- agentdiff\n{}-->\n", stamp.toml())),
        (Format::Markdown | Format::Text, _) => each(|stamp| format!("\n{}\n\n```agentdiff\n{}```\n", stamp.sentence(), stamp.toml())),
        (Format::Toml, [stamp]) => output::print(&format!("# {}\n{}", stamp.sentence(), stamp.toml())),
        (Format::Svg, [stamp]) => output::print(&stamp.badge()),
        (_, [stamp]) => session.output.emit(
            || json!({"version": stamp.version, "sentence": stamp.sentence(), "integrity": integrity, "facts": stamp.facts, "block": stamp.toml()}),
            Document::default,
        ),
        _ => bail!("these facts differ between the accounts, and this format holds one stamp; name one with --account"),
    }?;
    Ok(Status::Fine)
}

/// Nothing, after a warning, if a fact that was asked for is unknown.
fn stamp<'s>(checker: &'s mut Checker, arguments: &Arguments, integrity: Option<&'s str>) -> Result<Option<Stamp<'s>>> {
    let (releases, about) = (checker.releases, if arguments.mine { About::Mine } else { About::Defaults });
    let mut stamp = if arguments.keys.is_empty() {
        checker.usual_stamp(about, integrity)?
    } else {
        releases.ensure_known(&arguments.keys, checker.facts(about, None).ok().as_slice())?;
        checker.stamp(about, &arguments.keys, integrity)?
    };
    let unknown: Vec<_> = stamp.facts.extract_if(.., |_, fact| fact.value.is_none()).collect();
    let keys = words::short_list(&unknown.iter().map(|(key, _)| key).collect::<Vec<_>>(), 3);
    let why =
        unknown.first().and_then(|(_, fact)| fact.unknown.as_deref()).unwrap_or("nothing is known of this release");
    if stamp.facts.is_empty() || !unknown.is_empty() && !arguments.keys.is_empty() {
        releases
            .progress
            .warn(&format!("nothing is stamped, since this is unknown on {}: {keys} ({why})", stamp.version));
        return Ok(None);
    } else if !unknown.is_empty() {
        releases.progress.warn(&format!("left out as unknown: {keys}"));
    }
    Ok(Some(stamp))
}
