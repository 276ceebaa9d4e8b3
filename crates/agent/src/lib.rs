//! The NixFleet agent: three kinds of process in one binary.
//!
//! - The `daemon` keeps the link to the dashboard, reports the host's status and forwards what jobs
//!   write. It changes nothing on the host, so it may be killed or replaced at any time.
//! - A `runner` carries out one command. It outlives the daemon and talks to it only through files.
//! - A keeper runs one activation and records how it ended, even if its runner dies.

pub mod cli;
pub mod config;
mod daemon;
mod deferring;
mod doctor;
mod health;
mod host;
mod identity;
mod job;
pub mod link;
mod os;
pub mod parse;
mod platform;
mod runner;
mod source;
mod state;
