//! What `nixfleet publish` hands to the dashboard.

pub mod closures;
pub mod manifests;
pub mod report;
pub mod scripts;
pub mod signer;
