//! One host's answer to: what should I run, who decided that, and what am I waiting for?

use super::{FollowView, HostState, MemberState, Rollout, RolloutState};
use crate::{
    command::lifecycle::Host,
    host::{
        freeze::{Freeze, Freezes},
        waiting::{Wait, Waiting},
        wanted::{Offer, Wanted},
    },
    model::{branches::Branches, names::CommitId},
};

/// What rollouts mean for one host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    /// One has yet to do something there. `waiting` is absent while its command is under way.
    Wants { wanted: Wanted, waiting: Option<Waiting> },
    /// Nothing is to be done there, and following or the end of a trial has to wait.
    Delays(Waiting),
}

impl Claim {
    /// The commit that a host is to know is waiting, given the one that it has been told of. It is
    /// told when it first puts one off, and until no rollout has anything left for it.
    pub fn waiting_commit<'a>(&'a self, told: Option<&'a CommitId>) -> Option<&'a CommitId> {
        let Self::Wants { wanted, waiting } = self else { return None };
        let is_deferred = waiting.as_ref().is_some_and(|it| it.wait == Wait::Deferred);
        wanted.commit.as_ref().filter(|_| is_deferred || told.is_some())
    }
}

impl Rollout {
    pub(super) fn claim(&self, at: usize) -> Claim {
        let (header, member) = (&self.header, &self.roster[at]);
        let window = header.waiting.as_ref().filter(|it| it.wait == Wait::Window);
        let waiting = member.waiting_for.map(|wait| match wait {
            _ if matches!(header.state, RolloutState::Paused | RolloutState::Halted) => {
                Wait::Resume.because(format!("{} is {}", self.name(), header.state))
            }
            Wait::Turn => window
                .cloned()
                .unwrap_or_else(|| wait.because(format!("its turn in {}", self.name()))),
            _ => wait.because(&member.message),
        });
        Claim::Wants { wanted: self.wanted_for(at), waiting }
    }

    pub(super) fn delay(&self, at: usize) -> Option<Waiting> {
        let holds =
            self.header.holds_following_up() && self.roster[at].state != MemberState::Withdrawn;
        holds
            .then(|| Wait::Turn.because(format!("following waits until {} has ended", self.name())))
    }
}

#[derive(Debug, Clone)]
pub struct Outlook<'a> {
    /// Absent if nobody has decided anything.
    pub wanted: Option<&'a Wanted>,
    pub waiting: Option<Waiting>,
    pub freeze: Option<Freeze>,
}

impl<'a> Outlook<'a> {
    pub fn of(
        host: &'a Host,
        claim: Option<&'a Claim>,
        freezes: &Freezes,
        follows: &[FollowView],
        branches: &Branches,
    ) -> Self {
        let state = HostState::from(host);
        let freeze = freezes.of(state.name, state.tags).map(Freeze::without_choice);
        let freeze = freeze.or_else(|| host.rollback_freeze());
        let (wanted, claimed, delay) = match claim {
            Some(Claim::Wants { wanted, waiting }) => (Some(wanted), waiting.clone(), None),
            Some(Claim::Delays(delay)) => (state.wanted, None, Some(delay.clone())),
            None => (state.wanted, None, None),
        };
        let waiting = match (host.active(), claimed) {
            (Some(it), _) if it.state.needs_person() => {
                Some(Wait::Person.because(format!("its {} has timed out", it.request.command)))
            }
            (Some(it), _) => {
                Some(Wait::Command.because(format!("its {} is under way", it.request.command)))
            }
            (None, Some(it)) if it.wait == Wait::Freeze => {
                Some(it.until(freeze.as_ref().and_then(|it| it.until)))
            }
            (None, Some(it)) if it.wait == Wait::Deferred => {
                Some(it.until(state.report.defers().and_then(|it| it.until)))
            }
            (None, Some(waiting)) => Some(waiting),
            (None, None) => at_rest(&state, freeze.as_ref(), delay, follows, branches),
        };
        Self { wanted, waiting, freeze }
    }
}

/// For a host that no command and no rollout has.
fn at_rest(
    host: &HostState,
    freeze: Option<&Freeze>,
    delay: Option<Waiting>,
    follows: &[FollowView],
    branches: &Branches,
) -> Option<Waiting> {
    let (report, branch) = (host.report, host.branch(branches));
    if let Some(trial) = host.wanted.and_then(|it| it.trial.as_ref()) {
        let message = format!("the trial of {} to end, or its commit to be merged", trial.branch);
        let delay = delay.filter(|it| it.wait != Wait::Turn);
        return delay.or(Some(Wait::Trial.because(message).until(trial.until)));
    }
    let wanted = host.wanted.and_then(|it| it.commit.as_ref());
    if let Some(commit) = wanted.filter(|it| host.is_at(it) && report.running_commit() != Some(it))
    {
        return Some(
            Wait::Reboot
                .because(format!("{} is installed, and applies at the next boot", commit.short())),
        );
    }
    // A rollback names its system, which the host may list under another commit.
    let system = host.wanted.and_then(|it| it.system.as_ref());
    if let Some(system) = system.filter(|it| report.boots(it) && !report.runs(it)) {
        let message = format!("{} is installed, and applies at the next boot", system.short());
        return Some(Wait::Reboot.because(message));
    }
    let has = |commit| {
        host.changes_with(commit) == Some(false)
            || report.running_commit().is_some_and(|it| branches.is_ancestor(commit, it))
    };
    let missed = wanted.filter(|it| !has(it) && host.wanted.is_some_and(|it| it.system.is_none()));
    let missed =
        missed.map(|it| format!("its update to {} has not taken; ask for it again", it.short()));
    let setback =
        host.setback.map(|it| it.message.clone()).or(missed).map(|it| Wait::Person.because(it));
    let Some(tip) = branches.tip(branch).filter(|it| !report.has_deployed(&it.id)) else {
        return setback;
    };
    let follow =
        follows.iter().find(|it| host.tags.contains(&it.tag) && it.branch.as_ref() == branch);
    if let Some(freeze) = freeze.filter(|it| follow.is_some() || !it.after_rollback) {
        return Some(Wait::Freeze.because(freeze.in_words()).until(freeze.until));
    }
    let Some(follow) = follow else {
        let unasked =
            format!("nobody has asked for {}; switch it, or start a rollout", tip.id.short());
        return setback.or(Some(Wait::Person.because(unasked)));
    };
    let next = follow.commit.as_ref().zip(follow.since);
    let (commit, since) = next.or(follow.current_commit.as_ref().zip(follow.current_since))?;
    let objection = Offer { commit, since }.objection(host.wanted, report, branches);
    let said = format!("for the tag {}, {}", follow.tag, follow.message);
    let gate = follow.waiting_for.map(|wait| wait.because(&said).until(follow.until));
    objection.or(gate).or(delay).or(setback).or(Some(Wait::Person.because(said)))
}
