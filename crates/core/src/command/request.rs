//! The fixed set of things that a host can be asked to do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::model::{names::CommitId, store_path::StorePath};

words! {
    pub enum CommandKind {
        /// Reset the clone to a commit, and evaluate it.
        Pull = "pull",
        /// Build and activate the commit that is checked out.
        Switch = "switch",
        PullSwitch = "pull-switch",
        /// Run the host's test scripts.
        Test = "test",
        /// Pull, build and report what would change, without activating.
        Build = "build",
        /// Activate an earlier system that is still on the host.
        Rollback = "rollback",
        RestartAgent = "restart-agent",
        Reboot = "reboot",
        /// Build and activate a commit of another branch, for the time being.
        Try = "try",
        /// Delete the generations that the host's own settings do not keep, and collect garbage.
        Clean = "clean",
    } else Unknown
}

impl CommandKind {
    /// Whether it works at a commit, which the dashboard pins.
    pub fn takes_commit(self) -> bool {
        matches!(self, Self::Pull | Self::Switch | Self::PullSwitch | Self::Build | Self::Try)
    }

    pub fn activates(self) -> bool {
        matches!(self, Self::Switch | Self::PullSwitch | Self::Rollback | Self::Try)
    }

    /// Whether it may take its host out of service.
    pub fn disrupts(self) -> bool {
        self.activates() || self == Self::Reboot
    }

    /// Whether the agent is expected to go away and come back.
    pub fn restarts_agent(self) -> bool {
        self.disrupts() || self == Self::RestartAgent
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Request {
    pub command: CommandKind,
    /// Skip the pre-checks that can be skipped, and allow a system that has no agent.
    #[serde(default)]
    pub force: bool,
    /// Use this commit in place of the fleet's target.
    pub commit: Option<CommitId>,
    /// For `switch` and `pull-switch`: install for the next boot, and activate nothing.
    #[serde(default)]
    pub boot: bool,
    /// For `rollback`: go to this system in place of the recorded previous one.
    pub system: Option<StorePath>,
}

impl Request {
    pub fn new(command: CommandKind) -> Self {
        Self { command, force: false, commit: None, boot: false, system: None }
    }

    /// Why this makes no sense for any host. An option is refused, never quietly dropped.
    pub fn flaw(&self) -> Option<String> {
        let kind = self.command;
        if kind == CommandKind::Unknown {
            let known: Vec<_> = CommandKind::ALL.iter().map(|it| it.as_str()).collect();
            return Some(format!("`command` must be one of: {}", known.join(", ")));
        }
        let switches = matches!(kind, CommandKind::Switch | CommandKind::PullSwitch);
        [
            ("commit", self.commit.is_some() && !kind.takes_commit()),
            ("boot", self.boot && !switches),
            ("system", self.system.is_some() && kind != CommandKind::Rollback),
        ]
        .into_iter()
        .find(|&(_, misplaced)| misplaced)
        .map(|(option, _)| format!("`{option}` does not apply to {kind}; leave it out"))
    }
}
