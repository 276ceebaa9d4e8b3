//! What the dashboard holds in memory. The engine changes it, and reads show it once it is stored.

use std::{collections::HashMap, sync::Arc};

use nixfleet_core::{
    command::lifecycle::Host,
    host::status::Target,
    model::{names::CommitId, time::Moment},
};
use nixfleet_protocol::api::{CommandSummary, CommitView};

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

/// The fleet's branch, as the last look at the repository found it.
#[derive(Clone, Default)]
pub struct Branch {
    pub target: Target,
    /// Kept while the repository is unreachable, so that views can still show it.
    pub tip: Option<Arc<BranchTip>>,
}

pub struct BranchTip {
    pub commit: CommitView,
    /// Recent commits, each with the number of newer ones.
    pub distances: HashMap<CommitId, u32>,
}
