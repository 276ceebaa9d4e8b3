//! NixFleet's vocabulary and its decisions.
//!
//! Nothing here reads a file, a socket or a clock. Callers pass in an event and the time, and get
//! back the new state, what to log and what to do. There are three such machines:
//!
//! | Machine | Runs | Decides |
//! |---|---|---|
//! | [`switch`] | on the host | whether a system is activated, kept or undone |
//! | [`command::lifecycle`] | in the dashboard | what became of a command |
//! | [`rollout`] | in the dashboard | which host goes next |

#[macro_use]
pub mod model;

pub mod command;
pub mod diagnosis;
pub mod host;
mod old_paths;
pub mod publication;
pub mod rollout;
pub mod switch;
pub mod text;

pub use model::words::UnknownWord;
#[doc(hidden)]
pub use old_paths::*;
