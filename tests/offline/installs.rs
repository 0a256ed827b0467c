use crate::common::{Machine, change, columns};
use crate::fixtures::{executable, script};
use serde_json::json;

const PKG: &str = "node_modules/@anthropic-ai/claude-code";

fn active(machine: &Machine) -> String {
    let installs = columns(&machine.json(&["list"])["installs"], &["active", "version"]);
    installs.iter().filter_map(|install| install.strip_prefix("true ")).collect()
}

#[test]
fn every_layout_is_found() {
    let layouts = [
        ("native", "home/.local/share/claude/versions/1.0.0"),
        ("native", "home/.local/bin/claude.exe"),
        ("local", "home/.claude/local/PKG/cli.js"),
        ("npm", "root/usr/local/lib/PKG/cli.mjs"),
        ("npm", "home/AppData/Roaming/npm/PKG/cli.js"),
        ("pnpm", "home/.local/share/pnpm/global/5/PKG/cli.js"),
        ("pnpm", "home/Library/pnpm/global/v11/abc/PKG/cli.js"),
        ("yarn", "home/.config/yarn/global/PKG/cli.js"),
        ("bun", "home/.bun/install/global/PKG/cli.js"),
        ("bun", "home/.bun/install/cache/@anthropic-ai/claude-code@1.0.0@@@1/cli.js"),
        ("volta", "home/.volta/tools/image/packages/@anthropic-ai/claude-code/lib/PKG/cli.js"),
        ("nvm", "home/.nvm/versions/node/v20/lib/PKG/cli.js"),
        ("nvm", "root/nvm4w/nodejs/PKG/cli.js"),
        ("fnm", "home/.local/share/fnm/node-versions/v20/installation/lib/PKG/cli.js"),
        ("mise", "home/.local/share/mise/installs/npm-anthropic-ai-claude-code/1/lib/PKG/cli.js"),
        ("mise", "home/.local/share/mise/installs/claude/1/bin/claude"),
        ("scoop", "home/scoop/apps/claude-code/1/claude.exe"),
        ("asdf", "home/.asdf/installs/nodejs/20/lib/PKG/cli.js"),
        ("homebrew", "root/opt/homebrew/Caskroom/claude-code@latest/1/claude"),
        ("system", "root/usr/bin/claude"),
        ("winget", "home/AppData/Local/Microsoft/WinGet/Packages/Anthropic.ClaudeCode_x/claude.exe"),
        ("nix", "root/nix/store/abc-claude-code-1/bin/.claude-unwrapped"),
        ("editor", "home/.cursor/extensions/anthropic.claude-code-1-linux-x64/resources/native-binary/claude"),
        ("desktop", "home/Library/Application Support/Claude/claude-code/1/abc/claude.app/Contents/MacOS/claude"),
        ("desktop", "home/AppData/Local/Packages/Claude_x/LocalCache/Roaming/Claude/claude-code/1/claude.exe"),
        ("sdk", "project/node_modules/@anthropic-ai/claude-agent-sdk-linux-x64/claude"),
        ("sdk", "project/.venv/lib/python3.12/site-packages/claude_agent_sdk/_bundled/claude"),
    ];
    let machine = Machine::new();
    machine.write("home/.local/share/claude/versions/2.0.0", "");
    machine.write("home/.local/share/claude/versions/1.0.0.old.5", executable("8.0.0", "haiku"));
    let install = |(number, (kind, path)): (usize, &(&str, &str))| {
        machine.write(&path.replace("PKG", PKG), executable(&format!("9.0.{number}"), "haiku"));
        format!("9.0.{number} {kind}")
    };
    let expected: Vec<_> = layouts.iter().enumerate().map(install).rev().collect();
    assert_eq!(columns(&machine.json(&["list"])["installs"], &["version", "kind"]), expected);
}

