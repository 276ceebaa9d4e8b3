//! Writing to the dashboard's socket. The simulated agents of the benchmarks do it the same way.

use std::time::Duration;

use futures_util::{Sink, SinkExt};
use nixfleet_protocol::{fragments, limits::AGENT_FRAME_BYTES};
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::Message;

/// Every second heartbeat takes a ping along, so an answer has 10 s before the link counts as silent.
/// Answering is much of what an idle fleet costs the dashboard.
const PING_EVERY: Duration = Duration::from_secs(9);

/// One link's sending side. Pings go out in the same packet as a message, which halves how often
/// an idle fleet wakes the dashboard.
pub struct Outgoing {
    pinged: Instant,
}

impl Outgoing {
    pub fn starting_now() -> Self {
        Self { pinged: Instant::now() }
    }

    pub async fn send<S>(&mut self, socket: &mut S, message: Message) -> Result<(), S::Error>
    where
        S: Sink<Message> + Unpin,
    {
        let Message::Text(text) = message else { return socket.send(message).await };
        for frame in fragments(text, AGENT_FRAME_BYTES) {
            socket.feed(frame).await?;
        }
        if self.pinged.elapsed() >= PING_EVERY {
            self.pinged = Instant::now();
            socket.feed(Message::Ping(Default::default())).await?;
        }
        socket.flush().await
    }
}
