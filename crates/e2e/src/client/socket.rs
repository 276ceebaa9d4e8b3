//! A plain WebSocket client. It reads only when asked, so it can also play a slow peer.

use std::{
    io::ErrorKind,
    net::{SocketAddr, TcpStream},
    time::{Duration, Instant},
};

use serde::{Serialize, de::DeserializeOwned};
use tungstenite::{ClientRequestBuilder, Error, HandshakeError, Message, WebSocket};

use crate::{PATIENCE, Response};

#[derive(Debug)]
pub struct Socket {
    /// For frames that the methods here would never send.
    pub raw: WebSocket<TcpStream>,
}

pub(crate) enum Received {
    Text(String),
    Nothing,
    Closed,
}

impl Socket {
    #[track_caller]
    pub(crate) fn open(
        address: SocketAddr,
        path: &str,
        headers: &[(String, String)],
    ) -> Result<Self, Response> {
        let url = format!("ws://{address}{path}").parse().expect("the path suits a URL");
        let request = headers.iter().fold(ClientRequestBuilder::new(url), |request, header| {
            request.with_header(&header.0, &header.1)
        });
        let stream = TcpStream::connect(address).expect("the dashboard listens");
        stream
            .set_nodelay(true)
            .and_then(|()| stream.set_read_timeout(Some(PATIENCE)))
            .and_then(|()| stream.set_write_timeout(Some(PATIENCE)))
            .expect("the socket is open");
        match tungstenite::client(request, stream) {
            Ok((raw, _)) => Ok(Self { raw }),
            Err(HandshakeError::Failure(Error::Http(response))) => {
                let (head, body) = response.into_parts();
                Err(Response::new(head, &body.unwrap_or_default()))
            }
            Err(error) => panic!("the upgrade of {path} got no answer: {error}"),
        }
    }

    /// Returns whether the socket was still open.
    pub fn send_text(&mut self, text: &str) -> bool {
        self.raw.send(Message::text(text)).is_ok()
    }

    pub fn send(&mut self, message: &impl Serialize) -> bool {
        self.send_text(&nixfleet_protocol::encode(message))
    }

    /// The next message, or `None` once the socket has closed.
    #[track_caller]
    pub fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        self.text_before(Instant::now() + PATIENCE).as_deref().map(decode)
    }

    /// Waits until the other end closes the socket, and returns what it sent until then.
    #[track_caller]
    pub fn closes(&mut self) -> Vec<String> {
        let deadline = Instant::now() + PATIENCE;
        std::iter::from_fn(|| self.text_before(deadline)).collect()
    }

    /// Reads for this long, and returns the size of all the messages that came.
    #[track_caller]
    pub fn bytes_within(&mut self, window: Duration) -> usize {
        let (began, mut bytes) = (Instant::now(), 0);
        while let Some(left) = window.checked_sub(began.elapsed()).filter(|it| !it.is_zero()) {
            match self.receive_within(left) {
                Received::Text(text) => bytes += text.len(),
                Received::Nothing => {}
                Received::Closed => panic!("the socket has closed"),
            }
        }
        bytes
    }

    #[track_caller]
    fn text_before(&mut self, deadline: Instant) -> Option<String> {
        loop {
            assert!(Instant::now() < deadline, "gave up waiting on a socket");
            match self.receive_within(Duration::from_secs(1)) {
                Received::Text(text) => return Some(text),
                Received::Closed => return None,
                Received::Nothing => {}
            }
        }
    }

    pub(crate) fn receive_within(&mut self, limit: Duration) -> Received {
        let _ = self.raw.get_ref().set_read_timeout(Some(limit));
        match self.raw.read() {
            Ok(Message::Text(text)) => Received::Text(text.to_string()),
            Ok(Message::Close(_)) => Received::Closed,
            Ok(_) => Received::Nothing,
            Err(Error::Io(error))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                Received::Nothing
            }
            Err(_) => Received::Closed,
        }
    }
}

pub(crate) fn decode<T: DeserializeOwned>(text: &str) -> T {
    nixfleet_protocol::decode(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}
