//! Published commits.
//!
//! `GET /commits/{commit}/plan?hosts=&tags=&branch=` is a [`FleetPlan`] against what each host runs.
//! `hosts` (names or globs) and `tags` are lists with commas, and choose as they do for a rollout.
//! With neither, it covers every host that the commit was published for: those of its branch.

use nixfleet_core::model::{
    names::{Attribute, Branch, CommitId, HostName},
    store_path::StorePath,
    time::Moment,
};
pub use nixfleet_core::publication::{
    closures::Closures, manifest::SignedManifest, plan::FleetPlan,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `POST /manifests`, with the [`SignedManifest`]s of one run. They count all at once, so that no
/// rollout starts on half of them. It answers 201 with the commit's [`PublicationView`].
///
/// `POST /closures` takes [`Closures`], and answers 204.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PublishOrder {
    pub manifests: Vec<SignedManifest>,
}

/// `GET /manifests` is an array of these, newest first, and `GET /manifests/{commit}?branch=` is one.
/// It sums up all the runs for that commit and branch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PublicationView {
    pub commit: CommitId,
    pub branch: Branch,
    pub subject: String,
    /// Of the latest run.
    pub published_at: Moment,
    pub published_by: String,
    pub systems: u32,
    pub errors: Vec<PublishError>,
    /// Hosts that need a manifest, and that none names yet.
    pub missing: Vec<HostName>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PublishError {
    pub attribute: Attribute,
    pub hosts: Vec<HostName>,
    pub message: String,
}

/// What was published for one host: a `system` or an `error`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PublishedView {
    pub commit: CommitId,
    pub system: Option<StorePath>,
    pub error: Option<String>,
    /// The host runs that system already.
    pub unchanged: bool,
}
