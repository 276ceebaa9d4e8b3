//! What rollouts can ask for.

use super::{FollowRecord, Header};
use crate::{
    command::{lifecycle::Origin, log::LogEntry, request::Request},
    host::{freeze::Freeze, wanted::Wanted},
    model::{
        branches::Commit,
        names::{CommitId, HostName, RolloutId, Tag},
    },
};

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// Make this command. Report a rollout's to [`super::Rollouts::command_changed`] even if it is refused.
    Run {
        host: HostName,
        request: Request,
        requested_by: String,
        origin: Origin,
    },
    /// The host has what a rollout wants without a command, and is to remember who wanted it.
    Settle {
        host: HostName,
        wanted: Box<Wanted>,
    },
    Log(LogEntry),
    Halted {
        rollout: RolloutId,
        commit: CommitId,
        message: String,
    },
    Completed(Box<Header>),
    /// Following has started a rollout of this commit.
    Followed {
        tag: Tag,
        commit: CommitId,
    },
    /// Store this for the tag, to be given to [`super::Rollouts::remember`] after a restart.
    Remember {
        tag: Tag,
        record: FollowRecord,
    },
    ApprovalWanted {
        tag: Tag,
        commit: Commit,
        hosts: u32,
    },
    /// Its time is up.
    Thawed(Box<Freeze>),
}
