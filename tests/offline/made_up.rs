//! A made-up release that can be run, and a machine to run it on. It needs Node.js.

use crate::common::{Machine, node};
use serde_json::{Value, json};

pub fn machine() -> Machine {
    let mut machine = Machine::new();
    machine.link("bin/node", node());
    // The release is our own, so it may run where the kernel allows no sandbox.
    machine.options.push("--unconfined".into());
    machine
}

/// Writes a release that behaves as usual but for `switches`, and returns its path.
pub fn release(machine: &Machine, version: &str, switches: Value) -> String {
    let mut behaviour = json!({
        "mainModel": "opus", "opus": "claude-opus-9", "scoutModel": "haiku", "precedence": ["env", "call", "definition"], "permissionMode": "default",
        "depth": 2, "concurrent": 25, "limitsForeground": false, "perSession": 45, "diskFullAfter": null,
        "effortField": "usual", "readsUsersEffort": true, "pricesSonnet": true, "hooksCanAllow": true,
        "asksVerdicts": false, "verdictField": "safeguard_results", "skills": null,
        "depthFlag": "owl_depth", "compactAt": 154_560, "prompt": "Help the user with what they ask, and be brief about it.", "fields": {},
    });
    for (name, value) in switches.as_object().unwrap() {
        *behaviour.get_mut(name).unwrap_or_else(|| panic!("there is no switch {name}")) = value.clone();
    }
    let banner = format!("// In the manner of Claude Code, and not by Anthropic.\n// Version: {version}\n");
    let text = format!("{banner}const behaviour = {behaviour};\n{}", include_str!("made_up_release.js"));
    machine.write(&format!("releases/{version}/cli.js"), text)
}
