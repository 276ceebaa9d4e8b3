use nixfleet_support::url::DashboardUrl;
use proptest::prelude::*;

use crate::seeded;

fn url(text: &str) -> DashboardUrl {
    text.parse().unwrap()
}

#[test]
fn spellings_of_one_address_are_equal() {
    let plain = url("wss://example.org/fleet");
    for text in [
        "https://example.org/fleet/",
        " HTTPS://Example.org:443//fleet ",
        "https://example.org/fleet/#/hosts",
        "WSS://example.org/fleet#/?q=größe 2",
    ] {
        assert_eq!(url(text), plain);
    }
    assert_eq!((plain.prefix(), plain.port()), ("/fleet", 443));
    assert_eq!(plain.origin(), "https://example.org");
    assert_eq!(plain.http("/healthz"), "https://example.org/fleet/healthz");
    assert_eq!(url("http://[0::1]:443").ws("/x"), "ws://[::1]:443/x");
}

#[test]
fn loopback_is_recognised_and_not_imitated() {
    for host in ["localhost", "127.0.0.9", "[::1]", "[::ffff:127.0.0.1]"] {
        assert!(url(&format!("ws://{host}")).is_loopback(), "{host}");
    }
    for host in ["localhost.example.org", "127.0.0.1.example.org", "0.0.0.0", "192.0.2.1"] {
        assert!(!url(&format!("ws://{host}")).is_loopback(), "{host}");
    }
}

#[test]
fn a_bad_url_says_which_part_is_wrong() {
    for (text, part) in [
        ("example.org", "must start with"),
        ("ws://", "host name"),
        ("ws://::1", "brackets"),
        ("ws://a:99999", "port"),
        ("ws://a:0", "port"),
        ("ws://a:x", "port"),
        ("ws://[::1]x:80", "port"),
        ("ws://bücher.example", "ASCII"),
        ("example.org/fleet", "https://"),
        ("ws://localhost@example.org", "credentials"),
        ("ws://a/b?c", "path"),
        ("ws://a/../b", "path"),
        ("ws://a/b\r\nX: y", "path"),
    ] {
        let error = text.parse::<DashboardUrl>().unwrap_err().to_string();
        assert!(error.contains(part), "{text:?}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_accepted_url_reads_back(text in "(wss?|https?)://(a|\\[::1\\])(:443|:80|[:/.%#]|a|.){0,5}") {
        if let Ok(parsed) = text.parse::<DashboardUrl>() {
            assert_eq!(url(&parsed.to_string()), parsed);
            assert_eq!(url(&parsed.ws("/")), parsed);
        }
    }
}
