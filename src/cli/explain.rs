use super::{Session, Status};
use crate::facts::{Snapshot, key, model};
use crate::mine::{self, CUSTOM_ADDRESS, Config, Explanation, Field, Ineffective, MAIN, Outcome, Remedy};
use crate::observed::side_by_side;
use crate::releases::{Rel, Releases};
use crate::render::{Document, Line, facts, words};
use anyhow::Result;
use serde_json::{Value, json};

/// Show what each agent runs on under my configuration, and why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  agentdiff explain
  agentdiff explain latest --env CLAUDE_CODE_SUBAGENT_MODEL=haiku
  agentdiff explain --parent opus,sonnet,haiku,fable")]
pub struct Arguments {
    /// A version, a tag, `current` or a path
    #[arg(value_name = "REL", default_value = "current")]
    release: Rel,
    /// Show each agent's model under each of these main models
    #[arg(long, value_name = "MODELS", value_delimiter = ',')]
    parent: Vec<String>,
    /// Try a variable without setting it; an empty value unsets it
    #[arg(long = "env", value_name = "K=V")]
    variables: Vec<String>,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let releases = &session.releases;
    let mut config = mine::collect(releases.host)?;
    arguments.variables.iter().try_for_each(|assignment| config.try_variable(assignment))?;
    let release = releases.resolve(&arguments.release)?;
    let defaults = releases.snapshot_of(&release)?;
    let (mut explanation, by_parent) = releases.with_oracle(&release, &defaults, |oracle| {
        let under =
            |parent: &String| oracle.observe_with(&config.changed(|config| config.parent = Some(parent.clone())), &[]);
        Ok((
            mine::explain(oracle, &config)?,
            side_by_side(&arguments.parent, under).into_iter().collect::<Result<Vec<_>>>()?,
        ))
    })?;
    Releases::add_default_limits(&mut explanation.outcome, &defaults);
    let view = View {
        config: &config,
        defaults: &defaults,
        explanation: &explanation,
        by_parent: arguments.parent.iter().zip(&by_parent).collect(),
    };
    session.output.emit(|| view.json(), || view.document())?;
    Ok(Status::Fine)
}

struct View<'v> {
    config: &'v Config,
    defaults: &'v Snapshot,
    explanation: &'v Explanation,
    by_parent: Vec<(&'v String, &'v Outcome)>,
}

