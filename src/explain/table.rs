//! The rows of an explanation, with agents that fare alike in one row and the dearest first.

use super::report::Explained;
use super::{AgentFile, Choice, Field, Outcome};
use crate::facts::key::{self, MAIN};
use crate::facts::{Payment, model};
use crate::render::words::{self, add_to_group, list, short_list};
use crate::render::{Document, Line};
use std::cmp::Reverse;

/// Up to this many of the user's agents each get a row.
const FEW: usize = 8;

impl Explained {
    pub(super) fn is_selected(&self, name: &str) -> bool {
        self.question.asks_about(name)
    }

    /// The main conversation, and then the dearest, built-in agents before the user's.
    pub(super) fn names(&self) -> Vec<&str> {
        let rows = &self.explanation.outcome.rows;
        let mut names: Vec<_> = rows.keys().map(String::as_str).filter(|name| self.is_selected(name)).collect();
        names.sort_by_cached_key(|name| {
            let Choice { model, effort, file, .. } = &rows[*name];
            // A model that cannot be ranked is the most surprising.
            let family = self.product.family_rank(model).unwrap_or(usize::MAX);
            let effort = effort.as_str().and_then(|effort| self.product.effort_rank(effort));
            (*name != MAIN, Reverse((family, effort)), file.is_some())
        });
        names
    }

    pub(super) fn file_of(&self, name: &str) -> Option<&AgentFile> {
        self.config.agents.get(self.explanation.outcome.rows.get(name)?.file?)
    }

    /// A provider's id says where the model runs, so it is shown whole.
    fn shown_model<'m>(&self, id: &'m str) -> &'m str {
        if self.account.payment == Payment::Provider { id } else { model::canonical(id) }
    }

    /// Each row's name and its `cells`. The user's agents share a row if those and their source are the same.
    fn rows(&self, cells: impl Fn(&str) -> Vec<String>) -> Vec<Vec<Line>> {
        let names = self.names();
        let is_long =
            self.question.agents.is_empty() && names.iter().filter(|name| self.file_of(name).is_some()).count() > FEW;
        let mut groups = Vec::new();
        for name in names {
            let is_built_in = name == MAIN || self.defaults.facts.contains_key(&key::agent(name, "exists"));
            let group = match self.file_of(name).filter(|_| is_long && !is_built_in) {
                Some(file) => {
                    (&*file.source, cells(name).iter().map(|cell| cell.replace(&file.shown, "their files")).collect())
                }
                None => (name, Vec::new()),
            };
            add_to_group(&mut groups, group, name);
        }
        let row = |((source, shared), names): ((&str, Vec<String>), Vec<&str>)| match names[..] {
            [only] if !shared.is_empty() => {
                let cells = shared.iter().map(|cell| cell.replace("their files", "its file"));
                std::iter::once(only.to_owned()).chain(cells).map(Line::from).collect()
            }
            [only] => std::iter::once(only.to_owned()).chain(cells(only)).map(Line::from).collect(),
            _ => std::iter::once(format!("{} in {source}", names.len())).chain(shared).map(Line::from).collect(),
        };
        groups.into_iter().map(row).collect()
    }

    pub(super) fn write_agents(&self, document: &mut Document) {
        let outcome = &self.explanation.outcome;
        let rows = self.rows(|name| {
            let Choice { model, effort, .. } = &outcome.rows[name];
            let effort = words::value_of(&Outcome::key(&(name.into(), Field::Effort)), effort);
            vec![self.shown_model(model).into(), effort, self.explanation.because(name, &self.defaults)]
        });
        let is_grouped = rows.len() < self.names().len();
        document.table(&["Agent", "Model", "Effort", "Decided by"], rows);
        if is_grouped {
            document.remark("`--agent NAME` shows one agent, and `--agent '*'` each.");
        }
        document.bullets([self.strange_models(), self.planning(), self.extras()].concat());
        let refused: Vec<_> = outcome.refused.iter().filter(|name| self.is_selected(name)).collect();
        if !refused.is_empty() {
            let complaint =
                outcome.complaint.as_ref().map(|text| format!(" The release said: {text}")).unwrap_or_default();
            document.paragraph(format!("Offered, but did not start: {}.{complaint}", short_list(&refused, 5)));
        }
    }

    /// A sentence for each set of agents of which `say` says the same.
    fn sentences(&self, say: impl Fn(&str) -> Option<(String, String)>) -> Vec<Line> {
        let mut groups = Vec::new();
        for name in self.names() {
            if let Some(around) = say(name) {
                add_to_group(&mut groups, around, name);
            }
        }
        groups
            .iter()
            .map(|((before, after), names)| format!("{before}{}{after}", short_list(names, 3)).into())
            .collect()
    }

    fn strange_models(&self) -> Vec<Line> {
        let brand = self.product.name.split(' ').next().unwrap_or_default();
        let is_direct = super::report::provider(self.account, &self.config.surroundings).is_none();
        self.sentences(|name| {
            let model = &self.explanation.outcome.rows[name].model;
            if self.product.families.is_empty() {
                let before = format!("`{model}` is not in this release's catalog, so the API may refuse ");
                return self.config.surroundings.lack(model, &self.defaults).then(|| (before, ".".into()));
            }
            let before = format!("`{model}` is no alias and no {brand} model, so the API would refuse ");
            (is_direct && !self.product.is_model(model)).then(|| (before, ".".into()))
        })
    }

    fn planning(&self) -> Vec<Line> {
        self.sentences(|name| {
            let model = self.shown_model(&self.explanation.outcome.planning.get(name)?.model);
            Some(("In plan mode, the model of ".into(), format!(" is {model}.")))
        })
    }

    /// Thinking, output caps and the advisor, where the configuration decides them.
    fn extras(&self) -> Vec<Line> {
        let about = |field: Field| {
            self.sentences(|name| {
                let cell = (name.to_owned(), field);
                let (causes, value) = (self.explanation.causes.get(&cell)?, self.explanation.outcome.get(&cell)?);
                Some((
                    format!("The {} of ", field.name()),
                    format!(" is {}, set by {}.", words::value(&value), list(causes)),
                ))
            })
        };
        Field::EXTRAS.into_iter().flat_map(about).collect()
    }

    pub(super) fn write_parents(&self, document: &mut Document) {
        let mut head = vec!["Under parent"];
        head.extend(self.by_parent.iter().map(|(parent, _)| parent.as_str()));
        let short = |row: &Choice| self.shown_model(&row.model).replacen(self.product.model_prefix, "", 1);
        let models = |name: &str| {
            self.by_parent.iter().map(|(_, outcome)| outcome.rows.get(name).map_or("-".into(), short)).collect()
        };
        document.table(&head, self.rows(models));
    }
}
