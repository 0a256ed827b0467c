use super::{Session, Status};
use crate::installs::Install;
use crate::render::{Document, Line};
use anyhow::Result;
use serde_json::json;

pub fn run(session: &Session) -> Result<Status> {
    let host = session.releases.host;
    let packaging = session.releases.vendor.packaging();
    let installs = packaging.installs(host);
    if installs.is_empty() {
        session.releases.progress.warn(&packaging.nothing_found(host));
    }
    session.output.emit(
        || json!({"installs": installs}),
        || {
            let row = |install: &Install| {
                let version = install.version.as_ref().map_or("unknown".into(), ToString::to_string);
                let version =
                    if install.active { Line::default().strong(format!("{version} (active)")) } else { version.into() };
                vec![version, install.kind.into(), host.shorten(&install.path).into()]
            };
            let mut document = Document::default();
            document.table(&["Version", "Kind", "Path"], installs.iter().map(row).collect());
            document.bullets(installs.iter().filter_map(|install| install.problem.clone()).map(Line::from).collect());
            if !installs.is_empty() && installs.iter().all(|install| !install.active) {
                document.paragraph(format!(
                    "None is active: there is no `{}` on PATH.",
                    session.releases.product().command
                ));
            }
            session.invocation.tools.mention_others(session.releases.product(), "list", host, &mut document);
            document
        },
    )?;
    Ok(Status::Fine)
}
