//! What the dashboard reads of a request itself: forwarding headers, `Origin`, tokens, cookies,
//! webhook signatures and the path prefix.
#![no_main]

// The dashboard is no library, so its files are compiled here. Of axum they use only `http`.
extern crate self as axum;
pub use ::http;
#[allow(dead_code)]
#[path = "../../crates/dashboard/src/access/client.rs"]
mod client;
#[path = "../../crates/dashboard/src/access/headers.rs"]
mod headers;
#[path = "../../crates/dashboard/src/api/prefix.rs"]
mod prefix;
#[path = "../../crates/dashboard/src/webhook.rs"]
mod webhook;

/// A stand-in for the dashboard's settings, which trusts a proxy on loopback.
mod config {
    #[derive(Default)]
    pub struct Config {
        pub tls: Option<()>,
        pub public_url: Option<nixfleet_support::url::DashboardUrl>,
    }

    impl Config {
        pub fn trusts(&self, peer: std::net::IpAddr) -> bool {
            peer.is_loopback()
        }
    }
}

use http::{HeaderMap, HeaderName, HeaderValue};
use nixfleet_support::secret::Secret;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let header = |line: &[u8]| {
        let (name, value) = line.split_at(line.iter().position(|&byte| byte == b':')?);
        Some((HeaderName::from_bytes(name).ok()?, HeaderValue::from_bytes(&value[1..]).ok()?))
    };
    let mut headers: HeaderMap = bytes.split(|&byte| byte == b'\n').filter_map(header).collect();
    let address = |headers: &HeaderMap, peer: &str| {
        client::Client::of(peer.parse().unwrap(), headers, &Default::default()).address.to_string()
    };
    address(&headers, "127.0.0.1");
    assert!(headers::bearer_token(&headers).is_none_or(|token| token == token.trim()));
    assert!(headers::session_cookie(&headers).is_none_or(|cookie| !cookie.contains(';')));
    if let Ok(uri) = http::Uri::try_from(bytes) {
        assert!(prefix::without_prefix(&uri, "/f").is_none_or(|it| it.path().starts_with('/')));
    }
    assert_eq!(address(&headers, "192.0.2.1"), "192.0.2.1");
    headers.append("x-forwarded-for", HeaderValue::from_static("192.0.2.2"));
    assert_eq!(address(&headers, "127.0.0.1"), "192.0.2.2");
    assert!(!webhook::verify(&headers, bytes, &Secret::generate("")));
});
