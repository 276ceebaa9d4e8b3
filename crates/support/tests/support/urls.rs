use nixfleet_support::{proxy::Proxy, url::DashboardUrl};
use proptest::prelude::*;

use crate::seeded;

fn url(text: &str) -> DashboardUrl {
    text.parse().unwrap()
}

fn proxy(target: &str, env: &[(&str, &str)]) -> Option<String> {
    let lookup = |name: &str| env.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
    Proxy::choose(&url(target), lookup).unwrap().map(|proxy| proxy.to_string())
}

#[test]
fn spellings_of_one_address_are_equal() {
    let plain = url("wss://example.org/fleet");
    for text in [
        "https://example.org/fleet/",
        " HTTPS://Example.org:443//fleet ",
        "https://example.org/fleet/#/hosts",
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
        ("ws://localhost@example.org", "credentials"),
        ("ws://a/b?c", "path"),
        ("ws://a/../b", "path"),
        ("ws://a/b\r\nX: y", "path"),
    ] {
        let error = text.parse::<DashboardUrl>().unwrap_err().to_string();
        assert!(error.contains(part), "{text:?}: {error}");
    }
}

#[test]
fn the_scheme_picks_the_proxy() {
    let env = [("https_proxy", "http://secure:1/"), ("all_proxy", "any")];
    assert_eq!(proxy("wss://example.org", &env).unwrap(), "secure:1");
    assert_eq!(proxy("ws://example.org", &env).unwrap(), "any:1080");
    assert_eq!(proxy("ws://localhost", &env), None);
    assert_eq!(proxy("wss://example.org", &[]), None);
}

#[test]
fn no_proxy_covers_domains_addresses_and_ranges() {
    for (host, list, exempt) in [
        ("fleet.example.org", "other, example.org", true),
        ("fleet.example.org", ".Example.org", true),
        ("fleet.example.org", "*", true),
        ("notexample.org", "example.org,", false),
        ("192.0.2.7", "192.0.2.0/29", true),
        ("192.0.2.8", "192.0.2.0/29,2.8", false),
        ("192.0.2.8", "192.0.2.8", true),
        ("[2001:db8::1]", "2001:db8::/32", true),
        ("[2001:db8::1]", "0.0.0.0/0", false),
    ] {
        let chosen = proxy(&format!("wss://{host}"), &[("https_proxy", "p:1"), ("no_proxy", list)]);
        assert_eq!(chosen.is_none(), exempt, "{host} in {list}");
    }
}

#[test]
fn a_proxy_login_is_decoded_and_hidden() {
    let proxy: Proxy = "http://me:p%40ss@proxy:3128".parse().unwrap();
    assert!(!format!("{proxy} {proxy:?}").contains("me:"));
    assert_eq!(proxy.login.unwrap().expose(), "me:p@ss");
    assert!("socks5://proxy".parse::<Proxy>().unwrap_err().to_string().contains("NO_PROXY"));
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

    #[test]
    fn a_host_in_no_proxy_is_exempt_whatever_surrounds_it(noise in "[a-z0-9.:/*\\[\\]é]{0,20}") {
        let list = format!("{noise},192.0.2.1,{noise}");
        assert_eq!(proxy("wss://192.0.2.1", &[("https_proxy", &noise), ("no_proxy", &list)]), None);
    }
}
