//! Packs `snapshots/` for the executable: each fact is kept only where it changes.
//!
//! `src/store/shipped.rs` reads the result and describes its layout.

use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

type Fields<'t> = BTreeMap<String, &'t RawValue>;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=snapshots");
    let mut files = BTreeMap::new();
    for entry in fs::read_dir("snapshots")? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"));
        if let Some(version) = name.and_then(|name| name.parse::<semver::Version>().ok()) {
            files.insert(version, fs::read_to_string(&path)?);
        }
    }
    let (mut releases, mut witnesses) = (String::new(), Vec::new());
    let mut runs: BTreeMap<String, Vec<(usize, &str)>> = BTreeMap::new();
    for (index, (version, text)) in files.iter().enumerate() {
        let fields: Fields = serde_json::from_str(text)?;
        let compact = |name: &str| {
            serde_json::from_str(fields.get(name).map_or("null", |raw| raw.get()))
                .map(|value: serde_json::Value| value.to_string())
        };
        let record = compact("witnesses")?;
        let shared = witnesses.iter().position(|known| *known == record).unwrap_or(witnesses.len());
        if shared == witnesses.len() {
            witnesses.push(record);
        }
        let bare = |name: &str| fields.get(name).map_or("", |raw| raw.get().trim_matches('"'));
        writeln!(
            releases,
            "{version}\t{}\t{}\t{shared}\t{}",
            bare("previous"),
            bare("published"),
            compact("package")?
        )?;
        let mut facts: Fields = serde_json::from_str(fields["facts"].get())?;
        for (key, runs) in &mut runs {
            let fact = facts.remove(key).map_or("", RawValue::get);
            if runs.last().is_none_or(|(_, last)| *last != fact) {
                runs.push((index, fact));
            }
        }
        runs.extend(facts.into_iter().map(|(key, fact)| (key, vec![(index, fact.get())])));
    }
    let line = |(key, runs): (&String, &Vec<(usize, &str)>)| {
        runs.iter().fold(key.clone(), |line, (index, fact)| format!("{line}\t{index}\t{fact}")) + "\n"
    };
    let out = env::var("OUT_DIR")?;
    let out = Path::new(&out);
    fs::write(out.join("releases.tsv"), releases)?;
    fs::write(out.join("witnesses.jsonl"), witnesses.join("\n"))?;
    fs::write(out.join("facts.tsv"), runs.iter().map(line).collect::<String>())?;
    for table in ["verdicts.tsv", "builds.tsv"] {
        fs::write(out.join(table), fs::read(Path::new("snapshots").join(table)).unwrap_or_default())?;
    }
    Ok(())
}
