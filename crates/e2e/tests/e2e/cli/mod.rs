//! The command line.

mod awaiting;
mod decisions;
mod freezes;
mod logins;
mod plan;
mod publish;
pub mod releases;
mod rollouts;
pub mod scripting;
mod terminal;
