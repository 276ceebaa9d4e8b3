//! The new system's activation.

use super::{
    Action, Answer, Applied, Awaiting, Context, Effect, Finding, Machine, Next, Probe, Purpose,
    Run, Stage, Task, Trial, temporary::needs_reboot,
};
use crate::{
    command::job::{Activation, Phase, RollbackReason},
    diagnosis::{failure::Cause, halt::Halt},
    host::history::Note,
};

pub(super) const ONLY_BY_REBOOT: &str =
    "only a reboot can apply this system, so it is installed for the next boot";

impl Machine {
    pub(super) fn activate(&mut self, cx: &mut Context) -> Next {
        if let Some(halt) = self.second_thoughts(cx) {
            return self.give_up(halt, cx);
        }
        let system = self.switch.target.clone();
        cx.phase(Phase::Activating, system.short());
        let action = if self.boots_only_if_kept() { Action::Test } else { Action::Switch };
        let run = Run { purpose: Purpose::Trial, system: system.clone(), action };
        if action == Action::Test || cx.seen.has_tried {
            return self.launch(run, cx);
        }
        let to = self.switch.profile_forth();
        (Awaiting::Installing(run), Task::MoveProfile { to, unless_done_by: Some(system) })
    }

    /// Why the activation is not to be started after all.
    pub(super) fn second_thoughts(&self, cx: &Context) -> Option<Halt> {
        let (seen, before) = (cx.seen, &self.switch.before);
        let has_profile = seen.profile == before.profile || self.switch.holds_the_profile(seen);
        if seen.has_tried {
            None
        } else if self.is_killed() {
            Some(Halt::Killed)
        } else {
            // The way back would lead to a system that a person has just left.
            (seen.running != before.running || !has_profile).then(overtaken)
        }
    }

    pub(super) fn tried(&mut self, abandoned: bool, answer: Answer, cx: &mut Context) -> Next {
        let applied = match answer {
            Answer::Tried(Trial::Applied(applied)) => *applied,
            Answer::Tried(Trial::NeedsReboot) if self.switch.is_temporary => {
                return self.give_up(needs_reboot(), cx);
            }
            Answer::Tried(Trial::NeedsReboot) => {
                cx.notice(ONLY_BY_REBOOT);
                return self.enter(Stage::Staging);
            }
            Answer::Tried(Trial::Untouched(halt)) => return self.give_up(halt, cx),
            failure if !cx.seen.has_tried => return self.give_up(failure.into_halt(), cx),
            // It has run, or is running still, and nobody can say with what result.
            failure => Applied {
                cut_off: true,
                finding: Finding { failure: Some(failure.into_halt()), ..Finding::default() },
                ..Applied::default()
            },
        };
        let Applied { cut_off, exit_code, finding, watched, units, unbootable } = applied;
        self.switch.watched = watched;
        let result = self.result();
        result.activation = Activation::Activated;
        result.diff.iter_mut().for_each(|diff| diff.units.clone_from(&units));
        if !finding.is_clean() {
            result.exit_code = exit_code.max(1);
        }
        self.take_finding(finding);

        let system = self.switch.target.clone();
        let succeeded = self.switch.result.activation != Activation::Failed;
        self.unwritten.push(Note::Activated { system, succeeded });
        if let Some(halt) = unbootable {
            self.disown_profile(cx);
            self.result().record(halt);
        }
        if abandoned { self.explain_silence() } else { self.enter(Stage::Deciding { cut_off }) }
    }

    pub(super) fn take_finding(&mut self, finding: Finding) {
        let result = self.result();
        if !finding.failed_units.is_empty() {
            (result.activation, result.failed_units) =
                (Activation::UnitsFailed, finding.failed_units);
        }
        if let Some(halt) = finding.failure {
            result.activation = Activation::Failed;
            result.record(halt);
        }
    }

    /// The guard goes back for want of contact, unless there is a better reason.
    pub(super) fn explain_silence(&self) -> Next {
        (Awaiting::Explaining, Task::Probe(Probe::Emergency))
    }

    pub(super) fn explained(&mut self, answer: Answer) -> Next {
        let reason = match answer {
            Answer::Found(finding) if !finding.is_clean() => {
                self.take_finding(finding);
                RollbackReason::ActivationFailed
            }
            _ => RollbackReason::NoContact,
        };
        self.enter(Stage::RollingBack { reason })
    }

    /// Nothing was activated.
    pub(super) fn give_up(&mut self, halt: Halt, cx: &mut Context) -> Next {
        self.disown_profile(cx);
        self.fail(halt)
    }

    /// The profile says what the host boots, so it must not name a system that was not installed.
    pub(super) fn disown_profile(&mut self, cx: &mut Context) {
        if self.has_moved_the_profile(cx) {
            self.has_disowned_profile = true;
            cx.say("putting the profile back");
            cx.effects.push(Effect::MoveProfile(self.switch.profile_back()));
        }
    }

    pub(super) fn has_moved_the_profile(&self, cx: &Context) -> bool {
        self.switch.holds_the_profile(cx.seen) && cx.seen.profile != self.switch.before.profile
    }
}

pub(super) fn overtaken() -> Halt {
    let message = "someone else has switched the host since the job began";
    Halt::new(Cause::Busy, message, "Ask again if it is still needed.")
}
