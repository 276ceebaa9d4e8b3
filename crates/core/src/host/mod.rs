//! What a host reports of itself, and what follows from that.

pub mod diff;
pub mod facts;
pub mod freshness;
pub mod identity;
pub mod report;
pub mod status;
