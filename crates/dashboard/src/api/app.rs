//! What every handler has to work with.

use std::sync::Arc;

use axum::extract::FromRef;
use nixfleet_support::secret::Secret;
use tokio::sync::{Semaphore, watch};

use crate::{
    access::Throttle, config::Config, engine::Handle, gateway::Gateway, metrics::Metrics,
    reads::Reads, repository::Repository,
};

pub type App = Arc<Services>;

pub struct Services {
    pub config: Arc<Config>,
    pub engine: Handle,
    pub reads: Reads,
    pub gateway: Gateway,
    pub repository: Option<Repository>,
    pub webhook_secret: Option<Secret>,
    pub metrics: Metrics,
    pub throttle: Throttle,
    /// Signalled after any login has been ended, so that open sockets check theirs.
    pub revocations: watch::Sender<()>,
    pub live_clients: Arc<Semaphore>,
}

impl Services {
    pub const MAX_LIVE_CLIENTS: usize = 256;
}

impl FromRef<App> for Gateway {
    fn from_ref(app: &App) -> Self {
        app.gateway.clone()
    }
}
