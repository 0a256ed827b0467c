//! Where package managers put a product. Every system's layouts are tried on every system,
//! so that a mounted disk can be searched.

use super::Packaging;
use crate::host::Host;
use std::path::{Path, PathBuf};

/// A kind of install and its patterns. `~` is the home folder, `/` the system's root, and `$VARIABLE` a folder from
/// [`base`]. `SCOPED` is the npm package, `NAME` the same without its scope, `PKG` its folder, and `CMD` the command.
pub type Layout = (&'static str, &'static [&'static str]);

const LAYOUTS: &[Layout] = &[
    (
        "npm",
        &[
            "$NPM_CONFIG_PREFIX/lib/PKG",
            "$NPM_CONFIG_PREFIX/PKG",
            "$npm_config_prefix/lib/PKG",
            "~/.npm-global/lib/PKG",
            "~/.npm-packages/lib/PKG",
            "~/.npm/lib/PKG",
            "~/.local/lib/PKG",
            "/usr/lib/PKG",
            "/usr/local/lib/PKG",
            "/opt/homebrew/lib/PKG",
            "/opt/local/lib/PKG",
            "/home/linuxbrew/.linuxbrew/lib/PKG",
            "$APPDATA/npm/PKG",
            "~/scoop/persist/nodejs*/bin/PKG",
        ],
    ),
    (
        "pnpm",
        &[
            "$PNPM_HOME/global/*/PKG",
            "$PNPM_HOME/global/*/*/PKG",
            "~/Library/pnpm/global/*/PKG",
            "~/Library/pnpm/global/*/*/PKG",
            "$LOCALAPPDATA/pnpm/global/*/PKG",
            "$LOCALAPPDATA/pnpm/global/*/*/PKG",
        ],
    ),
    ("yarn", &["~/.config/yarn/global/PKG", "$LOCALAPPDATA/Yarn/Data/global/PKG"]),
    ("bun", &["$BUN_INSTALL/install/global/PKG", "$BUN_INSTALL/install/cache/SCOPED*@@@*"]),
    (
        "volta",
        &["$VOLTA_HOME/tools/image/packages/SCOPED/lib/PKG", "$LOCALAPPDATA/Volta/tools/image/packages/SCOPED/PKG"],
    ),
    (
        "nvm",
        &[
            "$NVM_DIR/versions/node/*/lib/PKG",
            "/usr/local/share/nvm/versions/node/*/lib/PKG",
            "$APPDATA/nvm/*/PKG",
            "/nvm4w/nodejs/PKG",
        ],
    ),
    (
        "fnm",
        &[
            "$FNM_DIR/node-versions/*/installation/lib/PKG",
            "$XDG_DATA_HOME/fnm/node-versions/*/installation/lib/PKG",
            "~/Library/Application Support/fnm/node-versions/*/installation/lib/PKG",
            "$APPDATA/fnm/node-versions/*/installation/PKG",
        ],
    ),
    (
        "mise",
        &[
            "$MISE_DATA_DIR/installs/*CMD*/*/bin/CMD",
            "$MISE_DATA_DIR/installs/*CMD*/*/bin/CMD.exe",
            "$MISE_DATA_DIR/installs/*CMD*/*/CMD",
            "$MISE_DATA_DIR/installs/*CMD*/*/CMD.exe",
            "$MISE_DATA_DIR/installs/*CMD*/*/lib/PKG",
            "$MISE_DATA_DIR/installs/node/*/lib/PKG",
            "$LOCALAPPDATA/mise/installs/*CMD*/*/bin/CMD.exe",
            "$LOCALAPPDATA/mise/installs/*CMD*/*/CMD.exe",
        ],
    ),
    ("scoop", &["$SCOOP/apps/NAME*/*/CMD.exe", "/ProgramData/scoop/apps/NAME*/*/CMD.exe"]),
    ("asdf", &["$ASDF_DATA_DIR/installs/nodejs/*/lib/PKG"]),
    (
        "homebrew",
        &[
            "/opt/homebrew/Caskroom/NAME*/*/CMD",
            "/usr/local/Caskroom/NAME*/*/CMD",
            "/home/linuxbrew/.linuxbrew/Caskroom/NAME*/*/CMD",
        ],
    ),
    ("nix", &["/nix/store/*-NAME*/bin/.CMD-*wrapped", "/nix/store/*-NAME*/lib/PKG"]),
    ("system", &["/usr/bin/CMD"]),
    ("project", &["$PROJECT/PKG"]),
];

fn base(name: &str, host: &Host) -> Vec<PathBuf> {
    let in_home = |folders: &[&str]| folders.iter().map(|folder| host.home.join(folder)).collect::<Vec<_>>();
    let default = match name {
        "EDITOR_ROOT" => {
            return in_home(&[".vscode", ".vscode-server", ".vscode-insiders", ".cursor", ".local/share/code-server"]);
        }
        "PROJECT" => return vec![host.folder.clone()],
        "SDK_ROOT" => {
            return [
                in_home(&[".npm-global/lib"]),
                vec![host.folder.clone(), host.system_path("/usr/lib"), host.system_path("/usr/local/lib")],
            ]
            .concat();
        }
        "PYTHON_ROOT" => {
            let near = vec![host.folder.join(".venv"), host.folder.join("venv"), host.system_path("/usr/local")];
            return [base("VIRTUAL_ENV", host), in_home(&[".local"]), near].concat();
        }
        "XDG_DATA_HOME" => ".local/share",
        "APPDATA" => "AppData/Roaming",
        "LOCALAPPDATA" => "AppData/Local",
        "PNPM_HOME" => ".local/share/pnpm",
        "BUN_INSTALL" => ".bun",
        "VOLTA_HOME" => ".volta",
        "NVM_DIR" => ".nvm",
        "FNM_DIR" => ".fnm",
        "MISE_DATA_DIR" if host.variable(name).is_none() => {
            return vec![host.folder_from("XDG_DATA_HOME", ".local/share").join("mise")];
        }
        "SCOOP" => "scoop",
        "ASDF_DATA_DIR" => ".asdf",
        _ => return host.variable(name).map(PathBuf::from).into_iter().collect(),
    };
    vec![host.folder_from(name, default)]
}

fn all(packaging: &Packaging) -> impl Iterator<Item = &Layout> {
    LAYOUTS.iter().chain(packaging.layouts)
}

/// Each kind and path that matches a layout.
pub fn search(packaging: &Packaging, host: &Host) -> Vec<(&'static str, PathBuf)> {
    let found = |(kind, patterns): &Layout| {
        matching(patterns, packaging, host).into_iter().map(|path| (*kind, path)).collect::<Vec<_>>()
    };
    all(packaging).flat_map(found).collect()
}

pub fn of_kind(kind: &str, packaging: &Packaging, host: &Host) -> Vec<PathBuf> {
    all(packaging)
        .filter(|(own, _)| *own == kind)
        .flat_map(|(_, patterns)| matching(patterns, packaging, host))
        .collect()
}

fn matching(patterns: &[&str], packaging: &Packaging, host: &Host) -> Vec<PathBuf> {
    let (mut found, package) = (Vec::new(), packaging.names.package);
    let name = package.rsplit('/').next().unwrap_or(package);
    let words =
        [("PKG", "node_modules/SCOPED"), ("SCOPED", package), ("NAME", name), ("CMD", packaging.product.command)];
    for pattern in patterns {
        let (start, rest) = pattern.split_once('/').unwrap_or_default();
        let bases = match start {
            "" => vec![host.system_path("/")],
            "~" => vec![host.home.clone()],
            variable => base(&variable[1..], host),
        };
        let rest = words.iter().fold(rest.to_owned(), |rest, (word, meaning)| rest.replace(word, meaning));
        for base in bases {
            let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(&rest);
            found.extend(glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten());
        }
    }
    // An update leaves empty, old and half-written files behind.
    found.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_leftover = [".old.", ".new.", ".tmp"].iter().any(|mark| name.contains(mark));
        !is_leftover && path.metadata().is_ok_and(|file| file.is_dir() || file.len() > 0)
    });
    found
}

/// The kind of an install that is on PATH but in no known place.
pub fn kind_of(path: &Path) -> &'static str {
    let has = |folder: &str| path.iter().any(|part| part == folder);
    [("Caskroom", "homebrew"), ("nix", "nix"), ("node_modules", "npm")]
        .into_iter()
        .find(|(folder, _)| has(folder))
        .map_or("native", |(_, kind)| kind)
}
