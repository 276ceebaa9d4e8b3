//! A TCP connection to the dashboard, direct or through a proxy.

use std::{
    collections::BTreeSet,
    io,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use nixfleet_support::{
    proxy,
    url::{DashboardUrl, host_and_port},
};
use tokio::net::{TcpStream, lookup_host};

use super::{
    DialError, Layer,
    error::{describe, in_time},
    proxy::{CHECK_PROXY, Proxy},
};
use crate::os::local_network;

/// How long one address is tried alone before the next joins in, as RFC 8305 recommends.
const HEAD_START: Duration = Duration::from_millis(250);
const ADDRESSES_PER_FAMILY: usize = 4;
const CHECK_DASHBOARD: &str =
    "Check that the dashboard is running, the port in `url`, and any firewall on the way.";

#[derive(Debug)]
pub struct Route<'a> {
    url: &'a DashboardUrl,
    pub proxy: Option<Proxy>,
}

impl<'a> Route<'a> {
    pub fn to(url: &'a DashboardUrl) -> Result<Self, DialError> {
        Ok(Self { url, proxy: Proxy::choose(url, proxy::variable)? })
    }

    /// The host and port that this machine connects to. Behind a proxy it resolves no other name.
    pub fn first_hop(&self) -> (&str, u16) {
        match &self.proxy {
            Some(proxy) => (&proxy.host, proxy.port),
            None => (self.url.host(), self.url.port()),
        }
    }

    pub async fn resolve(&self) -> Result<Vec<SocketAddr>, DialError> {
        let (host, port) = self.first_hop();
        in_time(lookup_host((host, port))).await.map(Iterator::collect).map_err(|error| {
            let reason = describe(&error).replace("failed to lookup address information: ", "");
            let fix = "Check the host name in `url`, and this machine's network and DNS servers.";
            self.failure(Layer::Dns, format!("cannot resolve {host}: {reason}"), fix)
        })
    }

    /// Connects to whichever address answers first, so that a broken IPv6 route costs little.
    pub async fn connect(&self, addresses: &[SocketAddr]) -> Result<TcpStream, DialError> {
        let mut waiting = alternate_families(addresses).into_iter();
        let mut attempts = FuturesUnordered::new();
        let mut failures = Vec::new();
        loop {
            attempts.extend(waiting.next().map(attempt));
            match tokio::time::timeout(HEAD_START, attempts.next()).await {
                Ok(Some(Ok(stream))) => return Ok(stream),
                Ok(Some(Err(failure))) => failures.push(failure),
                Ok(None) => break,
                Err(_still_trying) => {}
            }
        }
        Err(self.unreachable(&failures, local_network::applies()))
    }

    fn unreachable(&self, failures: &[(IpAddr, io::Error)], may_be_fenced_in: bool) -> DialError {
        let reason = |(address, error): &(IpAddr, _)| {
            format!("IPv{}: {}", if address.is_ipv4() { 4 } else { 6 }, describe(error))
        };
        let reasons = Vec::from_iter(BTreeSet::from_iter(failures.iter().map(reason))).join("; ");
        let (host, port) = self.first_hop();
        let is_fenced_in = may_be_fenced_in
            && failures.iter().any(|(address, error)| local_network::explains(*address, error));
        self.failure(
            Layer::Tcp,
            format!("cannot connect to {} ({reasons})", host_and_port(host, port)),
            if is_fenced_in { local_network::HINT } else { CHECK_DASHBOARD },
        )
    }

    /// Asks the proxy, if there is one, to join `stream` to the dashboard.
    pub async fn tunnel(&self, stream: TcpStream) -> Result<TcpStream, DialError> {
        match &self.proxy {
            Some(proxy) => proxy.tunnel(stream, self.url).await,
            None => Ok(stream),
        }
    }

    /// Behind a proxy, a first hop that fails says nothing about the dashboard.
    fn failure(&self, layer: Layer, cause: String, fix: &'static str) -> DialError {
        match self.proxy {
            Some(_) => DialError::new(Layer::Proxy, cause, CHECK_PROXY),
            None => DialError::new(layer, cause, fix),
        }
    }
}

async fn attempt(address: SocketAddr) -> Result<TcpStream, (IpAddr, io::Error)> {
    let connected = in_time(TcpStream::connect(address)).await;
    let ready = connected.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    ready.map_err(|error| (address.ip(), error))
}

/// Keeps the resolver's first choice first.
fn alternate_families(addresses: &[SocketAddr]) -> Vec<SocketAddr> {
    let (preferred, other): (Vec<SocketAddr>, Vec<_>) =
        addresses.iter().partition(|address| address.is_ipv4() == addresses[0].is_ipv4());
    (0..ADDRESSES_PER_FAMILY)
        .flat_map(|n| [preferred.get(n), other.get(n)])
        .flatten()
        .copied()
        .collect()
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[test]
    fn address_families_take_turns() {
        let [a, b, c] = ["[::1]:1", "[::1]:2", "127.0.0.1:3"].map(|it| it.parse().unwrap());
        assert_eq!(alternate_families(&[a, b, c]), [a, c, b]);
        assert_eq!(alternate_families(&[]), []);
    }

    #[test]
    fn a_mac_that_finds_no_route_to_its_own_network_is_told_why() {
        let url = "http://nas".parse().unwrap();
        let route = Route { url: &url, proxy: None };
        let failure = |kind: io::ErrorKind| [("192.168.1.5".parse().unwrap(), kind.into())];
        let no_route = failure(io::ErrorKind::HostUnreachable);
        assert!(route.unreachable(&no_route, true).fix.contains("Local Network"));
        assert_eq!(route.unreachable(&no_route, false).fix, CHECK_DASHBOARD);
        let refused = failure(io::ErrorKind::ConnectionRefused);
        assert_eq!(route.unreachable(&refused, true).fix, CHECK_DASHBOARD);
    }

    #[tokio::test]
    async fn a_dead_address_does_not_hide_a_live_one() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let live = listener.local_addr().unwrap();
        // Bound but not listening, so it refuses and nobody else can take its port.
        let dead = tokio::net::TcpSocket::new_v4().unwrap();
        dead.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = "http://localhost".parse().unwrap();
        let route = Route { url: &url, proxy: None };

        let stream = route.connect(&[dead.local_addr().unwrap(), live]).await.unwrap();
        assert_eq!(stream.peer_addr().unwrap(), live);
        assert!(stream.nodelay().unwrap());

        let error = route.connect(&[dead.local_addr().unwrap()]).await.unwrap_err();
        assert_eq!(error.cause, "cannot connect to localhost:80 (IPv4: Connection refused)");
    }
}
