//! What the dashboard holds in memory. The engine changes it, and reads show it once it is stored.

use nixfleet_core::{command::lifecycle::Host, model::time::Moment};
use nixfleet_protocol::api::CommandSummary;

#[derive(Clone)]
pub struct HostRecord {
    pub host: Host,
    pub offline_since: Option<Moment>,
    pub absence_reported: bool,
    /// Its latest command that has ended, other than a refused one.
    pub last: Option<LastCommand>,
}

#[derive(Clone)]
pub struct LastCommand {
    pub summary: CommandSummary,
    pub needs_attention: bool,
}
