//! The release that a host should run, and the three rules of who decides that.
//!
//! 1. A freeze stops every change, unless a person forces it. It never stops a rollback or the guard.
//! 2. The newest decision of a person wins. An older rollout gives the host up.
//! 3. Following a branch is nobody's decision. It never moves a host to an ancestor of what it runs,
//!    nor to a system that was undone there.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::{
    freeze::Freeze,
    outcomes::Outcomes,
    report::HostReport,
    waiting::{Wait, Waiting},
};
use crate::{
    command::request::{CommandKind, Request},
    model::{
        branches::Branches,
        names::{Branch, CommitId, FreezeId, HostName, RolloutId},
        selection::Choice,
        store_path::StorePath,
        time::Moment,
    },
};

words! {
    /// Why a host should run a release.
    pub enum Reason {
        Command = "command",
        Rollback = "rollback",
        Trial = "trial",
        /// A rollout that a person started.
        Rollout = "rollout",
        Follow = "follow",
        /// Someone switched it on the host itself.
        ByHand = "by_hand",
        /// Nobody has decided anything, and this is the tip of its branch.
        Branch = "branch",
    } else Unknown
}

/// Who decided, when the dashboard was not asked.
pub const SOMEONE_THERE: &str = "someone on the host";
/// Who decided, when a rollout's `on_failure` did.
pub const THE_PLAN: &str = "on_failure";

/// This is stored with its host, so it may only grow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wanted {
    pub reason: Reason,
    pub by: String,
    /// When it was decided, which for a rollout is long before the host's turn.
    pub since: Moment,
    /// Absent for a system of no known commit.
    pub commit: Option<CommitId>,
    /// Set where the decision named a system.
    pub system: Option<StorePath>,
    pub rollout: Option<RolloutId>,
    /// The freeze that a rollback by hand brings, until it is thawed.
    pub freeze: Option<FreezeId>,
    pub trial: Option<Box<Trial>>,
    /// The host has been given another tag since, which is a decision too.
    #[serde(default)]
    pub is_retagged: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    pub branch: Branch,
    pub until: Option<Moment>,
    /// A person who has asked to end it now.
    pub ended_by: Option<String>,
    /// The system on trial, once it runs.
    pub system: Option<StorePath>,
    pub returns_to: Option<StorePath>,
    /// What was wanted before, and will be again.
    pub before: Option<Wanted>,
}

/// Rule 1. `asked_at` is when the request was made: one that is older than the freeze cannot have
/// meant to force it.
pub fn is_stopped_by(freeze_at: Moment, request: &Request, asked_at: Moment) -> bool {
    use CommandKind::{PullSwitch, Reboot, Switch, Try};
    let is_forced = request.force && asked_at >= freeze_at;
    matches!(request.command, Switch | PullSwitch | Try | Reboot) && !is_forced
}

impl Wanted {
    pub fn new(reason: Reason, by: &str, since: Moment, commit: Option<CommitId>) -> Self {
        Self {
            reason,
            by: by.to_owned(),
            since,
            commit,
            system: None,
            rollout: None,
            freeze: None,
            trial: None,
            is_retagged: false,
        }
    }

    pub fn by_hand(system: &StorePath, report: &HostReport, since: Moment) -> Self {
        let commit = report.running_commit().cloned();
        Self {
            system: Some(system.clone()),
            ..Self::new(Reason::ByHand, SOMEONE_THERE, since, commit)
        }
    }

    /// A rollback by hand, which freezes its host against following.
    pub fn rollback(
        host: &HostName,
        system: Option<&StorePath>,
        report: &HostReport,
        by: &str,
        since: Moment,
    ) -> Self {
        let mut hasher = DefaultHasher::new();
        (host, since).hash(&mut hasher);
        let mut id = [0; 10];
        id[..8].copy_from_slice(&hasher.finish().to_be_bytes());
        let commit = system.and_then(|it| report.commit_of(it)).cloned();
        Self {
            system: system.cloned(),
            freeze: Some(id.into()),
            ..Self::new(Reason::Rollback, by, since, commit)
        }
    }

    pub fn is_a_persons(&self) -> bool {
        self.reason != Reason::Follow
    }

