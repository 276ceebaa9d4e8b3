//! A tag that follows the branch: its settings, and where it stands.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{OnFailure, Plan, Reboots, Window};
use crate::{
    host::waiting::Wait,
    model::{
        names::{Branch, CommitId, RolloutId, Tag},
        time::Moment,
    },
};

#[derive(Debug, Clone)]
pub struct Follow {
    pub tag: Tag,
    pub plan: Plan,
    pub on_failure: OnFailure,
    pub reboot: Reboots,
    pub window: Option<Window>,
    /// It takes only a commit that this tag has passed.
    pub after: Option<Tag>,
    /// It takes only a commit that a person has approved.
    pub approval: bool,
}

impl Follow {
    pub fn new(tag: Tag) -> Self {
        let (plan, on_failure, reboot) = Default::default();
        Self { tag, plan, on_failure, reboot, window: None, after: None, approval: false }
    }

    /// When the window opens, if it is closed now.
    pub(super) fn closed_until(&self, now: Moment) -> Option<Moment> {
        self.window.as_ref().map(|it| it.next_open(now)).filter(|&opens| opens > now)
    }
}

/// A tag whose hosts are on several branches has one of these for each.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FollowView {
    pub tag: Tag,
    /// Absent for the dashboard's own `repo.branch`.
    pub branch: Option<Branch>,
    pub hosts: u32,
    /// How many of those are frozen.
    pub frozen: u32,
    /// The commit that goes next. Absent if the branch has nothing new.
    pub commit: Option<CommitId>,
    pub subject: Option<String>,
    /// When that was first there for the tag: pushed, or approved.
    pub since: Option<Moment>,
    /// `after`, `approval`, `manifest`, `freeze` or `window`.
    pub waiting_for: Option<Wait>,
    /// When the window opens, or the freeze ends.
    pub until: Option<Moment>,
    /// Where it stands, as a sentence that names no time.
    pub message: String,
    /// The commit of its latest rollout, which a host that joins the tag gets.
    pub current_commit: Option<CommitId>,
    pub current_since: Option<Moment>,
    pub rollout: Option<RolloutId>,
    pub after: Option<Tag>,
    pub approval: bool,
    pub warnings: Vec<String>,
}
