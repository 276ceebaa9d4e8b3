//! A command, from its request to its verdict.

pub mod check;
pub mod job;
pub mod lifecycle;
pub mod log;
pub mod request;
pub mod state;
