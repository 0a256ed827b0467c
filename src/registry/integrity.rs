//! Subresource Integrity hashes, such as `sha512-…`.

use anyhow::{Context, Result};
use base64::prelude::*;
use sha2::digest::DynDigest;
use sha2::{Sha256, Sha512};
use std::io::Read;

pub struct Check {
    hasher: Box<dyn DynDigest>,
    expected: Vec<u8>,
}

impl Check {
    pub fn new(integrity: &str) -> Result<Self> {
        let hash = |algorithm| {
            integrity.split_whitespace().find_map(|hash| BASE64_STANDARD.decode(hash.strip_prefix(algorithm)?).ok())
        };
        let strong = hash("sha512-").map(|expected| Self { hasher: Box::new(Sha512::default()), expected });
        let check = strong.or_else(|| Some(Self { hasher: Box::new(Sha256::default()), expected: hash("sha256-")? }));
        check.context("the registry gives no SHA-512 or SHA-256 hash to check it by; use a registry that does")
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
    }

    pub fn passes(self) -> bool {
        *self.hasher.finalize() == *self.expected
    }
}

pub fn from_sha256_hex(hex: &str) -> Option<String> {
    let bytes: Option<Vec<u8>> =
        (0..64).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect();
    Some(format!("sha256-{}", BASE64_STANDARD.encode(bytes?)))
}

pub fn of_file(path: &std::path::Path) -> Result<String> {
    let (mut file, mut hasher, mut buffer) =
        (crate::files::open(path)?, Box::new(Sha256::default()), vec![0; 256 << 10]);
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(format!("sha256-{}", BASE64_STANDARD.encode(hasher.finalize())))
}
