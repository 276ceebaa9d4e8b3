//! Which proxy the environment asks for, by curl's rules, which git and Nix follow too.

use std::{fmt, net::IpAddr, str::FromStr};

use crate::{
    secret::Secret,
    url::{DashboardUrl, InvalidUrl, host_and_port, parse_authority, percent_decode, split_path},
};

/// Each is read in lower case first, then in upper case.
pub const VARIABLES: [&str; 4] = ["https_proxy", "http_proxy", "all_proxy", "no_proxy"];
const DEFAULT_PORT: u16 = 1080;

/// An HTTP proxy that tunnels with `CONNECT`.
#[derive(Debug, Clone)]
pub struct Proxy {
    pub host: String,
    pub port: u16,
    /// `user:password`
    pub login: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {problem}", variable.to_ascii_uppercase())]
pub struct ProxyError {
    variable: &'static str,
    problem: InvalidUrl,
}

impl Proxy {
    /// The proxy through which this process should reach `url`, if any.
    pub fn from_env(url: &DashboardUrl) -> Result<Option<Self>, ProxyError> {
        Self::choose(url, variable)
    }

    /// Like [`from_env`](Self::from_env), with `lookup` giving each of the [`VARIABLES`].
    pub fn choose(
        url: &DashboardUrl,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, ProxyError> {
        // Plain text is allowed on loopback because it stays on the machine.
        let stays_local = url.is_loopback() && !url.is_tls();
        if stays_local || lookup("no_proxy").is_some_and(|list| is_exempt(url.host(), &list)) {
            return Ok(None);
        }
        [if url.is_tls() { "https_proxy" } else { "http_proxy" }, "all_proxy"]
            .into_iter()
            .find_map(|variable| {
                Some(lookup(variable)?.parse().map_err(|problem| ProxyError { variable, problem }))
            })
            .transpose()
    }
}

impl FromStr for Proxy {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, InvalidUrl> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        if !scheme.eq_ignore_ascii_case("http") {
            return Err(InvalidUrl(
                "only an http:// proxy works; name one, or list the dashboard in NO_PROXY",
            ));
        }
        let (login, address) = rest.rsplit_once('@').map_or((None, rest), |(l, a)| (Some(l), a));
        let (host, port) = parse_authority(split_path(address).0)?;
        let login = login.map(|login| {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            Secret::new(format!("{}:{}", percent_decode(user), percent_decode(password)))
        });
        Ok(Self { host, port: port.unwrap_or(DEFAULT_PORT), login })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&host_and_port(&self.host, self.port))
    }
}

/// The value of one of the [`VARIABLES`], in whichever case it is set.
pub(crate) fn variable(name: &str) -> Option<String> {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    set(name).or_else(|| set(&name.to_ascii_uppercase()))
}

/// Whether a `NO_PROXY` list covers `host`: by `*`, a domain, an address or a CIDR range.
fn is_exempt(host: &str, list: &str) -> bool {
    let host = host.trim_end_matches('.');
    list.to_ascii_lowercase().split([',', ' ']).any(|entry| match host.parse() {
        _ if entry == "*" => true,
        Ok(address) => in_range(address, entry).unwrap_or(false),
        Err(_) => {
            let domain = entry.trim_start_matches('*').trim_matches('.');
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        }
    })
}

fn in_range(address: IpAddr, range: &str) -> Option<bool> {
    let (network, bits) = range.split_once('/').unwrap_or((range, "128"));
    let (shared, width) = match (address, network.trim_matches(['[', ']']).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 128),
        _ => return None,
    };
    Some(shared >= bits.parse::<u32>().ok()?.min(width))
}
