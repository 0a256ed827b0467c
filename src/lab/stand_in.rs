//! A stand-in for a vendor's API. It hands each request to a script, and sends its reply.
//!
//! It is also a proxy that forwards nothing: it answers for the hosts of its certificate, and refuses all others.

use super::Certificate;
use super::wire::{Answer, Incoming, Received, Reply, Request, Wire};
use anyhow::{Result, anyhow};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{self, Bytes};
use hyper::{Method, StatusCode, header};
use hyper_util::rt::TokioIo;
use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;

const MAX_REQUEST_BYTES: usize = 32 << 20;

type Response = hyper::Response<Full<Bytes>>;

/// A request that is waiting for its reply.
pub struct Pending {
    pub request: Request,
    reply_to: oneshot::Sender<Answer>,
    number: usize,
    wire: &'static dyn Wire,
}

impl Pending {
    pub fn answer(self, reply: &Reply) {
        let _ = self.reply_to.send(self.wire.render(reply, &self.request, self.number));
    }
}

/// Serves until it is dropped.
pub struct StandIn {
    _stop: oneshot::Sender<()>,
}

struct Server {
    wire: &'static dyn Wire,
    certificate: Arc<Certificate>,
    served: Option<(&'static str, String)>,
    deliver: Box<dyn Fn(Pending) + Send + Sync>,
    requests: AtomicUsize,
}

impl StandIn {
    pub fn serve(
        listener: TcpListener,
        wire: &'static dyn Wire,
        certificate: Arc<Certificate>,
        served: Option<(&'static str, String)>,
        deliver: impl Fn(Pending) + Send + Sync + 'static,
    ) -> Result<Self> {
        let server = Arc::new(Server { wire, certificate, served, deliver: Box::new(deliver), requests: 0.into() });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                // Without this each reply can wait 40 ms for an ACK.
                let _ = stream.set_nodelay(true);
                Arc::clone(&server).attend(stream);
            }
        });
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || runtime.block_on(stopped));
        Ok(Self { _stop: stop })
    }
}

impl Server {
    fn attend(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let service = hyper::service::service_fn(move |request| Arc::clone(&self).respond(request));
        let connection = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connection.with_upgrades());
    }

    async fn respond(self: Arc<Self>, request: hyper::Request<body::Incoming>) -> Result<Response> {
        if request.method() == Method::CONNECT {
            return self.open_tunnel(request);
        }
        let (head, body) = request.into_parts();
        if let Some((_, document)) = self.served.as_ref().filter(|(part, _)| head.uri.path().contains(part)) {
            return response(StatusCode::OK, Answer::json(document));
        }
        let mut body = Limited::new(body, MAX_REQUEST_BYTES).collect().await.map_err(|why| anyhow!(why))?.to_bytes();
        if head.headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
            let mut plain = Vec::new();
            flate2::read::GzDecoder::new(&body[..]).take(MAX_REQUEST_BYTES as u64).read_to_end(&mut plain)?;
            body = plain.into();
        }
        match self.wire.parse(&Received { path: head.uri.path(), headers: &head.headers, body: &body }) {
            Incoming::Request(request) => {
                let (reply_to, reply) = oneshot::channel();
                let number = self.requests.fetch_add(1, Relaxed);
                (self.deliver)(Pending { request: *request, reply_to, number, wire: self.wire });
                response(StatusCode::OK, reply.await?)
            }
            Incoming::Routine(answer) => response(StatusCode::OK, answer),
            Incoming::Upgrade => response(StatusCode::UPGRADE_REQUIRED, Answer::json("{}")),
            Incoming::Unknown => response(StatusCode::NOT_FOUND, Answer::json("{}")),
        }
    }

    fn open_tunnel(self: Arc<Self>, request: hyper::Request<body::Incoming>) -> Result<Response> {
        // Some releases send even what is meant for the stand-in's own address through the proxy.
        let is_plain = request.uri().host() == Some("127.0.0.1");
        if !is_plain && !self.certificate.hosts.iter().any(|host| request.uri().host() == Some(host)) {
            return response(StatusCode::FORBIDDEN, Answer::json("{}"));
        }
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::clone(&self.certificate.server));
        tokio::spawn(async move {
            let tunnel = TokioIo::new(hyper::upgrade::on(request).await?);
            if is_plain {
                self.attend(tunnel)
            } else {
                self.attend(acceptor.accept(tunnel).await?)
            }
            anyhow::Ok(())
        });
        Ok(Response::default())
    }
}

fn response(status: StatusCode, answer: Answer) -> Result<Response> {
    Ok(hyper::Response::builder().status(status).header(header::CONTENT_TYPE, answer.kind).body(answer.body.into())?)
}
