//! Finds the claims that a project holds every release to.

use super::{About, ClaimFile};
use crate::facts::Product;
use crate::host::Host;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Policy {
    pub files: Vec<ClaimFile>,
    /// Files that hold no claims to check, each with the reason.
    pub unusable: Vec<(PathBuf, String)>,
}

impl Policy {
    /// Every policy file of the nearest folder that has claims, up to the repository's root.
    /// Only the blocks about `product` are kept.
    pub fn find(
        host: &Host,
        product: &Product,
        products: &[&Product],
        settings_folder: &str,
        named: Option<&Path>,
    ) -> Self {
        let names = match named {
            Some(named) => vec![named.to_owned()],
            None => {
                let tucked_away = ["agentdiff.md", "agentdiff.toml"].map(|name| Path::new(settings_folder).join(name));
                ["AGENTDIFF.md".into(), "agentdiff.toml".into()].into_iter().chain(tucked_away).collect()
            }
        };
        let root = host.folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&host.folder);
        let (mut policy, mut prose) = (Self::default(), Vec::new());
        for folder in host.folder.ancestors().take_while(|folder| folder.starts_with(root)) {
            for path in names.iter().map(|name| folder.join(name)).filter(|path| path.symlink_metadata().is_ok()) {
                match ClaimFile::read(&path, true, products) {
                    Ok(file) if !file.has_claims() => prose.push(path),
                    Ok(mut file) => {
                        file.keep_blocks_of(product);
                        // What ran has nothing to do with the release at hand, and takes long to read.
                        file.blocks.retain(|block| block.about != About::Ran);
                        policy.files.push(file);
                    }
                    Err(why) => policy.unusable.push((path, format!("{why:#}"))),
                }
            }
            if !policy.is_empty() {
                return policy;
            }
        }
        policy.unusable.extend(prose.into_iter().map(|path| (path, "it has no block of claims".into())));
        if let Some(named) = named.filter(|_| policy.is_empty()) {
            policy.unusable.push((named.into(), format!("this project has no {}", named.display())));
        }
        policy
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.unusable.is_empty()
    }
}
