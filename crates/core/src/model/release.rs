//! A commit together with the system that it gives one host.

use serde::{Deserialize, Serialize};

use crate::model::{names::CommitId, store_path::StorePath};

/// Many commits can give one system, and moving between those activates nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub system: StorePath,
    pub commit: CommitId,
    /// The committer's date, in seconds since 1970.
    pub committed_at: i64,
}
