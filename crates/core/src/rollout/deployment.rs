//! Whether a tag runs a commit. Hosts' own reports say yes; a rollout can only say no, or not yet.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FollowView, Header, HostState, MemberState, RolloutState};
use crate::{
    host::{waiting::Wait, wanted},
    model::{
        branches::Branches,
        names::{Branch, CommitId, RolloutId, Tag},
        selection::some_of,
    },
};

words! {
    pub enum DeploymentState {
        /// Nothing is taking the commit to the hosts that lack it.
        Waiting = "waiting",
        RollingOut = "rolling_out",
        /// Its rollout is paused, or a host needs a reboot.
        Held = "held",
        /// Some hosts run it, and all that do not are offline.
        Offline = "offline",
        /// Every host runs it, would boot it, and is well.
        Deployed = "deployed",
        Failed = "failed",
        /// The tag has gone on to a commit that has this one in its history, or a force-push has
        /// taken this one off the branch.
        Superseded = "superseded",
    } else Unknown
}

/// `GET /tags/{tag}/commits/{commit}`: how far a commit has come on a tag's hosts of one branch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    pub tag: Tag,
    /// Absent for the dashboard's own `repo.branch`.
    pub branch: Option<Branch>,
    pub commit: CommitId,
    pub state: DeploymentState,
    pub message: String,
    pub hosts: u32,
    /// How many of those run the commit, and are well.
    pub running: u32,
    /// What following waits for, if this commit goes next.
    pub waiting_for: Option<Wait>,
    pub rollout: Option<RolloutId>,
    /// The commit that has superseded it.
    pub newer: Option<CommitId>,
}

/// A tag's hosts on one branch, and what bears on them, all as of one moment.
pub struct TagState<'a> {
    pub tag: &'a Tag,
    pub branch: Option<&'a Branch>,
    pub hosts: Vec<HostState<'a>>,
    /// Absent if the tag does not follow the branch.
    pub follow: Option<&'a FollowView>,
    /// The tag's latest, and those that have last decided for its hosts.
    pub rollouts: &'a [Header],
    pub branches: &'a Branches,
    /// The dashboard has just started, and some of the hosts may only be slow to redial.
    pub is_reconnecting: bool,
}

