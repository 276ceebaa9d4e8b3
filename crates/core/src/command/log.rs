//! The transition log: what happened, why, and what comes next.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    command::state::{Code, State},
    model::{
        names::{CommandId, HostName},
        time::Moment,
    },
};

words! {
    pub enum Level {
        Debug = "debug",
        Info = "info",
        Success = "success",
        Warning = "warning",
        Error = "error",
    } else Unknown
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LogEntry {
    pub timestamp: Moment,
    pub level: Level,
    /// Absent for an entry about the fleet or a rollout as a whole.
    pub host_id: Option<HostName>,
    pub command_id: Option<CommandId>,
    /// The command's state after this entry.
    pub state: Option<State>,
    /// Set when the entry records a transition.
    pub from_state: Option<State>,
    /// `PRE-CHECK`, `RUNNING→AWAITING_RECONNECT` and the like.
    pub topic: String,
    pub code: Code,
    pub message: String,
}

impl LogEntry {
    pub fn new(now: Moment, level: Level, topic: &str, code: Code, message: String) -> Self {
        Self {
            timestamp: now,
            level,
            host_id: None,
            command_id: None,
            state: None,
            from_state: None,
            topic: topic.to_owned(),
            code,
            message,
        }
    }

    pub fn on(self, host: &HostName) -> Self {
        Self { host_id: Some(host.clone()), ..self }
    }

    pub fn icon(&self) -> char {
        match self.level {
            Level::Success => '✓',
            Level::Warning => '⚠',
            Level::Error => '✗',
            Level::Info if self.state == Some(State::AwaitingReconnect) => '⧖',
            Level::Info | Level::Debug | Level::Unknown => '·',
        }
    }
}

/// The entry as text, without its time, which the reader shows in its own zone.
impl std::fmt::Display for LogEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let host = self.host_id.as_ref().map_or("fleet", HostName::as_str);
        write!(f, "{}  {host} [{}]  {}", self.icon(), self.topic, self.message)
    }
}
