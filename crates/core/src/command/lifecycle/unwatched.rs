//! A job whose command was ignored.
//!
//! Its events are still answered, so that it can finish. It can still be killed, because the agent
//! takes no other job while it lives. But it activates only what is still wanted.

use serde::{Deserialize, Serialize};

use super::{ActionRefused, Backing, Command, Effect, Wishes, command::Kill};
use crate::{
    command::job::{JobEvent, NumberedEvent, Phase},
    model::{
        names::{CommandId, CommitId, RolloutId},
        store_path::StorePath,
    },
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Unwatched {
    pub id: CommandId,
    pub next_seq: u64,
    /// The runner is ready, so it may have been told to activate.
    pub cleared: bool,
    /// A kill that was asked for before the command was ignored still holds.
    kill: Option<Kill>,
    #[serde(default)]
    has_begun: bool,
    /// Absent once a later command has overtaken it, and where version 0.1 stored this.
    #[serde(default)]
    pub reason: Option<Reason>,
    /// The system that it goes back from, if it is a rollback.
    #[serde(default)]
    pub leaves: Option<StorePath>,
}

/// What the job was asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reason {
    commit: Option<CommitId>,
    target_then: Option<CommitId>,
    pub rollout: Option<RolloutId>,
}

impl Unwatched {
    pub fn of(command: &Command) -> Self {
        let Command { id, job, kill, .. } = command;
        Self {
            id: id.clone(),
            next_seq: job.next_seq,
            cleared: job.cleared,
            kill: *kill,
            has_begun: command.has_begun_to_activate(),
            reason: Some(Reason {
                commit: command.request.commit.clone(),
                target_then: command.target_then.clone(),
                rollout: command.rollout.clone(),
            }),
            leaves: command.leaves().cloned(),
        }
    }

    /// Returns the number of the next event.
    pub fn skip(&mut self, events: &[NumberedEvent]) -> u64 {
        for NumberedEvent { seq, event, .. } in events {
            self.next_seq = self.next_seq.max(seq.saturating_add(1));
            self.cleared |= matches!(event, JobEvent::Ready { .. });
            self.has_begun |= matches!(event, JobEvent::Phase { phase: Phase::Activating, .. });
        }
        self.next_seq
    }

    pub fn is_undecided(&self) -> bool {
        !self.has_begun && self.kill.is_none()
    }

    pub fn is_refused(&self) -> bool {
        self.cleared && !self.has_begun && self.kill.is_some()
    }

    pub fn go_ahead(&self) -> Option<Effect> {
        (self.cleared && self.is_undecided()).then(|| Effect::GoAhead { id: self.id.clone() })
    }

    /// If it is not wanted any more, it is to be killed, and this says why.
    pub fn reconsider(&mut self, wishes: &Wishes) -> Option<&'static str> {
        let target = wishes.target.commit();
        let is_passed = |it: &Reason| {
            it.commit.is_some()
                && target.is_some()
                && ![&it.commit, &it.target_then].map(Option::as_ref).contains(&target)
        };
        let why = match (&self.reason, wishes.rollout) {
            (None, _) => "a later command has overtaken it",
            (Some(Reason { commit: Some(_), .. }), Backing::Undone) => {
                "its rollout was rolled back"
            }
            (_, Backing::Stopped) => "its rollout has been stopped",
            (Some(reason), _) if is_passed(reason) => "the branch has moved on",
            _ => return None,
        };
        self.kill.get_or_insert(Kill { force: false, abort: false });
        Some(why)
    }

    pub fn ask_to_kill(&mut self, force: bool) -> Result<(), ActionRefused> {
        if self.cleared && !force {
            return Err(ActionRefused::NeedsForce);
        }
        self.kill = Some(Kill { force, abort: false });
        Ok(())
    }

    pub fn pending_kill(&self) -> Option<Effect> {
        self.kill.map(|Kill { force, .. }| Effect::Kill { id: self.id.clone(), force })
    }
}
