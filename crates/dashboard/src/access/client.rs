//! Where a request comes from. Forwarding headers count only when a trusted proxy has set them.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::{HeaderMap, header};

use crate::config::Config;

#[derive(Debug, Clone, Copy)]
pub struct Client {
    pub address: IpAddr,
    /// Whether the browser's own connection is encrypted.
    pub secure: bool,
    /// Whether it is a page of another site.
    pub cross_origin: bool,
}

impl Client {
    pub fn of(peer: IpAddr, headers: &HeaderMap, config: &Config) -> Self {
        let forwarded = |name| list(headers, name).next().filter(|_| config.trusts(peer));
        let origin = headers.get(header::ORIGIN).map(|value| value.to_str().unwrap_or_default());
        let host = forwarded("x-forwarded-host").or_else(|| list(headers, "host").next());
        let secure = config.tls.is_some()
            || config.public_url.as_ref().is_some_and(|url| url.is_tls())
            || forwarded("x-forwarded-proto") == Some("https");
        let is_ours = |origin: &str| {
            let same_host = origin.split_once("://").is_some_and(|(scheme, authority)| {
                (scheme == "https" || !secure)
                    && host.is_some_and(|it| it.eq_ignore_ascii_case(authority))
            });
            same_host || config.public_url.as_ref().is_some_and(|url| url.origin() == origin)
        };
        Self {
            address: address(peer, headers, config),
            secure,
            cross_origin: origin.is_some_and(|origin| !is_ours(origin)),
        }
    }

    /// What limits are counted against: one IPv6 subscriber has a whole /64.
    pub fn network(address: IpAddr) -> IpAddr {
        match address {
            IpAddr::V4(_) => address,
            IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() & (u128::MAX << 64)).into(),
        }
    }
}

/// Each proxy appends its own peer, so the list is believed from the right, for as long as the hop
/// that wrote it is trusted. Whatever the client itself put on the left is never reached.
fn address(peer: IpAddr, headers: &HeaderMap, config: &Config) -> IpAddr {
    let mut client = peer;
    for hop in list(headers, "x-forwarded-for").rev() {
        let parsed = hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|it| it.ip()));
        match parsed {
            Ok(hop) if config.trusts(client) => client = IpAddr::to_canonical(&hop),
            _ => break,
        }
    }
    client
}

/// A header's comma-separated items. One that is not text reads as empty, and keeps its place.
fn list<'a>(
    headers: &'a HeaderMap,
    name: &str,
) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
    let items =
        headers.get_all(name).into_iter().flat_map(|it| it.as_bytes().split(|&byte| byte == b','));
    items.map(|item| str::from_utf8(item).unwrap_or_default().trim())
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn client(peer: &str, headers: &[(&'static str, &[u8])]) -> Client {
        let text = r#"trusted_proxies = ["127.0.0.1", "198.51.100.0/24"]"#;
        let config = nixfleet_support::config::parse(text, "dashboard.toml".as_ref()).unwrap();
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.append(*name, HeaderValue::from_bytes(value).unwrap());
        }
        Client::of(peer.parse().unwrap(), &map, &config)
    }

    #[test]
    fn only_trusted_hops_are_believed() {
        let chain: &[(_, &[u8])] = &[("x-forwarded-for", b"192.0.2.1, 192.0.2.2, 198.51.100.7")];
        assert_eq!(client("127.0.0.1", chain).address.to_string(), "192.0.2.2");
        assert_eq!(client("203.0.113.9", chain).address.to_string(), "203.0.113.9");
    }

    #[test]
    fn an_origin_must_be_the_host_that_was_asked() {
        let from = |origin: &[u8]| {
            client("127.0.0.1", &[("host", b"fleet.test:8080"), ("origin", origin)])
        };
        assert!(!from(b"http://fleet.test:8080").cross_origin);
        for other in
            [&b"http://fleet.test"[..], b"http://fleet.test:8080.evil.test", b"null", b"\xff"]
        {
            assert!(from(other).cross_origin, "{other:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn nothing_a_client_sends_changes_its_address(forged in prop::collection::vec(prop_oneof![32u8..127, 128u8..], 0..60)) {
            let header = [&forged[..], b", 192.0.2.2"].concat();
            let seen = client("127.0.0.1", &[("x-forwarded-for", &header)]);
            prop_assert_eq!(seen.address.to_string(), "192.0.2.2");
        }
    }
}
