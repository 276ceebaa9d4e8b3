//! What the dashboard answered.

use nixfleet_protocol::api::ApiError;
use serde::de::DeserializeOwned;
use ureq::http::{self, HeaderMap};

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Box<HeaderMap>,
    pub text: String,
}

impl Response {
    pub(crate) fn new(head: http::response::Parts, body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body).into_owned();
        Self { status: head.status.as_u16(), headers: Box::new(head.headers), text }
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "wrong status for: {}", self.text);
        self
    }

    /// Expects an error with this status and code.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> ApiError {
        let error: ApiError = self.expect(status).json();
        assert_eq!(error.code, code, "wrong code for: {}", error.message);
        error
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        match serde_json::from_str(&self.text) {
            Ok(value) => value,
            Err(error) => panic!("{error} in this {} answer: {}", self.status, self.text),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}
