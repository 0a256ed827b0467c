//! Recognises Claude Code, and its version, by content.

use super::vocabulary::PACKAGE;
use crate::bundle::{Contents, Module};
use anyhow::{Context, Result};
use memchr::memmem;
use semver::Version;
use std::ops::Range;

pub fn find(contents: &Contents, modules: &[Module], payload: &Range<u64>) -> Result<Version> {
    let mut found = None;
    if let Some(entry) = modules.first() {
        found = from_banner(&contents.read(entry.range.start..entry.range.end.min(entry.range.start + 2048))?);
    }
    for module in modules {
        if found.is_none() {
            found = contents.search(module.range.clone(), |_, text| from_build_constants(text))?;
        }
    }
    if modules.is_empty() {
        found = contents.search(payload.clone(), |_, pool| from_user_agent(pool))?;
    }
    found.context("it does not name a Claude Code version")
}

/// The comment that opens a module. Anthropic's SDK has one too, so the product must be named.
fn from_banner(head: &[u8]) -> Option<Version> {
    memmem::find(head, b"Claude Code").and(memmem::find(head, b"Anthropic"))?;
    version_after(head, "// Version: ", b"\r\n")
}

/// The object of build constants, which the bundler inlines at every use.
fn from_build_constants(text: &[u8]) -> Option<Version> {
    memmem::find_iter(text, &format!("{PACKAGE}\"")).find_map(|at| {
        let object = &text[at..text.len().min(at + 512)];
        version_after(object, "VERSION:\"", b"\"").or_else(|| version_after(object, "VERSION: \"", b"\""))
    })
}

/// Compiled releases pool their strings without separators; the user agent delimits the version.
fn from_user_agent(pool: &[u8]) -> Option<Version> {
    version_after(pool, "claude-cli/", b" ")
}

fn version_after(text: &[u8], label: &str, ends: &[u8]) -> Option<Version> {
    memmem::find_iter(text, label).find_map(|at| {
        let rest = &text[at + label.len()..];
        let end = rest.iter().take(64).position(|byte| ends.contains(byte))?;
        std::str::from_utf8(&rest[..end]).ok()?.parse().ok()
    })
}
