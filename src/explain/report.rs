//! An explanation as a document and as JSON.

use super::explanation::{Explanation, Ineffective};
use super::remedy::Remedy;
use super::{Choice, Config, Field, FlagEffects, Item, Outcome, Question, Surroundings, want};
use crate::facts::{Account, Payment, Product, Snapshot, catalog};
use crate::render::{Document, Line, facts, words};
use anyhow::{Result, ensure};
use serde_json::{Value, json};

pub const WITHOUT_EFFECT: &str = "Without effect, in whole or in part";

pub struct Explained {
    pub(super) product: &'static Product,
    pub(super) account: &'static Account,
    pub(super) config: Config,
    pub(super) flags: FlagEffects,
    pub(super) defaults: Snapshot,
    pub(super) explanation: Explanation,
    /// The remedies of all ineffective settings as one.
    pub(super) remedy: Option<Remedy>,
    pub(super) by_parent: Vec<(String, Outcome)>,
    pub(super) question: Question,
}

impl Explained {
    /// Fails if the agents that were asked about do not exist, not even as a file that is skipped.
    pub(super) fn checked(self) -> Result<Self> {
        let outcome = &self.explanation.outcome;
        let mut known =
            outcome.rows.keys().chain(&outcome.refused).chain(self.config.agents.iter().map(|file| &file.agent));
        ensure!(
            known.any(|name| self.is_selected(name)),
            "{}",
            want::no_such_agent(&self.question.agents.join(","), outcome)
        );
        Ok(self)
    }

    pub fn version(&self) -> &semver::Version {
        &self.defaults.version
    }

    pub fn json(&self) -> Value {
        let Explanation { outcome, idle, .. } = &self.explanation;
        let models = |row: &Choice| json!({"model": row.model, "effort": row.effort});
        let row = |name: &str| {
            let mut json = models(&outcome.rows[name]);
            json["because"] = self.explanation.because(name, &self.defaults).into();
            json["file"] = json!(self.file_of(name).map(|file| &file.shown));
            for (member, value) in ["thinking", "max_tokens", "advisor"].into_iter().zip(&outcome.rows[name].extras) {
                json[member] = value.clone();
            }
            json["in_plan_mode"] = json!(outcome.planning.get(name).map(models));
            (name.to_owned(), json)
        };
        let limit = |(key, fact): (&String, _)| {
            let mut json = json!(fact);
            json["because"] = self.explanation.decider(key, Field::Limit, &self.defaults).to_string().into();
            (key.clone(), json)
        };
        let under = |(parent, outcome): &(String, Outcome)| {
            let rows = outcome.rows.iter().filter(|(name, _)| self.is_selected(name));
            (parent.to_string(), rows.map(|(name, row)| (name.clone(), models(row))).collect::<Value>())
        };
        json!({
            "version": self.defaults.version,
            "agents": self.names().into_iter().map(row).collect::<Value>(),
            "did_not_start": outcome.refused,
            "limits": outcome.limits.iter().map(limit).collect::<Value>(),
            "ineffective": self.explanation.ineffective,
            "remedy": self.remedy,
            "idle": idle.iter().map(Item::described).collect::<Value>(),
            "unexamined": self.config.remarks.unexamined,
            "by_parent": self.by_parent.iter().map(under).collect::<Value>(),
            "flags": self.flags.flags,
            "provider": provider(self.account, &self.config.surroundings),
            "assumed": assumptions(self.product, self.account, &self.config.surroundings),
        })
    }

    /// Without a title, since several accounts may share it.
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        self.write_agents(&mut document);
        if !self.by_parent.is_empty() {
            self.write_parents(&mut document);
        }
        document.section(WITHOUT_EFFECT, ineffective_lines(&self.explanation.ineffective));
        self.config.remarks.cautions.iter().for_each(|caution| document.paragraph(caution));
        if let Some(remedy) = &self.remedy {
            remedy.write("To get what those settings ask for,", &mut document);
        }
        if self.question.agents.is_empty() {
            self.write_limits(&mut document);
        }
        document.section(
            &format!("What your {}s do to the defaults", self.product.served),
            self.flags.lines(&self.defaults),
        );
        let idle: Vec<_> = self.explanation.idle.iter().map(Item::described).collect();
        if !idle.is_empty() {
            document.paragraph(format!("Set, but changing none of the above: {}.", words::short_list(&idle, 5)));
        }
        write_assumptions(self.product, self.account, &self.config, &mut document);
        document
    }

    fn write_limits(&self, document: &mut Document) {
        let limit = |(key, name): (&str, &str)| {
            let fact = &self.explanation.outcome.limits[key];
            let causes = self.explanation.causes.get(&(key.to_owned(), Field::Limit));
            let causes = causes.map(|causes| format!(", set by {}", words::list(causes))).unwrap_or_default();
            vec![name.into(), facts::described(Some(fact), fact.reading()).plain(causes)]
        };
        document.table(&["Limit", "Value"], catalog::limits().map(limit).collect());
    }
}

