//! The TLS handshake, and what its failures mean.

use std::{io, path::Path, sync::Arc};

use rustls::{CertificateError, pki_types::ServerName};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::{
    DialError, Endpoint, Layer, Transport,
    error::{describe, in_time},
};

/// Starts TLS if the URL asks for it. The roots are read each time, so a renewed CA needs no restart.
pub async fn secure(tcp: TcpStream, endpoint: &Endpoint) -> Result<Box<dyn Transport>, DialError> {
    if !endpoint.url.is_tls() {
        return Ok(Box::new(tcp));
    }
    handshake(tcp, endpoint.url.host(), endpoint.ca_file.as_deref()).await
}

pub(crate) async fn handshake(
    tcp: TcpStream,
    host: &str,
    ca_file: Option<&Path>,
) -> Result<Box<dyn Transport>, DialError> {
    let config = nixfleet_support::tls::client_config(ca_file)
        .map_err(|error| DialError::new(Layer::Tls, error, "The key is `ca_file`."))?;
    let name = ServerName::try_from(host.to_owned()).map_err(|_| {
        DialError::new(Layer::Tls, format!("no certificate can name {host}"), "Correct `url`.")
    })?;
    match in_time(TlsConnector::from(Arc::new(config)).connect(name, tcp)).await {
        Ok(stream) => Ok(Box::new(stream)),
        Err(error) => Err(explain(host, &error)),
    }
}

fn explain(host: &str, error: &io::Error) -> DialError {
    let (cause, fix) = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(problem)) => return bad_certificate(host, problem),
        Some(rustls::Error::InvalidMessage(_)) => (
            format!("{host} does not speak TLS on this port"),
            "Correct the port in `url`, or give the dashboard a certificate under [tls].",
        ),
        _ => (
            format!("the handshake with {host} failed: {}", describe(error)),
            "Check that the port in `url` serves TLS 1.2 or later for this name.",
        ),
    };
    DialError::new(Layer::Tls, cause, fix)
}

/// Worded here because rustls's own messages hold the current time.
fn bad_certificate(host: &str, problem: &CertificateError) -> DialError {
    use CertificateError as Problem;
    let (layer, flaw, fix) = match problem {
        Problem::NotValidYet | Problem::NotValidYetContext { .. } => (
            Layer::Clock,
            "is not valid yet by this machine's clock",
            "Set the clock, and turn on time synchronisation.",
        ),
        Problem::Expired | Problem::ExpiredContext { .. } => {
            (Layer::Tls, "has expired", "Renew it, unless this machine's clock is wrong.")
        }
        Problem::NotValidForName | Problem::NotValidForNameContext { .. } => (
            Layer::Tls,
            "is for another name",
            "Use a name in `url` that the certificate lists as a subject alternative name.",
        ),
        Problem::UnknownIssuer | Problem::BadSignature => (
            Layer::Tls,
            "is not signed by an authority that this machine trusts",
            "For a private authority, set `ca_file` to its certificate. Otherwise check that the \
             server sends its whole chain.",
        ),
        _ => (
            Layer::Tls,
            "is not a valid server certificate",
            "Issue one with a subject alternative name and CA:FALSE. An authority's own \
             certificate cannot serve.",
        ),
    };
    DialError::new(layer, format!("the certificate of {host} {flaw}"), fix)
}
