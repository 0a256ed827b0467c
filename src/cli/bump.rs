use super::comparison::Filter;
use super::output::Output;
use super::products::{PRODUCTS, Tool};
use super::{Invocation, Session, Status, check, diff};
use crate::audit::Selection;
use crate::bump::{Bump, Commented, Move, Repository, Team, Thread, own_keys};
use crate::check::Policy;
use crate::claude::Claude;
use crate::explain::Scope;
use crate::hook::Hooks;
use crate::progress::Progress;
use crate::releases::{Rel, Resolved, Vendor};
use crate::render::{Document, Line, words};
use anyhow::Result;
use serde_json::{Value, json};
use std::path::PathBuf;

/// Review a change that moves the release pinned in a repository
#[derive(clap::Args)]
#[command(after_help = "\
Finds the pins on both sides. If one moved, it reports the policy's verdict, the
changes to the defaults, what they do to your configuration, and the way back.
Exits 1 if the policy is broken, and 3 if that or the new pin cannot be told.

Examples:
  agentdiff bump main
  agentdiff bump origin/main HEAD --account pro,bedrock --comment")]
pub struct Arguments {
    /// The branch or commit that the change starts from
    base: String,
    /// The commit that it leads to; by default the files as they are
    head: Option<String>,
    /// The policy document, if not AGENTDIFF.md or agentdiff.toml
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// In CI, also keep one comment on the pull or merge request up to date
    #[arg(long)]
    comment: bool,
    #[command(flatten)]
    filter: Filter,
}

/// The report, as it is put together.
#[derive(Default)]
struct Answer {
    statuses: Vec<Status>,
    moves: Vec<Value>,
    doubts: Vec<String>,
    document: Document,
}

pub fn run(invocation: Invocation, arguments: &Arguments) -> Result<Status> {
    let Invocation { cli, host, tools, console } = invocation;
    let output = Output::new(cli.common.format, cli.command.formats())?;
    let subject = json!([cli.common.product, cli.common.account]).to_string();
    let thread = arguments.comment.then(|| Thread::of_job(host, &subject)).transpose()?;
    let repository = Repository::open(host, &arguments.base, arguments.head.as_deref())?;
    let (usual, mut answer) = (tools.of_command(cli, host)?, Answer::default());
    for tool in
        tools.all().into_iter().filter(|tool| cli.common.product.is_none() || usual.is_called(tool.product().id))
    {
        let Bump { moves, doubts } = Bump::find(&repository, &tool.packaging().names)?;
        if !doubts.is_empty() {
            answer.statuses.push(Status::NotEstablished);
            answer.document.title(format!("How this change moves {} cannot be told", tool.product().name));
            answer.document.bullets(doubts.iter().map(Line::from).collect());
            answer.doubts.extend(doubts);
        }
        moves.iter().for_each(|moved| answer.add(invocation, tool, moved, arguments));
    }
    let is_news = !answer.statuses.is_empty();
    if !is_news {
        answer.document.paragraph("This change moves no pinned release.");
    }
    output.emit(|| json!({"moves": answer.moves, "doubts": answer.doubts}), || answer.document.clone())?;
    if let Some(thread) = thread
        && let Commented::Forbidden = thread.say(&answer.document.to_markdown(), is_news)?
        && is_news
    {
        console.warn("the token may not comment; give it leave to write to pull requests");
    }
    Ok(Status::of_all(answer.statuses))
}

type Part = Result<(Status, Value, Document)>;

