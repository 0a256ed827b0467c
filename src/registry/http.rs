//! HTTP with npm's proxy, certificates and credentials, and with retries.

use super::Access;
use super::npmrc::Credentials;
use crate::progress::{Progress, Total, ensure_not_interrupted};
use anyhow::{Context, Result, anyhow, bail};
use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::{Certificate, Identity, NoProxy, Proxy, StatusCode, Url};
use std::io::{Read, Seek, Write};
use std::time::Duration;

const ATTEMPTS: u32 = 4;
const QUICK: Duration = Duration::from_secs(3);
const MAX_WAIT: Duration = Duration::from_secs(30);
const MAX_DOCUMENT_BYTES: u64 = 128 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the server has no such file")]
pub struct NotFound;

/// A fault of the network or the server, worth another try after the wait that it asked for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Passing(String, Option<Duration>);

fn passing(error: impl Into<anyhow::Error>) -> anyhow::Error {
    anyhow!(Passing(error.into().root_cause().to_string(), None))
}

/// An address without the password or query that it may hold.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub struct Http {
    client: Client,
    access: Access,
    stall: Duration,
}

fn builder(stall: Duration) -> ClientBuilder {
    #[allow(deprecated, reason = "ring builds with only a C compiler")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(concat!("agentdiff/", env!("CARGO_PKG_VERSION"))).timeout(stall)
}

/// For a server that has nothing to do with npm, whose settings must not weaken the way to it.
pub fn plain_client() -> Result<Client> {
    build(builder(MAX_WAIT))
}

/// A client with npm's proxy and certificate authorities.
fn configured(access: &Access, stall: Duration) -> Result<ClientBuilder> {
    let (host, npmrc) = (access.host(), &access.npmrc);
    let mut client = builder(stall);
    let variable = |name: &str| host.variable(name).or(host.variable(&name.to_lowercase()));
    // npm's own list of exceptions also holds for a proxy from the environment.
    let listed = npmrc.all("noproxy").collect::<Vec<_>>().join(",");
    let exceptions = if listed.is_empty() { variable("NO_PROXY") } else { Some(listed.as_str()) };
    let from_variable = variable("HTTPS_PROXY").or(variable("HTTP_PROXY"));
    if let Some(proxy) = npmrc.proxy().map(|proxy| proxy.value.as_str()).or(from_variable) {
        let proxy =
            Proxy::all(proxy).map_err(|_| anyhow!("the proxy that npm is set to use is not a valid address"))?;
        client = client.proxy(proxy.no_proxy(exceptions.and_then(NoProxy::from_string)));
    }
    let mut authorities: Vec<_> = npmrc.all("ca").map(|text| text.replace("\\n", "\n").into_bytes()).collect();
    let files = [npmrc.path(host, "cafile"), host.variable("NODE_EXTRA_CA_CERTS").map(Into::into)];
    // npm and Node.js pass over a file that is not there.
    for file in files.into_iter().flatten().filter(|file| file.exists()) {
        authorities.push(crate::files::read(&file).context("cannot load the certificates that npm is set to use")?);
    }
    for text in authorities {
        let certificates =
            Certificate::from_pem_bundle(&text).context("a certificate in npm's configuration is damaged")?;
        client = client.tls_certs_merge(certificates);
    }
    Ok(client.tls_danger_accept_invalid_certs(npmrc.get("strict-ssl") == Some("false")))
}

fn build(client: ClientBuilder) -> Result<Client> {
    client.build().context("cannot set up HTTPS; are the system's CA certificates installed?")
}

impl Http {
    /// `stall` is how long a server may stay silent.
    pub fn new(access: Access, stall: Duration) -> Result<Self> {
        Ok(Self { client: build(configured(&access, stall)?)?, access, stall })
    }

    /// A certificate is shown to every server that a client meets, so it gets a client of its own.
    fn client_with(&self, credentials: &Credentials) -> Result<Client> {
        let Some(paths) = &credentials.certificate else { return Ok(self.client.clone()) };
        let mut text = Vec::new();
        for path in paths {
            text.extend(
                crate::files::read(&self.access.host().expand_home(path))
                    .context("cannot load npm's client certificate")?,
            );
            text.push(b'\n');
        }
        let identity = Identity::from_pem(&text).context("npm's `certfile` or `keyfile` is not in PEM form")?;
        build(configured(&self.access, self.stall)?.identity(identity))
    }

