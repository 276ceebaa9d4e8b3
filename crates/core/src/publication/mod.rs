//! Systems that are built once and published, for hosts that never evaluate.

pub mod closures;
pub mod index;
mod lineage;
pub mod manifest;
pub mod plan;
