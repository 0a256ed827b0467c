//! The products, and which of them a command is about.

use super::arguments::{Cli, Common};
use crate::audit::Transcripts;
use crate::claude::{self, Claude};
use crate::codex::{self, Codex};
use crate::explain::Configuration;
use crate::facts::Product;
use crate::host::Host;
use crate::pins::PinFile;
use crate::releases::{Rel, Vendor, owner_of};
use crate::render::{Document, Line, words};
use crate::store::History;
use anyhow::{Context, Result, bail, ensure};
use semver::Version;

pub static PRODUCTS: [&Product; 2] = [&claude::PRODUCT, &codex::PRODUCT];

/// All that the commands need of a vendor.
pub trait Tool: Vendor + Configuration + Transcripts {}

impl<T: Vendor + Configuration + Transcripts> Tool for T {}

pub struct Tools {
    codex: Codex,
}

impl Tools {
    pub fn new(common: &Common) -> Self {
        Self { codex: Codex { profile: common.profile.clone() } }
    }

    /// In the order of [`PRODUCTS`].
    pub fn all(&self) -> [&dyn Tool; 2] {
        [&Claude, &self.codex]
    }

    fn named(&self, id: &str) -> Result<&dyn Tool> {
        self.all().into_iter().find(|tool| tool.is_called(id)).with_context(|| {
            format!("there is no product `{id}`; there are {}", words::list(PRODUCTS.map(|product| product.id)))
        })
    }

    /// The one of `--product`, or else the first.
    fn usual(&self, common: &Common) -> Result<&dyn Tool> {
        common.product.as_deref().map_or(Ok(self.all()[0]), |id| self.named(id))
    }

    /// Nothing for a file that no product knows, or that pins several.
    pub fn of_release(&self, rel: &Rel, common: &Common, host: &Host) -> Result<Option<&dyn Tool>> {
        match rel {
            Rel::Of(id, _) => self.named(id).map(Some),
            Rel::Path(path) if let Some(file) = PinFile::open(path)? => {
                let pinned: Vec<_> =
                    self.all().into_iter().filter(|tool| file.names(&tool.packaging().names)).collect();
                Ok(if let [only] = pinned[..] { Some(only) } else { None })
            }
            Rel::Path(path) => {
                let vendors = self.all().map(|tool| tool as &dyn Vendor);
                Ok(owner_of(path, &vendors, host).map(|place| self.all()[place]))
            }
            Rel::Version(version) if common.product.is_none() && !has(self.all()[0], version) => {
                match self.all().into_iter().find(|tool| has(*tool, version)).map(Vendor::product) {
                    Some(owner) => bail!("{version} is a release of {}; write {}", owner.name, owner.release(version)),
                    None => self.usual(common).map(Some),
                }
            }
            _ => self.usual(common).map(Some),
        }
    }

    /// The one whose releases the command names. They must all be of one.
    pub fn of_command(&self, cli: &Cli, host: &Host) -> Result<&dyn Tool> {
        let mut named = Vec::new();
        for rel in cli.command.releases() {
            named.extend(self.of_release(rel, &cli.common, host)?);
        }
        let tool = named.first().copied().map_or_else(|| self.usual(&cli.common), Ok)?;
        let product = tool.product();
        if let Some(other) = named.iter().map(|own| own.product()).find(|own| own.id != product.id) {
            let prefixed = if product.is_first { other } else { product };
            bail!(
                "one release is of {} and one of {}, whose defaults cannot be compared; for two of {}, write {} {}",
                product.name,
                other.name,
                prefixed.name,
                prefixed.release("A"),
                prefixed.release("B")
            );
        }
        if let Some(id) = &cli.common.product {
            ensure!(
                self.named(id)?.product().id == product.id,
                "that release is of {}, but --product is {id}",
                product.name
            );
        }
        ensure!(
            cli.common.profile.is_none() || !product.is_first,
            "{} has no profiles; add --product codex",
            product.name
        );
        Ok(tool)
    }

    /// A line for each other product that is installed, with the command that answers for it.
    pub fn others(&self, own: &Product, command: &str, host: &Host) -> Vec<Line> {
        let is_there = |tool: &&dyn Tool| tool.product().id != own.id && tool.packaging().is_on_path(host);
        let line = |tool: &dyn Tool| {
            let Product { name, id, .. } = tool.product();
            Line::from(format!("{name} is installed; see "))
                .code(format!("agentdiff {command} --product {id}"))
                .plain(".")
        };
        self.all().into_iter().filter(is_there).map(line).collect()
    }

    pub fn mention_others(&self, own: &Product, command: &str, host: &Host, document: &mut Document) {
        self.others(own, command, host).into_iter().for_each(|line| document.paragraph(line));
    }
}

fn has(tool: &dyn Tool, version: &Version) -> bool {
    History::shipped(tool.shipped(tool.product().first_account())).has(version)
}
