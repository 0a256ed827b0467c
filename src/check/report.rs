//! A review as a document, as JSON and as GitHub's annotations.

use super::review::ClaimResult;
use super::{Checked, Judgement, Review, Standing, Test, causes};
use crate::facts::Change;
use crate::render::{Document, Line, facts, words};
use crate::text::plain;
use serde_json::{Value, json};

const SECTIONS: [(Option<Standing>, &str); 4] = [
    (Some(Standing::Broken), "Broken"),
    (Some(Standing::Unknown), "Not established"),
    (None, "Malformed"),
    (Some(Standing::Waived), "Waived"),
];

impl Review<'_> {
    fn summary(&self) -> String {
        let holding = self.count(Some(Standing::Holds));
        let (product, version) = (self.panel.in_force.product().name, &self.panel.defaults().version);
        let verb = if holding == 1 { "holds" } else { "hold" };
        let subject = match self.is_only_of_what_ran {
            true => format!(
                "What {product} ran{}",
                self.panel.ran.as_ref().map(|ran| format!(", {}", ran.extent)).unwrap_or_default()
            ),
            false => format!("{product} {version}, for {}", words::audience(&self.panel.accounts_checked())),
        };
        let mut summary = format!("{subject}: {} {verb}", words::count(holding, "claim"));
        for (standing, name) in SECTIONS.into_iter().filter(|(standing, _)| self.count(*standing) > 0) {
            summary += &format!(", {} {}", self.count(standing), name.to_lowercase());
        }
        summary + "."
    }

    pub fn document(&self) -> Document {
        let mut document = facts::opening(&[self.panel.defaults()]);
        for (standing, name) in SECTIONS {
            let results: Vec<_> = self.results.iter().filter(|result| result.standing() == standing).collect();
            document.section(name, results.chunk_by(|a, b| a.file == b.file).flat_map(causes::lines).collect());
        }
        let broken = self.results.iter().filter_map(|result| result.result.as_ref().ok());
        if let Some(command) = causes::way_back(broken, self.panel.in_force.product(), &self.panel.defaults().version) {
            document.paragraph(Line::default().code(command).plain(" finds a setting that keeps it."));
        }
        document.section("Restamped", self.updated.iter().map(Line::from).collect());
        document.section("Could not be restamped", self.not_updated.iter().map(Line::from).collect());
        document.paragraph(self.summary());
        if self.is_updating && self.results.iter().any(|result| result.standing() != Some(Standing::Holds)) {
            document.paragraph("A block is restamped only if all its claims hold. Correct the others, or paste a new `agentdiff stamp`.");
        }
        document
    }

    pub fn json(&self) -> Value {
        json!({
            "version": self.panel.defaults().version,
            "claims": self.results.iter().map(ClaimResult::json).collect::<Value>(),
            "updated": self.updated,
            "not_updated": self.not_updated,
            "unverified": self.panel.defaults().unverified,
        })
    }

    pub fn annotations(&self) -> String {
        let mut text = String::new();
        for problem in facts::unverified(self.panel.defaults()).iter().chain(&self.not_updated) {
            text += &format!("::error title=agentdiff::{}\n", annotation_data(problem));
        }
        text.extend(self.results.iter().filter_map(ClaimResult::annotation));
        text + &self.summary() + "\n"
    }
}

impl ClaimResult<'_> {
    pub(super) fn sentence(&self) -> Line {
        self.result.as_ref().map_or_else(Line::from, Checked::sentence)
    }

    fn json(&self) -> Value {
        let (file, line) = (self.file.to_string_lossy(), self.line);
        let Checked { judgement, broken_by, accounts } = match &self.result {
            Ok(checked) => checked,
            Err(why) => return json!({"file": file, "line": line, "status": "malformed", "why": why}),
        };
        let claimed = match &judgement.test {
            Test::Equals(value) => json!({"equals": value}),
            Test::OneOf(options) => json!({"one_of": options}),
            Test::AtMost(bound) => json!({"at_most": bound}),
            Test::AtLeast(bound) => json!({"at_least": bound}),
            Test::Unchanged => json!({"unchanged": true}),
        };
        let mut json = json!({"file": file, "line": line, "status": judgement.standing, "key": judgement.key, "claimed": claimed, "why": judgement.why, "broken_by": broken_by, "accounts": accounts});
        if let Some(value) = &judgement.value {
            json["value"] = value.clone();
        }
        json
    }

    /// A GitHub Actions workflow command.
    fn annotation(&self) -> Option<String> {
        let level = match self.standing() {
            Some(Standing::Holds) => return None,
            Some(Standing::Waived) => "notice",
            _ => "error",
        };
        let file = annotation_data(&self.file.to_string_lossy()).replace(':', "%3A").replace(',', "%2C");
        Some(format!(
            "::{level} file={file},line={},title=agentdiff::{}\n",
            self.line,
            annotation_data(&self.sentence().unstyled())
        ))
    }
}

fn annotation_data(text: &str) -> String {
    plain(text).replace('%', "%25")
}

impl Checked {
    /// What was claimed, what is so, and since when.
    pub fn sentence(&self) -> Line {
        let Judgement { key, test, value, why, .. } = &self.judgement;
        let claimed = match test {
            Test::Equals(value) if value.is_null() => "absent".into(),
            Test::Equals(value) => words::value(value),
            Test::OneOf(options) => options.iter().map(words::value).collect::<Vec<_>>().join(" or "),
            Test::AtMost(bound) => format!("at most {}", words::value(bound)),
            Test::AtLeast(bound) => format!("at least {}", words::value(bound)),
            Test::Unchanged => "unchanged".into(),
        };
        let line = Line::default().code(key).plain(format!(" is claimed to be {claimed}, "));
        let line = match value {
            Some(value) => {
                line.plain("and is ").strong(if value.is_null() { "absent".into() } else { words::value(value) })
            }
            None => line.plain("and is unknown"),
        };
        let accounts = words::list(self.accounts.iter().map(|account| account.name));
        let line = if accounts.is_empty() { line } else { line.plain(format!(" for {accounts}")) };
        let line = match &self.broken_by {
            Some(change) => line
                .plain(format!(
                    "; broken {}{}",
                    if change.after.is_some() { "" } else { "in " },
                    words::release(change).unwrap_or_default()
                ))
                .join(words::when(&Change { after: None, ..change.clone() }, false)),
            None => line,
        };
        line.plain(why.as_ref().map(|why| format!(": {why}")).unwrap_or_default())
    }
}
