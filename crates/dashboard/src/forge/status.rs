//! What a forge is told of a commit.

use nixfleet_core::{
    host::waiting::Wait,
    model::names::RolloutId,
    rollout::{Deployment, DeploymentState},
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub state: DeploymentState,
    /// Whoever can read the repository sees it, so it names no host and quotes nobody. That also
    /// keeps it within GitHub's 140 characters, none of which may be an emoji.
    pub description: String,
    pub rollout: Option<RolloutId>,
}

impl Status {
    pub fn of(deployment: &Deployment) -> Self {
        let Deployment { state, hosts, running, waiting_for, newer, rollout, .. } = deployment;
        let tally = format!("{running} of {hosts} hosts run it");
        let description = match (state, waiting_for, newer) {
            _ if *hosts == 0 => "No host has this tag".to_owned(),
            (DeploymentState::Deployed, ..) => tally,
            (DeploymentState::Offline, ..) => format!("{tally}, and the rest are offline"),
            // A count would take a request for each host.
            (DeploymentState::RollingOut, ..) => "Rolling out".to_owned(),
            (DeploymentState::Held, ..) => "Its rollout waits for a person".to_owned(),
            (DeploymentState::Failed, ..) => "Failed; the dashboard has the cause".to_owned(),
            (_, _, Some(newer)) => format!("Superseded by {}", newer.short()),
            (DeploymentState::Superseded, ..) => "No longer on the branch".to_owned(),
            (_, Some(Wait::After), _) => "Waits for the tag that goes before".to_owned(),
            (_, Some(Wait::Approval), _) => "Waits for approval".to_owned(),
            (_, Some(Wait::Freeze), _) => "Waits for a freeze to end".to_owned(),
            (_, Some(wait), _) => format!("Waits for its {wait}"),
            (_, None, _) => tally,
        };
        Self { state: *state, description, rollout: rollout.clone() }
    }

    /// For a commit that would otherwise stay pending for good.
    pub fn abandoned() -> Self {
        let description = "No longer on a branch that this tag follows".to_owned();
        Self { state: DeploymentState::Superseded, description, rollout: None }
    }

    pub fn is_green(&self) -> bool {
        self.state == DeploymentState::Deployed
    }

    pub fn is_pending(&self) -> bool {
        use DeploymentState::{Deployed, Failed, Superseded};
        !matches!(self.state, Deployed | Failed | Superseded)
    }
}
