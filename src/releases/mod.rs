//! From the name of a release to its snapshot: the one way that every command gets one.

mod accounts;
mod baseline;
mod builds;
mod fill;
mod owner;
mod published;
mod rates;
mod rel;
mod shifts;
mod texts;
mod vendor;
mod verdicts;
mod witnesses;

pub use accounts::{Audience, Lent, Unsupported, joined};
pub use baseline::Baseline;
pub use fill::{Filled, Filling};
pub use owner::owner_of;
pub use rel::Rel;
pub use shifts::Shifts;
pub use texts::Texts;
pub use vendor::{Awaited, Inspection, Observer, Thoroughness, Vendor};

use crate::bundle::{self, Bundle};
use crate::facts::{Account, Product, Snapshot, Track};
use crate::files;
use crate::host::Host;
use crate::lab::Facilities;
use crate::lab::confine::Mechanism;
use crate::pins::PinFile;
use crate::progress::{Progress, Scratch};
use crate::registry::{self, Access, Registry, Supplier};
use crate::store::{self, Added, Cache, Download, Downloads, History, Label};
use anyhow::{Context, Result, anyhow, bail, ensure};
use semver::Version;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub const OFFLINE: &str = "that needs the network, and --offline is given";
pub const DEPENDS_ON_MEMORY: &str = "it depends on this host's memory; --fresh measures it";

#[derive(Clone)]
pub struct Options {
    pub fresh: bool,
    pub no_run: bool,
    pub offline: bool,
    pub unconfined: bool,
    pub sandbox: Option<Mechanism>,
    pub timeout: Duration,
    pub registry: Option<String>,
    pub platform: String,
    /// Folders of snapshots that join the history.
    pub history: Vec<PathBuf>,
    /// Files or addresses of release notes.
    pub notes: Vec<String>,
    pub max_download_bytes: u64,
}

pub struct Releases<'r> {
    pub vendor: &'r dyn Vendor,
    /// The one that it answers for, which is the first of its audience.
    pub account: &'static Account,
    pub audience: Audience,
    pub host: &'r Host,
    pub options: Options,
    pub progress: &'r dyn Progress,
    pub cache: Cache,
    /// The folder of what was last seen and told.
    pub state: PathBuf,
    history: OnceLock<Result<History>>,
    /// The user's folders of snapshots, which are read once for all accounts.
    folders: Arc<OnceLock<Result<Vec<Vec<Added>>>>>,
    registry: OnceLock<Result<Registry>>,
    own_registry: OnceLock<Result<Registry>>,
    supplier: OnceLock<Result<Supplier>>,
    facilities: OnceLock<Result<Facilities>>,
    node: OnceLock<Option<PathBuf>>,
    has_examined: AtomicBool,
}

/// A release on disk. What was downloaded or unpacked for it stays as long as this lives.
pub struct Opened {
    pub bundle: Bundle,
    download: Option<Download>,
    _unpacked: Option<Scratch>,
}

/// A name, with tags and `current` looked up.
#[derive(Clone)]
pub enum Resolved {
    Published(Version),
    File(PathBuf),
}

/// The value of a result that is kept, or its error again.
pub fn shared<T>(result: &Result<T>) -> Result<&T> {
    result.as_ref().map_err(|error| {
        let mut causes = error.chain().rev().map(ToString::to_string);
        causes
            .next()
            .map(|root| causes.fold(anyhow!(root), anyhow::Error::context))
            .expect("an error is its own first cause")
    })
}

impl<'r> Releases<'r> {
    pub fn new(
        vendor: &'r dyn Vendor,
        audience: Audience,
        host: &'r Host,
        options: Options,
        progress: &'r dyn Progress,
    ) -> Self {
        let account = audience.accounts[0];
        let track = Track { product: vendor.product(), account };
        Self {
            vendor,
            account,
            audience,
            host,
            options,
            progress,
            cache: Cache::new(&host.cache, track),
            state: track.folder_in(&host.state),
            history: OnceLock::new(),
            folders: Arc::default(),
            registry: OnceLock::new(),
            own_registry: OnceLock::new(),
            supplier: OnceLock::new(),
            facilities: OnceLock::new(),
            node: OnceLock::new(),
            has_examined: AtomicBool::new(false),
        }
    }

