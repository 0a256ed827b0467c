use super::{Session, Status};
use crate::facts::Range;
use crate::releases::{Filled, Filling, Rel, Releases};
use crate::render::{Document, Line, words};
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

/// Write <version>.json for each release; a range fills in what is missing
#[derive(clap::Args)]
#[command(after_help = "\
Exits 2 if a release failed, else 3 if one is incomplete or, with --strict, lost
facts. Run it again to resume.

Examples:
  agentdiff snapshot current
  agentdiff snapshot 2.1.300.. --out snapshots --strict
  agentdiff snapshot 2.1.339.. --out snapshots --builds
  agentdiff snapshot 0.170.0.. --out snapshots --product codex")]
pub struct Arguments {
    /// Releases, or ranges such as 2.1.266..2.1.318; `..` is every release
    #[arg(value_name = "REL|RANGE", required = true)]
    targets: Vec<RelOrRange>,
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Fail if a new snapshot does not know a fact that the one before it knew
    #[arg(long)]
    strict: bool,
    /// Also open these platforms' builds of each release, or all, and record their hashes
    #[arg(long, value_name = "PLATFORMS", num_args = 0..=1, require_equals = true, value_delimiter = ',', value_parser = crate::host::PLATFORMS, hide_possible_values = true)]
    builds: Option<Vec<String>>,
    /// Also measure what each release charges for long prompts, fast mode, a region and searches
    #[arg(long)]
    rates: bool,
}

#[derive(Clone)]
enum RelOrRange {
    One(Rel),
    Many(Range),
}

impl Arguments {
    pub fn releases(&self) -> Vec<&Rel> {
        self.targets
            .iter()
            .filter_map(|target| if let RelOrRange::One(rel) = target { Some(rel) } else { None })
            .collect()
    }
}

impl std::str::FromStr for RelOrRange {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains("..") && !text.contains(['/', '\\']) {
            text.parse().map(Self::Many)
        } else {
            text.parse().map(Self::One)
        }
    }
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let (releases, out) = (&session.releases, &session.releases.own_folder_in(&arguments.out)?);
    let (mut filled, mut failed) = (Vec::new(), Vec::new());
    for target in &arguments.targets {
        let written = match target {
            RelOrRange::Many(range) => releases.fill(range, out),
            RelOrRange::One(rel) => {
                releases.resolve(rel).and_then(|release| releases.whole(&release)).and_then(|snapshot| {
                    Ok(vec![Filled { filling: Releases::write(&snapshot, out)?, version: snapshot.version }])
                })
            }
        };
        match written {
            Ok(written) => filled.extend(written),
            Err(why) if arguments.targets.len() == 1 => return Err(why),
            Err(why) => failed.push(format!("{why:#}")),
        }
    }
    if arguments.targets.iter().any(|target| matches!(target, RelOrRange::Many(_))) && out.is_dir() {
        releases.store_verdicts(out)?;
    }
    let present = filled.iter().filter(|filled| !matches!(filled.filling, Filling::Failed(_)));
    let versions: Vec<_> = present.map(|filled| filled.version.clone()).collect();
    for version in versions.iter().filter(|_| arguments.rates) {
        failed.extend(releases.fill_rates(version, out).err().map(|why| format!("{version}: its rates: {why:#}")));
    }
    let mut builds = 0;
    if let Some(platforms) = &arguments.builds {
        for Filled { version, filling } in releases.fill_builds(&versions, platforms, out)? {
            match filling {
                Filling::Failed(why) => failed.push(format!("{version}: {why:#}")),
                _ => builds += 1,
            }
        }
    }
    let (mut written, mut kept, mut incomplete) = (Vec::new(), 0, Vec::new());
    for Filled { version, filling } in filled {
        match filling {
            Filling::Kept => kept += 1,
            Filling::Failed(why) => failed.push(format!("{version}: {why:#}")),
            Filling::Written => written.push(version),
            Filling::Incomplete(why) => {
                incomplete.push(format!("{version}: {why}"));
                written.push(version);
            }
        }
    }
    for version in written.iter().filter(|_| arguments.strict) {
        let lost = Releases::set_aside_if_poorer(version, out)?;
        if !lost.is_empty() {
            incomplete.push(format!(
                "{version}: no longer known: {}; set aside as {version}.rejected",
                words::short_list(&lost, 4)
            ));
        }
    }
    session.output.emit(
        || json!({"written": written, "kept": kept, "builds": builds, "incomplete": incomplete, "failed": failed}),
        || {
            let mut document = Document::default();
            document.paragraph(match &written[..] {
                [only] if kept == 0 => format!("Wrote {}", crate::store::snapshot_path(out, only).display()),
                _ => format!(
                    "Wrote {} to {}; {kept} already there.",
                    words::count(written.len(), "snapshot"),
                    out.display()
                ),
            });
            if arguments.builds.is_some() {
                document.paragraph(format!("Opened {} that the folder had no hash of.", words::count(builds, "build")));
            }
            document.section("Incomplete", incomplete.iter().map(Line::from).collect());
            document.section("Failed", failed.iter().map(Line::from).collect());
            document
        },
    )?;
    Ok(match (failed.is_empty(), incomplete.is_empty()) {
        (false, _) => Status::Error,
        (_, false) => Status::NotEstablished,
        _ => Status::Fine,
    })
}
