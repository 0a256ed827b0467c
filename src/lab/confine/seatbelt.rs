//! macOS: a profile for `sandbox-exec` that denies whatever it does not name.

use super::{DEVICES, Launch};
use std::path::Path;

const PROFILE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
"#;

/// The command, run under the profile. Paths go in as parameters, so none needs quoting.
pub fn wrap(launch: &Launch, port: u16) -> Vec<String> {
    let mut profile = format!("{PROFILE}(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
    let mut command = vec!["/usr/bin/sandbox-exec".to_owned()];
    let readable = launch.readable.iter().map(|path| (path.display().to_string(), "file-read* file-map-executable"));
    let writable = launch.writable.iter().map(|path| path.display().to_string()).chain(DEVICES.map(String::from));
    for (index, (path, access)) in readable.chain(writable.map(|path| (path, "file-read* file-write*"))).enumerate() {
        profile += &format!("(allow {access} (subpath (param \"P{index}\")))\n");
        command.extend(["-D".into(), format!("P{index}={path}")]);
    }
    // Older Bun lists every folder above its own, and drops its environment if it cannot.
    for (index, folder) in launch.folder.ancestors().chain([Path::new("/")]).filter(|path| path.has_root()).enumerate()
    {
        profile += &format!("(allow file-read-data (literal (param \"A{index}\")))\n");
        command.extend(["-D".into(), format!("A{index}={}", folder.display())]);
    }
    command.extend(["-p".into(), profile]);
    command.extend(if launch.command.is_empty() { vec!["/usr/bin/true".into()] } else { launch.command.clone() });
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_above_the_working_one_can_be_listed_but_not_read() {
        let command = wrap(&Launch { folder: "/private/var/run".into(), ..Launch::default() }, 4000);
        assert!(command.contains(&"A1=/private/var".to_owned()) && command.contains(&"A3=/".to_owned()));
        assert!(command[command.len() - 2].contains("(allow file-read-data (literal (param \"A1\")))"));
    }

    #[test]
    fn a_path_cannot_add_to_the_profile() {
        let launch = Launch { readable: vec!["/a\")(allow default)".into()], ..Launch::default() };
        let command = wrap(&launch, 4000);
        let profile = &command[command.len() - 2];
        assert!(profile.contains("localhost:4000") && !profile.contains("allow default"));
        assert!(command.contains(&"P0=/a\")(allow default)".to_owned()));
    }
}
