//! An explanation as a document and as JSON.

use super::explanation::{Explanation, Ineffective};
use super::remedy::Remedy;
use super::{CUSTOM_ADDRESS, Choice, Config, Field, Outcome};
use crate::facts::key::MAIN;
use crate::facts::{Product, Snapshot, catalog, model};
use crate::render::{Document, Line, facts, words};
use serde_json::{Value, json};

pub struct Explained {
    pub(super) product: &'static Product,
    pub(super) config: Config,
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

    /// The id that the user's provider would be asked for, if that is known.
    fn own_model(&self, assumed: &str) -> Option<String> {
        let Some(provider) = self.config.provider.as_deref().filter(|provider| *provider != CUSTOM_ADDRESS) else {
            return Some(assumed.into());
        };
        let is_spelled_out = self.config.items.iter().any(|item| item.value == assumed)
            || self.config.agents.iter().any(|file| file.fields.model.as_deref() == Some(assumed));
        let by_alias = || self.defaults.get(&format!("alias.{}.{provider}", self.product.family(assumed)?)).text();
        if is_spelled_out { Some(assumed) } else { by_alias() }.map(str::to_owned)
    }

    fn shown_model(&self, assumed: &str) -> String {
        let family = || format!("{} (id unknown)", self.product.family(assumed).unwrap_or("a model"));
        self.own_model(assumed).map_or_else(family, |id| model::canonical(&id).to_owned())
    }

    pub fn json(&self) -> Value {
        let Explanation { outcome, ineffective, idle, .. } = &self.explanation;
        let models = |row: &Choice| {
            let mut json = json!({"model": self.own_model(&row.model), "effort": row.effort});
            if self.config.provider.is_some() {
                json["assumed_model"] = json!(row.model);
            }
            json
        };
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
            "by_parent": self.by_parent.iter().map(under).collect::<Value>(), "provider": self.config.provider, "assumed": assumptions(self.config.provider.as_deref(), self.product),
        })
    }

    pub fn document(&self) -> Document {
        let title = format!("{} {} under your configuration", self.product.name, self.defaults.version);
        let mut document = Document::titled(title);
        self.write_agents(&mut document);
        if !self.by_parent.is_empty() {
            self.write_parents(&mut document);
        }
        self.write_limits(&mut document);
        self.write_ineffective(&mut document);
        document.remark(assumptions(self.config.provider.as_deref(), self.product));
        document
    }

    fn write_agents(&self, document: &mut Document) {
        let outcome = &self.explanation.outcome;
        let (mut rows, mut strange) = (Vec::new(), Vec::new());
        let brand = self.product.name.split(' ').next().unwrap_or_default();
        for name in self.names() {
            let Choice { model, effort, .. } = &outcome.rows[name];
            let because = self.explanation.because(name, &self.defaults);
            rows.push(vec![name.into(), self.shown_model(model).into(), words::value(effort).into(), because.into()]);
            if self.config.provider.is_none() && self.product.family(model).is_none() {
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

pub fn assumptions(provider: Option<&str>, product: &Product) -> String {
    let provider = match provider {
        None => String::new(),
        Some(CUSTOM_ADDRESS) => "You use a gateway, which may serve other models than those asked for. ".into(),
        Some(provider) => format!(
            "You use {provider}: ids are what the source declares for each alias there, and your default model and efforts may differ. "
        ),
    };
    format!(
        "{provider}The run assumed {}'s API with an API key. A subscription plan or a remote flag can choose another default.",
        product.vendor
    )
}
