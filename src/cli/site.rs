use super::{Invocation, Session, Status};
use crate::facts::Weight;
use crate::publish::{product_folder, site};
use crate::render::Document;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Marks a folder as one that `site` may write over.
const MARK: &str = ".agentdiff-site";

/// Write a static site of the shifts of every product
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  agentdiff site --out public\n  agentdiff site --out public --history snapshots --url https://example.com/a"
)]
pub struct Arguments {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Where the site will be, for the links in its feeds and citations
    #[arg(long, value_name = "URL", value_parser = super::changelog::site_address)]
    url: Option<String>,
}

pub fn run(session: &Session, arguments: &Arguments) -> Result<Status> {
    let out = &arguments.out;
    let is_foreign =
        ["index.html", "style.css", "feed.xml", "about.html", "snapshots"].iter().any(|name| out.join(name).exists())
            && !out.join(MARK).exists();
    ensure!(!is_foreign, "{} holds files that the site would overwrite; give an empty folder", out.display());
    let files = AtomicUsize::new(0);
    let write = |path: &str, contents: &str| {
        let path = out.join(path);
        files.fetch_add(1, Relaxed);
        let written =
            std::fs::create_dir_all(path.parent().unwrap_or(out)).and_then(|()| std::fs::write(&path, contents));
        written.with_context(|| format!("cannot write {}", path.display()))
    };
    write(MARK, "")?;
    let Invocation { cli, tools, console, .. } = session.invocation;
    let chosen = if cli.common.product.is_some() { vec![session.vendor] } else { tools.all().into() };
    let (products, mut status) = (chosen.iter().map(|tool| tool.product()).collect::<Vec<_>>(), Status::Fine);
    for tool in &chosen {
        let folder = if chosen.len() > 1 { product_folder(tool.product()) } else { String::new() };
        let address = arguments.url.as_ref().map(|url| format!("{url}{folder}")).unwrap_or_default();
        let write_pages = || {
            let releases = session.invocation.session(*tool)?.releases;
            let accounts = releases.of_each();
            let whole = |version: &semver::Version| releases.published(version, &accounts);
            let logs = super::changelog::logs(&accounts, Weight::Detail)?;
            site(&logs, &whole, &products, &address, &|path, contents| write(&format!("{folder}{path}"), contents))
        };
        if let Err(why) = write_pages() {
            console.error(&format!("the pages of {} are incomplete: {why:#}", tool.product().name));
            status = Status::Error;
        }
    }
    session.output.emit(
        || serde_json::json!({"files": files.load(Relaxed)}),
        || {
            let mut document = Document::default();
            document.paragraph(format!(
                "Wrote {} files; open {}",
                files.load(Relaxed),
                out.join("index.html").display()
            ));
            document
        },
    )?;
    Ok(status)
}
