//! What a fleet stands on: a scratch directory, processes, programs and a Nix store.

pub(crate) mod files;
pub(crate) mod nix;
pub(crate) mod process;
pub(crate) mod programs;
pub(crate) mod sandbox;
mod usage;
