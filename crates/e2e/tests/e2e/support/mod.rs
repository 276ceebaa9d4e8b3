//! What tests of several topics share.

pub mod configurations;
pub mod flakes;
pub mod idle_host;
pub mod mounts;
pub mod servers;
