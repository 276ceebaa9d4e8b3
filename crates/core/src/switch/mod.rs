//! The host's side of a switch.

pub mod guard;
