//! The HTTP exchange that comes before a socket.
//!
//! The WebSocket library's own handshake loses the body of a refusal that arrives in a later
//! packet than its head, and that body is what tells the operator why.

use std::io::{self, ErrorKind};

use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::{Transport, error::in_time};

const LARGEST_RESPONSE: usize = 64 << 10;
const MOST_HEADERS: usize = 128;

#[derive(Debug)]
pub(super) struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    /// What was read beyond the head: the start of a body, or the first frames.
    pub rest: Vec<u8>,
}

pub(super) async fn exchange(stream: &mut impl Transport, request: &str) -> io::Result<Response> {
    in_time(ask(stream, request)).await
}

/// For a caller with a time limit of its own.
pub(crate) async fn status_of(stream: &mut impl Transport, request: &str) -> io::Result<u16> {
    Ok(ask(stream, request).await?.status)
}

async fn ask(stream: &mut impl Transport, request: &str) -> io::Result<Response> {
    stream.write_all(request.as_bytes()).await?;
    stream.flush().await?;
    let mut received = Vec::new();
    loop {
        read_more(stream, &mut received).await?;
        if let Some(response) = Response::parse(&received)? {
            return Ok(response);
        }
    }
}

impl Response {
    /// `None` until the whole head is there.
    fn parse(bytes: &[u8]) -> io::Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Response::new(&mut headers);
        let not_http = |_| io::Error::new(ErrorKind::InvalidData, "the answer is not HTTP");
        let httparse::Status::Complete(length) = head.parse(bytes).map_err(not_http)? else {
            return Ok(None);
        };
        let owned = |header: &httparse::Header<'_>| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
        };
        Ok(Some(Self {
            status: head.code.unwrap_or_default(),
            headers: head.headers.iter().map(owned).collect(),
            rest: bytes[length..].to_vec(),
        }))
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The body, if it is a JSON object of this type.
    pub async fn json<T: DeserializeOwned>(&mut self, stream: &mut impl Transport) -> Option<T> {
        self.header("content-type").filter(|kind| kind.contains("json"))?;
        let read = async {
            loop {
                // A proxy may have put a chunk's size before the object.
                let start = self.rest.iter().position(|&byte| byte == b'{');
                let object = start.map_or(&[][..], |start| &self.rest[start..]);
                match T::deserialize(&mut serde_json::Deserializer::from_slice(object)) {
                    Err(error) if error.is_eof() => read_more(stream, &mut self.rest).await?,
                    result => return Ok(result.ok()),
                }
            }
        };
        in_time(read).await.ok()?
    }
}

async fn read_more(stream: &mut (impl AsyncRead + Unpin), buffer: &mut Vec<u8>) -> io::Result<()> {
    if buffer.len() >= LARGEST_RESPONSE {
        return Err(io::Error::new(ErrorKind::InvalidData, "the answer is too long"));
    }
    buffer.reserve(4096);
    match stream.read_buf(buffer).await? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        _ => Ok(()),
    }
}
