//! The proxy that the environment asks for, and the tunnel through it.

use std::{fmt, future, io};

use http::{HeaderValue, Uri};
use hyper_util::{
    client::{legacy::connect::proxy::Tunnel, proxy::matcher::Matcher},
    rt::TokioIo,
};
use nixfleet_support::url::{DashboardUrl, host_and_port, parse_authority};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::net::TcpStream;
use tower::{ServiceExt, service_fn};

use super::{
    DialError, Layer,
    error::{describe, in_time},
};

/// curl's, which git and Nix therefore use too.
const DEFAULT_PORT: u16 = 1080;
const ESCAPED_IN_LOGIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'%').remove(b':');
pub(super) const CHECK_PROXY: &str =
    "Check the proxy that HTTPS_PROXY (or HTTP_PROXY) names, or list the dashboard in NO_PROXY.";

/// An HTTP proxy that tunnels with `CONNECT`.
#[derive(Debug, Clone)]
pub struct Proxy {
    pub host: String,
    pub port: u16,
    /// Marked as sensitive, which hides it from `Debug`.
    login: Option<HeaderValue>,
}

impl Proxy {
    /// The proxy that leads to `url`, if any. `lookup` gives the value of a variable.
    pub fn choose(
        url: &DashboardUrl,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, DialError> {
        // Plain text is allowed on loopback because it stays on the machine.
        if url.is_loopback() && !url.is_tls() {
            return Ok(None);
        }
        let variables = [if url.is_tls() { "https_proxy" } else { "http_proxy" }, "all_proxy"];
        let Some((variable, address)) = variables.iter().find_map(|it| Some((it, lookup(it)?)))
        else {
            return Ok(None);
        };
        let invalid = |problem: &dyn fmt::Display| {
            let cause = format!("{}: {problem}", variable.to_ascii_uppercase());
            DialError::new(Layer::Proxy, cause, "Then restart the agent.")
        };
        let target = target(url.host().trim_end_matches('.'), url.port())?;
        // The matcher ignores an address that it cannot read, and the link would then go around the
        // proxy in silence. So the exemptions are asked about apart.
        let exemptions = exemptions(&lookup("no_proxy").unwrap_or_default());
        if Matcher::builder().all("proxy").no(exemptions).build().intercept(&target).is_none() {
            return Ok(None);
        }
        let found = Matcher::builder().all(as_uri(&address)).build().intercept(&target);
        let found = found.filter(|it| it.uri().scheme_str() == Some("http")).ok_or_else(|| {
            invalid(
                &"only an http:// proxy works; name one as http://HOST:PORT, or list the dashboard \
                  in NO_PROXY",
            )
        })?;
        let authority = found.uri().authority().map_or("", |it| it.as_str());
        let (host, port) = parse_authority(authority).map_err(|problem| invalid(&problem))?;
        let login = found.basic_auth().cloned();
        Ok(Some(Self { host, port: port.unwrap_or(DEFAULT_PORT), login }))
    }

    /// Asks the proxy, to which `stream` leads, to join it to the dashboard.
    pub(super) async fn tunnel(
        &self,
        stream: TcpStream,
        url: &DashboardUrl,
    ) -> Result<TcpStream, DialError> {
        // The library wants to dial by itself, but the route has, so that it can say what failed.
        let mut stream = Some(TokioIo::new(stream));
        let connected = service_fn(move |_: Uri| {
            future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
        });
        let mut tunnel = Tunnel::new(Uri::default(), connected);
        if let Some(login) = &self.login {
            tunnel = tunnel.with_auth(login.clone());
        }
        let request = tunnel.oneshot(target(url.host(), url.port())?);
        let (reason, fix) = match in_time(async { Ok(request.await) }).await {
            Ok(Ok(stream)) => return Ok(stream.into_inner()),
            Ok(Err(error)) => explain(&error),
            Err(late) => (describe(&late), CHECK_PROXY),
        };
        let target = host_and_port(url.host(), url.port());
        Err(DialError::new(
            Layer::Proxy,
            format!("{self} made no tunnel to {target}: {reason}"),
            fix,
        ))
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&host_and_port(&self.host, self.port))
    }
}

fn target(host: &str, port: u16) -> Result<Uri, DialError> {
    let uri = format!("https://{}", host_and_port(host, port));
    uri.parse().map_err(|error| DialError::new(Layer::Proxy, error, "Correct `url`."))
}

/// People leave out the scheme, and write their password as it is.
fn as_uri(address: &str) -> String {
    let (scheme, rest) = address.trim().split_once("://").unwrap_or(("http", address.trim()));
    match rest.rsplit_once('@') {
        Some((login, host)) => {
            format!("{scheme}://{}@{host}", utf8_percent_encode(login, ESCAPED_IN_LOGIN))
        }
        None => format!("{scheme}://{rest}"),
    }
}

