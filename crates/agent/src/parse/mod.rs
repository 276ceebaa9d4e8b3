//! Readers for what other programs write. They do no I/O and accept any input.

pub mod collector;
pub mod git;
pub mod nixos;
pub mod process;
pub mod steps;
pub mod systemd;

pub use nixfleet_support::nix;

#[cfg(test)]
mod tests;
