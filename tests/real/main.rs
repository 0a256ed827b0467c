//! Tests on real releases, which are downloaded from the npm registry and run confined.
//! `cargo test --test real -- --ignored` runs them; they need Linux on x64, npm and Node.js.
//! `AGENTDIFF_TEST_SANDBOX=landlock` runs them under that mechanism.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;

mod configuration;
mod facts;
mod platforms;
mod sessions;

use common::Machine;
use std::path::PathBuf;
use std::sync::LazyLock;

fn ask(program: &str, arguments: &[&str]) -> String {
    String::from_utf8(std::process::Command::new(program).args(arguments).output().expect(program).stdout)
        .unwrap()
        .trim()
        .to_owned()
}

/// Downloads are kept between runs; nothing else is.
fn downloads() -> PathBuf {
    let folder = std::env::var_os("AGENTDIFF_TEST_DOWNLOADS")
        .map_or_else(|| std::env::temp_dir().join("agentdiff-test-downloads"), PathBuf::from);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// A scratch machine that has Node.js and can reach the registry.
fn machine() -> Machine {
    static TOOLS: LazyLock<[String; 2]> =
        LazyLock::new(|| [ask("npm", &["config", "get", "registry"]), ask("node", &["-p", "process.execPath"])]);
    let mut machine = Machine::new();
    machine.set("npm_config_registry", &TOOLS[0]);
    machine.set("AGENTDIFF_CACHE_MB", "10000");
    let is_for_network = |name: &str| {
        name.starts_with("SSL_CERT") || name == "NODE_EXTRA_CA_CERTS" || name.to_lowercase().ends_with("_proxy")
    };
    machine.variables.extend(std::env::vars().filter(|(name, _)| is_for_network(name)));
    machine.options.extend(std::env::var("AGENTDIFF_TEST_SANDBOX").map(|mechanism| format!("--sandbox={mechanism}")));
    machine.link("bin/node", &TOOLS[1]);
    machine.link("home/.cache/agentdiff/releases", downloads());
    machine
}

/// The path of a release's program.
fn program(version: &str) -> PathBuf {
    build(version, "linux-x64")
}

fn build(version: &str, platform: &str) -> PathBuf {
    machine().run(&["show", version, "--fresh", "--no-run", "--platform", platform, "--format", "json"]).json();
    agentdiff::bundle::program_in(&downloads().join(format!("{version}-{platform}/package"))).unwrap()
}
