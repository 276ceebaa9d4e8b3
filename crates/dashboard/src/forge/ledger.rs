//! What each commit's status should be, what the forge has, and which write is due.

use std::{collections::BTreeMap, time::Duration};

use nixfleet_core::{
    model::{
        branches::Branches,
        names::{Branch, CommitId, Tag},
        time::Moment,
    },
    rollout::{DeploymentState, FollowView},
};
use serde::{Deserialize, Serialize};

use super::status::Status;

const MOST_ENTRIES: usize = 1000;
/// GitHub takes 1,000 for a commit and context. The rest are kept for taking a success back.
const MOST_WRITES: u32 = 900;
/// From then on, a status is written only for a new state.
const MOST_REWORDINGS: u32 = 50;
/// For a commit that its tag has left behind, and that the forge may never have had.
const MOST_REFUSALS: u32 = 12;
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);

/// This is stored, so it may only grow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// The forge, repository and context that all this is about.
    place: String,
    /// Oldest first.
    entries: Vec<Entry>,
    /// A rate limit, which a restart must not cut short.
    limit: Option<Pause>,
    /// Any other trouble with the forge as a whole. A restart may have mended it.
    #[serde(skip)]
    outage: Option<Pause>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub tag: Tag,
    /// Absent for the dashboard's own.
    pub branch: Option<Branch>,
    pub commit: CommitId,
    pub wanted: Status,
    /// Absent too once a write has begun, since the forge may take one that it never confirms.
    written: Option<Status>,
    writes: u32,
    #[serde(skip)]
    refusal: Option<Pause>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Pause {
    why: String,
    until: Moment,
    /// Those before it, in a row.
    earlier: u32,
}

/// How a write went.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    /// `rest` is not zero if that used up the rate limit.
    Written { rest: Duration },
    /// `wait` is zero if the forge does not say how long.
    Limited { why: String, wait: Duration },
    /// It would take no other status either.
    Unavailable { why: String, wait: Duration },
    /// It may be this commit alone.
    Refused { why: String },
}

impl Ledger {
    /// What was written elsewhere counts for nothing.
    pub(super) fn at(self, place: String) -> Self {
        if self.place == place { self } else { Self { place, ..Self::default() } }
    }

    pub(super) fn tags(&self) -> impl Iterator<Item = &Tag> {
        self.entries.iter().map(|it| &it.tag)
    }

    /// A tag's current and next commits are judged afresh, as is any that is still pending. The
    /// others keep their last word.
    pub(super) fn update(
        &mut self,
        tag: &Tag,
        follows: &[&FollowView],
        branches: &Branches,
        judge: impl Fn(Option<&Branch>, &CommitId) -> Status,
    ) {
        for follow in follows {
            for commit in in_hand(follow) {
                let is_it = |it: &Entry| {
                    it.tag == *tag && it.branch == follow.branch && it.commit == *commit
                };
                if !self.entries.iter().any(is_it) {
                    self.entries.push(Entry {
                        tag: tag.clone(),
                        branch: follow.branch.clone(),
                        commit: commit.clone(),
                        wanted: judge(follow.branch.as_ref(), commit),
                        written: None,
                        writes: 0,
                        refusal: None,
                    });
                }
            }
        }
        self.entries.retain_mut(|entry| {
            if entry.tag != *tag {
                return true;
            }
            let (branch, commit) = (entry.branch.as_ref(), &entry.commit);
            let follow = follows.iter().find(|it| it.branch.as_ref() == branch);
            let is_past = follow.is_none_or(|it| in_hand(it).all(|it| it != commit));
            let is_off_branch =
                branches.tip(branch).is_some() && branches.behind(branch, commit).is_none();
            if !is_past || entry.wanted.is_pending() {
                let is_abandoned = is_past && (follow.is_none() || is_off_branch);
                entry.wanted =
                    if is_abandoned { Status::abandoned() } else { judge(branch, commit) };
            }
            !is_past || entry.wanted.is_pending() || entry.needs_last_word()
        });
        self.entries.drain(..self.entries.len().saturating_sub(MOST_ENTRIES));
    }

