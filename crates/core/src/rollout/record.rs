//! What is stored of a rollout: one header, and one record for each host. Both only ever grow.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{MemberState, Plan, RolloutAction, RolloutState};
use crate::{
    command::{lifecycle::Backing, state::Tone},
    model::{
        names::{CommandId, CommitId, HostName, RolloutId, Tag},
        store_path::StorePath,
        time::Moment,
    },
};

/// A rollout without its members. It is enough for a row in a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub id: RolloutId,
    /// Grows with every change, a member's included.
    pub revision: u64,
    pub commit: CommitId,
    pub plan: Plan,
    pub requested_by: String,
    /// The tag that follows the branch, if that started it and not a person.
    pub followed: Option<Tag>,
    pub created_at: Moment,
    pub state: RolloutState,
    pub message: String,
    pub wave: u32,
    pub waves: u32,
    pub soak_until: Option<Moment>,
    pub counts: BTreeMap<MemberState, u32>,
    /// Failures since it was started or last resumed from a halt.
    pub(super) failures: u32,
    /// How many hosts a rollback would have to look at.
    pub(super) touched: u32,
    /// Who asked for a rollback. From then on it never goes forward again.
    pub(super) undone_by: Option<String>,
}

impl Header {
    pub fn count(&self, state: MemberState) -> u32 {
        self.counts.get(&state).copied().unwrap_or(0)
    }

    /// Whether it can still do something without being rolled back, and so belongs in memory.
    pub fn is_live(&self) -> bool {
        use MemberState::{Held, Pending, RollingBack, Switching, Testing, Waiting};
        let open = [Pending, Waiting, Switching, Testing, Held, RollingBack];
        match self.state {
            RolloutState::Completed | RolloutState::Cancelled | RolloutState::RolledBack => {
                open.iter().any(|&state| self.count(state) > 0)
            }
            RolloutState::Unknown => false,
            _ => true,
        }
    }

    /// Whether hosts may be started. An ended rollout still serves those that were offline.
    pub(super) fn is_moving(&self) -> bool {
        use RolloutState::{Cancelled, Halted, Paused};
        self.is_live() && !matches!(self.state, Paused | Halted | Cancelled)
    }

    /// For a job of its own that is about to activate.
    pub fn backing(&self) -> Backing {
        use RolloutState::{Cancelled, Halted, Paused, Unknown};
        let is_stopped = matches!(self.state, Paused | Halted | Cancelled | Unknown);
        Backing { is_stopped, is_undone: self.undone_by.is_some() }
    }

    pub fn actions(&self) -> Vec<RolloutAction> {
        let stopped = matches!(self.state, RolloutState::Paused | RolloutState::Halted);
        let undoable = !matches!(self.state, RolloutState::RollingBack | RolloutState::Unknown);
        [
            (RolloutAction::Pause, self.is_moving()),
            (RolloutAction::Resume, stopped),
            (RolloutAction::Cancel, self.is_moving() || stopped),
            (RolloutAction::Rollback, undoable && self.touched > 0),
        ]
        .into_iter()
        .filter_map(|(action, allowed)| allowed.then_some(action))
        .collect()
    }

    pub fn label(&self) -> &'static str {
        match self.state {
            RolloutState::Running if self.count(MemberState::Held) > 0 => "Needs a reboot",
            RolloutState::Running => "Running",
            RolloutState::Soaking => "Soaking",
            RolloutState::Paused => "Paused",
            RolloutState::Halted => "Halted",
            RolloutState::Completed => "Completed",
            RolloutState::Cancelled => "Cancelled",
            RolloutState::RollingBack => "Rolling back",
            RolloutState::RolledBack => "Rolled back",
            RolloutState::Unknown => "Unknown",
        }
    }

    pub fn tone(&self) -> Tone {
        let failed = self.count(MemberState::Failed) > 0;
        match self.state {
            RolloutState::Running if self.count(MemberState::Held) > 0 => Tone::Warning,
            RolloutState::Running | RolloutState::Soaking | RolloutState::RollingBack => Tone::Busy,
            RolloutState::Completed | RolloutState::RolledBack if failed => Tone::Warning,
            RolloutState::Completed => Tone::Good,
            RolloutState::Paused => Tone::Warning,
            RolloutState::Halted => Tone::Bad,
            RolloutState::Cancelled | RolloutState::RolledBack | RolloutState::Unknown => {
                Tone::Neutral
            }
        }
    }
}

/// One host's part in a rollout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub host: HostName,
    pub wave: u32,
    pub state: MemberState,
    pub message: String,
    /// The latest command that the rollout ran there.
    pub command: Option<CommandId>,
    /// What the host ran when its state here last changed.
    #[serde(default)]
    pub running_commit: Option<CommitId>,
    /// Its place in the order in which hosts are taken.
    pub(super) position: usize,
    /// The dashboard runs on it.
    pub(super) own: bool,
    /// What it has yet to get, or is getting. A host that a halt withdrew keeps this for a resume.
    pub(super) owed: Option<Task>,
    #[serde(rename = "flight")]
    pub(super) command_stage: CommandStage,
    /// A newer rollout has taken the host over.
    pub(super) superseded: bool,
    /// Set once the rollout has asked the host to switch, and until that is undone.
    #[serde(rename = "trail")]
    pub(super) way_back: Option<WayBack>,
}

impl Member {
    pub(super) fn new(host: HostName, position: usize, wave: u32, own: bool) -> Self {
        Self {
            host,
            wave,
            state: MemberState::Pending,
            message: String::new(),
            command: None,
            running_commit: None,
            position,
            own,
            owed: Some(Task::Switch),
            command_stage: CommandStage::None,
            superseded: false,
            way_back: None,
        }
    }

    /// Whether a later version left it at a step that this one cannot carry on from.
    pub(super) fn is_at_unknown_step(&self) -> bool {
        self.command_stage == CommandStage::Unknown
            || self.owed.is_some_and(|it| it == Task::Unknown || self.state == MemberState::Unknown)
    }

    pub(super) fn has_command(&self) -> bool {
        self.command_stage != CommandStage::None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Switch,
    /// Up to a person: the rollout only watches for it.
    Reboot,
    Test,
    Rollback,
    #[serde(other)]
    Unknown,
}

/// How far the command for the owed task has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CommandStage {
    None,
    /// The caller has been told to run it, and has not named the command yet.
    Asked,
    Running,
    #[serde(other)]
    Unknown,
}

/// What a host had before its switch, and what the switch left.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WayBack {
    pub ran: Option<StorePath>,
    pub booted: Option<StorePath>,
    pub boot_id: Option<String>,
    pub left: Option<StorePath>,
}
