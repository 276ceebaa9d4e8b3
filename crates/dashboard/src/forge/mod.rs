//! Commit statuses on GitHub, Gitea, Forgejo and GitLab: one for each followed tag.
//!
//! Nothing is queued. The writer keeps comparing what is true with what the forge was last told,
//! so after an outage or a restart it sends only the latest word on each commit.

mod client;
mod ledger;
mod status;
mod writer;

pub use client::Forge;
pub use ledger::Ledger;
pub use writer::Writer;
