//! Updating many hosts, and telling people about it.

mod follow;
mod notifications;
mod simulated;
mod stages;
