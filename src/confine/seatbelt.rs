//! macOS: a profile for `sandbox-exec` that denies whatever it does not name.

use super::{DEVICES, Launch};

const PROFILE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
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
    command.extend(["-p".into(), profile]);
    command.extend(if launch.command.is_empty() { vec!["/usr/bin/true".into()] } else { launch.command.clone() });
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_add_to_the_profile() {
        let launch = Launch { readable: vec!["/a\")(allow default)".into()], ..Launch::default() };
        let command = wrap(&launch, 4000);
        let profile = &command[command.len() - 2];
        assert!(profile.contains("localhost:4000") && !profile.contains("allow default"));
        assert!(command.contains(&"P0=/a\")(allow default)".to_owned()));
    }
}
