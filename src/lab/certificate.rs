//! A throwaway certificate, with which the stand-in answers for a vendor's own addresses.

use anyhow::Result;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::ServerConfig;
use rustls::crypto::{CryptoProvider, ring};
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
        // An observation shakes hands hundreds of times. For the key and for the exchange, the default curve is far slower.
        let pair = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        let signed = CertificateParams::new(hosts.clone())?.self_signed(&pair)?;
        let key = PrivatePkcs8KeyDer::from(pair.serialize_der());
        #[allow(deprecated, reason = "ring builds with only a C compiler, and this never leaves loopback")]
        let provider = CryptoProvider {
            kx_groups: vec![ring::kx_group::X25519, ring::kx_group::SECP256R1],
            ..ring::default_provider()
        };
        let server = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![signed.der().clone()], key.into())?;
        Ok(Self { pem: signed.pem(), hosts, server: server.into() })
    }
}