    pub fn product(&self) -> &'static Product {
        self.vendor.product()
    }

    pub fn track(&self) -> Track {
        Track { product: self.product(), account: self.account }
    }

    fn shipped(&self) -> &'static store::Shipped {
        self.vendor.shipped(self.account)
    }

    /// The shipped snapshots, newer ones that were fetched, and the user's folders.
    pub fn history(&self) -> Result<&History> {
        shared(self.history.get_or_init(|| {
            let mut history = History::shipped(self.shipped());
            for folder in self.cache.shared_history_folders(&self.options.platform) {
                for (version, path) in store::versioned_files(&folder, "json").unwrap_or_default() {
                    if !history.has(&version)
                        && let Some(snapshot) = Cache::snapshot(&path)
                    {
                        history.put(snapshot);
                    }
                }
            }
            let read = || self.options.history.iter().map(|folder| Added::read_folder(folder)).collect();
            shared(self.folders.get_or_init(read))?.iter().for_each(|folder| history.put_all(folder));
            Ok(history)
        }))
    }

    /// The registry as npm would choose it here, which may be the project's.
    pub fn registry(&self) -> Result<&Registry> {
        shared(self.registry.get_or_init(|| self.connect(self.access()?)))
    }

    /// The registry that the user chose, for whatever is kept for every project.
    fn own_registry(&self) -> Result<&Registry> {
        shared(self.own_registry.get_or_init(|| self.connect(self.access()?.without_project())))
    }

    fn access(&self) -> Result<Access> {
        Access::load(self.host, self.vendor.distribution().package, self.options.registry.as_deref())
    }

    fn connect(&self, access: Access) -> Result<Registry> {
        ensure!(!self.options.offline, OFFLINE);
        Registry::configure(self.vendor.distribution(), access, self.options.timeout.min(Duration::from_secs(30)))
    }

    fn supplier(&self) -> Result<&Supplier> {
        shared(self.supplier.get_or_init(|| Ok(self.access()?.supplier())))
    }

    pub fn resolve(&self, rel: &Rel) -> Result<Resolved> {
        Ok(match rel {
            Rel::Version(version) => Resolved::Published(version.clone()),
            Rel::Tag(tag) => {
                let newest = self
                    .history()?
                    .versions()
                    .next_back()
                    .map(|newest| format!(" (the newest release known offline is {newest})"));
                let version = self.registry().and_then(|registry| registry.resolve(tag));
                Resolved::Published(
                    version.with_context(|| format!("cannot look up `{tag}`{}", newest.unwrap_or_default()))?,
                )
            }
            Rel::Of(product, rel) => {
                ensure!(self.vendor.is_called(product), "{product}@… is no release of {}", self.product().name);
                self.resolve(rel)?
            }
            Rel::Current => {
                let (path, remark) = self.vendor.packaging().current(self.host)?;
                remark.inspect(|remark| self.progress.warn(remark));
                Resolved::File(path)
            }
            Rel::Path(path) if let Some(file) = PinFile::open(path)? => {
                Resolved::Published(file.release(&self.vendor.packaging().names)?)
            }
            Rel::Path(path) => Resolved::File((self.vendor.packaging().program_in)(path)?),
        })
    }

    pub fn snapshot(&self, rel: &Rel) -> Result<Snapshot> {
        self.snapshot_of(&self.resolve(rel)?)
    }

    pub fn snapshot_of(&self, release: &Resolved) -> Result<Snapshot> {
        Ok(self.snapshots_of(release, &[self.account])?.remove(0)?)
    }

    /// The snapshot, if it can be had without a download or a run.
    pub fn stored(&self, release: &Resolved) -> Result<Option<Snapshot>> {
        let at_hand = match release {
            Resolved::File(path) if form(path)? == Form::Snapshot => return self.snapshot_in(path).map(Some),
            _ if self.options.fresh => return Ok(None),
            Resolved::Published(version) if let Some(why) = self.shipped().obstacle(version) => {
                bail!(Unsupported { version: version.clone(), account: self.account, why: why.into() })
            }
            Resolved::File(path) => self.recognised(path)?,
            // Asking for another platform's build is asking to read it.
            Resolved::Published(_) if self.options.platform != self.vendor.platform() => None,
            // One that was fetched may lack a run that can be had now.
            Resolved::Published(version) if self.is_fetched(version) => None,
            Resolved::Published(version) => self.history()?.snapshot(version),
        };
        match at_hand {
            Some(snapshot) => Ok(Some(snapshot)),
            None => Ok(self.cached(release)?.filter(|snapshot| self.is_final(snapshot))),
        }
    }

    fn snapshot_in(&self, path: &Path) -> Result<Snapshot> {
        let snapshot = store::read_snapshot(path)?;
        if let Some(why) = snapshot.accounts.get(self.account.name).and_then(|section| section.unsupported.clone()) {
            bail!(Unsupported { version: snapshot.version, account: self.account, why });
        }
        if let Some(own) = self.history()?.superseding(&snapshot) {
            return Ok(own);
        }
        let held = snapshot.account.clone().unwrap_or(self.product().first_account().name.into());
        self.track().part_of(snapshot).with_context(|| {
            format!(
                "{} has no facts of {} for the account `{}`; take the snapshot again, or pass --account {held}",
                path.display(),
                self.product().name,
                self.account.name
            )
        })
    }

    /// Whether the history has the release only from the cache.
    fn is_fetched(&self, version: &Version) -> bool {
        let is_in = |folder: &PathBuf| store::snapshot_path(folder, version).exists();
        self.cache.shared_history_folders(&self.options.platform).iter().any(is_in)
            && !self.options.history.iter().any(is_in)
            && !History::shipped(self.shipped()).has(version)
    }

    /// What an earlier command made of this release, however little.
    pub fn cached(&self, release: &Resolved) -> Result<Option<Snapshot>> {
        let mut entries = vec![self.entry(release)?];
        if let Resolved::Published(version) = release
            && self.options.registry.is_none()
        {
            let folders = self.cache.shared_history_folders(&self.options.platform);
            entries.extend(folders.iter().map(|folder| store::snapshot_path(folder, version)));
        }
        Ok(entries.iter().find_map(|entry| Cache::snapshot(entry)))
    }

    /// What a release is cached under: one that a supplier has published never changes, and a file may.
    pub fn identity(&self, release: &Resolved) -> Result<String> {
        match release {
            Resolved::Published(version) => {
                Ok(format!("{version} {} {}", self.options.platform, serde_json::to_string(self.supplier()?)?))
            }
            Resolved::File(path) => files::identity(path),
        }
    }

    fn entry(&self, release: &Resolved) -> Result<PathBuf> {
        Ok(match release {
            Resolved::Published(version) => {
                store::snapshot_path(&self.cache.history_folder(self.supplier()?, &self.options.platform), version)
            }
            Resolved::File(_) => self.cache.file_entry(&self.identity(release)?),
        })
    }

    /// Puts a release on disk. With `keep`, a download stays in the cache.
    pub fn open(&self, release: &Resolved, keep: bool) -> Result<Opened> {
        let path = match release {
            Resolved::Published(version) => return self.download(version, &self.options.platform, keep),
            Resolved::File(path) => path,
        };
        match form(path)? {
            Form::Snapshot => bail!("{} is a snapshot, which cannot be run; give a release", path.display()),
            Form::Program => {
                Ok(Opened { bundle: self.vendor.packaging().open(path)?, download: None, _unpacked: None })
            }
            Form::Tarball => {
                let (scratch, tarball) = (Scratch::new(&std::env::temp_dir())?, files::open(path)?);
                let unpacked = bundle::unpack(&tarball, tarball.metadata()?.len(), scratch.path())
                    .and_then(|()| self.vendor.packaging().open(scratch.path()));
                let hide_scratch =
                    |why: anyhow::Error| format!("{why:#}").replace(&*scratch.path().to_string_lossy(), "package");
                let bundle = unpacked.map_err(|why| anyhow!("cannot use {}: {}", path.display(), hide_scratch(why)))?;
                Ok(Opened { bundle, download: None, _unpacked: Some(scratch) })
            }
        }
    }

    fn download(&self, version: &Version, platform: &str, keep: bool) -> Result<Opened> {
        let downloads = Downloads::new(&self.host.cache, self.options.max_download_bytes);
        let supplier = self.supplier()?;
        let product = self.product().stated().map(|id| id + "-").unwrap_or_default();
        let name = match supplier {
            Supplier::Project(fingerprint) => format!("{product}{version}-{platform}-{fingerprint}"),
            _ => format!("{product}{version}-{platform}"),
        };
        let opened = |download: Download| {
            let bundle = self.vendor.packaging().open(&download.folder)?;
            ensure!(bundle.version == *version, "the package of {version} holds release {}", bundle.version);
            Ok(Opened { bundle, download: Some(download), _unpacked: None })
        };
        if let Some(Ok(opened)) = downloads.get(&name).filter(|kept| supplier.accepts(&kept.label.supplier)).map(opened)
        {
            return Ok(opened);
        }
        let known: Vec<_> = self.history()?.versions().cloned().collect();
        if self.options.offline && !known.contains(version) && known.last().is_some_and(|newest| newest > version) {
            return Err(registry::no_such_release(version, &known));
        }
        let registry = self.registry().with_context(|| format!("cannot download {version}"))?;
        opened(downloads.add(&name, keep, |folder| {
            let origin = registry.fetch(version, platform, folder, &known, self.progress)?;
            Ok(Label { origin, supplier: supplier.clone() })
        })?)
    }
}

#[derive(PartialEq)]
enum Form {
    Snapshot,
    Tarball,
    Program,
}

fn form(path: &Path) -> Result<Form> {
    let mut head = Vec::new();
    files::open(path)?.take(256).read_to_end(&mut head)?;
    let text = encoding_rs::UTF_8.decode(&head).0;
    Ok(match text.trim_start().strip_prefix('{') {
        _ if head.starts_with(b"\x1f\x8b") => Form::Tarball,
        Some(rest) if rest.trim_start().starts_with(['"', '}']) => Form::Snapshot,
        _ => Form::Program,
    })
}
