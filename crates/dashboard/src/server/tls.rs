//! TLS from certificate files. A renewed certificate is picked up without a restart.

use std::{
    path::Path,
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use nixfleet_support::tls::provider;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

use crate::{Error, config::TlsConfig};

const RELOAD_EVERY: Duration = Duration::from_secs(60);

#[derive(Debug)]
struct Current(RwLock<Arc<CertifiedKey>>);

impl ResolvesServerCert for Current {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner)))
    }
}

pub fn acceptor(files: &TlsConfig) -> Result<TlsAcceptor, Error> {
    let current = Arc::new(Current(RwLock::new(load(files)?)));
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(current.clone());
    let files = files.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(RELOAD_EVERY).await;
            // Halfway through a renewal the two files do not match, and the old pair still serves.
            if let Ok(renewed) = load(&files) {
                *current.0.write().unwrap_or_else(PoisonError::into_inner) = renewed;
            }
        }
    });
    Ok(Arc::new(config).into())
}

fn load(files: &TlsConfig) -> Result<Arc<CertifiedKey>, String> {
    let unusable = |key: &str, path: &Path, why: &dyn std::fmt::Display| {
        format!("`tls.{key}`: cannot use {}: {why}; it must be a readable PEM file", path.display())
    };
    let chain = CertificateDer::pem_file_iter(&files.cert_file)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|why| unusable("cert_file", &files.cert_file, &why))?;
    if chain.is_empty() {
        return Err(unusable("cert_file", &files.cert_file, &"it holds no certificate"));
    }
    let key = PrivateKeyDer::from_pem_file(&files.key_file)
        .map_err(|why| unusable("key_file", &files.key_file, &why))?;
    CertifiedKey::from_der(chain, key, &provider())
        .map(Arc::new)
        .map_err(|why| format!("`tls.key_file` is not the key of `tls.cert_file`: {why}"))
}
