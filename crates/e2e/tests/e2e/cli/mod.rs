//! The command line.

mod logins;
mod releases;
mod rollouts;
pub mod scripting;
mod terminal;