    /// Rule 2, for a decision that is newer than a rollout of `commit`. One for the same commit agrees with it.
    pub fn contradicts(&self, commit: &CommitId) -> bool {
        self.commit.as_ref() != Some(commit) || self.freeze.is_some() || self.trial.is_some()
    }

    /// Rule 2, against following. `offered_at` is when the commit was first there for the tag.
    pub fn outranks(&self, offered_at: Moment) -> bool {
        self.is_a_persons() && !self.is_retagged && self.since >= offered_at
    }

    /// The freeze of a rollback by hand, also while a trial has interrupted it.
    pub fn freeze_of(&self, host: &HostName) -> Option<Freeze> {
        if let Some(trial) = &self.trial {
            return trial.before.as_ref()?.freeze_of(host);
        }
        Some(Freeze {
            id: self.freeze.clone()?,
            choice: Choice::of_hosts(vec![host.to_string()]),
            scope: host.to_string(),
            reason: format!("rolled back to {}", self.release()),
            by: self.by.clone(),
            created_at: self.since,
            until: None,
            after_rollback: true,
        })
    }

    pub fn freeze_id(&self) -> Option<&FreezeId> {
        self.freeze.as_ref().or_else(|| self.trial.as_ref()?.before.as_ref()?.freeze_id())
    }

    pub fn thaw(&mut self) {
        self.freeze = None;
        self.trial.iter_mut().flat_map(|it| &mut it.before).for_each(Self::thaw);
    }

    /// Who decided what, as a sentence about the host.
    pub fn in_words(&self) -> String {
        let (by, release) = (&self.by, self.release());
        match (self.reason, &self.trial) {
            (_, Some(trial)) => format!("{by} put it on a trial of {} at {release}", trial.branch),
            (Reason::Rollback, _) if by == THE_PLAN => {
                format!("a failed rollout took it back to {release}")
            }
            (Reason::Rollback, _) => format!("{by} rolled it back to {release}"),
            (Reason::Rollout, _) => format!("{by} started a rollout of {release}"),
            (Reason::Follow, _) => {
                format!(
                    "the tag {} follows the branch to {release}",
                    by.trim_start_matches("follow:")
                )
            }
            (Reason::ByHand, _) => format!("{by} switched it to {release}"),
            _ => format!("{by} asked for {release}"),
        }
    }

    fn release(&self) -> String {
        let commit = self.commit.as_ref().map(|it| it.short().to_owned());
        let system = || self.system.as_ref().map(StorePath::short);
        commit.or_else(system).unwrap_or_else(|| "the branch's tip".to_owned())
    }
}

/// A commit that following would give a host.
#[derive(Debug, Clone, Copy)]
pub struct Offer<'a> {
    pub commit: &'a CommitId,
    /// When it was first there for the tag: pushed, passed on or approved.
    pub since: Moment,
}

impl Offer<'_> {
    /// Rules 2 and 3, as far as they can be told by commit: why following leaves this host alone.
    pub fn objection(
        self,
        wanted: Option<&Wanted>,
        report: &HostReport,
        branches: &Branches,
    ) -> Option<Waiting> {
        let newer = report.running_commit().filter(|it| branches.is_ancestor(self.commit, it));
        match wanted {
            Some(it @ Wanted { trial: Some(trial), .. }) => {
                Some(Wait::Trial.because(it.in_words()).until(trial.until))
            }
            Some(it) if it.freeze.is_some() => {
                Some(Wait::Freeze.because(format!("{}; thaw it to follow again", it.in_words())))
            }
            _ if report.has_deployed(self.commit) => None,
            Some(it) if it.outranks(self.since) => Some(
                Wait::Person
                    .because(format!("{}; following goes on with the next commit", it.in_words())),
            ),
            _ => newer.map(|runs| {
                let (runs, offered) = (runs.short(), self.commit.short());
                Wait::Person.because(format!("it runs {runs}, which is newer than {offered}"))
            }),
        }
    }
}

/// Rule 3, by system, as the next commit often gives the same one. Only the host knows what a commit
/// gives it, so this can say no before the host has evaluated the commit, and yes afterwards.
pub fn was_undone(commit: &CommitId, report: &HostReport, outcomes: &Outcomes) -> bool {
    let gives = report.system_of(commit);
    outcomes
        .undone()
        .any(|(system, of)| !report.runs(system) && (gives == Some(system) || of == Some(commit)))
}
