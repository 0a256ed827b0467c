//! Where the user's folders stand in a run's folder. Only how they lie to each other is kept, not their names.

use crate::claude::observed::Setup;
use crate::claude::user_folder;
use crate::explain::Layout;
use crate::files;
use crate::host::Host;
use std::path::{Path, PathBuf};

pub const USER: &str = "home/.claude";
pub const MANAGED: &str = "managed";
const PROJECT: &str = "project";
const HEAD: &str = "ref: refs/heads/main\n";

/// A folder of the user's, and its place.
#[derive(Clone)]
pub struct Place {
    pub real: PathBuf,
    pub mirrored: String,
}

impl Place {
    pub fn join(&self, inside: impl AsRef<Path>) -> Self {
        let parts =
            inside.as_ref().iter().filter(|part| *part != ".").map(|part| format!("/{}", part.to_string_lossy()));
        Self {
            real: self.real.join(&inside).components().collect(),
            mirrored: self.mirrored.clone() + &parts.collect::<String>(),
        }
    }

    /// As a file or a variable of the run names it.
    pub fn in_run(&self) -> String {
        format!("{}/{}", Setup::ROOT, self.mirrored)
    }
}

pub fn folder(layout: &Layout) -> &str {
    layout.folder.as_deref().unwrap_or(PROJECT)
}

pub fn user(host: &Host) -> Place {
    Place { real: user_folder(host), mirrored: USER.into() }
}

pub fn managed(host: &Host) -> Place {
    let real = host.system_path(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    });
    Place { real, mirrored: MANAGED.into() }
}

/// The folders whose `.claude` a release may read.
pub struct Project {
    /// From the working folder up to the repository's root.
    pub folders: Vec<Place>,
    is_repository: bool,
    /// The main checkout, if this one is a linked worktree.
    pub main_checkout: Option<Place>,
}

impl Project {
    pub fn of(host: &Host) -> Self {
        if host.folder == host.home && user_folder(host) == host.home.join(".claude") {
            let home = Place { real: host.home.clone(), mirrored: "home".into() };
            return Self { folders: vec![home], is_repository: false, main_checkout: None };
        }
        let above =
            host.folder.ancestors().skip(1).take_while(|folder| *folder != host.home && host.folder != host.home);
        let mut folders: Vec<_> = std::iter::once(host.folder.as_path()).chain(above).collect();
        let root = folders.iter().position(|folder| *folder != host.home && folder.join(".git").exists());
        folders.truncate(root.map_or(usize::MAX, |root| root + 1));
        let main_checkout = root.and_then(|root| files::main_checkout(folders[root]));
        let root = root.map(|root| folders[root]);
        folders.retain(|folder| *folder == host.folder || Some(*folder) == root || folder.join(".claude").exists());
        let place = |(up, folder): (usize, &&Path)| Place {
            real: folder.to_path_buf(),
            mirrored: PROJECT.to_owned() + &"/inner".repeat(folders.len() - 1 - up),
        };
        Self {
            folders: folders.iter().enumerate().map(place).collect(),
            is_repository: root.is_some(),
            main_checkout: main_checkout.map(|real| Place { real, mirrored: "checkout".into() }),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Place> {
        self.folders.iter().chain(&self.main_checkout)
    }

    /// The root under which a repository keeps its local settings.
    pub fn root(&self) -> Option<&Place> {
        self.main_checkout.as_ref().or(self.folders.last()).filter(|_| self.is_repository)
    }

    /// Folders with no configuration all look alike, so that they share their answers.
    pub fn lay_out(&self, layout: &mut Layout) {
        if !self.all().any(|place| place.real.join(".claude").exists()) {
            return;
        }
        layout.folder = Some(self.folders[0].mirrored.clone());
        if let Some(root) = self.root() {
            layout.markers.insert(root.join(".git/HEAD").mirrored, HEAD.into());
        }
        if let (Some(main), Some(own)) = (&self.main_checkout, self.folders.last()) {
            let (link, record) = (own.join(".git"), main.join(".git/worktrees/linked"));
            layout.markers.extend([
                (record.join("HEAD").mirrored, HEAD.into()),
                (record.join("commondir").mirrored, "../..\n".into()),
                (record.join("gitdir").mirrored, link.in_run()),
                (link.mirrored, format!("gitdir: {}\n", record.in_run())),
            ]);
        }
    }
}
