//! The dashboard's live feed: a snapshot, then numbered deltas.

use futures_util::StreamExt;
use nixfleet_protocol::{
    limits::LIVE_KEEPALIVE,
    live::{Delta, LiveMessage, Snapshot},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        protocol::{Role, WebSocketConfig},
    },
};

use crate::{
    client::Client,
    error::{Error, Result},
};

/// A snapshot takes about a kilobyte for each host.
const LARGEST_MESSAGE: usize = 256 << 20;

/// Any error ends a feed. The caller opens a new one, and gets a new snapshot.
pub struct Feed {
    socket: WebSocketStream<reqwest::Upgraded>,
    url: String,
    seq: u64,
}

impl Feed {
    pub async fn open(client: &Client) -> Result<(Self, Snapshot)> {
        let config = WebSocketConfig::default()
            .max_message_size(Some(LARGEST_MESSAGE))
            .max_frame_size(Some(LARGEST_MESSAGE));
        let stream = client.upgrade("/live").await?;
        let socket = WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await;
        let mut feed = Self { socket, url: client.url().to_string(), seq: 0 };
        loop {
            if let LiveMessage::Snapshot(snapshot) = feed.receive().await? {
                feed.seq = snapshot.seq;
                return Ok((feed, *snapshot));
            }
        }
    }

    pub async fn next(&mut self) -> Result<Delta> {
        loop {
            if let LiveMessage::Delta(delta) = self.receive().await? {
                if Some(delta.seq) != self.seq.checked_add(1) {
                    return Err(self.lost("the live feed skipped an update"));
                }
                self.seq = delta.seq;
                return Ok(*delta);
            }
        }
    }

    async fn receive(&mut self) -> Result<LiveMessage> {
        match tokio::time::timeout(3 * LIVE_KEEPALIVE, self.socket.next()).await {
            Ok(Some(Ok(Message::Text(text)))) => {
                nixfleet_protocol::decode(&text).map_err(|error| Error::Foreign {
                    url: self.url.clone(),
                    detail: error.to_string(),
                })
            }
            Ok(Some(Ok(Message::Close(_))) | None) => Err(self.lost("it closed the live feed")),
            Ok(Some(Ok(_))) => Ok(LiveMessage::Unknown),
            Ok(Some(Err(error))) => Err(self.lost(error)),
            Err(_) => Err(self.lost("the live feed fell silent")),
        }
    }

    fn lost(&self, cause: impl ToString) -> Error {
        Error::Unreachable { url: self.url.clone(), cause: cause.to_string() }
    }
}
