//! A fleet with no sockets, files, processes or clock, in which one seed decides everything.
//!
//! The decisions are NixFleet's own: `core`'s switch, oversight, command and rollout machines. What
//! they act on is a model: the [`host`] stands in for the agent's I/O and for an operating system,
//! and the [`world`] for the network, the dashboard's engine and an operator.

pub mod host;
pub mod names;
pub mod world;
