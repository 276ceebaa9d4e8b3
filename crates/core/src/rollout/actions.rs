//! What stops a rollout or turns it round: a person, too many failures, or a newer rollout.

use super::{
    Effect, MemberState, Rollout, RolloutAction, RolloutState,
    record::{Flight, Step},
    scene::Scene,
};
use crate::names::HostName;

impl Rollout {
    /// `action` must be one of the header's actions. Commands under way always run to their end.
    pub(super) fn act(&mut self, action: RolloutAction, by: &str, scene: &mut Scene) {
        match action {
            RolloutAction::Pause => self.pause(&format!("paused by {by}"), scene),
            RolloutAction::Resume => self.resume(by, scene),
            RolloutAction::Cancel => self.cancel(format!("cancelled by {by}"), scene),
            RolloutAction::Rollback => self.roll_back(by, scene),
            RolloutAction::Unknown => {}
        }
    }

    pub(super) fn pause(&mut self, why: &str, scene: &mut Scene) {
        let message = format!("{why}; no further host starts until it is resumed");
        self.enter(RolloutState::Paused, message, scene);
    }

    pub(super) fn halt(&mut self, why: &str, scene: &mut Scene) {
        let message = format!("{why}; resume, cancel or roll back");
        self.enter(RolloutState::Halted, message.clone(), scene);
        let (rollout, commit) = (self.header.id.clone(), self.header.commit.clone());
        scene.effects.push(Effect::Halted { rollout, commit, message });
        for at in self.roster.all() {
            if self.roster[at].state == MemberState::Waiting {
                self.place(at, scene);
            }
        }
    }

    /// Hosts that failed stay failed. Those that a halt withdrew are offered the commit again.
    fn resume(&mut self, by: &str, scene: &mut Scene) {
        if self.header.state == RolloutState::Halted {
            self.header.failures = 0;
        }
        let undoing = self.header.undone_by.is_some();
        let state = if undoing { RolloutState::RollingBack } else { RolloutState::Running };
        self.enter(state, format!("resumed by {by}"), scene);
        for at in self.roster.all() {
            if self.roster[at].state == MemberState::Withdrawn && self.roster[at].owed.is_some() {
                self.roster.edit(at, |it| it.state = MemberState::Pending);
                self.place(at, scene);
            }
        }
    }

    fn cancel(&mut self, message: String, scene: &mut Scene) {
        self.header.soak_until = None;
        self.enter(RolloutState::Cancelled, message, scene);
        for at in self.roster.all() {
            if self.roster[at].owed.is_some() && !self.roster[at].is_flying() {
                self.drop_member(at, scene);
            }
        }
    }

    fn roll_back(&mut self, by: &str, scene: &mut Scene) {
        self.header.soak_until = None;
        self.header.undone_by = Some(by.to_owned());
        self.enter(RolloutState::RollingBack, format!("asked for by {by}"), scene);
        for at in self.roster.all() {
            if !self.roster[at].is_flying() {
                self.turn_back(at, scene);
            }
        }
    }

    /// Gives up these hosts to the rollout called `newer`. A rollback gives up none: the newer
    /// rollout may never reach them, and it leaves alone those that have been reached.
    pub(super) fn yield_to(&mut self, newer: &str, hosts: &[HostName], scene: &mut Scene) {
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
            if !self.roster[at].is_flying() {
                self.drop_member(at, scene);
            }
        }
        let ended = matches!(self.header.state, RolloutState::Completed | RolloutState::Cancelled);
        if overtaken && nothing_left && !ended {
            self.cancel(format!("superseded by {newer}"), scene);
        }
    }

    /// Forgets a request that never became a command.
    pub(super) fn ask_again(&mut self, at: usize, scene: &mut Scene) {
        let step = self.roster[at].owed;
        self.roster.edit(at, |it| {
            it.flight = Flight::None;
            it.trail.take_if(|_| step == Some(Step::Switch));
        });
        if step != Some(Step::Rollback) && self.header.undone_by.is_some() {
            self.turn_back(at, scene);
        } else if self.is_dropped(at) {
            self.drop_member(at, scene);
        }
    }
}
