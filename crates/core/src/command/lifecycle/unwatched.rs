//! A job whose command was ignored.
//!
//! Its events are still answered, so that it can finish. It can still be killed, because the agent
//! takes no other job while it lives.

use serde::{Deserialize, Serialize};

use super::{ActionRefused, Command, Effect, command::Kill};
use crate::{
    command::job::{JobEvent, NumberedEvent},
    model::names::CommandId,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Unwatched {
    pub id: CommandId,
    pub next_seq: u64,
    /// The runner has been told that it may activate.
    pub cleared: bool,
    /// A kill that was asked for before the command was ignored still holds.
    kill: Option<Kill>,
}

impl Unwatched {
    pub fn of(command: &Command) -> Self {
        let Command { id, job, kill, .. } = command;
        Self { id: id.clone(), next_seq: job.next_seq, cleared: job.cleared, kill: *kill }
    }

    /// Returns the number of the next event.
    pub fn skip(&mut self, events: &[NumberedEvent]) -> u64 {
        for NumberedEvent { seq, event, .. } in events {
            self.next_seq = self.next_seq.max(seq.saturating_add(1));
            self.cleared |= matches!(event, JobEvent::Ready { .. });
        }
        self.next_seq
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