    /// Picks the write that is due, and forgets what the forge has for it until [`Self::end`].
    pub(super) fn begin(&mut self, now: Moment) -> Option<usize> {
        let is_over = |pause: &Option<Pause>| pause.as_ref().is_none_or(|it| it.until <= now);
        if !is_over(&self.limit) || !is_over(&self.outage) {
            return None;
        }
        let due = self.entries.iter_mut().enumerate();
        let due = due.filter(|(_, it)| it.is_due() && is_over(&it.refusal));
        // A success that no longer holds goes first.
        let (at, entry) = due.min_by_key(|(_, it)| (!it.shows_green(), it.refusals()))?;
        entry.written = None;
        Some(at)
    }

    pub(super) fn entry(&self, at: usize) -> &Entry {
        &self.entries[at]
    }

    pub(super) fn end(&mut self, at: usize, answer: Answer, now: Moment) {
        const SECOND: Duration = Duration::from_secs(1);
        let (entry, limit, outage) = (&mut self.entries[at], self.limit.take(), self.outage.take());
        match answer {
            Answer::Written { rest } => {
                (entry.written, entry.refusal) = (Some(entry.wanted.clone()), None);
                entry.writes += 1;
                let why = "the token's rate limit is used up".to_owned();
                self.limit =
                    (!rest.is_zero()).then_some(Pause { why, until: now + rest, earlier: 0 });
            }
            Answer::Limited { why, wait } => {
                // GitHub asks for a minute at least, where it names no time.
                let first = if wait.is_zero() { 60 * SECOND } else { SECOND };
                self.limit = Some(Pause::after(limit, why, first, now).at_least(now + wait));
            }
            Answer::Unavailable { why, wait } => {
                self.outage = Some(Pause::after(outage, why, SECOND, now).at_least(now + wait));
            }
            Answer::Refused { why } => {
                entry.refusal = Some(Pause::after(entry.refusal.take(), why, SECOND, now));
            }
        }
    }

    /// Why each tag's statuses are not as they should be.
    pub(super) fn warnings(&self) -> BTreeMap<Tag, String> {
        let warning = |entry: &Entry| {
            let pause = self.limit.as_ref().or(self.outage.as_ref()).or(entry.refusal.as_ref())?;
            let short = entry.commit.short();
            let text = format!("the commit status of {short} cannot be written: {}", pause.why);
            Some((entry.tag.clone(), text))
        };
        self.entries.iter().filter(|it| it.is_due()).filter_map(warning).collect()
    }
}

impl Entry {
    fn is_due(&self) -> bool {
        match &self.written {
            Some(written) if written.state == self.wanted.state => {
                *written != self.wanted && self.writes < MOST_REWORDINGS
            }
            _ if self.writes < MOST_WRITES => true,
            written => !self.wanted.is_green() && written.as_ref().is_none_or(Status::is_green),
        }
    }

    /// A commit that was skipped before it had any status is better left without.
    fn needs_last_word(&self) -> bool {
        let was_skipped = self.writes == 0 && self.wanted.state == DeploymentState::Superseded;
        self.is_due() && !was_skipped && self.refusals() < MOST_REFUSALS
    }

    fn shows_green(&self) -> bool {
        self.written.as_ref().is_some_and(Status::is_green)
    }

    fn refusals(&self) -> u32 {
        self.refusal.as_ref().map_or(0, |it| it.earlier.saturating_add(1))
    }
}

impl Pause {
    /// Each in a row is twice as long.
    fn after(last: Option<Self>, why: String, first: Duration, now: Moment) -> Self {
        let earlier = last.map_or(0, |it| it.earlier.saturating_add(1));
        let span = first.saturating_mul(2u32.saturating_pow(earlier)).min(LONGEST_BACKOFF);
        Self { why, until: now + span, earlier }
    }

    fn at_least(self, until: Moment) -> Self {
        Self { until: until.max(self.until), ..self }
    }
}

/// The commit of a tag's latest rollout, and the one that goes next.
fn in_hand(follow: &FollowView) -> impl Iterator<Item = &CommitId> {
    follow.current_commit.iter().chain(&follow.commit)
}

#[cfg(test)]
mod tests;
