//! The made-up login with which a run has an account. None of it works anywhere but against the stand-in.

use super::{Rig, Setup};
use crate::bundle::Runtime;
use crate::claude::vocabulary::{PREMIUM_TIER, region_variables};
use crate::facts::{Account, Login, Payment};
use serde_json::{Value, json};

const DUMMY_KEY: &str = "sk-ant-api03-agentdiff-stand-in-not-a-real-key";
const DUMMY_TOKEN: &str = "agentdiff-stand-in-not-a-real-token";
/// In milliseconds: the year 2100.
const FAR_EXPIRY: u64 = 4_102_444_800_000;
/// A script that lacks this sends its requests past any proxy.
pub const USES_PROXY: &str = "setGlobalDispatcher";
pub const TELLS_PLANS: &str = "subscriptionType";

/// Why the release cannot be run with this account, if it cannot.
pub fn obstacle(rig: &Rig, account: &Account) -> Option<&'static str> {
    match account.payment {
        Payment::Plan if !rig.mentions(TELLS_PLANS) => Some("it does not tell plans apart"),
        Payment::Provider if !rig.mentions(&format!("CLAUDE_CODE_USE_{}", account.name.to_uppercase())) => {
            Some("it does not support that provider")
        }
        Payment::Provider if !rig.mentions(&skip_variable(account)) => {
            Some("it reaches that provider only with a real login")
        }
        _ => None,
    }
}

fn skip_variable(provider: &Account) -> String {
    format!("CLAUDE_CODE_SKIP_{}_AUTH", provider.name.to_uppercase())
}

pub fn of(rig: &Rig, account: &Account) -> Login {
    match account.payment {
        Payment::Key if rig.lab.bundle.runtime == Runtime::Node && !rig.mentions(USES_PROXY) => {
            Login::KeyAtCustomAddress
        }
        Payment::Key => Login::Key,
        Payment::Plan => Login::Plan,
        Payment::Provider => Login::Provider,
    }
}

/// Adds the login to a setup, and to `state`, which becomes `.claude.json`. `address` is the stand-in's.
pub fn add(rig: &Rig, address: &str, setup: &mut Setup, state: &mut Value) {
    let account = setup.account;
    match account.payment {
        Payment::Key => {
            state["primaryApiKey"] = DUMMY_KEY.into();
            state["customApiKeyResponses"] = json!({"approved": [DUMMY_KEY[DUMMY_KEY.len() - 20..]], "rejected": []});
            setup.variables.insert("ANTHROPIC_API_KEY".into(), DUMMY_KEY.into());
            if setup.has_custom_address || of(rig, account) == Login::KeyAtCustomAddress {
                setup.variables.insert("ANTHROPIC_BASE_URL".into(), address.into());
            }
        }
        Payment::Plan => {
            let (plan, tier) = match account.name {
                "team-premium" => ("team", PREMIUM_TIER),
                "max" => ("max", "default_claude_max_20x"),
                plan => (plan, "default_claude_ai"),
            };
            let login = json!({
                "accessToken": DUMMY_TOKEN, "refreshToken": DUMMY_TOKEN, "expiresAt": FAR_EXPIRY,
                "scopes": ["user:inference", "user:profile"], TELLS_PLANS: plan, "rateLimitTier": tier,
            });
            setup.files.insert("home/.claude/.credentials.json".into(), json!({"claudeAiOauth": login}).to_string());
            if setup.has_custom_address {
                setup.variables.insert("ANTHROPIC_BASE_URL".into(), address.into());
            }
        }
        Payment::Provider => {
            let provider = account.name.to_uppercase();
            setup.variables.insert(format!("CLAUDE_CODE_USE_{provider}"), "1".into());
            setup.variables.insert(skip_variable(account), "1".into());
            setup.variables.insert(format!("ANTHROPIC_{provider}_BASE_URL"), address.into());
            let names = region_variables(account);
            if let Some(usual) = account.region
                && !names.iter().any(|name| setup.variables.contains_key(*name))
            {
                setup.variables.insert(names[0].into(), usual.into());
            }
            let needed: &[_] = match account.name {
                "bedrock" => &[],
                "vertex" => &[("ANTHROPIC_VERTEX_PROJECT_ID", "agentdiff")],
                _ => &[("ANTHROPIC_FOUNDRY_API_KEY", DUMMY_KEY)],
            };
            for (name, value) in needed {
                setup.variables.entry(name.to_string()).or_insert(value.to_string());
            }
        }
    }
}