    /// `registry` lends its credentials to any address on its own host and port.
    fn credentials(&self, url: &Url, registry: Option<&Url>) -> (Credentials, Option<String>) {
        if registry.is_some_and(|registry| registry.scheme() == "https" && url.scheme() != "https") {
            return Default::default();
        }
        let own = self.access.credentials(url);
        match registry.filter(|registry| registry.origin() == url.origin()) {
            Some(registry) if own == Default::default() => self.access.credentials(registry),
            _ => own,
        }
    }

    fn fetch<T>(&self, url: &Url, registry: Option<&Url>, mut read: impl FnMut(Response) -> Result<T>) -> Result<T> {
        let (credentials, held_back) = self.credentials(url, registry);
        let client = self.client_with(&credentials)?;
        let mut attempt = || {
            ensure_not_interrupted()?;
            let mut request = client.get(url.clone());
            if let Some(authorization) = &credentials.authorization {
                request = request.header("authorization", authorization);
            }
            let response = request.send().map_err(|error| passing(error.without_url()))?;
            let wait = response
                .headers()
                .get("retry-after")
                .and_then(|wait| wait.to_str().ok()?.parse().ok())
                .map(Duration::from_secs);
            match response.status() {
                status if status.is_success() => read(response),
                StatusCode::NOT_FOUND => Err(NotFound.into()),
                status if matches!(status.as_u16(), 408 | 420 | 429 | 500..) => {
                    Err(Passing(format!("the server answered {status}"), wait).into())
                }
                status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) if held_back.is_none() => {
                    bail!("the server answered {status}; check the token in your .npmrc")
                }
                status => bail!("the server answered {status}"),
            }
        };
        let mut result = attempt();
        for tries in 1..ATTEMPTS {
            let Some(Passing(_, wait)) = result.as_ref().err().and_then(|error| error.downcast_ref()) else { break };
            std::thread::sleep(wait.unwrap_or(Duration::from_millis(100 * 3u64.pow(tries - 1))).min(MAX_WAIT));
            result = attempt();
        }
        let held_back = held_back.or(self.access.ignored_route()).map(|why| format!(" ({why})")).unwrap_or_default();
        result.with_context(|| format!("cannot fetch {}{held_back}", shown(url)))
    }

    pub fn text(&self, url: &Url, registry: Option<&Url>) -> Result<String> {
        self.fetch(url, registry, |response| {
            let mut body = Vec::new();
            response.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut body).map_err(passing)?;
            anyhow::ensure!(
                body.len() as u64 <= MAX_DOCUMENT_BYTES,
                "it is over the limit of {} MiB",
                MAX_DOCUMENT_BYTES >> 20
            );
            Ok(String::from_utf8_lossy(&body).into_owned())
        })
    }

    /// One quick try, for something that an answer can do without.
    pub fn text_if_quick(&self, url: &str) -> Result<String> {
        let response = self.client.get(url).timeout(QUICK).send()?.error_for_status()?;
        Ok(std::io::read_to_string(response.take(MAX_DOCUMENT_BYTES))?)
    }

    /// Streams into `file`, and fails unless the bytes have the hash in `integrity`.
    pub fn download(
        &self,
        url: &Url,
        registry: Option<&Url>,
        integrity: &str,
        file: &mut std::fs::File,
        label: &str,
        progress: &dyn Progress,
    ) -> Result<()> {
        self.fetch(url, registry, |mut response| {
            let limit = crate::bundle::MAX_RELEASE_BYTES;
            let too_large = || anyhow!("it is over the limit of {} GiB", limit >> 30);
            response.content_length().is_none_or(|length| length <= limit).then_some(()).ok_or_else(too_large)?;
            let (task, mut check) = (
                progress.task(label, Total::Bytes(response.content_length())),
                super::integrity::Check::new(integrity)?,
            );
            file.set_len(0).and_then(|()| file.rewind())?;
            let (mut buffer, mut total) = (vec![0; 256 << 10], 0);
            while let count @ 1.. = response.read(&mut buffer).map_err(passing)? {
                ensure_not_interrupted()?;
                total += count as u64;
                (total <= limit).then_some(()).ok_or_else(too_large)?;
                check.update(&buffer[..count]);
                file.write_all(&buffer[..count]).context("cannot store the download; is the disk full?")?;
                task.advance(count as u64);
            }
            check
                .passes()
                .then_some(())
                .ok_or_else(|| passing(anyhow!("the download fails its integrity check, and was not used")))?;
            Ok(file.rewind()?)
        })
    }
}
