//! Which account the user has, and what else of their machine bears on defaults, from configuration alone.
//!
//! The credentials file and the keychain are never opened. Of `.claude.json`, which can hold a key and an
//! email address, only the members that are named here are taken.

use super::collect;
use crate::claude::vocabulary::{PREMIUM_TIER, PROVIDERS, region_variables};
use crate::claude::{PRODUCT, user_folder};
use crate::explain::{Config, Surroundings, as_text};
use crate::facts::{Account, Payment, key};
use crate::files;
use crate::host::Host;
use crate::releases::Audience;
use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Variables that choose a provider's region, or that switch the fetching of remote flags off.
const SURROUNDING: [&str; 10] = [
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION",
    "ANTHROPIC_BEDROCK_REGION_PREFIX",
    "CLOUD_ML_REGION",
    "VERTEX_REGION_*",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_GROWTHBOOK",
    "DO_NOT_TRACK",
];
/// Longer than any region or switch, and shorter than any key.
const LONGEST_VALUE: usize = 28;
const MAX_FLAGS: usize = 20_000;

/// `Flags` is what the remote flags are read as, since most commands pass over them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct State<Flags: Default> {
    oauth_account: Option<Subscriber>,
    primary_api_key: Option<IgnoredAny>,
    custom_api_key_responses: Option<KeyResponses>,
    env: Option<BTreeMap<String, Value>>,
    cached_growth_book_features: Option<Flags>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Subscriber {
    organization_type: Option<String>,
    user_rate_limit_tier: Option<String>,
    organization_rate_limit_tier: Option<String>,
    billing_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KeyResponses {
    /// The ends of the keys that the user told the release not to use.
    rejected: Vec<String>,
}

struct Machine<Flags: Default> {
    state: State<Flags>,
    /// Why the state is empty, if it could not be read.
    unreadable: Option<String>,
    /// Those of the shell, under those of `.claude.json` and the settings.
    variables: BTreeMap<String, String>,
    has_key_helper: bool,
}

fn state_file(host: &Host) -> PathBuf {
    let legacy = user_folder(host).join(".config.json");
    if legacy.exists() { legacy } else { host.folder_from("CLAUDE_CONFIG_DIR", "").join(".claude.json") }
}

/// That file, and the variables that it sets. That it cannot be read is told with the remote flags.
pub fn variables_in_state(host: &Host) -> (PathBuf, BTreeMap<String, Value>) {
    let path = state_file(host);
    let variables = read_state::<IgnoredAny>(host, &path).ok().and_then(|state| state.env);
    (path, variables.unwrap_or_default())
}

fn read_state<Flags: Default + DeserializeOwned>(host: &Host, path: &Path) -> Result<State<Flags>> {
    let text = if files::exists(path)? { files::read_text(path)? } else { String::new() };
    // The parser's own message can quote the file.
    let fault =
        |fault: serde_json::Error| anyhow!("line {} of {} is not as expected", fault.line(), host.shorten(path));
    if text.trim().is_empty() { Ok(State::default()) } else { serde_json::from_str(&text).map_err(fault) }
}

impl<Flags: Default + DeserializeOwned> Machine<Flags> {
    fn read(host: &Host) -> Result<Self> {
        let (state, unreadable) = match read_state::<Flags>(host, &state_file(host)) {
            Ok(state) => (state, None),
            Err(why) => (State::default(), Some(format!("{why:#}"))),
        };
        let settings = collect::settings(host)?;
        let in_settings = settings.iter().filter_map(|file| file["env"].as_object()).flatten();
        let mut variables = host.variables.clone();
        variables
            .extend(state.env.iter().flatten().chain(in_settings).map(|(name, value)| (name.clone(), as_text(value))));
        variables.retain(|_, value| !value.is_empty());
        let has_key_helper =
            settings.iter().any(|file| file["apiKeyHelper"].as_str().is_some_and(|own| !own.is_empty()));
        Ok(Self { state, unreadable, variables, has_key_helper })
    }

    fn provider(&self) -> Option<&'static str> {
        let is_chosen =
            |provider: &&str| self.variables.iter().any(|(name, value)| chooses(name, value) == Some(provider));
        PROVIDERS.into_iter().find(is_chosen)
    }

    /// The machine's region and the one that is observed, if they differ.
    fn other_region(&self, account: &Account) -> Option<(&str, &'static str)> {
        let (variables, usual) = (region_variables(account), account.region?);
        let own =
            variables.iter().find_map(|name| self.variables.get(*name).filter(|own| is_surrounding(name, own)))?;
        (own != usual).then_some((own, usual))
    }

    fn has_key(&self) -> bool {
        let rejected = self.state.custom_api_key_responses.iter().flat_map(|responses| &responses.rejected);
        let is_used = |key: &String| !rejected.clone().any(|end| key.ends_with(end));
        self.variables.get("ANTHROPIC_API_KEY").is_some_and(is_used)
            || self.variables.contains_key("ANTHROPIC_AUTH_TOKEN")
            || self.has_key_helper
    }

    fn audience(&self) -> Audience {
        let api = PRODUCT.first_account();
        match (self.provider(), &self.state.oauth_account) {
            (Some(provider), _) if let Ok(account) = PRODUCT.account(provider) => {
                let remark = self.other_region(account).map(|(own, usual)| {
                    format!("Changes of the defaults are on record for {usual}. In {own} the models can differ; --mine compares yours.")
                });
                Audience { accounts: vec![account], remark }
            }
            (Some(provider), _) => Audience {
                accounts: vec![api],
                remark: Some(format!(
                    "You use {provider}, which agentdiff cannot observe. Its defaults may differ from these."
                )),
            },
            _ if self.has_key() => api.into(),
            _ if self.variables.contains_key("CLAUDE_CODE_OAUTH_TOKEN") => {
                one_of(|account| account.payment == Payment::Plan)
            }
            (_, Some(subscriber)) => subscriber.audience(self.state.primary_api_key.is_some()),
            (_, None) => api.into(),
        }
    }
}

