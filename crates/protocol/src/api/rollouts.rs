//! Rollouts. `GET /rollouts?before=&limit=` is a page of [`RolloutSummary`].

use std::collections::BTreeMap;

use nixfleet_core::{
    command::state::Tone,
    model::{
        names::{CommandId, CommitId, HostName, RolloutId},
        selection::Selection,
        time::Moment,
    },
    rollout::{MemberState, Plan, RolloutAction, RolloutState},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `POST /rollouts`, one flat object. It answers 201 with the [`RolloutView`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RolloutRequest {
    #[serde(flatten)]
    pub selection: Selection,
    /// The fleet's target if left out.
    pub commit: Option<CommitId>,
    #[serde(flatten)]
    pub plan: Plan,
}

/// `POST /rollouts/{id}/actions`. It answers with the [`RolloutView`], or 409.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RolloutActionRequest {
    pub action: RolloutAction,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RolloutSummary {
    pub id: RolloutId,
    /// Grows with every change, a member's included.
    pub revision: u64,
    pub commit: CommitId,
    pub state: RolloutState,
    pub label: String,
    pub tone: Tone,
    pub message: String,
    pub requested_by: String,
    pub created_at: Moment,
    /// The wave under way, counted from 0, which is the canaries'.
    pub wave: u32,
    pub waves: u32,
    pub soak_until: Option<Moment>,
    /// How many hosts are in each state that has any.
    pub counts: BTreeMap<MemberState, u32>,
    pub actions: Vec<RolloutAction>,
}

/// `GET /rollouts/{id}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RolloutView {
    #[serde(flatten)]
    pub summary: RolloutSummary,
    pub plan: Plan,
    pub members: Vec<MemberView>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MemberView {
    pub host: HostName,
    pub wave: u32,
    pub state: MemberState,
    pub message: String,
    /// The latest command that the rollout ran there.
    pub command: Option<CommandId>,
    /// What the host ran when its state in the rollout last changed.
    pub running_commit: Option<CommitId>,
}
