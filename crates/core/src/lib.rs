//! NixFleet's vocabulary and its decisions.
//!
//! Nothing here reads a file, a socket or a clock. Callers pass in an event and the time, and get
//! back the new state, what to log and what to do.

#[macro_use]
mod words;

pub mod access;
pub mod check;
pub mod classify;
pub mod diff;
pub mod facts;
pub mod failure;
pub mod guard;
pub mod identity;
pub mod job;
pub mod lifecycle;
pub mod log;
pub mod names;
pub mod report;
pub mod request;
pub mod rollout;
pub mod selection;
pub mod state;
pub mod status;
pub mod store_path;
pub mod text;
pub mod time;

pub use words::UnknownWord;
