//! What the NixFleet programs share at their edges: config files, secrets, URLs, git access, TLS
//! and the reading of what Nix prints.
//!
//! Everything here is synchronous, and no error message repeats a secret.

mod ca_bundle;
pub mod clock;
pub mod config;
pub mod encoding;
pub mod files;
pub mod flake_caches;
pub mod git;
pub mod network;
pub mod nix;
pub mod proxy;
pub mod secret;
pub mod tls;
pub mod url;
