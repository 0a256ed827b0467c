use super::arguments::Format;
use super::{Session, Status, output};
use crate::claims::{Standing, Test};
use crate::releases::{Checked, Checker, Paper, Rel};
use crate::render::{Line, facts, words};
use crate::text::plain;
use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 6] = ["md", "markdown", "mdx", "html", "htm", "toml"];
const SKIPPED_FOLDERS: [&str; 3] = [".git", "node_modules", "target"];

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

struct Row<'r> {
    file: &'r Path,
    line: usize,
    /// A fault of the document, or what its claim came to.
    result: Result<Checked, String>,
}

fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// A link to nothing that is not named as a document is, or that an editor leaves as its lock on one.
fn is_stray_link(path: &Path) -> bool {
    let is_lock = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".#"));
    path.is_symlink() && !path.exists() && (is_lock || !is_document(path))
}

fn papers(paths: &[PathBuf]) -> Result<Vec<Paper>> {
    let mut files = Vec::new();
    for path in paths {
        ensure!(path.exists(), "there is no file {}; a release to check against goes after --release", path.display());
        let is_searched = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name)
        };
        for entry in
            walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched)
        {
            let entry = match entry {
                Err(error) if error.loop_ancestor().is_some() || error.path().is_some_and(is_stray_link) => continue,
                entry => entry.map_err(|error| anyhow::anyhow!("{error}"))?,
            };
            if !entry.file_type().is_dir() && (entry.depth() == 0 || is_document(entry.path())) {
                files.push((entry.depth() == 0, entry.into_path()));
            }
        }
    }
    files.par_iter().map(|(is_named, path)| Paper::read(path.strip_prefix(".").unwrap_or(path), *is_named)).collect()
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let papers = papers(&arguments.paths)?;
    let has_claims = papers.iter().any(|paper| !paper.blocks.is_empty() || !paper.faults.is_empty());
    ensure!(
        has_claims,
        "no claims were found in {}; `agentdiff stamp` prints a block to paste",
        words::count(papers.len(), "file")
    );
    let release = session.releases.resolve(&arguments.release)?;
    let defaults = session.releases.snapshot_of(&release)?;
    let mut checker = Checker::new(&session.releases, release, defaults)?;
    let integrity = if arguments.update { checker.integrity()? } else { None };
    let (mut rows, mut updated, mut not_updated) = (Vec::new(), Vec::new(), Vec::new());
    let (is_verified, mut rewritten) = (checker.defaults.unverified.is_none(), HashSet::new());
    for paper in &papers {
        let file = paper.path.as_path();
        rows.extend(paper.faults.iter().map(|fault| Row { file, line: fault.line, result: Err(fault.why.clone()) }));
        let mut holding = Vec::new();
        for block in &paper.blocks {
            let first = rows.len();
            for claim in &block.claims {
                match checker.key_fault(block, claim) {
                    Some(fault) => rows.push(Row { file, line: fault.line, result: Err(fault.why) }),
                    None => rows.extend(checker.check(block, claim)?.into_iter().map(|checked| Row {
                        file,
                        line: claim.line,
                        result: Ok(checked),
                    })),
                }
            }
            let is_elsewhere = block.release.as_ref().is_some_and(|(release, _)| *release != checker.defaults.version);
            holding.extend(
                (is_elsewhere && rows[first..].iter().all(|row| row.standing() == Some(Standing::Holds)))
                    .then_some(block),
            );
        }
        // A file can be reached twice, through a link.
        if arguments.update && is_verified && !holding.is_empty() && rewritten.insert(dunce::canonicalize(file).ok()) {
            match checker.restamp(paper, &holding, integrity.as_deref()) {
                Ok(()) => updated.push(file.display().to_string()),
                Err(why) => not_updated.push(format!("{}: {why:#}", file.display())),
            }
        }
    }
    let count = |standing| rows.iter().filter(|row| row.standing() == standing).count();
    let kinds = [
        (Some(Standing::Broken), "broken"),
        (Some(Standing::Unknown), "not established"),
        (None, "malformed"),
        (Some(Standing::Waived), "waived"),
    ];
    let tally = kinds
        .iter()
        .filter(|(standing, _)| count(*standing) > 0)
        .map(|(standing, name)| format!(", {} {name}", count(*standing)));
    let holding = count(Some(Standing::Holds));
    let summary = format!(
        "Claude Code {}: {} hold{}{}.",
        checker.defaults.version,
        words::count(holding, "claim"),
        if holding == 1 { "s" } else { "" },
        tally.collect::<String>()
    );
    if session.output.format == Format::Github {
        let problems = facts::unverified(&checker.defaults).into_iter().chain(not_updated.iter().cloned());
        let problems = problems.map(|text| format!("::error title=agentdiff::{}\n", annotation_data(&text)));
        output::print(
            &(problems.chain(rows.iter().filter_map(Row::annotation)).collect::<String>() + &summary + "\n"),
        )?;
    } else {
        let json = || json!({"version": checker.defaults.version, "claims": rows.iter().map(Row::json).collect::<Value>(), "updated": updated, "not_updated": not_updated, "unverified": checker.defaults.unverified});
        session.output.emit(json, || {
            let mut document = facts::opening(&[&checker.defaults]);
            for (standing, name) in kinds {
                let line = |row: &Row| {
                    Line::default()
                        .strong(format!("{}:{}", row.file.display(), row.line))
                        .plain(": ")
                        .join(row.sentence())
                };
                document.section(
                    &(name[..1].to_uppercase() + &name[1..]),
                    rows.iter().filter(|row| row.standing() == standing).map(line).collect(),
                );
            }
            document.section("Restamped", updated.iter().map(Line::from).collect());
            document.section("Could not be restamped", not_updated.iter().map(Line::from).collect());
            document.paragraph(summary.as_str());
            if arguments.update && holding < rows.len() {
                document.paragraph("A block is restamped only if all its claims hold. Correct the others, or paste a new `agentdiff stamp`.");
            }
            document
        })?;
    }
    Ok(if count(None) > 0 || !not_updated.is_empty() {
        Status::Error
    } else if is_verified && count(Some(Standing::Broken)) > 0 {
        Status::Changed
    } else if !is_verified || count(Some(Standing::Unknown)) > 0 {
        Status::NotEstablished
    } else {
        Status::Fine
    })
}

impl Row<'_> {
    fn standing(&self) -> Option<Standing> {
        self.result.as_ref().ok().map(|checked| checked.finding.standing)
    }

    fn sentence(&self) -> Line {
        self.result.as_ref().map_or_else(Line::from, Checked::sentence)
    }

    fn json(&self) -> Value {
        let (file, line) = (self.file.to_string_lossy(), self.line);
        let Checked { finding, broken_by } = match &self.result {
            Ok(checked) => checked,
            Err(why) => return json!({"file": file, "line": line, "status": "malformed", "why": why}),
        };
        let claimed = match &finding.test {
            Test::Equals(value) => json!({"equals": value}),
            Test::OneOf(options) => json!({"one_of": options}),
            Test::AtMost(bound) => json!({"at_most": bound}),
            Test::AtLeast(bound) => json!({"at_least": bound}),
            Test::Unchanged => json!({"unchanged": true}),
        };
        let mut json = json!({"file": file, "line": line, "status": finding.standing, "key": finding.key, "claimed": claimed, "why": finding.why, "broken_by": broken_by});
        finding.value.iter().for_each(|value| json["value"] = value.clone());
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
