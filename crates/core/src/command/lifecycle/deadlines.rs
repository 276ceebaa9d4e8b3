//! When a command is next looked at.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Timeouts;
use crate::model::time::Moment;

/// A warning's deadline is cleared when the warning has been given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Deadlines {
    pub slow: Moment,
    pub hard: Moment,
    /// For the acknowledgement at first, and later for the agent's return.
    pub contact: Moment,
    pub contact_slow: Option<Moment>,
    pub guard: Option<Moment>,
    pub stall: Option<Moment>,
    pub stuck: Option<Moment>,
}

impl Deadlines {
    pub fn starting(now: Moment, timeouts: Timeouts) -> Self {
        Self {
            slow: now + timeouts.run.warn,
            hard: now + timeouts.run.hard,
            contact: now + timeouts.reconnect.hard,
            ..Self::default()
        }
    }

    /// The guard's deadline stays: it runs on the host, whatever the dashboard does.
    pub fn postpone(&mut self, by: Duration) {
        let optional = [&mut self.contact_slow, &mut self.stall, &mut self.stuck];
        let always = [&mut self.slow, &mut self.hard, &mut self.contact];
        for deadline in always.into_iter().chain(optional.into_iter().flatten()) {
            *deadline = *deadline + by;
        }
    }
}
