//! Keeps one comment up to date on a GitHub pull request or a GitLab merge request.

use crate::host::Host;
use crate::registry::plain_client;
use anyhow::{Context, Result, bail};
use reqwest::blocking::Client;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

/// GitHub refuses a comment of over 65,536 characters.
const MAX_BYTES: usize = 60_000;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 100;

/// The comments of the request that a CI job runs for.
pub struct Thread {
    /// By this the comment is found again.
    mark: String,
    client: Client,
    token: String,
    api: String,
    comments: String,
    /// A comment is edited at this address and its id.
    edits: (Method, String),
}

pub enum Commented {
    Done,
    /// The token may only read, as for a pull request from a fork.
    Forbidden,
}

#[derive(Debug, thiserror::Error)]
#[error("the server answered {0}")]
struct Refused(StatusCode);

impl Thread {
    /// Steps that ask about other things, as `subject` tells, keep a comment each.
    pub fn of_job(host: &Host, subject: &str) -> Result<Self> {
        let needed = |name: &str| host.variable(name).with_context(|| format!("--comment needs the variable {name}"));
        let pull = host.variable("GITHUB_REF").and_then(|name| name.strip_prefix("refs/pull/")?.split('/').next());
        let (token, api, comments, edits) = match (pull, host.variable("CI_MERGE_REQUEST_IID")) {
            (Some(number), _) => {
                let api = needed("GITHUB_API_URL")?;
                let issues = format!("{api}/repos/{}/issues", needed("GITHUB_REPOSITORY")?);
                let edits = (Method::PATCH, format!("{issues}/comments"));
                (needed("GITHUB_TOKEN")?, api, format!("{issues}/{number}/comments"), edits)
            }
            (_, Some(number)) => {
                let (api, project) = (needed("CI_API_V4_URL")?, needed("CI_MERGE_REQUEST_PROJECT_ID")?);
                let notes = format!("{api}/projects/{project}/merge_requests/{number}/notes");
                (needed("GITLAB_TOKEN")?, api, notes.clone(), (Method::PUT, notes))
            }
            _ => bail!("--comment works only in the CI job of a GitHub pull request or a GitLab merge request"),
        };
        let mark = format!("<!-- agentdiff-bump {} -->", crate::files::fingerprint(subject));
        Ok(Self { mark, client: plain_client()?, token: token.into(), api: api.into(), comments, edits })
    }

    /// Without `is_news`, only an earlier comment is brought up to date, and none is begun.
    pub fn say(&self, markdown: &str, is_news: bool) -> Result<Commented> {
        let body = format!("{}\n{}", self.mark, shortened(markdown));
        let written = self.earlier().and_then(|earlier| match earlier {
            Some(own) if own["body"].as_str().map(str::trim) == Some(body.trim()) => Ok(Value::Null),
            Some(own) => self.ask(self.edits.0.clone(), &format!("{}/{}", self.edits.1, own["id"]), Some(&body)),
            None if is_news => self.ask(Method::POST, &self.comments, Some(&body)),
            None => Ok(Value::Null),
        });
        match written {
            Err(why) if is_forbidden(&why) => Ok(Commented::Forbidden),
            written => written.map(|_| Commented::Done).context("cannot write the comment"),
        }
    }

    /// Anyone can copy the mark, and could go on editing a comment of theirs that we had taken over.
    fn earlier(&self) -> Result<Option<Value>> {
        // The token of a GitHub job has no user. Its comments are a bot's.
        let user = match self.ask(Method::GET, &format!("{}/user", self.api), None) {
            Err(why) if is_forbidden(&why) => None,
            user => Some(user?),
        };
        let is_ours = |comment: &&Value| {
            let author = comment.get("author").unwrap_or(&comment["user"]);
            comment["body"].as_str().is_some_and(|body| body.starts_with(&self.mark))
                && user.as_ref().map_or(author["type"] == "Bot", |user| author["id"] == user["id"])
        };
        for page in 1..=MAX_PAGES {
            let comments =
                self.ask(Method::GET, &format!("{}?per_page={PAGE_SIZE}&page={page}", self.comments), None)?;
            let comments = comments.as_array().context("the server did not list the comments")?;
            if comments.len() < PAGE_SIZE || comments.iter().any(|comment| is_ours(&comment)) {
                return Ok(comments.iter().find(is_ours).cloned());
            }
        }
        bail!("there are over {} comments", MAX_PAGES * PAGE_SIZE)
    }

    fn ask(&self, method: Method, address: &str, body: Option<&str>) -> Result<Value> {
        let mut request = self.client.request(method, address).bearer_auth(&self.token);
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(json!({"body": body}).to_string());
        }
        let response = request.send()?;
        anyhow::ensure!(response.status().is_success(), Refused(response.status()));
        Ok(serde_json::from_str(&response.text()?)?)
    }
}

fn is_forbidden(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Refused(StatusCode::FORBIDDEN)))
}

/// Cut before a heading, so that no block of code is left open.
fn shortened(markdown: &str) -> String {
    if markdown.len() <= MAX_BYTES {
        return markdown.into();
    }
    let kept = &markdown[..markdown.floor_char_boundary(MAX_BYTES)];
    format!("{}\nThe rest is in the job's output.\n", &kept[..kept.rfind("\n#").unwrap_or_default()])
}
