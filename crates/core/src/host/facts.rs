//! What the dashboard knows about a host, as its agent last told it.

use serde::{Deserialize, Serialize};

use crate::{
    command::request::CommandKind,
    host::{
        identity::AgentIdentity,
        report::{HostReport, Platform, ServiceManager},
        status::{HostStatus, Standing, Target},
    },
    model::{
        names::{CommitId, StateId, Tag},
        store_path::StorePath,
    },
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostFacts {
    pub platform: Platform,
    pub service_manager: ServiceManager,
    pub tags: Vec<Tag>,
    /// The commands that its agent has announced.
    pub commands: Vec<CommandKind>,
    pub reboot_allowed: bool,
    /// Otherwise its jobs take the storing of their `ready` event for the go-ahead.
    #[serde(default)]
    pub awaits_go_ahead: bool,
    pub state_id: StateId,
    pub identity: AgentIdentity,
    pub report: HostReport,
}

impl HostFacts {
    pub fn knows(&self, command: CommandKind) -> bool {
        self.commands.contains(&command)
    }

    pub fn allows(&self, command: CommandKind) -> bool {
        command != CommandKind::Reboot || self.reboot_allowed
    }

    pub fn status(&self, target: &Target) -> HostStatus {
        HostStatus::of(&self.report, &self.identity, target)
    }

    /// `last_failed` says whether the host's latest command needs attention.
    pub fn standing(&self, target: &Target, online: bool, last_failed: bool) -> Standing {
        let status = self.status(target);
        match (status.standing(online, last_failed), target.commit()) {
            (standing @ (Standing::Offline | Standing::Failing), _) | (standing, None) => standing,
            // Where the clone is makes a host neither current nor behind.
            (_, Some(wanted)) if self.report.has_deployed(wanted) && status.is_deployed() => {
                Standing::Current
            }
            _ if self.report.running_commit().is_some() => Standing::Behind,
            (Standing::Current, _) => Standing::Unknown,
            (standing, _) => standing,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            identity: self.identity.clone(),
            commit: self.report.commit.clone(),
            running_commit: self.report.running_commit().cloned(),
            whole_system: self.report.whole_system().cloned(),
            running_system: self.report.running_system.clone(),
            boot_system: self.report.boot_system.clone(),
            boot_id: self.report.boot_id.clone(),
        }
    }
}

/// A host just before a command, kept to compare with the host after it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub identity: AgentIdentity,
    pub commit: Option<CommitId>,
    pub running_commit: Option<CommitId>,
    pub running_system: Option<StorePath>,
    /// The same, or its parent if it is a specialisation.
    pub whole_system: Option<StorePath>,
    pub boot_system: Option<StorePath>,
    pub boot_id: Option<String>,
}

impl Snapshot {
    pub fn rebooted_since(&self, report: &HostReport) -> bool {
        matches!((&self.boot_id, &report.boot_id), (Some(then), Some(now)) if then != now)
    }
}
