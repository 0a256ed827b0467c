use super::comparison::Filter;
use super::output::Output;
use super::products::{PRODUCTS, Tool};
use super::{Invocation, Session, Status, check, diff};
use crate::audit::Selection;
use crate::bump::{Bump, Commented, Move, Repository, Thread};
use crate::check::Policy;
use crate::claude::Claude;
use crate::facts::Account;
use crate::hook::Hooks;
use crate::progress::Progress;
use crate::releases::{Audience, Rel, Resolved};
use crate::render::{Document, Line, words};
use crate::store::History;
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
            answer.document.title(format!("Which release of {} is now pinned cannot be told", tool.product().name));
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

impl Answer {
    /// A part that fails is reported in its place, so that no earlier comment stands for this release.
    fn add(&mut self, invocation: Invocation, tool: &dyn Tool, moved: &Move, arguments: &Arguments) {
        let (product, Move { from, to, files }) = (tool.product(), moved);
        let from_text = from.as_ref().map(|from| format!("from {from} ")).unwrap_or_default();
        self.document.title(format!("This change moves {} {from_text}to {to}", product.name));
        self.document.paragraph(format!("It is pinned in {}.", words::short_list(files, 5)));
        let mut json = json!({"product": product.id, "from": from, "to": to, "files": files});
        let (host, named) = (invocation.host, arguments.policy.as_deref());
        let mut policy = Policy::find(host, product, &PRODUCTS, Claude.project_folder(), named);
        policy.files.iter_mut().for_each(|file| file.path = host.shorten_in_project(&file.path).into());
        let team = team(invocation, tool, &policy);
        let mut add_part = |name: &str, part: Result<(Status, Value, Document)>| match part {
            Ok((status, own, document)) => {
                json[name] = own;
                self.statuses.push(status);
                self.document.add_below(document);
            }
            Err(why) => {
                json[name] = json!({"error": format!("{why:#}")});
                self.statuses.push(Status::of_error(&why));
                self.document
                    .paragraph(Line::default().strong(format!("No answer on the {name}")).plain(format!(": {why:#}")));
            }
        };
        let session = |audience: &Audience| invocation.session_for(tool, audience.clone());
        match (team, from) {
            (Err(why), _) => add_part("accounts", Err(why)),
            (Ok(team), None) => {
                add_part("policy", session(&team.own).and_then(|own| verdict(&own, &policy, moved)));
                self.document.paragraph("No single release was pinned before, so there is none to compare it with.");
                self.statuses.push(Status::of_comparison(false, false, true, arguments.filter.exit_code));
            }
            (Ok(team), Some(from)) => {
                let (old, new, filter) = (&Rel::Version(from.clone()), &Rel::Version(to.clone()), &arguments.filter);
                add_part("policy", session(&team.own).and_then(|own| verdict(&own, &policy, moved)));
                add_part("defaults", session(&team.possible).and_then(|own| defaults(&own, old, new, filter)));
                // Its keys are few, so the filter is not for it.
                let mine = session(&team.own).and_then(|own| diff::mine(&own, old, new, &Filter::default()));
                add_part("configuration", mine);
                self.document.paragraph(format!("To keep all as it was, leave the pin at {from}."));
            }
        }
        self.moves.push(json);
    }
}

struct Team {
    /// Those whose configuration and policy are looked at.
    own: Audience,
    /// Every account, where nothing says which the team has.
    possible: Audience,
}

/// The accounts that `--account` names, else those that the policy names, else those that are configured.
fn team(invocation: Invocation, tool: &dyn Tool, policy: &Policy) -> Result<Team> {
    let (product, named) = (tool.product(), &invocation.cli.common.account);
    let is_own = |name: &&String| name.eq_ignore_ascii_case("all") || product.account(name).is_ok();
    if let Some(name) =
        named.iter().find(|name| !is_own(name) && PRODUCTS.iter().all(|other| other.account(name).is_err()))
    {
        product.account(name)?;
    }
    let mut accounts = product.accounts_named(&named.iter().filter(is_own).collect::<Vec<_>>())?;
    if accounts.is_empty() {
        let blocks = || policy.files.iter().flat_map(|file| &file.blocks);
        let is_claimed = |account: &&Account| blocks().any(|block| block.named_accounts.contains(account));
        accounts = product.accounts.iter().filter(is_claimed).collect();
    }
    let is_told = !accounts.is_empty();
    let own = if is_told { Audience { accounts, remark: None } } else { tool.audience(invocation.host)? };
    let possible = match is_told || own.accounts != [product.first_account()] {
        true => own.clone(),
        false => Audience { accounts: product.accounts.iter().collect(), remark: None },
    };
    Ok(Team { own, possible })
}

fn verdict(session: &Session, policy: &Policy, moved: &Move) -> Result<(Status, Value, Document)> {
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
fn defaults(session: &Session, old: &Rel, new: &Rel, filter: &Filter) -> Result<(Status, Value, Document)> {
    let has = |tool: &dyn Tool, key: &str| History::shipped(tool.shipped(tool.product().first_account())).has_key(key);
    let is_another_s =
        |key: &String| !has(session.vendor, key) && session.invocation.tools.all().iter().any(|tool| has(*tool, key));
    let mut own = filter.clone();
    own.keys.retain(|key| !is_another_s(key));
    own.exit_code &= own.keys.is_empty() == filter.keys.is_empty();
    let (mut json, mut document) = Default::default();
    let status = diff::answer(session, old, new, &own, |compared| {
        (json, document) = (compared.json(), compared.document());
        Ok(())
    })?;
    Ok((status, json, document))
}
