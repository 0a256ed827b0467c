//! Where things lie in the site.

/// A key as a file name and as part of an address.
pub fn slug(key: &str) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    key.bytes()
        .map(|byte| if is_plain(&byte) { char::from(byte).to_string() } else { format!("~{byte:02x}") })
        .collect()
}

pub fn fact_page(key: &str) -> String {
    format!("facts/{}.html", slug(key))
}

pub fn badge_file(key: &str) -> String {
    format!("badges/{}.svg", slug(key))
}

pub fn account_folder(account: &crate::facts::Account) -> String {
    format!("accounts/{}/", account.name)
}

pub fn release_page(version: &semver::Version) -> String {
    format!("releases/{version}.html")
}

/// Empty for the first product.
pub fn product_folder(product: &crate::facts::Product) -> String {
    product.stated().map(|id| id + "/").unwrap_or_default()
}
