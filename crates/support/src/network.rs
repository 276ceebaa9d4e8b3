//! What git and Nix need in their environment to reach a server from a service.

use std::ffi::OsString;

use crate::{ca_bundle, proxy};

/// The proxy variables in both cases, and where the CA certificates are.
pub fn environment() -> Vec<(OsString, OsString)> {
    let mut vars: Vec<(OsString, OsString)> = Vec::new();
    for name in proxy::VARIABLES {
        if let Some(value) = proxy::variable(name) {
            vars.push((name.into(), value.as_str().into()));
            vars.push((name.to_ascii_uppercase().into(), value.into()));
        }
    }
    vars.extend(ca_bundle::candidates().next().map(|it| (ca_bundle::VARIABLE.into(), it.into())));
    vars
}
