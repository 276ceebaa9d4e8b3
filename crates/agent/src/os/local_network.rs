//! macOS's Local Network privacy. It answers for a machine on the same network as if there were no
//! route to it, and exempts only root, daemons and what a terminal has started.

use std::{io, net::IpAddr};

use nixfleet_core::diagnosis::failure::{Cause, Failure};
use rustix::process::geteuid;

pub const HINT: &str = "If that server is up and on this Mac's own network, macOS's Local Network \
    privacy is in the way. Exempt the network as \"Local Network\" in docs/macos.md shows, or \
    reach the server through a VPN.";

/// How ssh and curl word it. curl does not always give the reason.
const SIGNS: [&str; 3] =
    ["no route to host", "couldn't connect to server", "could not connect to server"];

pub fn applies() -> bool {
    cfg!(target_os = "macos") && !geteuid().is_root()
}

pub fn explains(address: IpAddr, error: &io::Error) -> bool {
    let is_local = match address {
        IpAddr::V4(it) => it.is_private() || it.is_link_local(),
        IpAddr::V6(it) => it.is_unique_local() || it.is_unicast_link_local(),
    };
    is_local && error.kind() == io::ErrorKind::HostUnreachable
}

/// Adds the hint to a failure of git or Nix that it may explain.
pub fn add_hint(failure: &mut Failure) {
    let said = failure.lines.join("\n").to_ascii_lowercase();
    if failure.cause == Cause::Network && SIGNS.iter().any(|sign| said.contains(sign)) {
        let own = failure.hint.take().unwrap_or_default();
        failure.hint = Some(format!("{own} {HINT}"));
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::{ConnectionRefused, HostUnreachable};

    use nixfleet_core::diagnosis::classify::{Step, classify};

    use super::*;

    #[test]
    fn it_explains_only_a_missing_route_to_a_local_address() {
        for (address, error, expected) in [
            ("192.168.1.5", HostUnreachable, true),
            ("fd00::5", HostUnreachable, true),
            ("192.168.1.5", ConnectionRefused, false),
            ("100.64.0.5", HostUnreachable, false),
            ("2001:db8::5", HostUnreachable, false),
        ] {
            assert_eq!(explains(address.parse().unwrap(), &error.into()), expected, "{address}");
        }
    }

    #[test]
    fn a_fetch_that_finds_no_route_gets_the_hint_after_its_own() {
        let https = "fatal: unable to access 'https://nas/fleet.git/':";
        for (said, expected) in [
            ("ssh: connect to host nas port 22: No route to host".to_owned(), true),
            (
                format!("{https} Failed to connect to nas port 443: Couldn't connect to server"),
                true,
            ),
            (format!("{https} Could not resolve host: nas"), false),
        ] {
            let mut failure = classify(Step::Fetch, Some(128), &said);
            let own = failure.hint.clone().unwrap();
            add_hint(&mut failure);
            let hint = failure.hint.unwrap();
            assert!(hint.starts_with(&own));
            assert_eq!(hint.contains("Local Network"), expected, "{said}");
        }
    }
}
