//! The headers that the dashboard reads itself: forwarding, `Origin` and webhook signatures.
#![no_main]

// The dashboard is no library, so its two files are compiled here. Of axum they use only `http`.
extern crate self as axum;
pub use ::http;
#[allow(dead_code)]
#[path = "../../crates/dashboard/src/access/client.rs"]
mod client;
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
    assert_eq!(address(&headers, "192.0.2.1"), "192.0.2.1");
    headers.append("x-forwarded-for", HeaderValue::from_static("192.0.2.2"));
    assert_eq!(address(&headers, "127.0.0.1"), "192.0.2.2");
    assert!(!webhook::verify(&headers, bytes, &Secret::generate("")));
});