/// A line for each, but one for all that have one cause if they are more than two.
pub fn ineffective_lines(all: &[Ineffective]) -> Vec<Line> {
    let mut groups = Vec::new();
    for own in all {
        words::add_to_group(&mut groups, (&own.cause, own.is_whole_file), own);
    }
    let line = |alike: &[&Ineffective]| {
        let Ineffective { setting, file, why, cause, remedy, is_whole_file, .. } = alike[0];
        let name = |own: &&Ineffective| match &own.file {
            Some(file) if own.is_whole_file || alike.iter().all(|other| other.setting == *setting) => {
                file.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
            }
            _ => own.setting.clone(),
        };
        let some = words::short_list(&alike.iter().map(name).collect::<Vec<_>>(), 2);
        let (subject, why) = match file {
            _ if alike.len() > 1 && !is_whole_file && alike.iter().all(|other| other.setting == *setting) => {
                (Line::default().code(setting).plain(format!(" in each of {some}")), cause)
            }
            _ if alike.len() > 1 => (Line::from(format!("Each of {some}")), cause),
            Some(file) if *is_whole_file => (Line::default().code(file), why),
            Some(file) => (Line::default().code(setting).plain(format!(" in {file}")), why),
            None => (Line::default().code(setting), why),
        };
        let line = subject.plain(format!(": {why}{}", if why.ends_with('?') { "" } else { "." }));
        match remedy.as_ref().filter(|remedy| remedy.text.is_empty()) {
            Some(remedy) => line.plain(format!(" Remedy: {}.", remedy.action)),
            None => line,
        }
    };
    let lines = |(_, alike): &(_, Vec<&Ineffective>)| {
        alike.chunks(if alike.len() > 2 { alike.len() } else { 1 }).map(line).collect::<Vec<_>>()
    };
    groups.iter().flat_map(lines).collect()
}

pub fn write_unexamined(unexamined: &[String], document: &mut Document) {
    if !unexamined.is_empty() {
        document
            .paragraph(format!("Not examined, though it may bear on agents: {}.", words::short_list(unexamined, 6)));
    }
}

pub fn write_assumptions(product: &Product, account: &Account, config: &Config, document: &mut Document) {
    write_unexamined(&config.remarks.unexamined, document);
    document.remark(assumptions(product, account, &config.surroundings));
}

/// Who answers the requests, if not the vendor itself.
pub fn provider(account: &Account, surroundings: &Surroundings) -> Option<&'static str> {
    match account.payment {
        Payment::Provider => Some(account.name),
        _ => surroundings.has_custom_address.then_some("a custom address"),
    }
}

pub fn assumptions(product: &Product, account: &Account, surroundings: &Surroundings) -> String {
    let regions: Vec<_> = surroundings.variables.iter().filter(|(name, _)| name.contains("REGION")).collect();
    let place = match account.payment {
        Payment::Provider if regions.is_empty() => " No variable names a region, so one in the US was taken.".into(),
        Payment::Provider => {
            format!(" The runs had {}.", words::list(regions.iter().map(|(name, own)| format!("{name}={own}"))))
        }
        _ if surroundings.has_custom_address => {
            " You use a gateway, which may serve other models than those asked for.".into()
        }
        _ => String::new(),
    };
    let served = product.served;
    match surroundings.flags.len() {
        _ if let Some(why) = &surroundings.unreadable => format!("Your {served}s are unknown: {why}.{place}"),
        0 => format!("No {served}s are cached for this account, so they were at their fallbacks.{place}"),
        flags => format!("The release was given your {}.{place}", words::count(flags, &format!("cached {served}"))),
    }
}
