//! Freezes and followed tags. `GET /freezes` is an array of [`Freeze`], and `DELETE /freezes/{id}`
//! thaws one. `GET /follows` is an array of [`FollowView`].

use nixfleet_core::model::{names::CommitPrefix, selection::Choice};
pub use nixfleet_core::{host::freeze::Freeze, rollout::FollowView};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `POST /freezes`. It answers 201 with the [`Freeze`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FreezeOrder {
    #[serde(flatten)]
    pub choice: Choice,
    /// The whole fleet, hosts that join it later included.
    pub all: bool,
    pub reason: String,
    /// It lasts until it is thawed if this is left out.
    pub seconds: Option<u64>,
}

/// `POST /follows/{tag}/approve`. It answers with the tag's [`FollowView`], or 409.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ApprovalOrder {
    pub commit: CommitPrefix,
}