impl TagState<'_> {
    pub fn deployment(&self, commit: &CommitId) -> Deployment {
        let mut rollouts = Vec::from_iter(self.rollouts.iter().filter(|it| it.commit == *commit));
        rollouts.sort_by_key(|it| it.created_at);
        let latest = rollouts.last().copied();
        // After a rollout that went wrong, a host may be offline because of the commit.
        let is_doubted = latest.is_some_and(went_wrong);
        let runs = |host: &HostState| runs_well(host, commit) && (host.online || !is_doubted);
        let lacking = Vec::from_iter(self.hosts.iter().filter(|&it| !runs(it)));
        let (state, message) = match verdict_of_rollouts(&rollouts) {
            Some(verdict) => verdict,
            None => self.verdict_of_hosts(commit, &lacking, latest),
        };
        let count = |hosts: usize| u32::try_from(hosts).unwrap_or(u32::MAX);
        Deployment {
            tag: self.tag.clone(),
            branch: self.branch.cloned(),
            commit: commit.clone(),
            state,
            message,
            hosts: count(self.hosts.len()),
            running: count(self.hosts.len() - lacking.len()),
            waiting_for: self.follow_if_next(commit).and_then(|it| it.waiting_for),
            rollout: latest.map(|it| it.id.clone()),
            newer: self.newer(commit).filter(|_| state == DeploymentState::Superseded).cloned(),
        }
    }

    fn verdict_of_hosts(
        &self,
        commit: &CommitId,
        lacking: &[&HostState],
        rollout: Option<&Header>,
    ) -> (DeploymentState, String) {
        use DeploymentState::{Deployed, Failed, Offline, RollingOut, Superseded, Waiting};
        let (all, short) = (self.hosts.len(), commit.short());
        let tally = format!("{} of {all} hosts run it", all - lacking.len());
        let names = || some_of(&Vec::from_iter(lacking.iter().map(|it| it.name)));
        let failure = || {
            let of_host = lacking.iter().find_map(|it| failure_of(it, commit));
            let of_rollout = rollout.filter(|it| went_wrong(it));
            of_host.or_else(|| of_rollout.map(in_words))
        };
        if all == 0 {
            (Waiting, format!("no host has the tag {}", self.tag))
        } else if lacking.is_empty() {
            (Deployed, tally)
        } else if let Some(host) = lacking.iter().find(|it| it.switching && wants(it, commit)) {
            (RollingOut, format!("{tally}; {} is switching", host.name))
        } else if let Some(newer) = self.newer(commit) {
            (Superseded, format!("the tag has gone on to {}", newer.short()))
        } else if let Some(why) = failure() {
            (Failed, why)
        } else if let Some(follow) = self.follow_if_next(commit) {
            (Waiting, follow.message.clone())
        } else if self.branches.has_dropped(commit) {
            (Superseded, format!("{short} is no longer on the branch"))
        } else if self.is_reconnecting {
            (Waiting, format!("{tally}; hosts are reconnecting after the dashboard's restart"))
        } else if lacking.len() < all && lacking.iter().all(|it| !it.online) {
            (Offline, format!("{tally}; offline: {}", names()))
        } else if self.follow.is_some() && self.branches.behind(self.branch, commit).is_none() {
            (Waiting, format!("the dashboard has not seen {short} on the tag's branch"))
        } else {
            (Waiting, format!("{tally}; not yet: {}", names()))
        }
    }

    fn follow_if_next(&self, commit: &CommitId) -> Option<&FollowView> {
        self.follow.filter(|it| it.commit.as_ref() == Some(commit))
    }

    /// A later commit that is only next does not count: this one may yet be approved or promoted.
    fn newer(&self, commit: &CommitId) -> Option<&CommitId> {
        let is_newer = |other: &&CommitId| self.branches.is_ancestor(commit, other);
        let followed = self.follow.and_then(|it| it.current_commit.as_ref()).filter(is_newer);
        followed.or_else(|| {
            let mut running = self.hosts.iter().map(|it| it.report.running_commit());
            let first = running.next()?.filter(is_newer)?;
            running.all(|it| it.is_some_and(|it| it == first || is_newer(&it))).then_some(first)
        })
    }
}

/// What a commit's rollouts say, oldest first, unless they have all come to their end.
fn verdict_of_rollouts(rollouts: &[&Header]) -> Option<(DeploymentState, String)> {
    let latest = *rollouts.last()?;
    if matches!(latest.state, RolloutState::Halted | RolloutState::RollingBack) {
        return Some((DeploymentState::Failed, in_words(latest)));
    }
    rollouts.iter().rev().filter(|it| !it.is_undone()).find_map(|it| {
        let has = |state| it.count(state) > 0;
        let state = match it.state {
            RolloutState::Halted => return None,
            RolloutState::Paused => DeploymentState::Held,
            _ if has(MemberState::Held) => DeploymentState::Held,
            RolloutState::Running | RolloutState::Soaking => DeploymentState::RollingOut,
            _ if has(MemberState::Switching) || has(MemberState::Testing) => {
                DeploymentState::RollingOut
            }
            _ => return None,
        };
        Some((state, in_words(it)))
    })
}

fn went_wrong(rollout: &Header) -> bool {
    rollout.is_undone()
        || rollout.state == RolloutState::Cancelled
        || rollout.count(MemberState::Failed) > 0
}

fn in_words(rollout: &Header) -> String {
    format!("its rollout: {} ({})", rollout.label().to_lowercase(), rollout.message)
}

/// While its job lasts, the guard may still take the host back.
fn runs_well(host: &HostState, commit: &CommitId) -> bool {
    host.is_current(commit) && !host.switching && !host.is_unproven() && host.trouble().is_none()
}

fn wants(host: &HostState, commit: &CommitId) -> bool {
    host.wanted.is_some_and(|it| it.commit.as_ref() == Some(commit))
}

fn failure_of(host: &HostState, commit: &CommitId) -> Option<String> {
    let why = if host.report.has_deployed(commit) {
        host.trouble()?
    } else if host.blamed == Some(commit) || wanted::was_undone(commit, host.report, host.outcomes)
    {
        "it was undone".to_owned()
    } else {
        host.setback.filter(|_| wants(host, commit) && !host.busy)?.message.clone()
    };
    Some(format!("on {}, {why}", host.name))
}
