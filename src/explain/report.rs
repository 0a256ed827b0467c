//! An explanation as a document and as JSON.

use super::explanation::{Explanation, Ineffective};
use super::remedy::Remedy;
use super::{Choice, Config, Field, FlagEffects, Outcome, Surroundings};
use crate::facts::key::MAIN;
use crate::facts::{Account, Payment, Product, Snapshot, catalog, model};
use crate::render::{Document, Line, facts, words};
use serde_json::{Value, json};

pub struct Explained {
    pub(super) product: &'static Product,
    pub(super) account: &'static Account,
    pub(super) config: Config,
    pub(super) flags: FlagEffects,
    pub(super) defaults: Snapshot,
    pub(super) explanation: Explanation,
    pub(super) by_parent: Vec<(String, Outcome)>,
}

impl Explained {
    /// The main conversation first.
    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(MAIN)
            .chain(self.explanation.outcome.rows.keys().map(String::as_str).filter(|name| *name != MAIN))
    }

    /// A provider's id says where the model runs, so it is shown whole.
    fn shown_model<'m>(&self, id: &'m str) -> &'m str {
        if self.account.payment == Payment::Provider { id } else { model::canonical(id) }
    }

    pub fn version(&self) -> &semver::Version {
        &self.defaults.version
    }

    pub fn json(&self) -> Value {
        let Explanation { outcome, ineffective, idle, .. } = &self.explanation;
        let models = |row: &Choice| json!({"model": row.model, "effort": row.effort});
        let row = |name: &str| {
            let mut json = models(&outcome.rows[name]);
            json["because"] = self.explanation.because(name, &self.defaults).into();
            json["file"] =
                json!(outcome.rows[name].file.and_then(|number| Some(&self.config.agents.get(number)?.shown)));
            (name.to_owned(), json)
        };
        let limit = |(key, fact): (&String, _)| {
            let mut json = json!(fact);
            json["because"] = self.explanation.decider(key, Field::Limit, &self.defaults).to_string().into();
            (key.clone(), json)
        };
        let under = |(parent, outcome): &(String, Outcome)| {
            (parent.to_string(), outcome.rows.iter().map(|(name, row)| (name.clone(), models(row))).collect::<Value>())
        };
        json!({
            "version": self.defaults.version, "agents": self.names().map(row).collect::<Value>(), "did_not_start": outcome.refused,
            "limits": outcome.limits.iter().map(limit).collect::<Value>(), "ineffective": ineffective, "idle": idle,
            "by_parent": self.by_parent.iter().map(under).collect::<Value>(), "flags": self.flags.flags,
            "provider": provider(self.account, &self.config.surroundings), "assumed": assumptions(self.account, &self.config.surroundings),
        })
    }

    /// Without a title, since several accounts may share it.
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        self.write_agents(&mut document);
        if !self.by_parent.is_empty() {
            self.write_parents(&mut document);
        }
        self.write_limits(&mut document);
        document.section("What your remote flags do to the defaults", self.flags.lines(&self.defaults));
        self.write_ineffective(&mut document);
        document.remark(assumptions(self.account, &self.config.surroundings));
        document
    }

    fn write_agents(&self, document: &mut Document) {
        let outcome = &self.explanation.outcome;
        let (mut rows, mut strange) = (Vec::new(), Vec::new());
        let brand = self.product.name.split(' ').next().unwrap_or_default();
        for name in self.names() {
            let Choice { model, effort, .. } = &outcome.rows[name];
            let because = self.explanation.because(name, &self.defaults);
            rows.push(vec![
                name.into(),
                self.shown_model(model).into(),
                words::value_of(&Outcome::key(&(name.into(), Field::Effort)), effort).into(),
                because.into(),
            ]);
            if provider(self.account, &self.config.surroundings).is_none() && self.product.family(model).is_none() {
                let fault = format!("which is no alias and no {brand} model; the API would refuse it");
                strange.push(format!("{name} asks for `{model}`, {fault}.").into());
            }
        }
        document.table(&["Agent", "Model", "Effort", "Decided by"], rows);
        document.bullets(strange);
        if !outcome.refused.is_empty() {
            document.paragraph(format!("Offered, but did not start: {}.", words::list(&outcome.refused)));
        }
    }

    fn write_parents(&self, document: &mut Document) {
        let mut head = vec!["Under parent"];
        head.extend(self.by_parent.iter().map(|(parent, _)| parent.as_str()));
        let short = |row: &Choice| self.shown_model(&row.model).replacen(self.product.model_prefix, "", 1);
        let row = |name: &str| {
            let models = self.by_parent.iter().map(|(_, outcome)| outcome.rows.get(name).map_or("-".into(), short));
            std::iter::once(name.to_owned()).chain(models).map(Line::from).collect()
        };
        document.table(&head, self.names().map(row).collect());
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

    fn write_ineffective(&self, document: &mut Document) {
        let Explanation { ineffective, idle, .. } = &self.explanation;
        if !ineffective.is_empty() {
            document.heading("Without effect, in whole or in part");
        }
        for Ineffective { setting, file, why, remedy, is_whole_file } in ineffective {
            let subject = match file {
                Some(file) if *is_whole_file => Line::default().code(file),
                Some(file) => Line::default().code(setting).plain(format!(" in {file}")),
                None => Line::default().code(setting),
            };
            let stop = if why.ends_with('?') { "" } else { "." };
            write_remedy(subject.plain(format!(": {why}{stop}")), remedy.as_ref(), document);
        }
        if !idle.is_empty() {
            document.paragraph(format!("Set, but changing none of the above: {}.", words::list(idle)));
        }
    }
}

pub fn write_remedy(mut line: Line, remedy: Option<&Remedy>, document: &mut Document) {
    if let Some(Remedy { action, also_moves, text }) = remedy {
        let besides =
            if also_moves.is_empty() { String::new() } else { format!("; it also moves {}", words::list(also_moves)) };
        line = line.plain(format!(
            " Remedy: {action} (confirmed by a run{besides}){}",
            if text.is_empty() { "." } else { ":" }
        ));
    }
    document.bullets(vec![line]);
    if let Some(remedy) = remedy.filter(|remedy| !remedy.text.is_empty()) {
        document.verbatim(&remedy.text);
    }
}

/// Who answers the requests, if not the vendor itself.
pub fn provider(account: &Account, surroundings: &Surroundings) -> Option<&'static str> {
    match account.payment {
        Payment::Provider => Some(account.name),
        _ => surroundings.has_custom_address.then_some("a custom address"),
    }
}

pub fn assumptions(account: &Account, surroundings: &Surroundings) -> String {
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
    match surroundings.flags.len() {
        _ if let Some(why) = &surroundings.unreadable => format!("Your remote flags are unknown: {why}.{place}"),
        0 => format!("No remote flags are cached for this account, so they were at their fallbacks.{place}"),
        flags => format!("The release was given your {}.{place}", words::count(flags, "cached remote flag")),
    }
}
