//! Codex's settings, profiles, roles and cached catalog.

mod collect;
mod copy;
mod probe;
mod role_file;
mod settings;

use super::observed::Rig;
use super::vocabulary::MODELS_CACHE;
use super::{Codex, PRODUCT, user_folder};
use crate::explain::{
    AgentFile, Assignment, Config, Configuration, Goal, Item, Mend, Outcome, Prober, Role, Scope, Surroundings,
};
use crate::facts::{Account, Snapshot};
use crate::files;
use crate::host::Host;
use crate::lab::Lab;
use crate::releases::Audience;
use anyhow::{Context, Result, bail};
use serde_json::Value;
use std::collections::BTreeMap;

impl Configuration for Codex {
    fn collect(&self, host: &Host) -> Result<Config> {
        collect::collect(host, self.profile.as_deref())
    }

    fn audience(&self, _: &Host) -> Result<Audience> {
        Ok(Audience { accounts: vec![PRODUCT.first_account()], remark: None })
    }

    fn surroundings(&self, host: &Host, _: &Account) -> Result<Surroundings> {
        let has_custom_address = collect::has_custom_address(host);
        let mut surroundings = Surroundings { has_custom_address, ..Surroundings::default() };
        match cached_models(host) {
            Ok(models) => surroundings.flags = models,
            Err(why) => surroundings.unreadable = Some(format!("{why:#}")),
        }
        Ok(surroundings)
    }

    fn try_variable(&self, _: &mut Config, _: &str) -> Result<()> {
        bail!("no variable sets a model, an effort or a limit in Codex; try --parent, --profile or --want")
    }

    fn role(&self, item: &Item) -> Role {
        settings::role(item)
    }

    fn has_limits_by_model(&self) -> bool {
        true
    }

    fn defers(&self, _: &str) -> bool {
        false
    }

    fn settings_for(&self, goal: &Goal, _: &Outcome) -> Vec<Vec<Assignment>> {
        settings::for_goal(goal)
    }

    fn settings_text(&self, items: &[Item]) -> String {
        let mut table = toml::Table::new();
        items.iter().for_each(|item| copy::put(&item.path, &item.value, &mut table));
        table.to_string().trim_end().into()
    }

    fn new_agent_file(&self, config: &Config, name: &str, scope: Scope) -> AgentFile {
        role_file::new(config, name, scope)
    }

    fn agent_text(&self, file: &AgentFile, is_new: bool) -> String {
        role_file::advice(file, is_new)
    }

    fn tell_mend(&self, mend: Mend, file: &AgentFile) -> (&'static str, &'static str) {
        role_file::told(mend, file)
    }

    fn prober<'l>(&self, lab: Lab<'l>, _: &'static Account, defaults: &Snapshot) -> Result<Box<dyn Prober + 'l>> {
        Ok(Box::new(probe::Probe::new(Rig::new(lab)?, defaults)))
    }
}

/// Each by its id. Nothing else is taken from the file.
fn cached_models(host: &Host) -> Result<BTreeMap<String, Value>> {
    let path = user_folder(host).join(MODELS_CACHE);
    if !files::exists(&path)? {
        return Ok(BTreeMap::new());
    }
    let cache: Value = files::read_text(&path)?.parse().unwrap_or_default();
    let models =
        cache["models"].as_array().with_context(|| format!("{} holds no list of models", host.shorten(&path)))?;
    Ok(models.iter().filter_map(|model| Some((model["slug"].as_str()?.into(), model.clone()))).collect())
}
