//! What stops a rollout or turns it round: a person, too many failures, or a newer decision.

use super::{
    Effect, HostState, MemberState, OnFailure, Rollout, RolloutAction, RolloutState,
    context::Context,
    record::{CommandStage, Task},
};
use crate::{host::wanted::Wanted, model::names::HostName};

pub(super) const RESTORED: &str = "the database was restored from a backup";

impl Rollout {
    /// `action` must be one of the header's actions. Commands under way always run to their end.
    pub(super) fn act(&mut self, action: RolloutAction, by: &str, cx: &mut Context) {
        self.undoes_itself = false;
        match action {
            RolloutAction::Pause => self.pause(&format!("paused by {by}"), cx),
            RolloutAction::Resume => self.resume(by, cx),
            RolloutAction::Cancel => self.cancel(format!("cancelled by {by}"), cx),
            RolloutAction::Rollback => self.roll_back(by, cx),
            RolloutAction::Unknown => {}
        }
    }

    pub(super) fn pause(&mut self, why: &str, cx: &mut Context) {
        let message = format!("{why}; no further host starts until it is resumed");
        self.enter(RolloutState::Paused, message, cx);
    }

    /// A rollback carries on past a failure: every host that it reaches is one fewer on the bad system.
    pub(super) fn may_halt(&self) -> bool {
        !self.header.is_undone()
            && !matches!(self.header.state, RolloutState::Halted | RolloutState::Cancelled)
    }

    pub(super) fn halt(&mut self, why: &str, cx: &mut Context) {
        let header = &mut self.header;
        // Not against a person's pause, nor for one laptop that returns a week later.
        self.undoes_itself = header.on_failure == OnFailure::Rollback
            && header.state != RolloutState::Paused
            && !header.has_completed;
        (header.failure, header.soak_until, header.soaked) = (Some(why.to_owned()), None, None);
        self.recount();
        let message = self.halt_in_words();
        self.enter(RolloutState::Halted, message.clone(), cx);
        let (rollout, commit) = (self.header.id.clone(), self.header.commit.clone());
        cx.ask(Effect::Halted { rollout, commit, message });
        for at in self.roster.all() {
            if self.roster[at].state == MemberState::Waiting {
                self.place(at, cx);
            }
        }
    }

    /// Hosts that failed stay failed. Those that a halt withdrew are offered the commit again.
    fn resume(&mut self, by: &str, cx: &mut Context) {
        if self.header.state == RolloutState::Halted {
            self.header.failures = 0;
        }
        let undoing = self.header.is_undone();
        let state = if undoing { RolloutState::RollingBack } else { RolloutState::Running };
        self.enter(state, format!("resumed by {by}"), cx);
        for at in self.roster.all() {
            if self.roster[at].state == MemberState::Withdrawn && self.roster[at].owed.is_some() {
                self.roster.edit(at, |it| it.state = MemberState::Pending);
                self.place(at, cx);
            }
        }
    }

    fn cancel(&mut self, message: String, cx: &mut Context) {
        self.header.soak_until = None;
        self.enter(RolloutState::Cancelled, message, cx);
        for at in self.roster.all() {
            if self.roster[at].owed.is_some() && !self.roster[at].has_command() {
                self.drop_member(at, cx);
            }
        }
    }

    pub(super) fn roll_back(&mut self, by: &str, cx: &mut Context) {
        let header = &mut self.header;
        header.soak_until = None;
        (header.undone_by, header.undone_at) = (Some(by.to_owned()), Some(cx.now));
        self.enter(RolloutState::RollingBack, format!("asked for by {by}"), cx);
        for at in self.roster.all() {
            if !self.roster[at].has_command() {
                self.turn_back(at, cx);
            }
        }
    }

    /// Gives up these hosts to `newer`, which is another rollout or its rollback. A rollback gives up
    /// none: the newer rollout may never reach them, and it leaves alone those that have been reached.
    ///
    /// With `ends`, a rollout that has nobody left is cancelled.
    pub(super) fn yield_to(
        &mut self,
        newer: &str,
        hosts: &[HostName],
        ends: bool,
        cx: &mut Context,
    ) {
        if self.header.is_undone() {
            return;
        }
        let is_open = |&at: &usize| self.roster[at].owed.is_some() && !self.roster[at].superseded;
        let taken: Vec<_> =
            hosts.iter().filter_map(|it| self.roster.find(it)).filter(is_open).collect();
        let nothing_left = self.roster.all().filter(is_open).count() == taken.len();
        let overtaken = hosts.iter().any(|it| self.roster.find(it).is_some());
        for at in taken {
            self.give_up_to(at, &format!("{newer} took over"), cx);
        }
        let ended = matches!(self.header.state, RolloutState::Completed | RolloutState::Cancelled);
        if overtaken && nothing_left && ends && !ended {
            self.cancel(format!("superseded by {newer}"), cx);
        }
    }

    /// Gives the host up if a person has decided otherwise for it since this rollout last looked.
    pub(super) fn defer_to_people(&mut self, at: usize, host: &HostState, cx: &mut Context) {
        let member = &self.roster[at];
        if member.owed.is_none() || member.has_command() || member.decisions == host.decisions {
            return;
        }
        let is_against =
            |it: &&_| self.header.is_undone() || Wanted::contradicts(it, &self.header.commit);
        match host.wanted.filter(is_against) {
            // That is where this rollback goes too.
            Some(_)
                if self.header.is_undone() && !host.switching && !self.has_to_go_back(at, host) =>
            {
                self.roster.edit(at, |it| it.decisions = host.decisions);
            }
            Some(newer) => self.give_up_to(at, &newer.in_words(), cx),
            None => self.roster.edit(at, |it| it.decisions = host.decisions),
        }
    }

    /// A command that is under way there runs to its end.
    pub(super) fn give_up_to(&mut self, at: usize, why: &str, cx: &mut Context) {
        self.roster.edit(at, |it| it.superseded = true);
        if !self.roster[at].has_command() {
            self.end(at, MemberState::Withdrawn, why, cx);
        }
    }

    /// Whether this rollout may start nothing more on the host.
    pub(super) fn is_dropped(&self, at: usize) -> bool {
        self.roster[at].superseded || self.header.state == RolloutState::Cancelled
    }

    pub(super) fn drop_member(&mut self, at: usize, cx: &mut Context) {
        let superseded = self.roster[at].superseded;
        let why =
            if superseded { "a newer rollout took over" } else { "the rollout was cancelled" };
        self.end(at, MemberState::Withdrawn, why, cx);
    }

    /// Forgets a request that never became a command.
    pub(super) fn ask_again(&mut self, at: usize, cx: &mut Context) {
        let task = self.roster[at].owed;
        self.roster.edit(at, |it| {
            it.command_stage = CommandStage::None;
            it.way_back.take_if(|_| task == Some(Task::Switch));
        });
        if task != Some(Task::Rollback) && self.header.is_undone() {
            self.turn_back(at, cx);
        } else if self.is_dropped(at) {
            self.drop_member(at, cx);
        }
    }
}
