//! A throwaway certificate, with which the stand-in answers for a vendor's own addresses.

use anyhow::Result;
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use std::sync::Arc;

/// Its key never leaves memory, and only the runs that are given `pem` trust it.
pub struct Certificate {
    pub pem: String,
    pub(super) hosts: Vec<String>,
    pub(super) server: Arc<ServerConfig>,
}

impl Certificate {
    pub fn new(hosts: &[&str]) -> Result<Self> {
        let hosts: Vec<_> = hosts.iter().map(ToString::to_string).collect();
        let made = rcgen::generate_simple_self_signed(hosts.clone())?;
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring builds with only a C compiler, and this never leaves loopback")]
        let server = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], key.into())?;
        Ok(Self { pem: made.cert.pem(), hosts, server: server.into() })
    }
}
