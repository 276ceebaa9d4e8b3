//! What a rollout begins with.

use super::Plan;
use crate::model::names::{CommitId, HostName, RolloutId, Tag};

#[derive(Debug, Clone)]
pub struct Start {
    pub id: RolloutId,
    pub commit: CommitId,
    pub plan: Plan,
    pub requested_by: String,
    /// The tag of an [`super::Effect::Follow`]; `None` when a person asks.
    pub followed: Option<Tag>,
    pub hosts: Vec<HostName>,
}