/// A `NO_PROXY` list as the matcher reads it, which knows no spaces, `*.`, brackets or final dots.
fn exemptions(list: &str) -> String {
    let entries = list.split([',', ' ']).map(|entry| match entry {
        "*" => "*,0.0.0.0/0,::/0".to_owned(),
        _ => entry.trim_start_matches('*').trim_matches('.').replace(['[', ']'], ""),
    });
    Vec::from_iter(entries).join(",")
}

/// The library does not export its error's type, so its words tell the cases apart.
fn explain(error: &dyn std::error::Error) -> (String, &'static str) {
    if let Some(cause) = error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
        return (describe(cause), CHECK_PROXY);
    }
    match error.to_string().trim_start_matches("tunnel error: ") {
        "proxy authorization required" => (
            "it wants a valid login (HTTP 407)".to_owned(),
            "Write the proxy as http://USER:PASSWORD@HOST:PORT in HTTPS_PROXY.",
        ),
        "unsuccessful" => (
            "it refused, or is no HTTP proxy".to_owned(),
            "Check `url`, and that the proxy allows CONNECT to it, or list the dashboard in NO_PROXY.",
        ),
        "unexpected end of file" => (describe(&io::ErrorKind::UnexpectedEof.into()), CHECK_PROXY),
        other => (other.to_owned(), CHECK_PROXY),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn choose(url: &str, env: &[(&str, &str)]) -> Result<Option<Proxy>, DialError> {
        let lookup = |name: &str| env.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        Proxy::choose(&url.parse().unwrap(), lookup)
    }

    fn proxy(url: &str, env: &[(&str, &str)]) -> Option<String> {
        choose(url, env).unwrap().map(|proxy| proxy.to_string())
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
    fn an_address_is_read_as_people_write_it() {
        for (address, expected) in [
            ("proxy:3128/", "proxy:3128"),
            (" HTTP://Proxy.example.org:80 ", "proxy.example.org:80"),
            ("http://[0::1]:3128", "[::1]:3128"),
        ] {
            assert_eq!(proxy("wss://example.org", &[("https_proxy", address)]).unwrap(), expected);
        }
    }

    #[test]
    fn an_unusable_address_is_an_error_and_not_a_direct_link() {
        for (address, fix) in [
            ("socks5://me:hunter2@proxy", "NO_PROXY"),
            ("https://proxy", "only an http:// proxy"),
            ("http://me:hunter2@two words", "http://HOST:PORT"),
            ("proxy:99999", "port"),
        ] {
            let error = choose("wss://example.org", &[("all_proxy", address)]).unwrap_err().cause;
            assert!(error.starts_with("ALL_PROXY: ") && error.contains(fix), "{error}");
            assert!(!error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn no_proxy_covers_domains_addresses_and_ranges() {
        for (host, list, exempt) in [
            ("fleet.example.org", "other, example.org", true),
            ("fleet.example.org", "other example.org", true),
            ("fleet.example.org", ".Example.org", true),
            ("fleet.example.org", "*.example.org", true),
            ("fleet.example.org", "example.org.", true),
            ("fleet.example.org.", "example.org", true),
            ("fleet.example.org", "*", true),
            ("notexample.org", "example.org,", false),
            ("192.0.2.7", "*", true),
            ("192.0.2.7", "192.0.2.0/29", true),
            ("192.0.2.7", "192.0.2.1/24", true),
            ("192.0.2.8", "192.0.2.0/29,2.8", false),
            ("192.0.2.8", "192.0.2.8", true),
            ("[2001:db8::1]", "*", true),
            ("[2001:db8::1]", "[2001:db8::1]", true),
            ("[2001:db8::1]", "2001:db8::/32", true),
            ("[2001:db8::1]", "0.0.0.0/0", false),
        ] {
            let env = [("https_proxy", "p:1"), ("no_proxy", list)];
            assert_eq!(proxy(&format!("wss://{host}"), &env).is_none(), exempt, "{host} in {list}");
        }
    }

    #[test]
    fn a_login_is_decoded_and_hidden() {
        // Each is me:p@s/s in base 64.
        for address in ["http://me:p%40s%2Fs@proxy:3128", "me:p@s/s@proxy:3128"] {
            let proxy = choose("wss://example.org", &[("https_proxy", address)]).unwrap().unwrap();
            assert!(!format!("{proxy} {proxy:?}").contains("bWU6"));
            assert_eq!(proxy.login.unwrap(), "Basic bWU6cEBzL3M=");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_host_in_no_proxy_is_exempt_whatever_surrounds_it(noise in "[a-z0-9.:/*\\[\\]é]{0,20}") {
            let list = format!("{noise},192.0.2.1,{noise}");
            let env = [("https_proxy", &*noise), ("no_proxy", &list)];
            assert_eq!(proxy("wss://192.0.2.1", &env), None);
        }
    }
}
