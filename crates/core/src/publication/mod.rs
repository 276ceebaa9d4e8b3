//! Systems that are built once and published, for hosts that never evaluate.

pub mod closures;
pub mod manifest;
pub mod plan;