impl Subscriber {
    /// A login to the Console leaves a record too, and has a key of its own.
    fn audience(&self, has_console_key: bool) -> Audience {
        let named = |name: &'static str| one_of(move |account| account.name == name);
        let tiers = [&self.user_rate_limit_tier, &self.organization_rate_limit_tier];
        let is_subscribed = self.billing_type.as_ref().map(|billing| billing.contains("subscription"));
        match self.organization_type.as_deref().map(|kind| kind.strip_prefix("claude_")) {
            Some(Some("pro")) => named("pro"),
            Some(Some("max")) => named("max"),
            Some(Some("enterprise")) => named("enterprise"),
            Some(Some("team")) => match tiers.into_iter().flatten().next() {
                Some(tier) => named(if tier == PREMIUM_TIER { "team-premium" } else { "team" }),
                None => one_of(|account| account.name.starts_with("team")),
            },
            Some(Some(_)) => one_of(|account| account.payment == Payment::Plan),
            Some(None) => named("api"),
            None if is_subscribed == Some(true) => one_of(|account| account.payment == Payment::Plan),
            None if has_console_key => named("api"),
            None => one_of(|account| account.payment != Payment::Provider),
        }
    }
}

fn one_of(may_be: impl Fn(&Account) -> bool) -> Audience {
    let accounts: Vec<_> = PRODUCT.accounts.iter().filter(|account| may_be(account)).collect();
    let names = crate::render::words::list(accounts.iter().map(|account| account.name));
    let remark = format!("Your login does not tell its plan, so {names} were considered; --account names yours.");
    Audience { remark: (accounts.len() > 1).then_some(remark), accounts }
}

/// The provider that a variable chooses.
pub fn chooses(name: &str, value: &str) -> Option<&'static str> {
    let provider = name.strip_prefix("CLAUDE_CODE_USE_")?;
    let is_on = ["1", "true", "yes", "on"].contains(&&*value.trim().to_lowercase());
    PROVIDERS.into_iter().find(|known| is_on && known.to_uppercase() == provider)
}

fn is_surrounding(name: &str, value: &str) -> bool {
    let is_word =
        value.len() <= LONGEST_VALUE && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_word && !name.contains('.') && SURROUNDING.iter().any(|pattern| key::matches(pattern, name))
}

fn is_custom_address(address: &str) -> bool {
    !address.is_empty() && !reqwest::Url::parse(address).is_ok_and(|url| url.host_str() == Some("api.anthropic.com"))
}

pub fn audience(host: &Host) -> Result<Audience> {
    let machine = Machine::<IgnoredAny>::read(host)?;
    machine.unreadable.as_ref().map_or_else(|| Ok(machine.audience()), |why| Err(anyhow!("{why}")))
}

pub fn surroundings(host: &Host, account: &Account) -> Result<Surroundings> {
    let machine = Machine::<BTreeMap<String, Value>>::read(host)?;
    // The flags were served to the machine's own account, and say nothing of another's.
    let is_own = machine.audience().accounts.contains(&account);
    let other_region = machine.other_region(account).map(|(own, _)| own.to_owned());
    let flags = machine.state.cached_growth_book_features.filter(|_| is_own).unwrap_or_default();
    anyhow::ensure!(flags.len() <= MAX_FLAGS, "over {MAX_FLAGS} remote flags are cached");
    let address = machine.variables.get("ANTHROPIC_BASE_URL").filter(|_| account.payment != Payment::Provider);
    let has_custom_address = address.is_some_and(|address| is_custom_address(address));
    let variables = machine.variables.into_iter().filter(|(name, value)| is_surrounding(name, value)).collect();
    Ok(Surroundings { flags, unreadable: machine.unreadable, variables, has_custom_address, other_region })
}

/// Tries a variable that chooses the provider or the surroundings. Returns whether it is one.
pub fn try_variable(config: &mut Config, name: &str, value: &str) -> bool {
    if let Some(account) = chooses(name, value).and_then(|provider| PRODUCT.account(provider).ok()) {
        config.remarks.tried_account = Some(account);
    } else if name == "ANTHROPIC_BASE_URL" {
        config.surroundings.has_custom_address = is_custom_address(value);
    } else if is_surrounding(name, value) {
        config.surroundings.variables.insert(name.into(), value.into());
        config.surroundings.variables.retain(|_, value| !value.is_empty());
    } else {
        return false;
    }
    true
}
