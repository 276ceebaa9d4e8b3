//! Updating many hosts, and telling people about it.

mod follow;
mod notifications;
mod second_thoughts;
mod simulated;
mod stages;
