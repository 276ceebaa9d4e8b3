//! The command line.

mod logins;
mod rollouts;
pub mod scripting;
mod terminal;
