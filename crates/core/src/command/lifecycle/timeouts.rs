//! How long a command may take.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::command::request::CommandKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// After this it shows as slow.
    pub warn: Duration,
    /// After this it waits for a person.
    pub hard: Duration,
}

impl Limits {
    const fn seconds(warn: u64, hard: u64) -> Self {
        Self { warn: Duration::from_secs(warn), hard: Duration::from_secs(hard) }
    }

    const fn minutes(warn: u64, hard: u64) -> Self {
        Self::seconds(warn * 60, hard * 60)
    }
}

/// Fixed when the command is made, so that its deadlines survive a change of configuration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeouts {
    pub run: Limits,
    /// For the agent to come back. Its hard limit also bounds the wait for an acknowledgement.
    pub reconnect: Limits,
}

impl Timeouts {
    pub fn default_for(command: CommandKind) -> Self {
        let run = match command {
            CommandKind::Switch
            | CommandKind::Build
            | CommandKind::Rollback
            | CommandKind::Clean => Limits::minutes(10, 30),
            CommandKind::PullSwitch | CommandKind::Try => Limits::minutes(12, 35),
            CommandKind::Test => Limits::minutes(5, 10),
            _ => Limits::minutes(2, 5),
        };
        let reconnect = match command {
            CommandKind::Reboot => Limits::minutes(5, 15),
            _ => Limits::seconds(30, 90),
        };
        Self { run, reconnect }
    }
}