impl View<'_> {
    /// The main conversation first.
    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(MAIN)
            .chain(self.explanation.outcome.rows.keys().map(String::as_str).filter(|name| *name != MAIN))
    }

    fn cause(&self, name: &str, field: Field) -> String {
        let Explanation { outcome, causes, .. } = self.explanation;
        let own = causes.get(&(name.to_owned(), field));
        let same_as_main =
            |field| name != MAIN && outcome.get(&(name.into(), field)) == outcome.get(&(MAIN.into(), field));
        let rule = self
            .defaults
            .get(&key::agent(name, "model"))
            .text()
            .filter(|_| outcome.rows.get(name).is_some_and(|row| row.file.is_none()));
        let is_pinned = rule.is_some_and(|rule| rule != "inherit");
        match (own, field) {
            (_, Field::Effort) if outcome.get(&(name.into(), field)) == Some(Value::Null) => {
                "the model takes none".into()
            }
            _ if same_as_main(field)
                && same_as_main(Field::Model)
                && !is_pinned
                && own == causes.get(&(MAIN.to_owned(), field)) =>
            {
                "inherited".into()
            }
            (Some(causes), _) => words::list(causes),
            (None, Field::Model) if is_pinned => "built-in definition".into(),
            _ => "default".into(),
        }
    }

    fn because(&self, name: &str) -> String {
        let (model, effort) = (self.cause(name, Field::Model), self.cause(name, Field::Effort));
        match effort.as_str() {
            _ if model == effort => model,
            "the model takes none" => model,
            "default" if model == "built-in definition" => model,
            _ => format!("model: {model}; effort: {effort}"),
        }
    }

    /// The id that the user's provider would be asked for, if that is known.
    fn own_model(&self, assumed: &str) -> Option<String> {
        let Some(provider) = self.config.provider.as_deref().filter(|provider| *provider != CUSTOM_ADDRESS) else {
            return Some(assumed.into());
        };
        let is_spelled_out = self.config.items.iter().any(|item| item.value == assumed)
            || self.config.agents.iter().any(|file| file.fields.model.as_deref() == Some(assumed));
        let by_alias =
            || self.defaults.get(&format!("alias.{}.{provider}", model::FAMILIES[model::family_rank(assumed)?])).text();
        if is_spelled_out { Some(assumed) } else { by_alias() }.map(str::to_owned)
    }

    fn shown_model(&self, assumed: &str) -> String {
        let family = || {
            format!("{} (id unknown)", model::family_rank(assumed).map_or("a model", |family| model::FAMILIES[family]))
        };
        self.own_model(assumed).map_or_else(family, |id| model::canonical(&id).to_owned())
    }

    fn json(&self) -> Value {
        let Explanation { outcome, ineffective, idle, .. } = self.explanation;
        let models = |row: &mine::Row| {
            let mut json = json!({"model": self.own_model(&row.model), "effort": row.effort});
            self.config.provider.iter().for_each(|_| json["assumed_model"] = json!(row.model));
            json
        };
        let row = |name: &str| {
            let mut json = models(&outcome.rows[name]);
            json["because"] = self.because(name).into();
            json["file"] =
                json!(outcome.rows[name].file.and_then(|number| Some(&self.config.agents.get(number)?.shown)));
            (name.to_owned(), json)
        };
        let limit = |(key, fact): (&String, _)| {
            let mut json = json!(fact);
            json["because"] = self.cause(key, Field::Limit).into();
            (key.clone(), json)
        };
        let under = |(parent, outcome): &(&String, &Outcome)| {
            (parent.to_string(), outcome.rows.iter().map(|(name, row)| (name.clone(), models(row))).collect::<Value>())
        };
        json!({
            "version": self.defaults.version, "agents": self.names().map(row).collect::<Value>(), "did_not_start": outcome.refused,
            "limits": outcome.limits.iter().map(limit).collect::<Value>(), "ineffective": ineffective, "idle": idle,
            "by_parent": self.by_parent.iter().map(under).collect::<Value>(), "provider": self.config.provider, "assumed": assumptions(self.config),
        })
    }

    fn document(&self) -> Document {
        let Explanation { outcome, ineffective, idle, .. } = self.explanation;
        let mut document = Document::titled(format!("Claude Code {} under your configuration", self.defaults.version));
        let row = |name: &str| {
            let row = &outcome.rows[name];
            vec![
                name.into(),
                self.shown_model(&row.model).into(),
                words::value(&row.effort).into(),
                self.because(name).into(),
            ]
        };
        document.table(&["Agent", "Model", "Effort", "Decided by"], self.names().map(row).collect());
        let is_strange =
            |name: &&str| self.config.provider.is_none() && model::family_rank(&outcome.rows[*name].model).is_none();
        let strange = self.names().filter(is_strange).map(|name| {
            format!(
                "{name} asks for `{}`, which is no alias and no Claude model; the API would refuse it.",
                outcome.rows[name].model
            )
            .into()
        });
        document.bullets(strange.collect());
        if !outcome.refused.is_empty() {
            document.paragraph(format!("Offered, but did not start: {}.", words::list(&outcome.refused)));
        }
        if !self.by_parent.is_empty() {
            let under = |name: &str, outcome: &Outcome| {
                outcome.rows.get(name).map_or("-".into(), |row| self.shown_model(&row.model).replacen("claude-", "", 1))
            };
            let row = |name: &str| {
                std::iter::once(name.into())
                    .chain(self.by_parent.iter().map(|(_, outcome)| under(name, outcome).into()))
                    .collect()
            };
            let head: Vec<_> = std::iter::once("Under parent")
                .chain(self.by_parent.iter().map(|(parent, _)| parent.as_str()))
                .collect();
            document.table(&head, self.names().map(row).collect());
        }
        let limit = |(key, name): (&str, &str)| {
            let fact = &outcome.limits[key];

            let cause = self.explanation.causes.get(&(key.to_owned(), Field::Limit));
            let cause = cause.map(|causes| format!(", set by {}", words::list(causes))).unwrap_or_default();
            vec![name.into(), facts::described(Some(fact), fact.reading()).plain(cause)]
        };
        document.table(&["Limit", "Value"], facts::LIMIT_NAMES.map(limit).into());
        if !ineffective.is_empty() {
            document.heading("Without effect, in whole or in part");
        }
        for Ineffective { setting, file, why, remedy } in ineffective {
            let subject = match file {
                Some(file) if setting == "file" || setting.starts_with("agent ") => Line::default().code(file),
                Some(file) => Line::default().code(setting).plain(format!(" in {file}")),
                None => Line::default().code(setting),
            };
            write_remedy(
                subject.plain(format!(": {why}{}", if why.ends_with('?') { "" } else { "." })),
                remedy.as_ref(),
                &mut document,
            );
        }
        if !idle.is_empty() {
            document.paragraph(format!("Set, but changing none of the above: {}.", words::list(idle)));
        }
        document.remark(assumptions(self.config));
        document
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
    remedy.iter().filter(|remedy| !remedy.text.is_empty()).for_each(|remedy| document.verbatim(&remedy.text));
}

pub fn assumptions(config: &Config) -> String {
    let provider = match config.provider.as_deref() {
        None => String::new(),
        Some(CUSTOM_ADDRESS) => "You use a gateway, which may serve other models than those asked for. ".into(),
        Some(provider) => format!(
            "You use {provider}: ids are what the source declares for each alias there, and your default model and efforts may differ. "
        ),
    };
    provider
        + "The run assumed Anthropic's API with an API key. A subscription plan or a remote flag can choose another default."
}
