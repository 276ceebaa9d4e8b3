//! What a rollout can ask for.

use super::Plan;
use crate::{
    command::{log::LogEntry, request::Request},
    model::names::{CommitId, HostName, RolloutId, Tag},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Make this command, and report it to [`super::Rollouts::command_changed`] even if it is refused.
    Run {
        rollout: RolloutId,
        host: HostName,
        request: Request,
        requested_by: String,
    },
    Log(LogEntry),
    Halted {
        rollout: RolloutId,
        commit: CommitId,
        message: String,
    },
    /// Store `commit` as the tag's [`super::Follow::last`], and start a rollout to the hosts with that tag.
    Follow {
        tag: Tag,
        commit: CommitId,
        plan: Plan,
    },
}
