//! Which commit a followed tag takes next: the tip, one that another tag has passed, or one that a
//! person has approved.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Follow, Refusal};
use crate::{
    host::waiting::{Wait, Waiting},
    model::{
        branches::Branches,
        names::{Branch, CommitId},
        time::Moment,
    },
};

/// Far more than are pushed while one is on its way through a tag.
const REMEMBERED: usize = 200;

/// What a tag knows of recent commits, newest first. This is stored, so it may only grow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FollowRecord(Vec<Entry>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    commit: CommitId,
    seen_at: Moment,
    pub has_passed: bool,
    pub approved_at: Option<Moment>,
    /// People have been told that it needs their approval.
    pub is_announced: bool,
}

impl FollowRecord {
    pub(super) fn note(&mut self, commit: &CommitId, now: Moment) -> &mut Entry {
        let at = self.0.iter().position(|it| it.commit == *commit).unwrap_or_else(|| {
            let commit = commit.clone();
            let entry = Entry {
                commit,
                seen_at: now,
                has_passed: false,
                approved_at: None,
                is_announced: false,
            };
            self.0.truncate(REMEMBERED - 1);
            self.0.insert(0, entry);
            0
        });
        &mut self.0[at]
    }

    pub(super) fn since(&self, commit: &CommitId) -> Option<Moment> {
        self.0.iter().find(|it| it.commit == *commit).map(Entry::since)
    }

    fn has_passed(&self, commit: &CommitId) -> bool {
        self.0.iter().any(|it| it.has_passed && it.commit == *commit)
    }
}

impl Entry {
    /// An approval is a person's decision, and newer than any that came before it.
    pub fn since(&self) -> Moment {
        self.approved_at.unwrap_or(self.seen_at)
    }
}

/// All that decides the next commit of one tag on one branch.
pub(super) struct Promotion<'a> {
    pub follow: &'a Follow,
    pub branch: Option<&'a Branch>,
    pub branches: &'a Branches,
    /// The commit of the tag's latest rollout.
    pub current: Option<&'a CommitId>,
    pub own: &'a FollowRecord,
    /// That of the tag in `after`.
    pub before: Option<&'a FollowRecord>,
    /// The commits that are published for its hosts, if any of those takes manifests.
    pub published: Option<&'a BTreeSet<CommitId>>,
}

impl Promotion<'_> {
    /// The next commit, and what it has yet to get. An approved one that cannot go anywhere
    /// must not keep a later one from being offered.
    pub fn next(
        &self,
        is_stuck: impl Fn(&CommitId) -> bool,
    ) -> Option<(CommitId, Option<Waiting>)> {
        let tip = &self.branches.tip(self.branch)?.id;
        let approved = self.own.0.iter().filter(|it| it.approved_at.is_some()).map(|it| &it.commit);
        // A publisher skips commits, and may never catch up with the tip.
        let published = self.published.and_then(|it| self.newest(it.iter()));
        let passed = published.or_else(|| match self.before {
            Some(before) => self.newest(before.0.iter().map(|it| &it.commit)),
            None => self.newest([tip].into_iter()),
        });
        let (commit, waiting) = match (self.newest(approved), passed, &self.follow.after) {
            (Some(approved), ..)
                if self.follow.approval
                    && (passed.is_none_or(|it| it == approved) || !is_stuck(approved)) =>
            {
                (approved, None)
            }
            (_, Some(passed), _) => {
                let waiting = Wait::Approval.because("it waits for approval");
                (passed, self.follow.approval.then_some(waiting))
            }
            (_, None, Some(after)) if self.is_new(tip) => {
                (tip, Some(Wait::After.because(format!("it has yet to pass the tag {after}"))))
            }
            _ => return None,
        };
        Some((commit.clone(), waiting))
    }

    /// Whether a person can approve this commit. It need not be the newest that they could.
    pub fn may_approve(&self, commit: &CommitId) -> Result<(), Refusal> {
        let (short, tag) = (commit.short(), &self.follow.tag);
        let why = match &self.follow.after {
            _ if !self.follow.approval => format!("the tag {tag} needs no approval"),
            _ if self.current == Some(commit) => return Ok(()),
            _ if self.behind(commit).is_none() => {
                format!("{short} is not on the branch of the tag {tag}")
            }
            _ if !self.is_new(commit) => {
                format!("the tag {tag} has gone past {short}, and following never goes back")
            }
            Some(after) if !self.has_passed(commit) => {
                format!("{short} has not passed the tag {after}")
            }
            _ => return Ok(()),
        };
        let waiting = self
            .next(|_| false)
            .filter(|(_, it)| it.as_ref().is_some_and(|it| it.wait == Wait::Approval));
        Err(Refusal::NotAllowed(match waiting {
            Some((next, _)) => format!("{why}; {} is waiting for approval", next.short()),
            None => why,
        }))
    }

    fn newest<'a>(&self, commits: impl Iterator<Item = &'a CommitId>) -> Option<&'a CommitId> {
        let on_branch = commits.filter_map(|it| Some((self.behind(it)?, it)));
        let newest = on_branch.filter(|(_, it)| self.has_passed(it)).min()?.1;
        self.is_new(newest).then_some(newest)
    }

    fn has_passed(&self, commit: &CommitId) -> bool {
        self.before.is_none_or(|it| it.has_passed(commit))
    }

    /// If the branch was pushed back past the current commit, hosts that never got that go on to
    /// its tip.
    fn is_new(&self, commit: &CommitId) -> bool {
        self.current.is_none_or(|current| {
            let is_older =
                self.behind(commit) != Some(0) && self.branches.is_ancestor(commit, current);
            current != commit && !is_older
        })
    }

    fn behind(&self, commit: &CommitId) -> Option<u32> {
        self.branches.behind(self.branch, commit)
    }
}
