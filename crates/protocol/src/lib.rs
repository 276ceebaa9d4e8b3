//! What goes over the wire.
//!
//! Versions mix in both directions, so these types only grow: a new field is optional, and unknown
//! fields and message types are ignored.

pub mod agent;
pub mod api;
mod envelope;
mod frames;
pub mod limits;
pub mod live;

pub use envelope::{decode, encode};
pub use frames::fragments;
