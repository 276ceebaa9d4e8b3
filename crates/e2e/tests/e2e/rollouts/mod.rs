//! Updating many hosts, and telling people about it.

mod follow;
mod notifications;
pub mod stages;
