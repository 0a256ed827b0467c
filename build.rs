//! Packs `snapshots/` for the executable: each fact is kept only where it changes, and for a further account
//! only if its course differs from the first account's.
//!
//! `src/store/shipped.rs` reads the result and describes its layout.

use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Fields<'t> = BTreeMap<&'t str, &'t RawValue>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// For each key, the index of each release in which its fact changes, and that fact; empty where there is none.
type Timelines<'t> = BTreeMap<String, Vec<(usize, &'t str)>>;

struct File<'t> {
    fields: Fields<'t>,
    facts: BTreeMap<String, &'t RawValue>,
    sections: BTreeMap<&'t str, Fields<'t>>,
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=snapshots");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    pack(Path::new("snapshots"), &out.join("claude"))?;
    pack(Path::new("snapshots/codex"), &out.join("codex"))
}

fn pack(folder: &Path, out: &Path) -> Result<()> {
    let mut texts = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"));
        if let Some(version) = name.and_then(|name| name.parse::<semver::Version>().ok()) {
            texts.insert(version, fs::read_to_string(&path)?);
        }
    }
    let files = texts.values().map(|text| File::parse(text)).collect::<Result<Vec<_>>>()?;
    let accounts: BTreeSet<_> = files.iter().flat_map(|file| file.sections.keys().copied()).collect();
    let mut releases = String::new();
    for (version, File { fields, .. }) in texts.keys().zip(&files) {
        let bare = |name: &str| member(fields, name, "").trim_matches('"');
        let package: Value = serde_json::from_str(member(fields, "package", "null"))?;
        writeln!(releases, "{version}\t{}\t{}\t{package}", bare("previous"), bare("published"))?;
    }
    let (first, mut records) = (timelines(&files, "")?, Vec::new());
    let mut tracks = format!("\t{}\n{}", standings(&files, "", &mut records)?, lines(first.iter()));
    for account in accounts {
        let own = timelines(&files, account)?;
        let differing = lines(own.iter().filter(|(key, runs)| first.get(*key) != Some(runs)));
        write!(tracks, "\x0c{account}\t{}\n{differing}", standings(&files, account, &mut records)?)?;
    }
    fs::create_dir_all(out)?;
    fs::write(out.join("releases.tsv"), releases)?;
    fs::write(out.join("records.jsonl"), records.join("\n"))?;
    fs::write(out.join("tracks.tsv"), tracks)?;
    for table in ["verdicts.tsv", "reviews.tsv", "builds.tsv", "rates.jsonl"] {
        fs::write(out.join(table), fs::read(folder.join(table)).unwrap_or_default())?;
    }
    Ok(())
}

impl<'t> File<'t> {
    fn parse(text: &'t str) -> Result<Self> {
        let fields: Fields = serde_json::from_str(text)?;
        let facts = serde_json::from_str(member(&fields, "facts", "{}"))?;
        Ok(Self { facts, sections: serde_json::from_str(member(&fields, "accounts", "{}"))?, fields })
    }
}

fn member<'t>(fields: &Fields<'t>, name: &str, otherwise: &'t str) -> &'t str {
    fields.get(name).map_or(otherwise, |raw| raw.get())
}

/// How the account stands with each release. The first account has the empty name.
fn standings(files: &[File], account: &str, records: &mut Vec<String>) -> Result<String> {
    let mut standings = Vec::new();
    for file in files {
        let mut witnesses: serde_json::Map<_, _> = serde_json::from_str(member(&file.fields, "witnesses", "{}"))?;
        match file.sections.get(account) {
            None if account.is_empty() => {}
            None => {
                standings.push(String::new());
                continue;
            }
            Some(section) if let Some(why) = section.get("unsupported") => {
                standings.push(why.get().trim_matches('"').to_owned());
                continue;
            }
            Some(section) => {
                witnesses.extend(serde_json::from_str::<serde_json::Map<_, _>>(member(section, "witnesses", "{}"))?)
            }
        }
        let record = Value::from(witnesses).to_string();
        let line = records.iter().position(|known| *known == record).unwrap_or(records.len());
        if line == records.len() {
            records.push(record);
        }
        standings.push(line.to_string());
    }
    Ok(standings.join("\t"))
}

fn timelines<'t>(files: &[File<'t>], account: &str) -> Result<Timelines<'t>> {
    let mut timelines = Timelines::new();
    for (index, file) in files.iter().enumerate() {
        let section = file.sections.get(account).map_or("{}", |section| member(section, "facts", "{}"));
        let own: BTreeMap<String, &RawValue> = serde_json::from_str(section)?;
        for key in file.facts.keys().chain(own.keys()) {
            if !timelines.contains_key(key) {
                timelines.insert(key.clone(), Vec::new());
            }
        }
        for (key, runs) in &mut timelines {
            let fact = own.get(key).or(file.facts.get(key)).map(|raw| raw.get());
            let fact = fact.filter(|fact| *fact != "null").unwrap_or_default();
            if runs.last().is_none_or(|(_, last)| *last != fact) {
                runs.push((index, fact));
            }
        }
    }
    Ok(timelines)
}

fn lines<'t>(timelines: impl Iterator<Item = (&'t String, &'t Vec<(usize, &'t str)>)>) -> String {
    let line = |(key, runs): (&String, &Vec<(usize, &str)>)| {
        runs.iter().fold(key.clone(), |line, (index, fact)| format!("{line}\t{index}\t{fact}")) + "\n"
    };
    timelines.map(line).collect()
}
