use super::arguments::Format;
use super::products::{PRODUCTS, Tool};
use super::{Invocation, Session, Status, output};
use crate::audit::{Ran, Selection};
use crate::check::{About, ClaimFile, Panel, Review, Standing};
use crate::releases::{Rel, Resolved, Unsupported};
use crate::render::Document;
use anyhow::{Result, ensure};
use serde_json::Value;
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
  agentdiff check docs --release latest --release codex@latest
  agentdiff check posts --release latest --update")]
pub struct Arguments {
    /// Markdown, MDX, HTML or TOML files, or folders of them
    #[arg(value_name = "FILE|DIR", required = true)]
    paths: Vec<PathBuf>,
    /// The release to check against, once for each product; by default the installed ones
    #[arg(long = "release", value_name = "REL")]
    releases: Vec<Rel>,
    /// Move each stamp whose claims all hold to that release
    #[arg(long)]
    update: bool,
    /// For claims about what ran: a folder of transcripts, instead of this machine's
    #[arg(long, value_name = "DIR")]
    transcripts: Vec<PathBuf>,
    /// For those: the first day to count, instead of the last 30 days
    #[arg(long, value_name = "DATE", value_parser = super::audit::day)]
    since: Option<chrono::NaiveDate>,
    /// For those: count only projects whose path holds this text
    #[arg(long, value_name = "TEXT")]
    project: Option<String>,
}

/// How the claims about one product stand.
struct Answer<'a> {
    session: Session<'a>,
    status: Status,
    json: Value,
    document: Document,
    annotations: String,
}

pub fn run(invocation: Invocation, arguments: &Arguments) -> Result<Status> {
    let mut unused = Some(ClaimFile::read_all(&arguments.paths, &PRODUCTS)?);
    let plan = plan(invocation, arguments, unused.as_deref().unwrap_or_default())?;
    let (mut answers, mut statuses) = (Vec::new(), Vec::new());
    for (tool, release) in &plan {
        let product = tool.product();
        let Some(release) = release else {
            let advice = format!("add --release {}, or leave them out with --product", product.release("latest"));
            invocation.console.error(&format!("the claims about {} were not checked; {advice}", product.name));
            statuses.push(Status::NotEstablished);
            continue;
        };
        // An earlier product's stamps may have been moved since the files were read.
        let mut files = unused.take().map_or_else(|| ClaimFile::read_all(&arguments.paths, &PRODUCTS), Ok)?;
        for file in &mut files {
            file.keep_blocks_of(product);
            file.faults.retain(|_| answers.is_empty());
        }
        match invocation.session(*tool).and_then(|session| answer(session, &files, release, arguments)) {
            Ok(answer) => answers.push(answer),
            Err(why) if plan.len() == 1 => return Err(why),
            Err(why) => {
                invocation.console.error(&format!("the claims about {} were not checked: {why:#}", product.name));
                statuses.push(Status::Error);
            }
        }
    }
    statuses.extend(answers.iter().map(|answer| answer.status));
    emit(&answers)?;
    Ok(Status::of_all(statuses))
}

/// Each product that is to be checked, with its release if one was given for it.
fn plan<'i>(
    invocation: Invocation<'i>,
    arguments: &Arguments,
    files: &[ClaimFile],
) -> Result<Vec<(&'i dyn Tool, Option<Rel>)>> {
    let Invocation { cli, host, tools, .. } = invocation;
    let (usual, mut given) = (tools.of_command(cli, host)?, Vec::<(&str, &Rel)>::new());
    for rel in &arguments.releases {
        let product = tools.of_release(rel, &cli.common, host)?.unwrap_or(usual).product();
        ensure!(given.iter().all(|(id, _)| *id != product.id), "--release is given twice for {}", product.name);
        given.push((product.id, rel));
    }
    let has_blocks =
        |tool: &&dyn Tool| files.iter().flat_map(|file| &file.blocks).any(|own| own.product == tool.product().id);
    let mut claimed: Vec<_> = tools.all().into_iter().filter(has_blocks).collect();
    if cli.common.product.is_some() && !claimed.is_empty() {
        claimed.retain(|tool| tool.product().id == usual.product().id);
        ensure!(!claimed.is_empty(), "no claims about {} were found; leave out --product", usual.product().name);
    }
    // Malformed blocks are reported with some product's answer.
    if claimed.is_empty() {
        claimed.extend(
            tools
                .all()
                .into_iter()
                .find(|tool| tool.product().id == given.first().map_or(usual.product().id, |own| own.0)),
        );
    }
    let release = |tool: &dyn Tool| {
        let own = given.iter().find(|(id, _)| *id == tool.product().id).map(|(_, rel)| (*rel).clone());
        own.or(given.is_empty().then_some(Rel::Current))
    };
    Ok(claimed.into_iter().map(|tool| (tool, release(tool))).collect())
}

