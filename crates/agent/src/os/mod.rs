//! The operating system: processes, clocks, files, service managers and power.

pub mod clock;
pub mod files;
pub mod local_network;
pub mod log;
pub mod pipe;
pub mod process;
pub mod service;
pub mod store;
pub mod vitals;