impl Answer {
    /// A part that fails is reported in its place, so that no earlier comment stands for this release.
    fn add(&mut self, invocation: Invocation, tool: &dyn Tool, moved: &Move, arguments: &Arguments) {
        let (product, Move { from, to, files }) = (tool.product(), moved);
        let from_text = from.as_ref().map(|from| format!("from {from} ")).unwrap_or_default();
        self.document.title(format!("This change moves {} {from_text}to {to}", product.name));
        self.document.paragraph(format!("It is pinned in {}.", words::short_list(files, 5)));
        let mut json = json!({"product": product.id, "from": from, "to": to, "files": files});
        let parts = self.parts(invocation, tool, moved, arguments).unwrap_or_else(|why| vec![("accounts", Err(why))]);
        for (name, part) in parts {
            match part {
                Ok((status, own, document)) => {
                    json[name] = own;
                    self.statuses.push(status);
                    self.document.add_below(document);
                }
                Err(why) => {
                    json[name] = json!({"error": format!("{why:#}")});
                    self.statuses.push(Status::of_error(&why));
                    let lead = Line::default().strong(format!("No answer on the {name}"));
                    self.document.paragraph(lead.plain(format!(": {why:#}")));
                }
            }
        }
        if let Some(from) = from {
            self.document.paragraph(format!("To keep all as it was, leave the pin at {from}."));
        } else {
            self.document.paragraph("No single release is known from before, so there is none to compare it with.");
            self.statuses.push(Status::of_comparison(false, false, true, arguments.filter.exit_code));
        }
        self.moves.push(json);
    }

    fn parts(
        &mut self,
        invocation: Invocation,
        tool: &dyn Tool,
        moved: &Move,
        arguments: &Arguments,
    ) -> Result<Vec<(&'static str, Part)>> {
        let (host, product, named) = (invocation.host, tool.product(), &invocation.cli.common.account);
        let mut policy = Policy::find(host, product, &PRODUCTS, Claude.project_folder(), arguments.policy.as_deref());
        policy.files.iter_mut().for_each(|file| file.path = host.shorten_in_project(&file.path).into());
        let team = Team::find(product, &PRODUCTS, named, &policy, || tool.audience(host))?;
        team.own.remark.iter().for_each(|remark| self.document.paragraph(remark));
        let own = invocation.session_for(tool, team.own)?;
        let mut parts = vec![("policy", verdict(&own, &policy, moved))];
        if let Some(from) = &moved.from {
            let (old, new) = (&Rel::Version(from.clone()), &Rel::Version(moved.to.clone()));
            parts.push((
                "defaults",
                defaults(&invocation.session_for(tool, team.possible)?, old, new, &arguments.filter),
            ));
            // Its keys are few, so the filter is not for it.
            parts.push(("configuration", diff::mine(&own, old, new, &Filter::default(), Scope::Project)));
        }
        Ok(parts)
    }
}

fn verdict(session: &Session, policy: &Policy, moved: &Move) -> Part {
    if let Some((path, why)) = policy.unusable.first() {
        anyhow::bail!("{}: {why}", session.releases.host.shorten_in_project(path));
    }
    let mut document = Document::default();
    if !policy.files.iter().any(|file| file.has_claims()) {
        return Ok((Status::Fine, Value::Null, document));
    }
    let (release, mut json) = (Resolved::Published(moved.to.clone()), Value::Null);
    let status = check::review(session, &policy.files, &release, &Selection::default(), false, |review| {
        (json, document) = (review.json(), review.document());
    })?;
    let title = match status {
        Status::Fine => "The policy holds",
        Status::Changed => "The policy is broken",
        _ => "The policy could not be checked in full",
    };
    Ok((status, json, Document([Document::titled(title).0, document.0].concat())))
}

/// A key that only another product has is left out, and gates nothing here.
fn defaults(session: &Session, old: &Rel, new: &Rel, filter: &Filter) -> Part {
    let vendors = session.invocation.tools.all().map(|tool| tool as &dyn Vendor);
    let mut own = filter.clone();
    own.keys = own_keys(&filter.keys, session.vendor, &vendors);
    own.exit_code &= own.keys.is_empty() == filter.keys.is_empty();
    let (mut json, mut document) = Default::default();
    let status = diff::answer(session, old, new, &own, |compared| {
        (json, document) = (compared.json(), compared.document());
        Ok(())
    })?;
    Ok((status, json, document))
}
