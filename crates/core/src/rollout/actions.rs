//! What stops a rollout or turns it round: a person, too many failures, or a newer rollout.

use super::{
    Effect, MemberState, Rollout, RolloutAction, RolloutState,
    context::Context,
    record::{CommandStage, Task},
};
use crate::model::names::HostName;

impl Rollout {
    /// `action` must be one of the header's actions. Commands under way always run to their end.
    pub(super) fn act(&mut self, action: RolloutAction, by: &str, cx: &mut Context) {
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

    pub(super) fn halt(&mut self, why: &str, cx: &mut Context) {
        let message = format!("{why}; resume, cancel or roll back");
        self.enter(RolloutState::Halted, message.clone(), cx);
        let (rollout, commit) = (self.header.id.clone(), self.header.commit.clone());
        cx.effects.push(Effect::Halted { rollout, commit, message });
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
        let undoing = self.header.undone_by.is_some();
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

    fn roll_back(&mut self, by: &str, cx: &mut Context) {
        self.header.soak_until = None;
        self.header.undone_by = Some(by.to_owned());
        self.enter(RolloutState::RollingBack, format!("asked for by {by}"), cx);
        for at in self.roster.all() {
            if !self.roster[at].has_command() {
                self.turn_back(at, cx);
            }
        }
    }

    /// Gives up these hosts to the rollout called `newer`. A rollback gives up none: the newer
    /// rollout may never reach them, and it leaves alone those that have been reached.
    pub(super) fn yield_to(&mut self, newer: &str, hosts: &[HostName], cx: &mut Context) {
        if self.header.undone_by.is_some() {
            return;
        }
        let is_open = |&at: &usize| self.roster[at].owed.is_some() && !self.roster[at].superseded;
        let taken: Vec<_> =
            hosts.iter().filter_map(|it| self.roster.find(it)).filter(is_open).collect();
        let nothing_left = self.roster.all().filter(is_open).count() == taken.len();
        let overtaken = hosts.iter().any(|it| self.roster.find(it).is_some());
        for at in taken {
            self.roster.edit(at, |it| it.superseded = true);
            if !self.roster[at].has_command() {
                self.drop_member(at, cx);
            }
        }
        let ended = matches!(self.header.state, RolloutState::Completed | RolloutState::Cancelled);
        if overtaken && nothing_left && !ended {
            self.cancel(format!("superseded by {newer}"), cx);
        }
    }

    /// Forgets a request that never became a command.
    pub(super) fn ask_again(&mut self, at: usize, cx: &mut Context) {
        let task = self.roster[at].owed;
        self.roster.edit(at, |it| {
            it.command_stage = CommandStage::None;
            it.way_back.take_if(|_| task == Some(Task::Switch));
        });
        if task != Some(Task::Rollback) && self.header.undone_by.is_some() {
            self.turn_back(at, cx);
        } else if self.is_dropped(at) {
            self.drop_member(at, cx);
        }
    }
}
