//! A stand-in for a vendor's API. It hands each request to a script, and sends its reply.

use super::wire::{Incoming, Reply, Request, Wire};
use anyhow::{Result, anyhow};
use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;
use tiny_http::{Header, Response, Server};

const MAX_REQUEST_BYTES: u64 = 32 << 20;

/// A request that is waiting for its reply.
pub struct Pending {
    pub request: Request,
    connection: tiny_http::Request,
    number: usize,
    wire: &'static dyn Wire,
}

impl Pending {
    pub fn answer(self, reply: &Reply) {
        let (kind, body) = self.wire.render(reply, &self.request, self.number);
        respond(self.connection, 200, kind, body);
    }
}

/// Serves until it is dropped.
pub struct StandIn {
    server: Arc<Server>,
    #[cfg(target_os = "linux")]
    listener: TcpListener,
}

impl StandIn {
    pub fn serve(
        listener: TcpListener,
        wire: &'static dyn Wire,
        deliver: impl Fn(Pending) + Send + 'static,
    ) -> Result<Self> {
        // Accepted connections inherit this; without it each reply can wait 40 ms for an ACK.
        #[cfg(unix)]
        rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
        let server = Arc::new(Server::from_listener(listener.try_clone()?, None).map_err(|error| anyhow!(error))?);
        let incoming = Arc::clone(&server);
        std::thread::spawn(move || {
            for (number, mut connection) in incoming.incoming_requests().enumerate() {
                let mut body = Vec::new();
                let _ = connection.as_reader().take(MAX_REQUEST_BYTES).read_to_end(&mut body);
                let path = connection.url().split('?').next().unwrap_or_default();
                match wire.parse(path, &body) {
                    Incoming::Request(request) => deliver(Pending { request: *request, connection, number, wire }),
                    Incoming::Routine(answer) => respond(connection, 200, "application/json", answer.into()),
                    Incoming::Unknown => respond(connection, 404, "application/json", "{}".into()),
                }
            }
        });
        Ok(Self {
            server,
            #[cfg(target_os = "linux")]
            listener,
        })
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
        // The server wakes its own listener by connecting to it, which cannot cross a namespace.
        #[cfg(target_os = "linux")]
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
    }
}

fn respond(connection: tiny_http::Request, status: u16, kind: &str, body: String) {
    let header = |name: &str, value: &str| Header::from_bytes(name, value).expect("headers are ASCII");
    let response = Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
    let _ = connection.respond(response.with_header(header("content-type", kind)));
}