fn answer<'a>(session: Session<'a>, files: &[ClaimFile], release: &Rel, arguments: &Arguments) -> Result<Answer<'a>> {
    // Claims about what ran need no install.
    let newest = session.releases.history()?.versions().next_back().filter(|_| ClaimFile::are_only_of_what_ran(files));
    let release =
        newest.map_or_else(|| session.releases.resolve(release), |newest| Ok(Resolved::Published(newest.clone())))?;
    let Arguments { transcripts, since, project, update, .. } = arguments;
    let selection =
        Selection { folders: transcripts, since: *since, project: project.as_deref(), ..Selection::default() };
    let (mut json, mut document, mut annotations) = Default::default();
    let status = review(&session, files, &release, &selection, *update, |review| match session.output.format {
        Format::Github => annotations = review.annotations(),
        Format::Json => json = review.json(),
        _ => document = review.document(),
    })?;
    Ok(Answer { session, status, json, document, annotations })
}

/// Checks the files, and lends the review to `report`. `selection` is for claims about what ran.
pub fn review(
    session: &Session,
    files: &[ClaimFile],
    release: &Resolved,
    selection: &Selection,
    is_updating: bool,
    report: impl FnOnce(&Review),
) -> Result<Status> {
    let accounts = Panel::accounts(files, &session.releases);
    let parts = session.releases.snapshots_of(release, &accounts.iter().map(|own| own.account).collect::<Vec<_>>())?;
    let snapshots = parts.into_iter().map(|part| part.unwrap_or_else(Unsupported::into_snapshot)).collect();
    let mut panel = Panel::new(session.explainer(), &accounts, release, snapshots)?;
    if files.iter().flat_map(|file| &file.blocks).any(|block| block.about == About::Ran) {
        panel.ran = Ran::read(session.vendor, &session.releases, selection).map_err(|why| format!("{why:#}"));
    }
    let review = Review::of(files, panel, is_updating)?;
    report(&review);
    Ok(status(&review))
}

fn status(review: &Review) -> Status {
    if review.count(None) > 0 || !review.not_updated.is_empty() {
        Status::Error
    } else if review.is_verified() && review.count(Some(Standing::Broken)) > 0 {
        Status::Changed
    } else if !review.is_verified() || review.count(Some(Standing::Unknown)) > 0 {
        Status::NotEstablished
    } else {
        Status::Fine
    }
}

/// With several products, JSON's lists have the entries of all, and `by_product` has each one's answer.
fn emit(answers: &[Answer]) -> Result<()> {
    let Some(first) = answers.first() else { return Ok(()) };
    if first.session.output.format == Format::Github {
        return output::print(&answers.iter().map(|answer| answer.annotations.as_str()).collect::<String>());
    }
    let json = || {
        let mut json = first.json.clone();
        for answer in answers.iter().filter(|_| answers.len() > 1) {
            json["by_product"][answer.session.releases.product().id] = answer.json.clone();
        }
        for list in ["claims", "updated", "not_updated"] {
            json[list] = answers.iter().filter_map(|answer| answer.json[list].as_array()).flatten().cloned().collect();
        }
        json
    };
    first.session.output.emit(json, || Document(answers.iter().flat_map(|answer| answer.document.0.clone()).collect()))
}
