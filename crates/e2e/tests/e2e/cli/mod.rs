//! The command line.

mod decisions;
mod freezes;
mod logins;
pub mod releases;
mod rollouts;
pub mod scripting;
mod terminal;
