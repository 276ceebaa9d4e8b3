//! One attempt to open the link: resolve, connect, tunnel, TLS, upgrade and log in.
//!
//! Each step has a deadline, and is public so that `doctor` can take them one at a time.

mod error;
mod http;
mod proxy;
mod route;
mod tls;
mod token;
mod upgrade;

use std::path::PathBuf;

use nixfleet_core::model::names::HostName;
use nixfleet_support::{secret::Secret, url::DashboardUrl};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::WebSocketStream;

pub(crate) use self::http::status_of;
pub(crate) use error::describe;
pub use error::{DialError, Layer};
pub use proxy::Proxy;
pub use route::Route;
pub(crate) use tls::handshake;
pub use tls::secure;
pub use token::TokenFile;
pub use upgrade::Upgrade;

/// The dashboard, and what this host logs in with.
#[derive(Debug, Clone)]
pub struct Endpoint {
    pub url: DashboardUrl,
    pub ca_file: Option<PathBuf>,
    pub name: HostName,
    /// Without one, only a host that has already enrolled gets in.
    pub token: Option<Secret>,
    pub credential: Secret,
}

/// A TCP connection, with or without TLS.
pub trait Transport: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Transport for T {}

pub type Socket = WebSocketStream<Box<dyn Transport>>;

/// Opens a socket on which this host is logged in, and has not yet registered.
pub async fn dial(endpoint: &Endpoint) -> Result<Socket, DialError> {
    let route = Route::to(&endpoint.url)?;
    let tcp = route.connect(&route.resolve().await?).await?;
    let transport = secure(route.tunnel(tcp).await?, endpoint).await?;
    Upgrade::request(transport, endpoint).await?.into_socket().await
}
