//! Following commands and rollouts until they end or need a person.

mod board;
mod commands;
mod outage;
mod rollout;
mod watch;

use tokio::signal::unix::{SignalKind, signal};

pub use commands::{Following, commands};
pub use outage::Outage;
pub use rollout::rollout;

/// Completes on Ctrl-C. It listens from the moment of this call, not from its first poll, so a
/// press that answers our first line of output cannot be missed.
pub fn interrupt() -> impl Future<Output = ()> {
    on_signal(SignalKind::interrupt())
}

pub fn on_signal(kind: SignalKind) -> impl Future<Output = ()> {
    let listener = signal(kind);
    async {
        match listener {
            Ok(mut listener) => drop(listener.recv().await),
            // The signal keeps its default action, which ends the program.
            Err(_) => std::future::pending().await,
        }
    }
}
