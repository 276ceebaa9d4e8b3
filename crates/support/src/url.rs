//! The dashboard's address, however it was written.

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
    str::FromStr,
};

use serde::Deserialize;

/// Says what is wrong without repeating the URL, which may hold a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidUrl(pub(crate) &'static str);

/// Where a dashboard is. `ws://` means the same as `http://`, and `wss://` as `https://`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct DashboardUrl {
    tls: bool,
    host: String,
    port: u16,
    prefix: String,
}

impl DashboardUrl {
    pub fn is_tls(&self) -> bool {
        self.tls
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost"
            || self.host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    }

    /// In lower case, and without the brackets of an IPv6 address.
    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Empty, or a path with a leading slash and no trailing one.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// As a browser writes it in an `Origin` header.
    pub fn origin(&self) -> String {
        format!("http{}", self.after_scheme())
    }

    /// The URL of `path`, which starts with a slash.
    pub fn http(&self, path: &str) -> String {
        format!("http{}{}{path}", self.after_scheme(), self.prefix)
    }

    /// The socket URL of `path`, which starts with a slash.
    pub fn ws(&self, path: &str) -> String {
        format!("ws{}{}{path}", self.after_scheme(), self.prefix)
    }

    fn after_scheme(&self) -> String {
        let secure = if self.tls { "s" } else { "" };
        let authority = host_and_port(&self.host, self.port);
        let default = format!(":{}", default_port(self.tls));
        format!("{secure}://{}", authority.strip_suffix(&default).unwrap_or(&authority))
    }
}

impl FromStr for DashboardUrl {
    type Err = InvalidUrl;

    fn from_str(text: &str) -> Result<Self, InvalidUrl> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        let tls = match scheme.to_ascii_lowercase().as_str() {
            "https" | "wss" => true,
            "http" | "ws" => false,
            _ => {
                return Err(InvalidUrl(
                    "the URL must start with https://, wss://, http:// or ws://",
                ));
            }
        };
        // The page's own address, copied from a browser, ends in a fragment.
        let rest = rest.split_once("#/").map_or(rest, |(address, _page)| address);
        if rest.contains('@') {
            return Err(InvalidUrl("remove the credentials from the URL; a token is given apart"));
        }
        let (authority, path) = split_path(rest);
        let (host, port) = parse_authority(authority)?;
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let is_plain = |segment: &&str| {
            !matches!(*segment, "." | "..")
                && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-._~%".contains(c))
        };
        if !segments.iter().all(is_plain) {
            return Err(InvalidUrl("the URL's path may hold only letters, digits and `-._~%/`"));
        }
        let prefix = segments.iter().flat_map(|segment| ["/", segment]).collect();
        Ok(Self { tls, host, port: port.unwrap_or(default_port(tls)), prefix })
    }
}

impl TryFrom<String> for DashboardUrl {
    type Error = InvalidUrl;

    fn try_from(text: String) -> Result<Self, InvalidUrl> {
        text.parse()
    }
}

impl fmt::Display for DashboardUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.http(""))
    }
}

/// `host:port`, with an IPv6 address in brackets.
pub fn host_and_port(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

fn default_port(tls: bool) -> u16 {
    if tls { 443 } else { 80 }
}

/// Splits what follows `scheme://` before its first slash.
pub(crate) fn split_path(rest: &str) -> (&str, &str) {
    rest.split_at(rest.find('/').unwrap_or(rest.len()))
}

/// Reads `host`, `host:port` or `[address]:port`.
pub(crate) fn parse_authority(authority: &str) -> Result<(String, Option<u16>), InvalidUrl> {
    let bad_host =
        InvalidUrl("the URL needs a host name in ASCII, or an address (IPv6 in brackets)");
    let (host, port) = match authority.strip_prefix('[') {
        Some(rest) => {
            let (address, port) = rest.split_once(']').ok_or(bad_host)?;
            (address.parse::<Ipv6Addr>().map_err(|_| bad_host)?.to_string(), port)
        }
        None => {
            let (name, port) = authority.split_at(authority.find(':').unwrap_or(authority.len()));
            let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
            if !is_name || port.matches(':').count() > 1 {
                return Err(bad_host);
            }
            (name.to_ascii_lowercase(), port)
        }
    };
    if port.is_empty() {
        return Ok((host, None));
    }
    match port.strip_prefix(':').map(str::parse) {
        Some(Ok(port @ 1..)) => Ok((host, Some(port))),
        _ => Err(InvalidUrl("the URL's port must be a number from 1 to 65535")),
    }
}

/// Undoes `%40` and the like, in the credentials of a URL. A stray `%` stays as it is.
pub(crate) fn percent_decode(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let [first, tail @ ..] = rest {
        let mut byte = [*first];
        let escaped = *first == b'%'
            && tail.get(..2).is_some_and(|digits| hex::decode_to_slice(digits, &mut byte).is_ok());
        bytes.extend(byte);
        rest = if escaped { &tail[2..] } else { tail };
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
