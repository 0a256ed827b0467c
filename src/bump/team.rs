//! Whose bump it is: the accounts of a team, and the keys that it gates on, where it uses several products.

use crate::check::Policy;
use crate::facts::{Account, Product};
use crate::releases::{Audience, Vendor};
use crate::store::History;
use anyhow::Result;

pub struct Team {
    /// Those whose configuration and policy are looked at.
    pub own: Audience,
    /// Every account, where nothing says which the team has.
    pub possible: Audience,
}

impl Team {
    /// The accounts that are `named`, else those that the policy names, else those that are `configured`.
    /// A name may be of another of the `products`.
    pub fn find(
        product: &Product,
        products: &[&Product],
        named: &[String],
        policy: &Policy,
        configured: impl FnOnce() -> Result<Audience>,
    ) -> Result<Self> {
        let is_another_s =
            |name: &str| product.account(name).is_err() && products.iter().any(|other| other.account(name).is_ok());
        let mut accounts =
            product.accounts_named(&named.iter().filter(|name| !is_another_s(name)).collect::<Vec<_>>())?;
        if accounts.is_empty() {
            let blocks = || policy.files.iter().flat_map(|file| &file.blocks);
            let is_claimed = |account: &&Account| blocks().any(|block| block.named_accounts.contains(account));
            accounts = product.accounts.iter().filter(is_claimed).collect();
        }
        let is_told = !accounts.is_empty();
        let own = if is_told { Audience { accounts, remark: None } } else { configured()? };
        let possible = match is_told || own.accounts != [product.first_account()] {
            true => own.clone(),
            false => Audience { accounts: product.accounts.iter().collect(), remark: None },
        };
        Ok(Self { own, possible })
    }
}

/// `keys` without those that only another of the `vendors` has.
pub fn own_keys(keys: &[String], own: &dyn Vendor, vendors: &[&dyn Vendor]) -> Vec<String> {
    let has = |vendor: &dyn Vendor, key: &str| {
        History::shipped(vendor.shipped(vendor.product().first_account())).has_key(key)
    };
    keys.iter().filter(|key| has(own, key) || !vendors.iter().any(|other| has(*other, key))).cloned().collect()
}
