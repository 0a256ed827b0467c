//! Tells the failed claims of one file by cause, and points to the way back.

use super::review::ClaimResult;
use super::{Checked, Standing, Test};
use crate::explain::Outcome;
use crate::facts::key::{self, MAIN};
use crate::facts::{Change, Product, model};
use crate::render::{Line, story, words};
use semver::Version;

const MOST_NAMED: usize = 2;
const MOST_WANTS: usize = 3;

fn placed(results: &[&ClaimResult], sentence: Line) -> Line {
    let mut lines: Vec<_> = results.iter().map(|result| result.line).collect();
    lines.sort_unstable();
    lines.dedup();
    let others = match lines.len() {
        1 => String::new(),
        count => format!(" and {}", words::count(count - 1, "more claim")),
    };
    Line::default()
        .strong(format!("{}:{}", results[0].file.display(), lines[0]))
        .plain(format!("{others}: "))
        .join(sentence)
}

/// A claim of one value that is broken is a change from that value.
fn as_change(result: &ClaimResult) -> Option<Change> {
    let Checked { judgement, broken_by, .. } = result.result.as_ref().ok()?;
    let (Test::Equals(claimed), Standing::Broken, None) = (&judgement.test, judgement.standing, &judgement.why) else {
        return None;
    };
    let (key, from, to) = (judgement.key.clone(), claimed.clone(), judgement.value.clone()?);
    Some(Change { key, from, to, flag: None, ..broken_by.clone().unwrap_or_default() })
}

/// In the order of their first lines.
pub fn lines(results: &[&ClaimResult]) -> Vec<Line> {
    let (mut by_accounts, mut alike) = (Vec::new(), Vec::new());
    for result in results {
        match (&result.result, as_change(result)) {
            (Ok(checked), Some(change)) => words::add_to_group(&mut by_accounts, &checked.accounts, (*result, change)),
            (Ok(Checked { judgement, accounts, .. }), None) => {
                let cause = Ok((&judgement.value, &judgement.why, accounts));
                words::add_to_group(&mut alike, (result.line, cause), *result);
            }
            (Err(why), _) => words::add_to_group(&mut alike, (result.line, Err(why)), *result),
        }
    }
    let mut groups = Vec::new();
    for (accounts, broken) in by_accounts {
        let (results, changes): (Vec<_>, Vec<_>) = broken.into_iter().unzip();
        let mut untold: Vec<_> = results.into_iter().map(Some).collect();
        for entry in story::tell_outcome(&changes, &|_, _| None) {
            let places = entry.changes.iter().filter_map(|change| changes.element_offset(change));
            let names = words::list(accounts.iter().map(|account| account.name));
            let sentence = Line::default().faint(format!("for {names}: ")).join(entry.line(true));
            groups.push((places.filter_map(|place| untold[place].take()).collect::<Vec<_>>(), sentence));
        }
        groups.extend(untold.into_iter().flatten().map(|result| (vec![result], Line::default())));
    }
    for (_, results) in alike {
        let others = results[1..].iter().filter_map(|result| Some(&result.result.as_ref().ok()?.judgement.key));
        let others = words::short_list(&others.collect::<Vec<_>>(), MOST_NAMED);
        let sentence = results[0].sentence().plain(format!(". The same goes for {others}"));
        groups.push((results, sentence));
    }
    let mut lines = Vec::new();
    for (results, sentence) in groups {
        match results.len() {
            ..=1 => lines.extend(results.iter().map(|result| (result.line, placed(&[result], result.sentence())))),
            _ => lines
                .push((results.iter().map(|result| result.line).min().unwrap_or_default(), placed(&results, sentence))),
        }
    }
    lines.sort_by_key(|(line, _)| *line);
    lines.into_iter().map(|(_, line)| line).collect()
}

/// The command that finds settings for the first few broken claims on a model or an effort.
pub fn way_back<'c>(
    checked: impl Iterator<Item = &'c Checked>,
    product: &Product,
    version: &Version,
) -> Option<String> {
    let mut wants = Vec::new();
    for judgement in
        checked.map(|checked| &checked.judgement).filter(|own| own.standing == Standing::Broken && own.why.is_none())
    {
        let (name, field) = match key::parts(&judgement.key) {
            key::Parts { topic: "session", name, field: "" } => (MAIN.into(), name),
            key::Parts { topic: "agent", name, field } => (key::name_of(name), field.trim_start_matches("request.")),
            _ => continue,
        };
        let claimed = match &judgement.test {
            Test::Equals(value) | Test::AtMost(value) | Test::AtLeast(value) => value.as_str(),
            Test::OneOf(values) => values.first().and_then(|value| value.as_str()),
            Test::Unchanged => None,
        };
        let is_value = |value: &&str| match field {
            "model" => product.is_model(value),
            _ => field == "effort" && product.efforts.contains(value),
        };
        let name = name.trim_end_matches(Outcome::PLANNING).to_owned();
        if let Some(value) = claimed.filter(is_value)
            && wants.iter().all(|(own, own_field, _)| (own, *own_field) != (&name, field))
        {
            wants.push((name, field, model::canonical(value)));
        }
    }
    // Agents follow the main conversation, so its setting may mend them all.
    wants.sort_by_key(|(name, ..)| name != MAIN);
    let wants: Vec<_> = wants.iter().take(MOST_WANTS).map(|(name, _, value)| format!("{name}={value}")).collect();
    let wants = shlex::try_quote(&wants.join(",")).ok()?.into_owned();
    (wants != "''").then(|| format!("agentdiff explain {} --want {wants}", product.release(version)))
}
