//! Tests on real releases, which are downloaded from the npm registry and run confined.
//! `cargo test --test real -- --ignored` runs them; they need Linux on x64, npm and Node.js.
//! `AGENTDIFF_TEST_SANDBOX=landlock` runs them under that mechanism.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;

mod accounts;
mod codex;
mod configuration;
mod facts;
mod own_files;
mod platforms;
mod sessions;

use agentdiff::claude::{Claude, PRODUCT};
use agentdiff::facts::{Memory, Snapshot};
use agentdiff::lab::confine::Sandbox;
use agentdiff::lab::{Facilities, Lab};
use agentdiff::releases::Vendor;
use agentdiff::store::History;
use common::{Machine, ask, node};
use std::path::PathBuf;
use std::sync::LazyLock;

/// Downloads are kept between runs; nothing else is.
fn downloads() -> PathBuf {
    let folder = std::env::var_os("AGENTDIFF_TEST_DOWNLOADS")
        .map_or_else(|| std::env::temp_dir().join("agentdiff-test-downloads"), PathBuf::from);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// A scratch machine that has Node.js and can reach the registry.
fn machine() -> Machine {
    static REGISTRY: LazyLock<String> = LazyLock::new(|| ask("npm", &["config", "get", "registry"]));
    let mut machine = Machine::new();
    machine.set("npm_config_registry", &REGISTRY);
    machine.set("AGENTDIFF_CACHE_MB", "10000");
    let is_for_network = |name: &str| {
        name.starts_with("SSL_CERT") || name == "NODE_EXTRA_CA_CERTS" || name.to_lowercase().ends_with("_proxy")
    };
    machine.variables.extend(std::env::vars().filter(|(name, _)| is_for_network(name)));
    machine.options.extend(std::env::var("AGENTDIFF_TEST_SANDBOX").map(|mechanism| format!("--sandbox={mechanism}")));
    machine.link("bin/node", node());
    machine.link("home/.cache/agentdiff/releases", downloads());
    machine
}

/// The path of a release's program.
fn program(version: &str) -> PathBuf {
    build(version, "linux-x64")
}

fn build(version: &str, platform: &str) -> PathBuf {
    machine().run(&["show", version, "--fresh", "--no-run", "--platform", platform, "--format", "json"]).json();
    agentdiff::claude::program_in(&downloads().join(format!("{version}-{platform}/package"))).unwrap()
}

fn lab_for<T>(machine: &Machine, version: &str, work: impl FnOnce(Lab) -> T) -> T {
    let bundle = agentdiff::claude::open(&program(version)).unwrap();
    let mechanism =
        std::env::var("AGENTDIFF_TEST_SANDBOX").ok().map(|name| clap::ValueEnum::from_str(&name, false).unwrap());
    let sandbox = Sandbox::detect(&machine.executable, &machine.path("home"), mechanism, false).unwrap();
    let facilities = Facilities::new(&Default::default(), sandbox, std::time::Duration::from_secs(60));
    let node = || machine.path("bin/node").canonicalize().ok();
    work(Lab::new(&bundle, &facilities, node, &agentdiff::progress::Quiet).unwrap())
}

fn has_ample_memory() -> bool {
    Memory::here() == Memory::Ample
}

/// Byte for byte, but for what depends on the host's memory.
#[track_caller]
fn assert_repeats_the_shipped(mut fresh: Snapshot) {
    let account = PRODUCT.account(fresh.account.as_deref().unwrap_or("api")).unwrap();
    let mut shipped = History::shipped(Claude.shipped(account)).snapshot(&fresh.version).unwrap();
    (shipped.product, shipped.account) = (fresh.product.clone(), fresh.account.clone());
    if fresh.conditions() != shipped.conditions() {
        for snapshot in [&mut fresh, &mut shipped] {
            snapshot.facts.remove("limit.concurrent_subagents");
            snapshot.witnesses.values_mut().for_each(|record| record.conditions = None);
        }
    }
    assert_eq!(fresh.to_json(), shipped.to_json());
}