#[test]
fn the_active_install_is_what_path_would_start() {
    let machine = Machine::new();
    machine.write(&format!("home/.nvm/versions/node/v22/lib/{PKG}/cli.js"), script("9.9.9", "Scout", "haiku"));
    let older = machine.write(&format!("bin/{PKG}/cli.js"), script("9.0.1", "Scout", "haiku"));
    let launchers = [
        format!("#!/bin/sh\ntouch ran\nexec node '{older}' \"$@\"\n"),
        format!("#!/bin/sh\nbasedir=$(dirname \"$0\")\nexec \"$basedir/node\" \"$basedir/{PKG}/cli.js\" \"$@\"\n"),
        format!("@ECHO off\r\n\"%_prog%\" \"%dp0%\\{}\\cli.js\" %*\r\n", PKG.replace('/', "\\")),
        format!("\x7fELF\0# makeCWrapper '{older}' --set A b\n\0"),
    ];
    for launcher in launchers {
        machine.write("bin/claude", &launcher);
        assert_eq!(active(&machine), "9.0.1", "{launcher}");
    }
    assert!(!machine.path("project/ran").exists());
    machine.write("bin/claude", "#!/bin/sh\nexec \"$(pick)\"\n");
    machine.run(&["current"]).exits(2).says("cannot tell which release");

    machine.write(
        "home/.volta/tools/image/packages/@anthropic-ai/claude-code/lib/PKG/cli.js".replace("PKG", PKG).as_str(),
        script("9.0.2", "Scout", "haiku"),
    );
    machine.link("bin/claude", machine.write("home/.volta/bin/volta-shim", "shim"));
    assert_eq!(active(&machine), "9.0.2");
}

#[test]
fn npms_placeholder_leads_to_its_platform_package() {
    let (machine, wrapper) = (Machine::new(), format!("root/usr/lib/{PKG}"));
    machine.link("bin/claude", machine.write(&format!("{wrapper}/bin/claude.exe"), "echo not installed"));
    machine.write(
        &format!("{wrapper}/package.json"),
        json!({"optionalDependencies": {"@anthropic-ai/claude-code-linux-x64": "9.0.3"}}).to_string(),
    );
    machine.run(&["current"]).exits(2).says("placeholder");
    for (folder, version) in [(format!("{wrapper}/{PKG}"), "9.0.1"), (wrapper, "9.0.3")] {
        machine.write(&format!("{folder}-linux-x64/package.json"), json!({"version": version}).to_string());
        machine.write(&format!("{folder}-linux-x64/claude"), executable(version, "haiku"));
    }
    assert_eq!(active(&machine), "9.0.3");
}

#[test]
fn current_remembers_the_release_before_an_upgrade() {
    let machine = Machine::new();
    machine.run(&["current"]).exits(2).says("Looked for `claude` on PATH");
    machine.write("bin/claude", executable("9.0.0", "haiku"));
    assert!(machine.json(&["current"])["from"].as_str().unwrap().starts_with("2."));
    for _reinstalled in 0..2 {
        machine.write("bin/claude", executable("9.0.5", "inherit"));
        let report = machine.run(&["current"]).exits(0).says("Scout moves from haiku to inherit");
        assert_eq!(report.out, machine.run(&["current"]).out);
    }
    let moved = machine.json(&["current"]);
    assert_eq!(
        (&change(&moved, "agent.Scout.model")["after"], &change(&moved, "agent.Scout.model")["first_seen"]),
        (&json!("9.0.0"), &json!("9.0.5"))
    );
}

#[test]
fn mise_starts_its_own_install_and_not_a_stale_copy_under_node() {
    let (machine, installs) = (Machine::new(), "home/.local/share/mise/installs");
    machine.write(&format!("{installs}/node/22/lib/{PKG}/cli.js"), script("9.0.0", "Scout", "haiku"));
    machine.write(&format!("{installs}/claude/9.0.1/bin/claude"), executable("9.0.1", "haiku"));
    machine.link("home/.local/share/mise/shims/claude", machine.write("home/mise", "shim"));
    let mut machine = machine;
    machine.set("PATH", &machine.at("home/.local/share/mise/shims"));
    assert_eq!(active(&machine), "9.0.1");
    machine.write(&format!("{installs}/claude/9.0.10/claude"), executable("9.0.10", "haiku"));
    machine.run(&["current"]).exits(2).says("cannot tell which release");
    machine.write("home/.config/mise/config.toml", "[tools]\nnode = \"22\"\nclaude = \"latest\"\n");
    assert_eq!(active(&machine), "9.0.10");
    machine.write("project/.tool-versions", "claude 9.0.1\r\n");
    assert_eq!(active(&machine), "9.0.1");
}

#[test]
fn scoops_shim_leads_to_its_app() {
    let machine = Machine::new();
    let app = machine.write("home/scoop/apps/claude-code/current/claude.exe", executable("9.0.4", "haiku"));
    machine.write("bin/claude", "MZ\0");
    machine.write("bin/claude.shim", format!("path = \"{app}\"\r\n"));
    assert_eq!(active(&machine), "9.0.4");
}
